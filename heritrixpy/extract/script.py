"""Guesses at URLs in JavaScript and JSON.

A wrong guess is a 404 in somebody's log, and site owners block crawlers over those. So a string
counts only if it is a whole URL of a kind that a page loads, or is plainly navigated to.
"""

import re
from html import unescape

from w3lib.encoding import html_to_unicode

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.model import Hop
from heritrixpy.urls.parse import BadURL, is_http, normalize, origin_of

# The closing quote is not consumed, so text between two strings cannot hide the second.
_STRING = re.compile(r"""(["'`])([^\s"'`<>{}|^*]{2,2048}+)(?=\1)""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(/))")
_AMPERSAND = re.compile(r"&(?:amp|#38|#x26);", re.I)
_FILE = re.compile(
    r"[^?#]*[^/?#.]\.(?:(m?js|json|css)|html?|php|aspx?|jsp|pdf|xml|png|jpe?g|gif|svg|webp|avif"
    r"|ico|mp[34]|webm|og[agv]|wav|m3u8|vtt|woff2?|ttf|otf|eot|wasm)(?:[?#].*)?",
    re.I,
)
_URL_TEXT = re.compile(r"(?:https?://[^/]+|(?![^/]*:))[\w./~%][\w./~%@+,:;=?&#!()\[\]-]*")
_IMPORTED = re.compile(r"\b(?:from|import)\s*\(?\s*\Z")
_REQUIRED = re.compile(r"\b(?:require|define)\s*\(\s*\[?\s*\Z")
_NAVIGATED = re.compile(
    r"\b(?:location(?:\.href)?\s*=|(?:location\.(?:assign|replace)|window\.open)\s*\()\s*\Z"
)
_JOINED_BEFORE = re.compile(r"\+=?\s*\Z")
_JOINED_AFTER = re.compile(r"\s*(?:\+|\.concat\b)")
_NEARBY = 40


def _unescape(literal: str) -> str:
    def character(match: re.Match[str]) -> str:
        return match[3] or chr(int(match[1] or match[2], 16))

    # The final backslash belongs to an escaped quote, as in "<img src=\"a.png\">".
    plain = _ESCAPE.sub(character, literal.removesuffix("\\"))
    return _AMPERSAND.sub(lambda entity: unescape(entity[0]), plain)


def _guess(text: str, before: str, page: str) -> bool:
    if _NAVIGATED.search(before):
        return True
    if _REQUIRED.search(before) or text.endswith("="):
        return False
    if text.startswith(("http://", "https://", "//")):
        path = "/" + text.partition("//")[2].partition("/")[2]
        return bool(_FILE.fullmatch(path)) or text.startswith(origin_of(page) + "/")
    file = _FILE.fullmatch(text)
    if not file or (text.startswith(".") and not text.startswith(("./", "../"))):
        return False
    # "Node.js" is prose and "./util.js" a bundler's module name. Neither is on the server.
    return not file[1] or ("/" in text and not text.startswith(".") and "node_modules/" not in text)


def add_script_links(
    source: str, links: Links, context: str, page: str = "", is_data: bool = False
) -> None:
    """Add likely URLs. Imports resolve against the script, and the rest against `page`."""
    for match in _STRING.finditer(source):
        if "." not in match[2] and "/" not in match[2]:
            continue
        text = _unescape(match[2])
        # Markup inside JSON is meant for some page, and only that page knows the base.
        if is_data and match[2].endswith("\\") and not text.startswith(("/", "http")):
            continue
        before = source[max(0, match.start() - _NEARBY) : match.start()]
        if not _URL_TEXT.fullmatch(text) or _JOINED_BEFORE.search(before):
            continue
        if _JOINED_AFTER.match(source, match.end() + 1):
            continue
        if _IMPORTED.search(before):
            if text.startswith(("./", "../", "/", "http")) and _FILE.fullmatch(text):
                links.add(text, Hop.EMBED, context)
        elif _guess(text, before, page or links.base):
            try:
                links.add(normalize(text, page) if page else text, Hop.GUESS, context)
            except BadURL:
                continue


def _is_json(document: Document) -> bool:
    return document.mime.endswith(("/json", "+json")) or document.named_like(".json")


def _accepts(document: Document) -> bool:
    is_script = document.mime.endswith("script") and "postscript" not in document.mime
    return document.settings.guess and (
        is_script or _is_json(document) or document.named_like(".js", ".mjs")
    )


def _extract(document: Document, links: Links) -> None:
    _, source = html_to_unicode(document.content_type, document.body)
    uri = document.uri
    # A script runs in the page that embeds it, so that page is the base of its strings.
    embedded = uri.hops.endswith(Hop.EMBED) and is_http(uri.via) and not _is_json(document)
    add_script_links(source, links, "script", uri.via if embedded else "", _is_json(document))


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
