"""Checking archives against themselves and against crawl.log."""
