"""Links in the scripts and the JSON that stand in a page's markup."""

from urllib.parse import unquote

from heritrixpy.extract.document import Document, Links
from heritrixpy.extract.js.imports import map_entries, with_entries
from heritrixpy.extract.js.reader import ReadMarkup, ScriptReader, fingerprinted
from heritrixpy.extract.js.redirects import redirects
from heritrixpy.extract.js.spots import Spot
from heritrixpy.extract.placeholders import is_pattern
from heritrixpy.model import Hop, PageBase
from heritrixpy.urls.parse import path_of
from heritrixpy.util.regexes import lazy_regex

_RUNS = lazy_regex(r"|module|(?:text|application)/(?:x-)?(?:java|ecma|j)script[\d.]*")
_TEMPLATE_TYPE = lazy_regex(r"html|template|tmpl|tpl")
_STARTS_AS_MARKUP = lazy_regex(r"\s*+(?:<(?!!--)|\{[{%#])")


class InlineScripts:
    """Reads one page's scripts. `read_markup` adds the links of HTML that a script holds."""

    def __init__(self, document: Document, links: Links, read_markup: ReadMarkup) -> None:
        self._is_on = document.settings.guess
        self._document = document
        self._links = links
        self._reader = ScriptReader(links, PageBase(links.base), links.base, read_markup)
        if links.base != document.url and not document.base:
            document.base = self._reader.page

    def element(self, source: str, type: str, is_run: bool = True) -> None:
        """Reads the text of a script element, whose type attribute is `type`.

        Any unknown type may be a script that the page runs later, say once the visitor consents.
        """
        if not self._is_on:
            return
        type = type.strip().lower()
        runs = _RUNS.fullmatch(type)
        if type == "importmap":
            self._import_map(source)
        elif not runs and (
            _STARTS_AS_MARKUP.match(source) or (_TEMPLATE_TYPE.search(type) and "<" in source)
        ):
            self._add(self._reader.read_template(source), source)
        else:
            found = self._reader.read(source)
            if runs and is_run and Spot.NAVIGATION in self._reader.spots:
                self._redirects("script")
            if found:
                self._add(found, source)

    def inert_element(self, source: str, type: str) -> None:
        """Reads a script element that a browser does not run as the page loads."""
        self.element(source, type, is_run=False)

    def handler(self, source: str, context: str) -> None:
        """Reads an attribute such as onclick."""
        self.data(source, context)
        if self._is_on and context == "body/@onload":
            self._redirects(context)

    def url(self, url: str, context: str) -> None:
        """Reads a javascript: URL."""
        self.data(unquote(url.partition(":")[2]), context)

    def data(self, source: str, context: str) -> None:
        """Reads an attribute that holds JSON or an object literal."""
        if self._is_on:
            for reference, hop in self._reader.read(source):
                self._links.add(reference, hop, context)

    def _add(self, found: list[tuple[str, str]], source: str) -> None:
        context = fingerprinted(source) if found else ""
        for reference, hop in found:
            self._links.add(reference, hop, context)

    def _redirects(self, context: str) -> None:
        for target in redirects(self._reader.source, path_of(self._document.url)):
            if not is_pattern(target) and target[:1] != "#":
                self._links.add(target, Hop.REDIRECT, context)

    def _import_map(self, source: str) -> None:
        entries = list(map_entries(source, self._links.base))
        for _, url in entries:
            if not url.endswith("/"):
                self._links.add(url, Hop.EMBED, "script")
        self._document.base = self._reader.page = with_entries(self._reader.page, entries)
