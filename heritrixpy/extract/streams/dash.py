"""What a DASH manifest lists: its periods, and in each the representations that are taken."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from fractions import Fraction
from itertools import islice
from math import inf
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element
from msgspec.structs import replace

from heritrixpy.extract.streams.dash_segments import Addressing, Span, Track, children
from heritrixpy.extract.streams.listing import (
    PREVIEW_SECONDS,
    UNREADABLE,
    Listing,
    Manifest,
    Progress,
    Refused,
    setting_against,
    whole_number,
)
from heritrixpy.extract.xml_repair import repaired
from heritrixpy.model import DRM, TOO_MANY_SEGMENTS, StreamPart
from heritrixpy.policy.renditions import Limits, Rendition, choose
from heritrixpy.util.regexes import lazy_regex

_ROOT = "{urn:mpeg:dash:schema:mpd:2011}MPD"
_REMOTE = "{http://www.w3.org/1999/xlink}href"
_DECLARATION = lazy_regex(r"\s*+(?:<\?xml\s[^<>]*+>)?")
_AMOUNT = r"(\d{1,15}(?:\.\d{0,20})?)"
_DURATION = lazy_regex(
    rf"P(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?",
    re.A,
)
_UNITS = (365 * 86400, 30 * 86400, 86400, 3600, 60, 1)
_MOST_REPRESENTATIONS = 10_000
_SLIVER = 0.5
"""Seconds."""


def parse(text: str) -> _Element:
    """Players forgive a bare & in a URL, and so does this. Entities are never expanded."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    text = _DECLARATION.sub("", text, count=1)
    try:
        try:
            root = etree.fromstring(text.encode(errors="replace"), parser)
        except etree.XMLSyntaxError:
            text, unclosed = repaired(text)
            if unclosed:
                raise
            root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        raise Refused(UNREADABLE) from None
    for found in root.iter("{*}MPD"):
        return found
    raise Refused(UNREADABLE)


def written(root: _Element) -> bytes:
    """The manifest, less any adaptation set whose representations have all been removed."""
    for period in children(root, "Period"):
        for group in children(period, "AdaptationSet"):
            if not children(group, "Representation"):
                period.remove(group)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)


def _duration(element: _Element, name: str) -> Fraction | None:
    if not (match := _DURATION.fullmatch(element.get(name, "").strip())):
        return None
    amounts = (Fraction(it) * unit for it, unit in zip(match.groups("0"), _UNITS, strict=True))
    return sum(amounts, Fraction())


def _now(root: _Element, fetched_at: float) -> Fraction | None:
    """The seconds since a live stream began."""
    try:
        began = datetime.fromisoformat(root.get("availabilityStartTime", "").strip())
    except ValueError:
        return None
    return Fraction(fetched_at - began.replace(tzinfo=began.tzinfo or UTC).timestamp())


def is_live(root: _Element) -> bool:
    return root.get("type") == "dynamic"


def periods(root: _Element, fetched_at: float = 0.0) -> Iterator[tuple[_Element, Span]]:
    now = _now(root, fetched_at) if is_live(root) else None
    depth = _duration(root, "timeShiftBufferDepth")
    oldest = None if now is None or depth is None else now - depth
    found, end = children(root, "Period"), None
    for at, period in enumerate(found):
        given = _duration(period, "start")
        start = (end or Fraction()) if given is None else given
        if (length := _duration(period, "duration")) is not None:
            end = start + length
        elif at + 1 < len(found):
            end = _duration(found[at + 1], "start")
        else:
            end = _duration(root, "mediaPresentationDuration")
        yield period, Span(start, end, now, oldest)


class Representation(NamedTuple):
    element: _Element
    group: _Element
    """Its adaptation set."""
    left_out_by: str
    """A setting, the cause DRM, or "" if it is taken."""


def kind_of(group: _Element, first: _Element) -> str:
    named = group.get("contentType") or first.get("mimeType") or group.get("mimeType") or ""
    has_picture = first.get("height") or group.get("height")
    return named.partition("/")[0] or ("video" if has_picture else "")


def rendition(group: _Element, element: _Element) -> Rendition:
    """The replay tools do not look for a size in the adaptation set."""
    pixels = whole_number(element.get("width")) * whole_number(element.get("height"))
    height = whole_number(element.get("height") or group.get("height"))
    return Rendition(whole_number(element.get("bandwidth")), pixels, height)


def is_cut_down(manifest: Manifest, root: _Element) -> bool:
    """Whether both replay tools cut it down. wabac.js fails on one with several periods."""
    is_known = manifest.label == "application/dash+xml" and root.tag == _ROOT and not root.prefix
    return is_known and root.getparent() is None and len(children(root, "Period")) == 1


