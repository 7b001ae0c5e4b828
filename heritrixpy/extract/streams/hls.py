"""What an HLS playlist lists: a master playlist's renditions, or a media playlist's segments."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from heritrixpy.extract.streams.hls_syntax import Line, Variables, lines_in, seconds_in
from heritrixpy.extract.streams.listing import (
    PREVIEW_SECONDS,
    RENDITIONS,
    UNREADABLE,
    Listing,
    Manifest,
    Progress,
    Refused,
    setting_against,
    whole_number,
)
from heritrixpy.model import DRM, TOO_MANY_SEGMENTS, StreamPart
from heritrixpy.policy.renditions import Choice, Rendition, choose
from heritrixpy.util.regexes import lazy_regex

VARIANT, MEDIA, I_FRAMES = "EXT-X-STREAM-INF", "EXT-X-MEDIA", "EXT-X-I-FRAME-STREAM-INF"

_IS_MASTER = lazy_regex(r"#EXT-X-(?:(?:I-FRAME-)?STREAM-INF|MEDIA):")
_HAS_ENDED = lazy_regex(r"#EXT-X-(?:ENDLIST|PLAYLIST-TYPE: *VOD)")
_CUT_DOWN_TYPES = ("application/vnd.apple.mpegurl", "application/x-mpegURL")
"""The types that both replay tools know. pywb minds their case."""
_OF_KEY_SYSTEM = lazy_regex(r"(?!https?:|data:)[a-z][a-z0-9+.-]*:", re.I)
_MOST_MASTERS_IN_A_ROW = 3
_MOST_IN_A_MASTER = 10_000
_MOST_KEY_FORMATS = 20


def is_master(manifest: Manifest) -> bool:
    return bool(_IS_MASTER.search(manifest.text))


def has_ended(text: str) -> bool:
    return bool(_HAS_ENDED.search(text))


def _is_plain(key: dict[str, str]) -> bool:
    """Whether the key is a file that anyone may fetch, and not a licence from a key system."""
    is_file = key.get("KEYFORMAT", "identity") == "identity"
    return is_file and not _OF_KEY_SYSTEM.match(key.get("URI", ""))


def rendition(attributes: dict[str, str]) -> Rendition:
    width, _, height = attributes.get("RESOLUTION", "").partition("x")
    lines = whole_number(height)
    return Rendition(whole_number(attributes.get("BANDWIDTH")), whole_number(width) * lines, lines)


class Entry(NamedTuple):
    """A tag of a master playlist. A variant's URI, which has its own line, is an attribute."""

    line: Line
    attributes: dict[str, str]

    def __str__(self) -> str:
        uri = f"\n{self.attributes['URI']}" if self.line.tag == VARIANT else ""
        return f"{self.line}{uri}"


class Master:
    def __init__(self, manifest: Manifest) -> None:
        self._settings, self.variables = manifest.settings, Variables(manifest)
        self.entries: list[Entry] = []
        variant = None
        for line in lines_in(manifest.text):
            if line.tag == "EXT-X-DEFINE":
                self.variables.define(line)
            if line.tag == VARIANT:
                variant = line
            elif line.tag:
                self.entries.append(Entry(line, line.attributes))
            elif variant:
                self.entries.append(Entry(variant, variant.attributes | {"URI": line.value}))
                variant = None
            if len(self.entries) > _MOST_IN_A_MASTER:
                raise Refused(TOO_MANY_SEGMENTS)
        self._variants = [it for it in self.entries if it.line.tag == VARIANT]
        self._ladder = [rendition(it.attributes) for it in self._variants]
        self.choice = Choice([set()], [set()], None)
        if self._ladder:
            self.choice = choose([self._ladder], self._settings, manifest.label in _CUT_DOWN_TYPES)

    @property
    def has_drm(self) -> bool:
        keys = [it.attributes for it in self.entries if it.line.tag == "EXT-X-SESSION-KEY"]
        return bool(keys) and not any(map(_is_plain, keys))

    def judged(self) -> Iterator[tuple[Entry, str]]:
        """Yields each entry with the setting that leaves it out, or ""."""
        (taken,), (permitted,), limits = self.choice
        groups = {pair for place in taken for pair in self._variants[place].attributes.items()}
        sizes = {0, *(self._ladder[place].pixels for place in taken)}
        has_all = len(taken) == len(self._variants)
        wants_all = has_all or self._settings.renditions == "all"
        place = 0
        for entry in self.entries:
            tag, given, setting = entry.line.tag, entry.attributes, ""
            if tag == VARIANT:
                if place not in taken:
                    height = self._ladder[place].height
                    setting = setting_against(self._settings, height, place in permitted)
                place += 1
            elif tag == MEDIA and not has_all:
                is_used = (given.get("TYPE"), given.get("GROUP-ID")) in groups
                setting = "" if is_used or (wants_all and not limits) else RENDITIONS
            elif tag == I_FRAMES and (frames := rendition(given)).pixels not in sizes:
                is_above = bool(limits and frames.pixels > limits.pixels)
                if is_above or not wants_all:
                    setting = setting_against(self._settings, frames.height, not is_above)
            yield entry, setting


