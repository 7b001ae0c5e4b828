"""What a string looks like: the name of a file, a host name, a pattern, or a URL at all."""

import re
from enum import IntEnum

from heritrixpy.extract.placeholders import has_placeholder


class Kind(IntEnum):
    """What a path's extension says."""

    NONE = 0
    CODE = 1
    """Without a directory it is mostly prose or a module's name, as "Node.js" is."""
    PAGE = 2
    FILE = 3


_KINDS = {
    extension: kind
    for kind, extensions in [
        (Kind.CODE, "js mjs json css txt yaml yml md gz tar"),
        (Kind.PAGE, "htm html shtml xhtml php asp aspx jsp cfm cgi"),
        (Kind.FILE, "png apng jpg jpeg gif svg webp avif jxl ico bmp tif tiff"),
        (Kind.FILE, "mp3 mp4 m4a m4v mov avi wmv flv mpg mpeg webm oga ogg ogv opus wav flac aac"),
        (Kind.FILE, "m3u8 mpd vtt srt swf woff woff2 ttf otf eot wasm glb gltf"),
        (Kind.FILE, "pdf doc docx xls xlsx xlsm ppt pptx pps ppsx odt ods odp odg rtf epub"),
        (Kind.FILE, "docm dotx dotm xlsb xltx pptm potx ppsm vsd vsdx ott ots otp odf wpd xps"),
        (Kind.FILE, "xml csv tsv ics geojson topojson kml kmz gpx webmanifest zip 7z rar tgz"),
    ]
    for extension in extensions.split()
}
_NONE = Kind.NONE
_EXTENSION = re.compile(r"[^/.]\.[a-zA-Z0-9]++\Z")
# Most URLs have this form, which needs none of the checks below.
_PLAIN_URL = re.compile(
    r"((?:https?:)?//[a-zA-Z0-9.-]++)?+(/(?!/)[a-zA-Z0-9./_,=+~-]*+)"
    r"(?:\?[a-zA-Z0-9._,=&+-]++)?(?<![=,+])"
)
_URL = re.compile(
    r"(?:(?P<host>(?:https?:)?//[\w.@:\[\]-]++)(?![^/?#])|(?!//|[^/?#:]*+:))"
    r"(?P<path>[\w./~%@+,:;=&!$'()\[\] \x80-\U0010ffff-]*+)"
    r"(?:[?#][^\x00-\x1f\"<>\\]*+)?",
    re.I,
)
_HOST_NAME = re.compile(
    r"(?:www\d?\.|localhost\b|\d+\.\d+\.\d+\.\d+|[\w.+-]++@[\w-]++\.(?=[a-z.]++$))"
    r"|(?:[a-z][\w-]*+\.){2,}+[a-z]{8,}+/"
    r"|(?:[\w-]++\.)++(?:(?P<last>[a-z]{2,7}|xn--[\w-]++)/"
    r"|(?P<only>com|org|net|edu|gov|int|info|biz|app|dev|test|example|[a-z]{2})$)",
    re.I,
)
_PATTERN = re.compile(
    r"/:[a-zA-Z]|%[sd@](?![0-9a-fA-F])|%0\dd|%\d\$|\$(?!FILE/)[\d&A-Z]|\$[a-z_]{1,40}\."
    r"|__[A-Z][A-Z_]{0,40}__|@\w{1,40}@|/\[\w{1,40}\]\.(?!js)"
    r"|%(?![0-9a-fA-F]{2})\w{2,40}%"
    r"|\[[A-Z_]{2,40}\]|/\[[\w.]{1,40}\](?:/|$)|##|@@|' ?\+|\+ ?'"
)
_MARK = re.compile(r"[{}%$\[#@_:<*']")
_CODE = re.compile(r"'(?!\w)|(?<!\w)'|  |^[ +]|\+ *$|^\.(?!\.?/)|node_modules/")
_NO_PLACE = re.compile(
    r"(?:text|image|audio|video|font|application|multipart)/[\w.+;=-]+|[\d./ -]+|[nN]/[aA]"
)


def kind_of(url: str) -> Kind:
    """The known kind of file that a URL names. For any other it is NONE."""
    if "?" in url or "#" in url:
        url = url.partition("?")[0].partition("#")[0]
    return _KINDS.get(url.rpartition(".")[2].lower(), _NONE)


def parts(text: str) -> tuple[str, str, Kind] | None:
    """The scheme and host, path and kind. None for a pattern, or what else cannot be a URL."""
    if "__" not in text and (plain := _PLAIN_URL.fullmatch(text)):
        host, path = plain.groups("")
        return host, path, _KINDS.get(path.rpartition(".")[2].lower(), _NONE)
    url = _URL.fullmatch(text)
    if not url or is_pattern(text) or text.endswith("="):
        return None
    host, path = url.groups("")
    if not host and text.endswith((".", "!", " ", ",", ":", ";")):
        return None
    return (host, path, kind_of(path)) if host or not _is_no_path(path) else None


def has_extension(path: str) -> bool:
    return bool(_EXTENSION.search(path[-14:]))


def is_pattern(text: str) -> bool:
    """Whether something was meant to be filled in, as in /item/:id, %s.png or {{name}}."""
    return bool(_MARK.search(text) and (_PATTERN.search(text) or has_placeholder(text)))


def _is_no_path(path: str) -> bool:
    """Whether what would pass for a relative URL's path is a host name, or a piece of code."""
    if _CODE.search(path):
        return True
    host = _HOST_NAME.match(path)
    return host is not None and (host["last"] or host["only"] or "").lower() not in _KINDS


def is_type_or_date(path: str) -> bool:
    return path[:1] != "/" and bool(_NO_PLACE.fullmatch(path)) and not path.endswith("/")
