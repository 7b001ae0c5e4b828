"""What joins the scope beside the seeds: their hosts with or without www., and their redirects."""

import re
from collections.abc import Iterable
from itertools import islice

from heritrixpy.urls.parse import host_of, is_http, origin_of, path_of, site_of
from heritrixpy.urls.surt import Prefixes, directory_prefix, surt

_NAMED_HOST = re.compile(r"(http://\((?:[^,:)]+,){2,}?)(www,)?([:)].*)?")
_PAGE_FILE = re.compile(r"\.(?:[sx]?html?|php\d?|aspx?|jspx?|cfml?|cgi|pl|do|action)$", re.I)
_FRONT_PAGE = re.compile(
    r"(?:index|default|home|start|welcome|main|front|portal|landing|intro(?:duction)?|overview"
    r"|accueil|inicio|[a-z]{2}(?:[-_][a-z]{2,4})?)(?:[-_]?(?:page|seite))?(?:\.\w+)?",
    re.I,
)
_MEMBER_QUERY = re.compile(r"(?:user|member|profile|group)_?(?:id|name)?=|uid=", re.I)
_NOT_A_NAME = re.compile(r"[\W_]")
_PREFIXES_LOOKED_AT = 100


def _twin(prefix: str) -> str:
    """The prefix with www. added or removed. It never takes in subdomains. "" if there is none."""
    parts = _NAMED_HOST.fullmatch(prefix)
    return f"{parts[1]}{'' if parts[2] else 'www,'}{parts[3] or ')'}" if parts else ""


def twinned(prefixes: Iterable[str]) -> list[str]:
    """Each prefix with and without www."""
    return [it for prefix in prefixes for it in (prefix, _twin(prefix)) if it]


def with_twins(
    of_seeds: Iterable[str], others: Iterable[str], exclusions: list[str]
) -> tuple[list[str], list[str]]:
    """Returns the prefixes and exclusions, with each seed's host both with and without www.

    What is excluded under a seed is also excluded under the other name, unless that is given too.
    """
    seeds = list(of_seeds)
    given = Prefixes([*seeds, *others])
    twins = [twin for it in seeds if (twin := _twin(it)) and not twin.startswith(it)]
    excluded = (_twin(it) for it in exclusions if given.longest(it))
    return [*given, *twins], exclusions + [it for it in excluded if it and not given.overlaps(it)]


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
    if query and (_PAGE_FILE.search(page) or page.endswith("/")):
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
    is_plain_file = _PAGE_FILE.search(last) and "?" not in target
    return bool(last) and not is_plain_file and not _FRONT_PAGE.fullmatch(last)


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
    elif is_profile(seed, via) and site_of(host_of(via)) == site_of(host_of(target)):
        # A platform sends visitors on to its front page or a form, which are not the member's.
        prefixes = [directory_prefix(target)] if path_of(target).count("/") > 1 else []
    else:
        prefixes = [directory_prefix(target)]
        if _bare_host(via) == _bare_host(target):
            # The site has moved to or from www., even if its front page is in a subdirectory.
            prefixes.append(directory_prefix(origin_of(target) + path_of(via)))
    return twinned(prefixes)
