"""Decides which strings of a script are URLs, and what each is relative to.

A wrong guess is a 404 in somebody's log, and site owners block crawlers over those. So a string
counts only if it is a whole URL that names a known kind of file, or is used as a URL.
"""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote
from zlib import crc32

from heritrixpy.extract.document import Links
from heritrixpy.extract.js.chunks import chunk_names
from heritrixpy.extract.js.folding import folded
from heritrixpy.extract.js.imports import module_url
from heritrixpy.extract.js.literals import url_text, with_plain_delimiters
from heritrixpy.extract.js.markup import tags_at
from heritrixpy.extract.js.shapes import is_type_or_date, parts
from heritrixpy.extract.js.spots import POST_METHOD, SPOTS, Spot
from heritrixpy.extract.js.uses import NEARBY, Use, use_after, use_after_key
from heritrixpy.extract.values import is_srcset, srcset_urls
from heritrixpy.model import SCRIPT_FILE, Destination, Hop, PageBase
from heritrixpy.urls.kinds import Kind, has_extension, kind_of
from heritrixpy.urls.parse import BadURL, authority_of, normalize, origin_of, path_of
from heritrixpy.util.regexes import lazy_regex

ReadMarkup = Callable[[str, Links], None]
"""Adds the links of a fragment of HTML."""