def _read_master(manifest: Manifest, listing: Listing) -> None:
    depth = manifest.part.depth if manifest.part else 0
    if depth >= _MOST_MASTERS_IN_A_ROW:
        raise Refused("extract-too-deep")
    master, url_of = Master(manifest), listing.resolver(manifest.url)
    if master.has_drm:
        raise Refused(DRM)
    variables = tuple(master.variables.values.items())
    playlist = StreamPart(is_manifest=True, depth=depth + 1, variables=variables)
    listing.limits = master.choice.limits
    for (line, given), setting in master.judged():
        if "URI" not in given or (line.tag.endswith("KEY") and not _is_plain(given)):
            continue
        url = url_of(master.variables.filled(given["URI"]))
        if setting:
            listing.leave_out(url, setting)
        else:
            is_playlist = line.tag == MEDIA or line.tag.endswith("STREAM-INF")
            listing.add(url, playlist if is_playlist else StreamPart())
    if not listing.parts:
        listing.lacks(UNREADABLE)


class Segment(NamedTuple):
    number: int
    seconds: float
    files: list[tuple[str, float]]
    """Its low-latency parts and then itself, each with its playing time. A gap has none."""
    needs: tuple[str, ...] | None
    """Its key and its initialization section. None if it has DRM."""


class MediaPlaylist:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._variables = manifest, Variables(manifest)
        self.is_live = not has_ended(manifest.text)
        self.target = 0.0
        self.segments = list(self._bounded(self._segments()))
        """All of them or, if it is live, the newest that make up `video.live-seconds`."""

    def _bounded(self, segments: Iterable[Segment]) -> deque[Segment]:
        settings, kept, seconds = self._manifest.settings, deque[Segment](), 0.0
        for segment in segments:
            kept.append(segment)
            seconds += segment.seconds
            while self.is_live and kept and seconds - kept[0].seconds >= settings.live_seconds:
                seconds -= kept.popleft().seconds
            if len(kept) > settings.max_segments:
                raise Refused(TOO_MANY_SEGMENTS)
        return kept

    def _segments(self) -> Iterator[Segment]:
        filled, most = self._variables.filled, self._manifest.settings.max_segments
        keys: dict[str, dict[str, str]] = {}
        key: tuple[str, ...] | None = ()
        section: tuple[str, ...] = ()
        number, seconds, is_gap, files = 0, 0.0, False, list[tuple[str, float]]()
        for line in lines_in(self._manifest.text):
            tag = line.tag
            if not tag:
                files += [] if is_gap else [(filled(line.value), seconds)]
                yield Segment(number, seconds, files, None if key is None else key + section)
                number, seconds, is_gap, files = number + 1, 0.0, False, []
            elif tag == "EXTINF":
                seconds = seconds_in(line.value)
            elif tag == "EXT-X-GAP":
                is_gap = True
            elif tag == "EXT-X-PART":
                if (given := line.attributes).get("GAP") != "YES" and "URI" in given:
                    files.append((filled(given["URI"]), seconds_in(given.get("DURATION", ""))))
                if len(files) > most:
                    raise Refused(TOO_MANY_SEGMENTS)
            elif tag == "EXT-X-KEY":
                key = self._key(keys, line.attributes)
            elif tag == "EXT-X-MAP" and (uri := line.attributes.get("URI")):
                section = (filled(uri), *(key or ()))
            elif tag == "EXT-X-MEDIA-SEQUENCE":
                number = whole_number(line.value)
            elif tag == "EXT-X-TARGETDURATION":
                self.target = seconds_in(line.value)
            elif tag == "EXT-X-DEFINE":
                self._variables.define(line)
        if files:  # The parts of a segment that is still being written.
            yield Segment(number, 0.0, files, None if key is None else key + section)

    def _key(self, keys: dict[str, dict[str, str]], key: dict[str, str]) -> tuple[str, ...] | None:
        """Updates the keys by format, of which a player needs one. Returns its URI, if any."""
        if key.get("METHOD", "NONE") == "NONE":
            keys.clear()
            return ()
        if len(keys) < _MOST_KEY_FORMATS or _is_plain(key):
            keys[key.get("KEYFORMAT", "identity")] = key
        if (plain := keys.get("identity")) is None or not _is_plain(plain):
            return None
        return (self._variables.filled(plain["URI"]),) if plain.get("URI") else ()


def _read_media(manifest: Manifest, listing: Listing) -> None:
    playlist, url_of = MediaPlaylist(manifest), listing.resolver(manifest.url)
    known: tuple[str, ...] = ()
    played = 0.0
    for segment in playlist.segments:
        if segment.needs is None:
            listing.lacks(DRM)
            continue
        if segment.files and segment.needs != known:
            for reference in (known := segment.needs):
                listing.add(url_of(reference), StreamPart(is_live=playlist.is_live))
        for reference, seconds in segment.files:
            part = StreamPart.segment(seconds, played < PREVIEW_SECONDS, playlist.is_live)
            listing.add(url_of(reference), part)
        played += segment.seconds or 1
    before = manifest.recording
    if playlist.is_live and DRM not in listing.causes:
        whole = [it for it in playlist.segments if it.seconds]
        new = sum(it.seconds for it in whole if not before or it.number > before.edge)
        edge = whole[-1].number if whole else -1
        listing.progress = Progress(edge, new, playlist.target or new / max(len(whole), 1))


def read(manifest: Manifest, listing: Listing) -> None:
    (_read_master if is_master(manifest) else _read_media)(manifest, listing)
