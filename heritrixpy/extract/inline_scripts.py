"""Links in the scripts and the JSON that stand in a page's markup."""

from collections.abc import Callable
from urllib.parse import unquote

from heritrixpy.extract.document import Document, Links
from heritrixpy.extract.script import add_script_links


class InlineScripts:
    """Reads one page's scripts. `read_markup` adds the links of HTML that a script holds."""

    def __init__(
        self, document: Document, links: Links, read_markup: Callable[[str, Links], None]
    ) -> None:
        self._is_on = document.settings.guess
        self._links = links
        self._read_markup = read_markup

    def element(self, source: str, type: str) -> None:
        """Reads the text of a script element, whose type attribute is `type`."""
        self.handler(source, "script")

    def handler(self, source: str, context: str) -> None:
        """Reads an attribute such as onclick."""
        if self._is_on:
            add_script_links(source, self._links, context)

    def url(self, url: str, context: str) -> None:
        """Reads a javascript: URL."""
        self.handler(unquote(url.partition(":")[2]), context)

    def data(self, source: str, context: str) -> None:
        """Reads an attribute that holds JSON or an object literal."""
        self.handler(source, context)
