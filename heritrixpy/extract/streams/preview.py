"""A manifest as the crawl's browser gets it: the start of the renditions that are archived.

The crawl fetches a stream by its manifest. A player that saw all of it would fetch renditions of
its own choice as well, and would keep its page open until the film was over.
"""

from collections.abc import Iterator
from fractions import Fraction

from heritrixpy.extract.streams import dash, hls
from heritrixpy.extract.streams.extractor import reader_of, text_of
from heritrixpy.extract.streams.hls_syntax import OF_LIVE, OF_ONE_SEGMENT, lines_in, seconds_in
from heritrixpy.extract.streams.listing import PREVIEW_SECONDS, Manifest, Refused, whole_number
from heritrixpy.model import StreamPart
from heritrixpy.settings.schema import VideoSettings
from heritrixpy.util.regexes import lazy_regex

_IMPORT = lazy_regex(r'IMPORT="([\w-]++)"')


def _master(manifest: Manifest) -> Iterator[str]:
    master = hls.Master(manifest)
    for entry, setting in master.judged():
        if not setting and not (master.has_drm and "URI" in entry.attributes):
            yield str(entry)


def _media(manifest: Manifest) -> Iterator[str]:
    """Yields the first of the segments that are archived, as a playlist that has ended."""
    try:
        taken = hls.MediaPlaylist(manifest).segments
    except Refused:
        taken = []
    numbers = {it.number for it in taken if it.needs is not None}
    number, seconds, last = 0, 0.0, max(numbers, default=-1)
    for line in lines_in(manifest.text):
        if line.tag == "EXT-X-MEDIA-SEQUENCE":
            number = whole_number(line.value)
            yield f"#{line.tag}:{min(numbers, default=number)}"
        elif line.tag in OF_ONE_SEGMENT or not line.tag:
            if number in numbers:
                seconds += seconds_in(line.value) if line.tag == "EXTINF" else 0
                yield str(line)
            number += not line.tag
            if not line.tag and (seconds >= PREVIEW_SECONDS or number > last):
                break
        elif not line.tag.startswith(OF_LIVE):
            yield str(line)
    yield "#EXT-X-ENDLIST"


def _dash(manifest: Manifest) -> bytes:
    root = dash.parse(manifest.text)
    is_cut, is_live = dash.is_cut_down(manifest, root), dash.is_live(root)
    for period, span in list(dash.periods(root)):
        if span.start >= PREVIEW_SECONDS and not is_live and period.getprevious() is not None:
            root.remove(period)
            continue
        for element, group, left_out_by in dash.judged(manifest, period, is_cut)[0]:
            if left_out_by:
                group.remove(element)
        if not is_live and span.end is not None and span.end >= PREVIEW_SECONDS:
            end = min(span.end, span.start + Fraction(PREVIEW_SECONDS))
            period.set("duration", f"PT{float(end - span.start):f}S")
            root.set("mediaPresentationDuration", f"PT{float(end):f}S")
    return dash.written(root)


def preview(url: str, content_type: str, body: bytes, settings: VideoSettings) -> bytes:
    """Returns any other body as it is."""
    if not (read := reader_of(body)):
        return body
    text = text_of(body)
    # The lines are passed on as they are, so the values of the master's variables do not matter.
    part = StreamPart(variables=tuple((name, "") for name in _IMPORT.findall(text)))
    manifest = Manifest(url, text, content_type.partition(";")[0], settings, part=part)
    try:
        if read is dash.read:
            return _dash(manifest)
        return "\n".join([*(_master if hls.is_master(manifest) else _media)(manifest), ""]).encode()
    except Refused:
        return body
