"""The names of `captures.pages` that are still imported from here."""

from heritrixpy.captures.jobs import Mark
from heritrixpy.captures.pages import Pages, ParsedPage

__all__ = ["Mark", "Pages", "ParsedPage"]