def judged(
    manifest: Manifest, period: _Element, is_cut: bool
) -> tuple[list[Representation], Limits | None]:
    """Sound, text and thumbnails are all taken, unless the picture that they go with has DRM."""
    locked: list[Representation] = []
    kinds: dict[str, list[tuple[_Element, list[_Element]]]] = {}
    for group in children(period, "AdaptationSet"):
        is_locked, elements = (
            children(group, "ContentProtection"),
            children(group, "Representation"),
        )
        free = []
        for element in elements:
            if is_locked or children(element, "ContentProtection"):
                locked.append(Representation(element, group, DRM))
            else:
                free.append(element)
        if elements:
            kinds.setdefault(kind_of(group, elements[0]), []).extend([(group, free)] * bool(free))
    is_playable = kinds.get("video", kinds.get("audio", True))
    videos = kinds.pop("video", [])
    others = [
        Representation(it, group, "" if is_playable else DRM)
        for groups in kinds.values()
        for group, free in groups
        for it in free
    ]
    ladders = [[rendition(group, it) for it in free] for group, free in videos]
    least = max((whole_number(it.element.get("bandwidth")) for it in others), default=0)
    choice, found = choose(ladders, manifest.settings, is_cut, True, least), []
    for (group, free), ladder, taken, permitted in zip(videos, ladders, *choice[:2], strict=True):
        for place, it in enumerate(free):
            setting = setting_against(manifest.settings, ladder[place].height, place in permitted)
            found.append(Representation(it, group, "" if place in taken else setting))
    return found + others + locked, choice.limits


def _tracks(manifest: Manifest, root: _Element, listing: Listing) -> Iterator[tuple[Track, str]]:
    outer, is_cut = Addressing(manifest.url).within(root), is_cut_down(manifest, root)
    steps = 0
    for period, span in periods(root, manifest.fetched_at):
        representations, limits = judged(manifest, period, is_cut)
        if limits:
            listing.limits = Limits(*map(max, limits, listing.limits or limits))
        of_period, of_groups = outer.within(period), {}
        for element, group, left_out_by in representations:
            if left_out_by == DRM:
                listing.lacks(DRM)
                continue
            if group not in of_groups:
                of_groups[group] = of_period.within(group)
            addressing = of_groups[group].within(element)
            # Many representations may share one long timeline.
            if (steps := steps + len(addressing.timeline or ())) > 2 * listing.most + 100_000:
                raise Refused(TOO_MANY_SEGMENTS)
            yield Track(addressing, element, span), left_out_by


def _keep_newest(manifest: Manifest, root: _Element, tracks: list[Track]) -> Progress:
    """Cuts a live stream's tracks to their last `video.live-seconds`."""
    edge = max((end for it in tracks if (end := it.end) is not None), default=Fraction())
    for track in tracks:
        track.keep_from(edge - Fraction(manifest.settings.live_seconds))
    longest = max((it.segment_seconds for it in tracks), default=0.0)
    if before := manifest.recording:
        seconds = float(edge) - before.edge
    else:
        seconds = max((len(it) * it.segment_seconds for it in tracks), default=0.0)
    update = float(_duration(root, "minimumUpdatePeriod") or 0)
    return Progress(float(edge), seconds, longest or update)


def read(manifest: Manifest, listing: Listing) -> None:
    root = parse(manifest.text)
    if sum(1 for _ in root.iter("{*}Representation")) > _MOST_REPRESENTATIONS:
        raise Refused(TOO_MANY_SEGMENTS)
    tracks, live = list(_tracks(manifest, root, listing)), is_live(root)
    if live and tracks:
        listing.progress = _keep_newest(manifest, root, [track for track, _ in tracks])
    for track, left_out_by in tracks:
        if left_out_by:
            for reference, _ in islice(track.segments(), 1):
                listing.leave_out(listing.resolver(track.addressing.base)(reference), left_out_by)
    wanted = [track for track, left_out_by in tracks if not left_out_by]
    if sum(map(len, wanted)) > listing.most:
        raise Refused(TOO_MANY_SEGMENTS)
    for track in wanted:
        _add(track, live, listing)
    _add_remote_elements(manifest, root, listing)
    if not (listing.parts or listing.causes or listing.progress):
        listing.lacks(UNREADABLE)


def _add(track: Track, live: bool, listing: Listing) -> None:
    url_of, (start, end, *_) = listing.resolver(track.addressing.base), track.span
    for reference in track.sections():
        listing.add(url_of(reference), StreamPart(is_live=live))
    # A period is as long as its longest track, so another may lack a last, short segment.
    is_counted = track.addressing.form == "SegmentTemplate" and track.addressing.timeline is None
    doubtful_from = float(end) - _SLIVER if is_counted and end and end - start > _SLIVER else inf
    played = float(start)
    for reference, seconds in track.segments():
        part = StreamPart.segment(seconds, played < PREVIEW_SECONDS, live)
        is_optional = played >= doubtful_from and not live
        listing.add(url_of(reference), replace(part, is_optional=True) if is_optional else part)
        played += part.seconds


def _add_remote_elements(manifest: Manifest, root: _Element, listing: Listing) -> None:
    """An element that is in another file, mostly an advertisement, is archived but not read."""
    url_of = listing.resolver(manifest.url)
    for element in root.iter("{*}Period", "{*}AdaptationSet", "{*}SegmentList"):
        if (remote := element.get(_REMOTE)) and not remote.startswith("urn:"):
            listing.add(url_of(remote), StreamPart())
            listing.lacks(UNREADABLE)
