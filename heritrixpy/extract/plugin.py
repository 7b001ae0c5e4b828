"""The base class of extractor plug-ins."""

from heritrixpy.extract.document import Links
from heritrixpy.model import Hop
from heritrixpy.plugins import views
from heritrixpy.settings.schema import Section

CONTEXT = "plug-in"


class Extractor(Section, frozen=True, dict=True):
    """Finds links in one kind of document. Its fields are its settings."""

    def accepts(self, document: views.Document) -> bool:
        """Whether the extractor reads this document."""
        return True

    def extract(self, document: views.Document, links: views.Links) -> None:
        raise NotImplementedError


class CheckedLinks(Links):
    """Validates a plug-in's links, whose hops go into crawl.log, and marks them as a plug-in's."""

    def add(self, reference: str, hop: str = Hop.LINK, context: str = "") -> None:
        if hop not in (Hop.LINK, Hop.EMBED, Hop.GUESS, Hop.REDIRECT):
            raise ValueError(f"a hop is L, E, X or R, and not {hop!r}")
        if not isinstance(reference, str):  # Later, it would no longer be the extractor's error.
            raise TypeError(f"a link is text, and not {type(reference).__name__}")
        super().add(reference, hop, CONTEXT)
