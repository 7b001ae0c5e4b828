"""The segments of a DASH representation (ISO/IEC 23009-1, 5.3.9).

Segments are kept as runs, and counted before any URL is made, since a few bytes of a manifest can
stand for billions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from lxml.etree import _Element

from heritrixpy.extract.streams.listing import UNREADABLE, Refused, whole_number
from heritrixpy.urls.parse import MAX_LENGTH, BadURL, normalize
from heritrixpy.util.regexes import lazy_regex

_IDENTIFIER = lazy_regex(r"\$(?:([A-Za-z]+)(?:%(\d{0,3})([diuoxX]))?)?\$")
_FORMS = ("SegmentBase", "SegmentList", "SegmentTemplate")
_USED = (
    *("media", "index", "initialization", "timescale", "duration"),
    *("startNumber", "endNumber", "presentationTimeOffset"),
)


def children(element: _Element, name: str) -> list[_Element]:
    return list(element.iterchildren(f"{{*}}{name}"))


class _Step(NamedTuple):
    """An S element."""

    time: int | None
    duration: int
    repeats: int | None
    """None if it repeats up to the next one, or to the end."""
    number: int | None


def _step(element: _Element) -> _Step:
    time, number = (whole_number(element.get(name), -1) for name in "tn")
    repeats = element.get("r", "").strip()
    return _Step(
        None if time < 0 else time,
        whole_number(element.get("d")),
        None if repeats.startswith("-") else whole_number(repeats),
        None if number < 0 else number,
    )


@dataclass(frozen=True)
class Addressing:
    """What an element and those around it say of where segments are."""

    base: str
    has_base: bool = False
    form: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    timeline: list[_Step] | None = None
    listed: list[_Element] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    """The initialization segment and the index, where elements name them."""

    def within(self, element: _Element) -> "Addressing":
        """Further BaseURLs of one element are mirrors, of which a player needs only the first."""
        own = self
        for base in children(element, "BaseURL")[:1]:
            try:
                own = replace(own, base=normalize((base.text or "").strip(), self.base))
            except BadURL:
                raise Refused(UNREADABLE) from None
            own = replace(own, has_base=True)
        for form in _FORMS:
            for given in children(element, form)[:1]:
                own = own._with(form, given)
        return own

    def _with(self, form: str, given: _Element) -> "Addressing":
        timelines = children(given, "SegmentTimeline")
        named = children(given, "Initialization")[:1] + children(given, "RepresentationIndex")[:1]
        stated = {name: value for name in _USED if (value := given.get(name)) is not None}
        if any(len(value) > MAX_LENGTH for value in stated.values()):
            raise Refused(UNREADABLE)
        return replace(
            self,
            form=form,
            attributes=self.attributes | stated,
            timeline=list(map(_step, children(timelines[0], "S"))) if timelines else self.timeline,
            listed=children(given, "SegmentURL") or self.listed,
            sections=[url for it in named if (url := it.get("sourceURL"))] or self.sections,
        )

    def number(self, name: str, otherwise: int) -> int:
        return whole_number(self.attributes.get(name), otherwise)


class Span(NamedTuple):
    """A period's place, in seconds from the start of the presentation."""

    start: Fraction
    end: Fraction | None
    now: Fraction | None = None
    """Set if it is live. A segment is there once it has ended."""
    oldest: Fraction | None = None
    """If it is live: the server no longer has a segment that began before this."""


class Run(NamedTuple):
    """Segments of one length in a row. Times are in ticks."""

    place: int
    number: int
    time: int
    duration: int
    length: int

    def after(self, skipped: int) -> "Run":
        skipped = min(max(skipped, 0), self.length)
        time = self.time + skipped * self.duration
        place, number = self.place + skipped, self.number + skipped
        return Run(place, number, time, self.duration, self.length - skipped)


