"""A job directory and the files in it."""
