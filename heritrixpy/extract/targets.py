"""The targets of links in PDF and office files, which are often not URLs.

An author may have typed a host name with no scheme, or linked to a file on their own computer.
Resolving either as a relative URL would ask the site for a path that it never had.
"""

from heritrixpy.extract.document import Links
from heritrixpy.extract.host_names import starts_with_host
from heritrixpy.model import Hop
from heritrixpy.urls.parse import MAX_LENGTH, BadURL, TooLong, is_fetchable, normalize
from heritrixpy.util.regexes import lazy_regex

_LOCAL = lazy_regex(
    r"(?i:file:|(?:\.\./)*+/?[a-z][:|](?:[/\\]|%5c)|\\\\|%5c%5c)|~[/\\]|/(?:Users|Volumes)/"
    r"|(?:\.\.[/\\])++(?:AppData|Desktop|Documents(?: |%20)and|Local(?: |%20)Settings|Users)\b"
)
# PDF writes C:\report.pdf as /C/report.pdf, and a network share as //server/share.
_LOCAL_FILE = lazy_regex(r"/[A-Z]/|//|/home/|\\")
_MAIL = lazy_regex(r"[\w.+-]++@[\w-]++(?:\.[\w-]++)++")


def with_scheme(target: str) -> str:
    """Makes a URL of a target that starts with a host name."""
    return "http://" + target if starts_with_host(target, is_code=False) else target


def _as_reference(target: str) -> str:
    """Returns "" for a target that is not on the web."""
    target = target.strip().strip("\0")
    if target.startswith("#") or _LOCAL.match(target) or _MAIL.fullmatch(target):
        return ""
    return with_scheme(target)


def resolved(reference: str, base: str) -> str:
    """Applies a base that holds for only some of a document's links."""
    try:
        return normalize(reference, base)
    except TooLong:
        # The link is refused and reported later, with the document's other bad links.
        return reference if len(reference) > MAX_LENGTH else base + reference
    except BadURL:
        return reference


def add_target(
    target: str, links: Links, context: str, hop: str = Hop.LINK, base: str = ""
) -> None:
    if reference := _as_reference(target):
        links.add(resolved(reference, base) if base else reference, hop, context)


def add_file_name(name: str, links: Links, context: str, hop: str = Hop.LINK) -> None:
    """Add a target that its format defines as the name of a file, though it may be a URL."""
    if not _LOCAL_FILE.match(name):
        add_target(name, links, context, hop)


def declared_base(target: str, outer: str) -> str:
    """The base that a document declares, or `outer` if that is not a place on the web."""
    try:
        base = normalize(_as_reference(target), outer)
    except BadURL:
        return outer
    return base if is_fetchable(base) else outer
