"""Rules that match text. As in Heritrix, a regular expression must match the whole of it."""

from typing import ClassVar, Literal

from heritrixpy.policy.scope.rule import Context, Predicate, Test
from heritrixpy.urls.parse import path_of
from heritrixpy.util.patterns import Pattern

_FILE_TYPES = {
    "images": "avif bmp gif ico jpeg jpg png svg tif tiff webp",
    "audio": "aac aif aiff flac m3u m4a mid mp2 mp3 oga ogg opus ra ram wav wma",
    "video": "asf asx avi flv m4v mkv mov mp4 mpeg mpg ogv qt rm smil webm wmv",
    "miscellaneous": "doc docx pdf ppt pptx swf xls xlsx",
}


class MatchesRegexp(Predicate, frozen=True, kw_only=True):
    """The URL matches `regexp`."""

    regexp: str

    def test(self, context: Context) -> Test:
        pattern = Pattern(self.regexp)
        return lambda it: pattern.fullmatch(it.url)


class MatchesListRegexp(Predicate, frozen=True, kw_only=True):
    """The URL matches any of `regexp-list`, or with `list-logic = "and"`, all of them."""

    regexp_list: list[str]
    list_logic: Literal["or", "and"] = "or"

    def test(self, context: Context) -> Test:
        patterns = list(map(Pattern, self.regexp_list))
        combine = all if self.list_logic == "and" and patterns else any
        return lambda it: combine(pattern.fullmatch(it.url) for pattern in patterns)


class ContainsRegexp(Predicate, frozen=True, kw_only=True):
    """Some part of the URL matches one of `regexp-list`."""

    regexp_list: list[str]

    def test(self, context: Context) -> Test:
        patterns = list(map(Pattern, self.regexp_list))
        return lambda it: any(pattern.search(it.url) for pattern in patterns)


class MatchesFilePattern(Predicate, frozen=True):
    """The path ends like a file of the `preset` kind."""

    preset: Literal["all", "images", "audio", "video", "miscellaneous"] = "all"

    def test(self, context: Context) -> Test:
        names = _FILE_TYPES.get(self.preset) or " ".join(_FILE_TYPES.values())
        endings = tuple(f".{name}" for name in names.split())
        return lambda it: path_of(it.url).lower().endswith(endings)


class HopsPathMatchesRegexp(Predicate, frozen=True, kw_only=True):
    """The hop path matches `regexp`."""

    regexp: str

    def test(self, context: Context) -> Test:
        pattern = Pattern(self.regexp)
        return lambda it: pattern.fullmatch(it.hops)


class ContentTypeMatchesRegexp(Predicate, frozen=True, kw_only=True):
    """The response's media type matches `regexp`. For `archive.rules` only."""

    needs_response: ClassVar[bool] = True
    regexp: str

    def test(self, context: Context) -> Test:
        pattern = Pattern(self.regexp)
        return lambda it: pattern.fullmatch(it.mime)


class MatchesFetchStatus(Predicate, frozen=True, kw_only=True):
    """The response's status is one of `statuses`. For `archive.rules` only."""

    needs_response: ClassVar[bool] = True
    statuses: list[int]

    def test(self, context: Context) -> Test:
        return lambda it: it.status in self.statuses