class Track:
    def __init__(self, addressing: Addressing, representation: _Element, span: Span) -> None:
        self.addressing, self.span = addressing, span
        self._values: dict[str, str | int] = {
            "RepresentationID": representation.get("id", ""),
            "Bandwidth": whole_number(representation.get("bandwidth")),
        }
        self._scale = addressing.number("timescale", 1) or 1
        self._offset = addressing.number("presentationTimeOffset", 0)
        self._is_listed = addressing.form == "SegmentList" and bool(addressing.listed)
        has_template = addressing.form == "SegmentTemplate" and "media" in addressing.attributes
        self.is_one_file = not (self._is_listed or has_template)
        self.runs = [] if self.is_one_file else [it for it in self._runs() if it.length > 0]

    def __len__(self) -> int:
        return min(sum(it.length for it in self.runs), 2**62)

    @property
    def end(self) -> Fraction | None:
        """When its last segment ends."""
        last = self.runs[-1] if self.runs else None
        return last and self.seconds(last.time + last.length * last.duration)

    @property
    def segment_seconds(self) -> float:
        return self.runs[-1].duration / self._scale if self.runs else 0.0

    def seconds(self, ticks: int) -> Fraction:
        return self.span.start + Fraction(ticks - self._offset, self._scale)

    def ticks(self, seconds: Fraction) -> Fraction:
        return (seconds - self.span.start) * self._scale + self._offset

    def _steps(self) -> list[_Step]:
        addressing = self.addressing
        if addressing.timeline is not None:
            return addressing.timeline
        duration = addressing.number("duration", 0)
        if self._is_listed:
            return [_Step(self._offset, duration, len(addressing.listed) - 1, None)]
        return [_Step(self._offset, duration, None if duration else 0, None)]

    def _runs(self) -> Iterator[Run]:
        steps, last = self._steps(), self.addressing.number("endNumber", -1)
        place, number, time = 0, self.addressing.number("startNumber", 1), 0
        for at, step in enumerate(steps):
            time = time if step.time is None else step.time
            number = number if step.number is None else step.number
            run = Run(place, number, time, step.duration, (step.repeats or 0) + 1)
            if step.repeats is None:
                run = self._open_ended(run, steps[at + 1].time if at + 1 < len(steps) else None)
            if last >= 0:
                run = run._replace(length=min(run.length, last - run.number + 1))
            if self._is_listed:
                run = run._replace(length=min(run.length, len(self.addressing.listed) - run.place))
            yield run
            place, number, time, *_ = run.after(run.length)

    def _open_ended(self, run: Run, following: int | None) -> Run:
        span, last = self.span, self.addressing.number("endNumber", -1)
        if not run.duration:
            raise Refused(UNREADABLE)
        if following is not None:
            return run._replace(length=max(0, -((run.time - following) // run.duration)))

        def up_to(seconds: Fraction) -> Fraction:
            return (self.ticks(seconds) - run.time) / run.duration

        lengths = [last - run.number + 1] if last >= 0 else []
        lengths += [len(self.addressing.listed)] if self._is_listed else []
        lengths += [] if span.end is None else [ceil(up_to(span.end))]
        lengths += [] if span.now is None else [floor(up_to(span.now))]
        if not lengths:
            raise Refused(UNREADABLE)
        run = run._replace(length=max(0, min(lengths)))
        return run if span.oldest is None else run.after(ceil(up_to(span.oldest)))

    def keep_from(self, seconds: Fraction) -> None:
        """Drops the segments that have ended by then."""
        ticks = floor(self.ticks(seconds))
        runs = (
            it.after((ticks - it.time) // it.duration) if it.duration else it for it in self.runs
        )
        self.runs = [it for it in runs if it.length]

    def sections(self) -> list[str]:
        """References to what a player needs beside the segments."""
        attributes = self.addressing.attributes
        templates = [attributes[it] for it in ("initialization", "index") if it in attributes]
        once = [it for it in templates if "$Number" not in it and "$Time" not in it]
        return [
            *(self._filled(_IDENTIFIER.split(it), {}) for it in once),
            *self.addressing.sections,
        ]

    def segments(self) -> Iterator[tuple[str, float]]:
        """Yields each reference with its playing time. "" stands for the base URL."""
        if self.is_one_file:
            if not self.addressing.has_base:
                raise Refused(UNREADABLE)
            span = self.span
            yield "", 0.0 if span.end is None else float(span.end - span.start)
        attributes = self.addressing.attributes
        templates = [
            _IDENTIFIER.split(attributes[it]) for it in ("media", "index") if it in attributes
        ]
        for run in self.runs:
            seconds = run.duration / self._scale
            for at in range(run.length):
                if self._is_listed:
                    listed = self.addressing.listed[run.place + at]
                    yield listed.get("media", ""), seconds
                    if index := listed.get("index"):
                        yield index, seconds
                    continue
                own = {"Number": run.number + at, "Time": run.time + at * run.duration}
                for template in templates:
                    yield self._filled(template, own), seconds

    def newest_first(self) -> Iterator[tuple[Run, str]]:
        """Yields each of a template's segments, as a run of one, with its reference."""
        template = _IDENTIFIER.split(self.addressing.attributes.get("media", ""))
        for run in reversed(self.runs):
            for at in range(run.length - 1, -1, -1):
                one = run.after(at)._replace(length=1)
                yield one, self._filled(template, {"Number": one.number, "Time": one.time})

    def _filled(self, template: list[str], own: dict[str, int]) -> str:
        """`template` has been split into text, name, width, conversion, text and so on."""
        pieces = [template[0]]
        for at in range(1, len(template), 4):
            name, width, conversion, text = template[at : at + 4]
            value = own.get(name, self._values.get(name)) if name else "$"
            if value is None:
                raise Refused(UNREADABLE)
            if conversion and isinstance(value, int):
                value = format(value, f"0{width}{conversion if conversion in 'oxX' else 'd'}")
            pieces += str(value), text
        if sum(map(len, pieces)) > MAX_LENGTH:
            raise Refused(UNREADABLE)
        return "".join(pieces)
