"""Progress for a command that reads many items."""

from heritrixpy.util.progress import show_reading

counting = show_reading