_IS_OTHERS = lazy_regex(r"(?:\b(?:var|let|const) location\s*+=|(?<!window)\.fetch\()\s*+\Z")
_NOT_WORDS = frozenset({"url", "URL", "uri", "href", "string", "none", "null", "true", "false"})
"""What a table of types or names has under a key such as url."""
_MOST_SEGMENTS = 3
_LONG_SCRIPT = 5000
_MOST_SPACES = 2
"""In a file's name with no directory and no known use. More words are a sentence."""
_LAST_NAME = lazy_regex(r"\s*+([\w$]*+)")
_CONTINUED = lazy_regex(
    r"""\\*+.\s*+(?:\+(?!\s*+(?:\w++\.)?location\.(?:search|hash))|\.concat\b|[=!]=)"""
)
_IS_KEY = lazy_regex(r""".\s*+:\s*+(?:function\b|true\b|\(|\d|\[|\{|"\./)""")
_POSTS = lazy_regex(POST_METHOD)
_POSTS_AFTER = lazy_regex(rf".\s*+,[^;]{{0,200}}?{_POSTS.pattern}")
_SECOND_ARGUMENT = lazy_regex(r""".\s*+,\s*+(?:""\s*+\+\s*+)?([\w$.]*+)""")
_IN_MARKUP = lazy_regex(r'=\\"([^"]*+)')
_LITERAL_BASE = lazy_regex(r""".\s*+,\s*+(["'`])((?:https?:)[^"'`${]++)\1\s*+\)""")
_STARTS_WORKER = lazy_regex(r"Worker(?:\.register)?\(\s*+(?:new URL\(\s*+)?\Z")
_REQUEST_OPTIONS = lazy_regex(r"(?:ajax|axios|\$http|[rR]equest)\(\s*+\{[^{}]*+\Z")
_HINTS_AT_PAGE = lazy_regex(r"(?:\bto|location|page|redirect|popup|open|goto|navigate)\w*+\W*+\Z")
_SPLICED = lazy_regex(r"""["`\\]|'\W|\W'|^\s*\+|\+\s*$""")
_PERCENT_ENCODED = ("http%3A%2F%2F", "https%3A%2F%2F", "%2F")
# Looking a member up in its class would cost a tenth of the time that a string takes.
_JOINED, _BASE, _UNKNOWN = Use.JOINED, Use.BASE, Use.UNKNOWN
_LINKED, _EMBEDDED, _FETCHED = Use.LINKED, Use.EMBEDDED, Use.FETCHED
_PAGE = Kind.PAGE
_GUESS, _LINK = Hop.GUESS, Hop.LINK
_ROOTED = ("/", "./", "../")
_PUBLIC_PATH = ".p"
"""The property in which a bundle keeps the directory of its files."""
_NAME = lazy_regex(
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
        self.source = ""
        """The script that was read last, as it was scanned."""
        self.spots: dict[int, list[int]] = {}
        self._is_file = False
        self._taken: set[str] = set()
        """Literals that were URLs. A page's JSON repeats half of them."""
        self._passed: set[str] = set()
        """The variables that the script uses as URLs."""
        self._names_own_url: bool | None = None
        self._found: list[tuple[str, str]] = []
        self._doubtful: list[tuple[str, str]] = []
        self._may_be_names: set[str] = set()
        """The relative paths that nothing shows to be URLs."""
        self._directories: dict[str, str | None] = {}
        """The value of each variable that holds a directory, or None if it has had several."""

    def read(self, source: str) -> list[tuple[str, str]]:
        """Returns each reference with its hop. The doubtful come last, since guessing may stop."""
        if "\\" in source:
            source = with_plain_delimiters(source)
        spots = SPOTS.scan(source)
        if Spot.FOLDABLE in spots:
            spots = SPOTS.scan(source := folded(source))
        self.source, self.spots = source, spots
        if not spots:
            return []
        self._found, self._doubtful, self._may_be_names = [], [], set()
        self._directories, self._names_own_url = {}, None
        self._passed = _passed_names(source, spots[Spot.NAME]) if Spot.NAME in spots else set()
        if Spot.STRING in spots:
            self._strings(spots[Spot.STRING])
        for end in spots.get(Spot.WORD, ()):
            self._word(end - 1)
        for end in spots.get(Spot.CSS_URL, ()):
            text = url_text(source[source.rfind("(", 0, end) + 1 : end - 1])
            self._guess(text, Use.HINTED if text[:1] == "/" else _UNKNOWN)
        if Spot.TAG in spots and (tags := tags_at(source, spots[Spot.TAG])):
            self._markup(tags)
        found = self._found + self._doubtful
        return _without_names(found, self._may_be_names) if self._may_be_names else found

    def _strings(self, ends: list[int]) -> None:
        """This runs for hundreds of strings a page, so the usual ones take the fewest steps."""
        source, authority, passed, taken = self.source, self._authority, self._passed, self._taken
        may_post, joined, directories = Spot.POST in self.spots, [], []
        listed_until, list_use = -NEARBY, (_UNKNOWN, "")
        for end in ends:
            end -= 1
            start = source.rfind(source[end], 0, end)
            text = literal = source[start + 1 : end]
            code = source[start - NEARBY if start > NEARBY else 0 : start]
            if ":" in code[-3:] and "[" not in (key := code.rpartition(",")[2])[-3:]:
                if text in taken:
                    continue
                use, code = use_after_key(key)
            elif start - listed_until < NEARBY and source[listed_until + 1 : start].strip() == ",":
                (use, code), listed_until = list_use, end
            else:
                use, code = use_after(code)
                if code.endswith(("[", "importScripts(")):  # The strings that follow share its use.
                    list_use, listed_until = (use, code), end
                elif passed and code[-1:] == "=" and code[:-1] in passed:
                    use = max(use, _LINKED)
            if not use:
                continue
            if "\\" in text or ";" in text:
                text = url_text(text)
            if text[-1:] == "/":
                directories.append((text, code, end))
            if use <= _UNKNOWN:
                if use is _JOINED:
                    joined.append((text, code, end))
                    continue
                if _is_prose(text) if " " in text else not (authority in text or kind_of(text)):
                    continue
            if use >= _FETCHED or " " in text or "%" in text or (may_post and code == "url:"):
                self._string(text, use, code, end)
            elif self._guess(text, use, end) and text[0] in "h/":
                taken.add(literal)
        if joined or self._is_file:
            for text, code, end in directories:
                self._note_directory(text, code, end)
        for text, code, end in joined:
            self._joined(text, code, end)

    def read_file(self, source: str) -> list[tuple[str, str]]:
        self._is_file = True
        found, self._found = self.read(source), []
        for name in chunk_names(self.source):
            self._guess(self._in_bundle(name), Use.EMBEDDED)
        return self._found + found

    def read_data(self, source: str) -> list[tuple[str, str]]:
        """Markup in a JSON file is meant for some page, and only that page knows its base."""
        found = self.read(source)
        if self._own_url != self.page.url:
            return found
        quoted = {url_text(it) for it in _IN_MARKUP.findall(self.source)}
        return [it for it in found if it[0] not in quoted or it[0].startswith(("/", "http"))]

    def read_template(self, markup: str) -> list[tuple[str, str]]:
        self._found = []
        self._markup(markup)
        return self._found

    def _string(self, text: str, use: Use, code: str, end: int) -> None:
        source = self.source
        if "%" in text and text.startswith(_PERCENT_ENCODED):
            text = unquote(text)
        if " " in text and is_srcset(text):
            for candidate in srcset_urls(text):
                self._guess(candidate, max(use, _EMBEDDED) if use > _UNKNOWN else use)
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
            self._mark_worker(text, end)
            self._guess(text, use, end)

    def _before(self, end: int, length: int) -> str:
        """The code before the string whose closing quote is at `end`."""
        start = self.source.rfind(self.source[end], 0, end)
        return self.source[max(0, start - length) : start]

    def _mark_worker(self, reference: str, end: int) -> None:
        if _STARTS_WORKER.search(self._before(end, NEARBY)):
            self._links.mark(reference, Destination.WORKER, "utf-8")

    def _is_loaded(self, use: Use, end: int) -> bool:
        """Whether the page loads a string with a known use, and does not just lead to it."""
        if use is _LINKED:
            code = self._before(end, 200) if end else ""
            return "(" in code and bool(_REQUEST_OPTIONS.search(code))
        return use > _LINKED or not (end and _HINTS_AT_PAGE.search(self._before(end, 24).lower()))

    def _posts(self, text: str, end: int) -> bool:
        """Whether the options of the call that has a URL give a method other than GET."""
        source = self.source
        start = end - len(text)
        before = source[max(0, start - 300) : start].rpartition("({")[2]
        around = before.rpartition(";")[2] + source[end : end + 300].partition("})")[0]
        return ("method" in around or "type:" in around) and bool(_POSTS.search(around))

    def _guess(self, text: str, use: Use, end: int = 0) -> bool:
        """Adds `text` if it is a URL. `end` is the place of its closing quote, if it has one."""
        source = self.source
        if end and source[end + 1 : end + 2] not in ",}" and _CONTINUED.match(source, end):
            # What is computed after a static file's question mark only defeats caches.
            text, has_query, _ = text.partition("?")
            if not has_query or "//" in text or kind_of(text) not in (Kind.CODE, Kind.FILE):
                return False
        if not text or not (shape := parts(text)):
            return False
        host, path, kind = shape
        hop: str = _GUESS
        if host:
            hop = _GUESS if kind else self._hop_with_host(host, path, use)
        elif use is not _UNKNOWN or text[0] == "/":
            hop = _GUESS if _is_url(path, kind, use) else ""
        elif (kind is Kind.CODE or text[:2] == "./") and end and _IS_KEY.match(source, end):
            return False
        elif _is_url(path, kind, use):
            text = (kind is Kind.CODE and self._overlapping(text)) or text
        else:
            if text.startswith("./") and text.endswith(".css") and self._is_module():
                self._add_from_script(text, _GUESS)  # It is in a list of files to preload.
            return False
        if hop:
            (self._found if use > _UNKNOWN else self._doubtful).append((text, hop))
            if use < _LINKED and not host and text[0] != "/":
                self._may_be_names.add(text)
            if use > _UNKNOWN and (not kind or kind is _PAGE) and self._is_loaded(use, end):
                self._links.mark(text, Destination.UNKNOWN)
        return hop != ""

    def _hop_with_host(self, host: str, path: str, use: Use) -> str:
        """A page of another host is a link, since a guess would be fetched whatever the scope."""
        if use is _BASE or (use < _LINKED and " " in path):
            return ""
        if host.endswith(self._authority):
            return _GUESS if path else ""
        if use <= _UNKNOWN or "." not in host:
            return ""
        if use >= _EMBEDDED or ("." in path and path.count("/") > 1 and has_extension(path)):
            return _GUESS if path[-1:] not in "/" else ""
        return _LINK

    def _word(self, end: int) -> None:
        source = self.source
        start = source.rfind(source[end], 0, end)
        use, code = use_after(source[max(0, start - NEARBY) : start])
        if use < _LINKED or _IS_OTHERS.search(source, max(0, start - 40), start):
            return
        if (word := source[start + 1 : end]) not in _NOT_WORDS:
            self._string(word, _LINKED if code == "url:" else _FETCHED, code, end)

    def _import(self, specifier: str, end: int) -> None:
        url = module_url(specifier, self._own_url, self.page)
        if url and parts(url) and not _CONTINUED.match(self.source, end):
            self._found.append((url, Hop.EMBED if kind_of(url) else Hop.GUESS))
            self._links.mark(url, Destination.MODULE, "utf-8")

    def _resolved(self, text: str, end: int) -> None:
        """Reads new URL(text, base), and url("text") in a style."""
        second = _SECOND_ARGUMENT.match(self.source, end)
        base = second[1] if second else ""
        if base.endswith(("import.meta.url", "currentScript.src")):
            if not text.endswith("/") and parts(text):
                with suppress(BadURL):
                    self._mark_worker(normalize(text, self._own_url), end)
                self._add_from_script(text, Hop.EMBED)
        elif literal := _LITERAL_BASE.match(self.source, end):
            with suppress(BadURL):
                if parts(text):
                    self._guess(normalize(text, normalize(url_text(literal[2]))), _LINKED)
        elif not second or "location" in base or "document" in base:
            self._guess(text, Use.HINTED, end)
        elif text.startswith(("/", "http")):
            self._guess(text, Use.UNKNOWN, end)

    def _is_module(self) -> bool:
        if self._names_own_url is None:
            self._names_own_url = "import.meta.url" in self.source
        return self._names_own_url

    def _add_from_script(self, text: str, hop: str) -> None:
        with suppress(BadURL):
            self._found.append((url := normalize(text, self._own_url), hop))
            self._links.mark(url, Destination.UNKNOWN)

    def _note_directory(self, text: str, code: str, end: int) -> None:
        if code[-1:] not in "=:":
            return
        value = None if _CONTINUED.match(self.source, end) else text
        name = _variable(code[:-1])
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
        for text, embedding in links.embeddings.items():
            self._links.mark(text, embedding.destination)
        for text, hop in links.found:
            if not _SPLICED.search(text):
                self._guess(text, Use.LINKED if hop == Hop.LINK else Use.FETCHED)


def _without_names(found: list[tuple[str, str]], paths: set[str]) -> list[tuple[str, str]]:
    """Drops each of `paths` that ends a whole URL of the script, and so only names that file."""
    endings: set[str] = set()
    for url, _ in found:
        if url not in paths:
            segments = url.partition("?")[0].split("/")[1:]
            endings.update("/".join(segments[-count:]) for count in range(1, _MOST_SEGMENTS + 1))
    return [it for it in found if it[0] not in paths or it[0].partition("?")[0] not in endings]


def _passed_names(source: str, ends: list[int]) -> set[str]:
    """The variables just before `ends`. A long script uses each short name for many things."""
    shortest = 1 if len(source) < _LONG_SCRIPT else 3
    backwards = (_LAST_NAME.match(source[max(0, end - 60) : end - 1][::-1]) for end in ends)
    return {name[1][::-1] for name in backwards if name and len(name[1]) >= shortest}


def _is_prose(text: str) -> bool:
    """Whether a string with a space is neither a path nor a srcset."""
    if (text[-1] in "wx" and is_srcset(text[-14:])) or (
        text.count(" ") <= _MOST_SPACES and kind_of(text) is Kind.FILE
    ):
        return False
    return " " in text.partition("/")[0].partition("\\u002")[0]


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
        return kind > Kind.CODE and use >= _UNKNOWN
    if kind > Kind.CODE:
        return use is not Use.LABEL or "/" in path
    if use is Use.HINTED:
        if kind or " " in path or is_type_or_date(path):
            return bool(kind)
        return path[:1] == "/" or ("/" in path and has_extension(path))
    # "./util.js" is a bundler's name for a module, which is not on the server.
    return bool(kind) and "/" in path and path[0] != "." and (use > Use.LABEL or path[0] == "/")
