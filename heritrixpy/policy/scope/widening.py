"""What a seed's redirect adds to the scope: a site that has moved, or a profile on a platform."""

import re
from itertools import islice

from heritrixpy.policy.scope.twins import twinned
from heritrixpy.urls.kinds import has_page_extension
from heritrixpy.urls.parse import host_of, is_http, origin_of, path_of, site_of, target_of
from heritrixpy.urls.surt import Prefixes, directory_prefix, surt
from heritrixpy.util.regexes import lazy_regex

_LANGUAGES = (
    "ar|bg|ca|cs|cy|da|de|el|en|es|et|eu|fa|fi|fr|ga|gl|he|hi|hr|hu|id|is|it|ja|ko|lt|lv|ms|mt|nb"
    "|nl|nn|no|pl|pt|ro|ru|sk|sl|sr|sv|th|tr|uk|vi|zh"
)
_FRONT_PAGE = lazy_regex(
    r"(?:index|default|home|start|welcome|main|front|portal|landing|intro(?:duction)?|overview"
    r"|accueil|inicio)(?:[-_]?(?:page|seite))?|[a-z]{2}"
    rf"|(?:{_LANGUAGES})[-_](?:[a-z]{{2}}|han[st]|latn|cyrl)|[a-z]{{2}}[-_](?:{_LANGUAGES})",
    re.I,
)
_ITEM_QUERY = lazy_regex(r"(?:[vpu]|id|list|\w+_id|(?:user|member|profile|group)\w*|uid)=", re.I)
_GATE = lazy_regex(
    r"/(?:log-?in|sign[-_]?in|auth\w*|consent)(?:[/.?]|$)|[?&](?:next|continue|return\w*)=", re.I
)
_BACK_TO_FRONT_PAGE = lazy_regex(r"=(?:/|%2F)(?:&|$)", re.I)
_MEMBER_QUERY = lazy_regex(r"(?:user|member|profile|group)_?(?:id|name)?=|uid=", re.I)
_NOT_A_NAME = lazy_regex(r"[\W_]")
_PREFIXES_LOOKED_AT = 100


def _bare_host(url: str) -> str:
    return host_of(url).removeprefix("www.")


def _name(text: str) -> str:
    return _NOT_A_NAME.sub("", text.lower())


def _first_label(host: str) -> str:
    return _name(host.partition(".")[0])


def _names(seed: str) -> set[str]:
    """What a seed's owner may be called on a platform: the host, or its first label."""
    host = _bare_host(seed)
    return {_name(host), _first_label(host)} - {""}


def _is_same_site(seed: str, target: str) -> bool:
    """Whether the target is the seed's own site, perhaps under another host or suffix."""
    host, path = _bare_host(seed), path_of(seed)
    if host == _bare_host(target):
        # A platform may send /club/ to /club, whose directory is the whole platform.
        own, new = directory_prefix(origin_of(target) + path), directory_prefix(target)
        return own == new or not own.startswith(new)
    # The name may be that of another domain, or of a host that a platform gives to one member.
    theirs = site_of(host_of(target)), _bare_host(target)
    if host == site_of(host) and _first_label(host) in map(_first_label, theirs):
        return True
    return path == path_of(target) and path.count("/") > 1


def _place(seed: str, target: str) -> list[str]:
    """The prefixes of the target as one member's place on its host."""
    page, _, query = target.partition("?")
    if query and (has_page_extension(page) or page.endswith("/") or _ITEM_QUERY.match(query)):
        return [surt(f"{page}?{query.partition('&')[0]}&")]
    segments, names = path_of(target).split("/"), _names(seed)
    for depth, segment in enumerate(segments, 1):
        if segment.startswith(("@", "~")) or _name(segment) in names:
            page = origin_of(target) + "/".join(segments[:depth])
            break
    return [surt(page + "/"), surt(page + "?")]


def is_profile(seed: str, target: str) -> bool:
    """Whether a seed's redirects have led to one member's place on a host that has many.

    Only the URLs can tell. A site that has moved sends its visitors to a directory, to a file or to
    a front page, and any other name at the end of the path counts as a member's.
    """
    if not is_http(seed) or _is_same_site(seed, target):
        return False
    last = path_of(target).rpartition("/")[2]
    if not _names(seed).isdisjoint(map(_name, (last, last.rpartition(".")[0]))):
        return True
    if _MEMBER_QUERY.match(target.partition("?")[2]):
        return True
    if has_page_extension(last):
        return "?" in target and not _FRONT_PAGE.fullmatch(last.rpartition(".")[0])
    return bool(last) and not _FRONT_PAGE.fullmatch(last)


def _is_gate(url: str) -> bool:
    """Whether it is a sign-in or consent page that stands before more than the front page."""
    target = target_of(url)
    return bool(_GATE.search(target)) and not _BACK_TO_FRONT_PAGE.search(target)


def is_platform(prefixes: Prefixes, host: str) -> bool:
    """Whether a profile is among a host's prefixes. Only a profile's ends in ? or &."""
    found = islice(prefixes.on_host(host), _PREFIXES_LOOKED_AT)
    return any(it.endswith(("?", "&")) for it in found)


def redirect_prefixes(seed: str, via: str, target: str) -> list[str]:
    """The prefixes that a seed adds when `via`, itself or a redirect of it, redirects to `target`.

    They never include subdomains.
    """
    if is_profile(seed, target):
        prefixes = _place(seed, target)
    elif site_of(host_of(via)) == site_of(host_of(target)) and (
        is_profile(seed, via)
        or (via != seed and _is_gate(via))
        or (path_of(via) != "/" and _is_gate(target))
    ):
        # A platform sends visitors on to its front page or a form, which are not the member's.
        prefixes = [directory_prefix(target)] if path_of(target).count("/") > 1 else []
    else:
        prefixes = [directory_prefix(target)]
        if _bare_host(via) == _bare_host(target):
            # The site has moved to or from www., even if its front page is in a subdirectory.
            prefixes.append(directory_prefix(origin_of(target) + path_of(via)))
    return twinned(prefixes)
