"""The names of `captures.pages` that are still imported from here."""

from heritrixpy.captures.pages import Mark, Pages, ParsedPage

__all__ = ["Mark", "Pages", "ParsedPage"]
