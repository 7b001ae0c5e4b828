"""Decides which strings of a script are URLs, and what each is relative to.

A wrong guess is a 404 in somebody's log, and site owners block crawlers over those. So a string
counts only if it is a whole URL that names a known kind of file, or is used as a URL.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote
from zlib import crc32

from heritrixpy.extract.document import Links
from heritrixpy.extract.js.chunks import chunk_names
from heritrixpy.extract.js.imports import module_url
from heritrixpy.extract.js.literals import path_like_strings, url_text, with_plain_delimiters
from heritrixpy.extract.js.markup import tags_in
from heritrixpy.extract.js.shapes import Kind, has_extension, is_type_or_date, kind_of, parts
from heritrixpy.extract.js.uses import Use, use_at
from heritrixpy.model import SCRIPT_FILE, Hop, PageBase
from heritrixpy.urls.parse import BadURL, authority_of, normalize, origin_of, path_of

ReadMarkup = Callable[[str, Links], None]
"""Adds the links of a fragment of HTML."""

_ONE_WORD = [
    re.compile(rf"""{start}\s*+(["'`])([\w-]++)(?=\1)""")
    for start in (r"fetch\(", r"location(?:(?:\.href)?\s*+=|\.(?:assign|replace)\()")
]
_CSS_URL = re.compile(r"""url\(([\w./\\~%:-][^\s"'`()<>{}]*+)\)""")
_CONTINUED = re.compile(
    r"""\\*+.\s*+(?:\+(?!\s*+(?:\w++\.)?location\.(?:search|hash))|\.concat\b|[=!]=)"""
)
_IS_KEY = re.compile(r""".\s*+:\s*+(?:function\b|\(|\d|\[|\{|"\./)""")
_POSTS = re.compile(r"""(?:method["']?|\btype)\s*+:\s*+["'`](?i:post|put|patch|delete)""")
_POSTS_AFTER = re.compile(rf".\s*+,[^;]{{0,200}}?{_POSTS.pattern}")
_SECOND_ARGUMENT = re.compile(r""".\s*+,\s*+(?:""\s*+\+\s*+)?([\w$.]*+)""")
_IN_MARKUP = re.compile(r'=\\"([^"]*+)')
_DESCRIPTOR = re.compile(r" [\d.]++[wx](?:, ?|$)")
_SPLICED = re.compile(r"""["`\\]|'\W|\W'|^\s*\+|\+\s*$""")
_PERCENT_ENCODED = ("http%3A%2F%2F", "https%3A%2F%2F", "%2F")
# Looking a member up in its class would cost a tenth of the time that a string takes.
_JOINED, _BASE, _UNKNOWN = Use.JOINED, Use.BASE, Use.UNKNOWN
_LINKED, _EMBEDDED, _FETCHED = Use.LINKED, Use.EMBEDDED, Use.FETCHED
_ROOTED = ("/", "./", "../")
_PUBLIC_PATH = ".p"
"""The property in which a bundle keeps the directory of its files."""
_NAME = re.compile(
    r"""(?:"(?=\w++":)|"[^"]*+"?|'[^']*+'?|[^a-zA-Z"']++)*+([a-zA-Z_]*+)(?:\w*+":)?"""
)


def fingerprinted(source: str) -> str:
    """A context that is the same for the copies of a script, which differ in their values."""
    names = "".join(_NAME.findall(source, 0, 120))[:24]
    return f"{SCRIPT_FILE}#{crc32(names.encode(errors='replace')):08x}"


