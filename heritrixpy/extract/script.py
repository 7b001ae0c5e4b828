"""Links in JavaScript files, and in the data files that scripts load."""

from collections.abc import Callable
from functools import partial

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.html import add_markup_links
from heritrixpy.extract.js.formats import markdown_as_script, yaml_as_script
from heritrixpy.extract.js.reader import ScriptReader, fingerprinted
from heritrixpy.extract.js.redirects import redirects
from heritrixpy.extract.js.spots import Spot
from heritrixpy.model import SCRIPT_FILE, Destination, Hop, PageBase
from heritrixpy.urls.parse import is_http, path_of
from heritrixpy.util.regexes import lazy_regex

_WORKER = lazy_regex(
    r"""importScripts\(\s*["'`]|onmessage\s*=|self\.addEventListener\(\s*["'](?:message|install)"""
)


def _is_json(document: Document) -> bool:
    return (
        document.mime.endswith(("/json", "+json"))
        or document.embedded_as in (Destination.MANIFEST, Destination.JSON)
        or document.named_like(".json", ".geojson", ".webmanifest", ".gltf")
    )


def _is_guess(document: Document) -> bool:
    return document.uri.hops.rstrip(Hop.REDIRECT).endswith(Hop.GUESS)


def _rewriter(document: Document) -> Callable[[str], str] | None:
    """For YAML or Markdown that a script asks for. If a page links to it, it is shown as text."""
    if not _is_guess(document):
        return None
    if document.mime.endswith("yaml") or document.named_like(".yaml", ".yml"):
        return yaml_as_script
    if document.mime.endswith("markdown") or document.named_like(".md"):
        return markdown_as_script
    return None


def _accepts(document: Document) -> object:
    return document.settings.guess and (
        document.is_script or _is_json(document) or _rewriter(document)
    )


def _page(document: Document, source: str) -> PageBase | None:
    """The page whose base the file's strings have, or None if they have the file's own.

    A worker has no page. JSON that a page links to, such as a manifest, is read by the browser,
    whereas JSON that a script asks for ends up in the page.
    """
    page = document.uri.loaded_by
    if not page or not is_http(page.url) or document.embedded_as == Destination.WORKER:
        return None
    if _is_json(document):
        is_fetched = document.uri.browser_headers is not None and not document.uri.embedding
        return page if is_fetched or _is_guess(document) else None
    has_window = "document." in source or "window." in source
    return page if has_window or not _WORKER.search(source) else None


def _extract(document: Document, links: Links) -> None:
    if document.embedded_as in (Destination.MODULE, Destination.WORKER):
        source = document.body.decode("utf-8-sig", "replace")
    else:
        _, source = document.decoded("" if _is_json(document) else document.inherited_charset)
    rewrite = _rewriter(document)
    document.base = None if rewrite else _page(document, source)
    page = document.base or PageBase(document.url)
    links.base = page.url
    reader = ScriptReader(links, page, document.url, partial(add_markup_links, document))
    if rewrite:
        found, context = reader.read(rewrite(source)), SCRIPT_FILE
    elif _is_json(document):
        # An API has as many documents as a site has pages, so they are judged as inline scripts.
        found, context = reader.read_data(source), fingerprinted(source)
    else:
        found, context = reader.read_file(source), SCRIPT_FILE
        if Spot.NAVIGATION in reader.spots:
            # Only the page knows whether the file runs, so its redirect does not widen the scope.
            for target in redirects(reader.source, path_of(page.url)):
                links.mark(target, Destination.UNKNOWN)
    for reference, hop in found:
        links.add(reference, hop, context)


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