class ScriptReader:
    """Adds the URLs in scripts to `links`, whose base is that of the page.

    `own_url` is the base of imports: the script file's URL, or for an inline script the page's.
    """

    def __init__(self, links: Links, page: PageBase, own_url: str, read_markup: ReadMarkup) -> None:
        self.page = page
        self._links = links
        self._own_url = own_url
        self._read_markup = read_markup
        self._authority = "//" + authority_of(page.url)
        self._source = ""
        self._names_own_url: bool | None = None
        self._found: list[tuple[str, str]] = []
        self._directories: dict[str, str | None] = {}
        """The value of each variable that holds a directory, or None if it has had several."""

    def read(self, source: str) -> list[tuple[str, str]]:
        """Returns each reference with its hop."""
        if "\\" in source:
            source = with_plain_delimiters(source)
        self._source, self._found, self._directories = source, [], {}
        self._names_own_url = None
        joined = []
        for match in path_like_strings(source):
            use, code = use_at(source, match.start())
            text = url_text(match[1])
            if text[-1:] == "/" and code[-1:] in "=:":
                self._note_directory(code[:-1], text, match.end())
            if use is _JOINED:
                joined.append((text, code, match.end()))
            elif use > _UNKNOWN or (use and (kind_of(text) or self._may_be_url(text))):
                self._string(text, use, code, match.end())
        for text, code, end in joined:
            self._joined(text, code, end)
        for pattern in _ONE_WORD:
            for match in pattern.finditer(source):
                self._word(match)
        for match in _CSS_URL.finditer(source):
            self._guess(url_text(match[1]), Use.UNKNOWN)
        if "<" in source and (tags := tags_in(source)):
            self._markup(tags)
        return self._found

    def read_file(self, source: str) -> list[tuple[str, str]]:
        self.read(source)
        for name in chunk_names(source):
            self._guess(self._in_bundle(name), Use.EMBEDDED)
        return self._found

    def read_data(self, source: str) -> list[tuple[str, str]]:
        """Markup in a JSON file is meant for some page, and only that page knows its base."""
        found = self.read(source)
        if self._own_url != self.page.url:
            return found
        quoted = {url_text(it) for it in _IN_MARKUP.findall(self._source)}
        return [it for it in found if it[0] not in quoted or it[0].startswith(("/", "http"))]

    def read_template(self, markup: str) -> list[tuple[str, str]]:
        self._found = []
        self._markup(markup)
        return self._found

    def _may_be_url(self, text: str) -> bool:
        """For a string with no known use that names no known kind of file."""
        return self._authority in text or (text[-1:] in "wx" and " " in text)

    def _string(self, text: str, use: Use, code: str, end: int) -> None:
        source = self._source
        if "%" in text and text.startswith(_PERCENT_ENCODED):
            text = unquote(text)
        if " " in text and _DESCRIPTOR.search(text):
            for candidate in _DESCRIPTOR.split(text):
                self._guess(candidate.strip(), use)
        elif use < _FETCHED:
            if not (code == "url:" and self._posts(text, end)):
                self._guess(text, use, end)
        elif use is Use.IMPORTED:
            self._import(text, end)
        elif use is Use.RESOLVED:
            self._resolved(text, end)
        elif code == "$ref:" or code.endswith("importScripts("):
            if parts(text) and not _CONTINUED.match(source, end):
                self._add_from_script(text, Hop.GUESS)
        elif not _POSTS_AFTER.match(source, end):
            self._guess(text, use, end)

    def _posts(self, text: str, end: int) -> bool:
        """Whether the options of the call that has a URL give a method other than GET."""
        source = self._source
        start = end - len(text)
        before = source[max(0, start - 300) : start].rpartition("({")[2]
        around = before.rpartition(";")[2] + source[end : end + 300].partition("})")[0]
        return ("method" in around or "type:" in around) and bool(_POSTS.search(around))

    def _guess(self, text: str, use: Use, end: int = 0) -> None:
        """Adds `text` if it is a URL. `end` is the place of its closing quote, if it has one."""
        source = self._source
        if end and source[end + 1 : end + 2] not in ",}" and _CONTINUED.match(source, end):
            # What is computed after a static file's question mark only defeats caches.
            text, has_query, _ = text.partition("?")
            if not has_query or "//" in text or kind_of(text) not in (Kind.CODE, Kind.FILE):
                return
        if not text or not (shape := parts(text)):
            return
        host, path = shape
        kind = kind_of(path)
        if host:
            if hop := Hop.GUESS if kind else self._hop_with_host(host, path, use):
                self._found.append((text, hop))
        elif use is not _UNKNOWN or text[:1] == "/":
            if _is_url(path, kind, use):
                self._found.append((text, Hop.GUESS))
        elif text.startswith("./") and end and _IS_KEY.match(source, end):
            return
        elif _is_url(path, kind, use):
            self._found.append(((kind is Kind.CODE and self._overlapping(text)) or text, Hop.GUESS))
        elif text.startswith("./") and text.endswith(".css") and self._is_module():
            self._add_from_script(text, Hop.GUESS)  # It is in a list of files to preload.

    def _hop_with_host(self, host: str, path: str, use: Use) -> str:
        """A page of another host is a link, since a guess would be fetched whatever the scope."""
        if use is _BASE or (" " in path and use < Use.LINKED):
            return ""
        if host.endswith(self._authority):
            return Hop.GUESS if path else ""
        if use <= _UNKNOWN or "." not in host:
            return ""
        if use >= _EMBEDDED or (path.count("/") > 1 and has_extension(path)):
            return Hop.GUESS if path[-1:] not in "/" else ""
        return Hop.LINK

    def _word(self, match: re.Match[str]) -> None:
        use, _ = use_at(self._source, match.start(1))
        before = self._source[max(0, match.start() - 7) : match.start()]
        is_other = before.endswith(("var ", "let ", "const ")) or (
            use is Use.FETCHED and before.endswith(".") and before != "window."
        )
        if use >= Use.LINKED and not is_other:
            self._guess(match[2], Use.FETCHED, match.end())

    def _import(self, specifier: str, end: int) -> None:
        url = module_url(specifier, self._own_url, self.page)
        if url and parts(url) and not _CONTINUED.match(self._source, end):
            self._found.append((url, Hop.EMBED if kind_of(url) else Hop.GUESS))

    def _resolved(self, text: str, end: int) -> None:
        """Reads new URL(text, base), and url("text") in a style."""
        second = _SECOND_ARGUMENT.match(self._source, end)
        base = second[1] if second else ""
        if base.endswith(("import.meta.url", "currentScript.src")):
            if not text.endswith("/") and parts(text):
                self._add_from_script(text, Hop.EMBED)
        elif not second or "location" in base or "document" in base:
            self._guess(text, Use.HINTED, end)
        elif text.startswith(("/", "http")):
            self._guess(text, Use.UNKNOWN, end)

    def _is_module(self) -> bool:
        if self._names_own_url is None:
            self._names_own_url = "import.meta.url" in self._source
        return self._names_own_url

    def _add_from_script(self, text: str, hop: str) -> None:
        with suppress(BadURL):
            self._found.append((normalize(text, self._own_url), hop))

    def _note_directory(self, variable: str, text: str, end: int) -> None:
        value = None if _CONTINUED.match(self._source, end) else text
        name = _variable(variable)
        is_same = self._directories.setdefault(name, value) == value
        self._directories[name] = value if is_same else None

    def _joined(self, text: str, code: str, end: int) -> None:
        """Reads a string that follows a scheme, or a variable whose one value is a directory."""
        name = _variable(code.rstrip("+"))
        if text.startswith("//"):
            self._guess(text, Use.UNKNOWN, end)
        elif name == _PUBLIC_PATH:
            self._guess(self._in_bundle(text), Use.HINTED, end)
        elif len(name) > 2 and (directory := self._directories.get(name)):
            self._guess(directory + text, Use.UNKNOWN, end)

    def _in_bundle(self, name: str) -> str:
        if directory := self._directories.get(_PUBLIC_PATH):
            return directory + name
        with suppress(BadURL):
            return self._overlapping(name) or normalize(name, self._own_url)
        return ""

    def _overlapping(self, path: str) -> str:
        """Places "assets/b.js" for /app/assets/a.js: a bundle names its files from its root."""
        first, slash, _ = path.partition("/")
        if not (first and slash) or self._own_url == self.page.url:
            return ""
        root, found, _ = path_of(self._own_url).rpartition(f"/{first}/")
        return f"{origin_of(self._own_url)}{root}/{path}" if found else ""

    def _markup(self, markup: str) -> None:
        """Nothing says that the markup is ever shown, so its embeds are guesses."""
        links = Links(self._links.base, self._links.most)
        self._read_markup(markup, links)
        self._links.dropped += links.dropped
        for text, hop in links.found:
            if not _SPLICED.search(text):
                self._guess(text, Use.LINKED if hop == Hop.LINK else Use.FETCHED)


def _variable(code: str) -> str:
    """The last name in the likes of config.images. Minified names are reused, so none counts."""
    return _PUBLIC_PATH if code.endswith(_PUBLIC_PATH) else code.rpartition(".")[2]


def _is_url(path: str, kind: Kind, use: Use) -> bool:
    """Judges a string that has no host."""
    if use >= _FETCHED:
        return True
    if use >= _LINKED:
        if kind or path.startswith(_ROOTED):
            return True
        return " " not in path and not is_type_or_date(path)
    if " " in path and " " in path.partition("/")[0]:
        return use is Use.HINTED and kind > Kind.CODE
    if kind > Kind.CODE:
        return use is not Use.LABEL or "/" in path
    if use is Use.HINTED:
        if kind or " " in path or is_type_or_date(path):
            return bool(kind)
        return path[:1] == "/" or ("/" in path and has_extension(path))
    # "./util.js" is a bundler's name for a module, which is not on the server.
    return bool(kind) and "/" in path and path[0] != "."
