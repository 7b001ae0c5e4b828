"""Judges whether a page is blank or shows an error, and how like the crawl's render it is."""

import re
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageChops
from rapidfuzz.distance import Levenshtein

from heritrixpy.browser.messages import Rendering
from heritrixpy.frontier import qa_store
from heritrixpy.model import (
    RENDER_CRASHED,
    RENDER_OUT_OF_MEMORY,
    RENDER_TIMEOUT,
    Hop,
)
from heritrixpy.qa.records import Look

FAILURES = (RENDER_CRASHED, RENDER_TIMEOUT, RENDER_OUT_OF_MEMORY)

_THUMBNAIL, _LARGE = (340, 255), (680, 510)
_SAME_COLOUR = 25
"""Two pixels count as equal if no channel differs by more than this, which is a tenth."""
_LEAST_MATCH = 0.8
_COMPARED_LETTERS = 50_000
_SHORT_PAGE = 500
_WAITING = re.compile(
    r"\W*(?:(?:loading|please wait|.{0,80}(?:enable|requires?) javascript.{0,80})\W*)?", re.I
)
_NOT_FOUND = re.compile(
    r"(?:(?:oops|sorry|error)\W*)*(?:404(?:\W*error)?\W*)?"
    r"(?:(?:(?:th(?:e|is|at) )?(?:page|file|document) )?(?:(?:was )?not found|could not be found)"
    r"|(?:th(?:e|is|at) )?page .{0,30}(?:does(?: not|n.t) exist|can(?:not|.t) be found)"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada|404)"
    r"\W*(?:404\W*)?",
    re.I,
)
_ERROR = re.compile(
    r"(?:(?:oops|sorry)\W*)?(?:(?:error\W*)?50[0234]\W*)?(?:"
    r"(?:unexpected )?application error|something went wrong|an? (?:\w+ )?error (?:has )?occurred"
    r"|(?:failed|unable) to (?:load|fetch)|could(?: not|n.t) load|(?:uncaught \w*)?error: "
    r"|error (?:loading|establishing))\b.{0,150}"
    r"|(?:50[0234]\W*)?(?:error|internal server error|service (?:temporarily )?unavailable"
    r"|bad gateway|network error)\W*",
    re.I,
)
_EXCEPTION = re.compile(r"\w+Error: .{1,150}")
_TITLE_PARTS = re.compile(r" [-|·\u2013\u2014] ")


class CrawlView(NamedTuple):
    """What the crawl's own render showed. Its text is None if there was none."""

    text: str | None = None
    screenshot: bytes = b""
    was_whole: bool = False


def _picture(content: bytes) -> Image.Image | None:
    with suppress(OSError):
        return Image.open(BytesIO(content), formats=["PNG", "JPEG"]).convert("RGB")
    return None


def thumbnail(content: bytes, is_large: bool = False) -> bytes:
    """A large one can be read, and takes about three times the room."""
    out = BytesIO()
    if picture := _picture(content):
        picture.thumbnail(_LARGE if is_large else _THUMBNAIL)
        picture.save(out, "JPEG", quality=70)
    return out.getvalue()


def _equal_share(one: Image.Image, other: Image.Image) -> float:
    red, green, blue = ImageChops.difference(one, other.resize(one.size)).split()
    counts = ImageChops.lighter(ImageChops.lighter(red, green), blue).histogram()
    return sum(counts[: _SAME_COLOUR + 1]) / sum(counts)


def _is_one_colour(picture: Image.Image) -> bool:
    return _equal_share(picture, picture.crop((0, 0, 1, 1))) == 1


def _text_match(one: str, other: str) -> float:
    """One less the edit distance over the longer length, as in Browsertrix."""
    texts = (" ".join(it.split())[:_COMPARED_LETTERS] for it in (one, other))
    return Levenshtein.normalized_similarity(*texts)


def _message_in(rendering: Rendering, lacks_code: bool) -> tuple[str, str] | None:
    """A long page may well be about an error, so only a short one is taken to show one."""
    lines = rendering.text.splitlines() if len(rendering.text) < _SHORT_PAGE else []
    titles = [it.strip() for it in _TITLE_PARTS.split(rendering.title)]
    for line in (*titles, *lines):
        if _NOT_FOUND.fullmatch(line) and (lines or not line.isdigit()):  # 404 is a year too.
            return qa_store.SOFT_404, f"it says “{line}”"
    for line in (*titles, *lines) if lines else ():
        if _ERROR.fullmatch(line) or (lacks_code and _EXCEPTION.fullmatch(line)):
            return qa_store.ERROR_PAGE, f"it says “{line}”"
    return None


def _shown_problem(
    rendering: Rendering, picture: Image.Image | None, lacks_code: bool
) -> tuple[str, str] | None:
    text = " ".join(rendering.text.split())
    if not text and (not picture or _is_one_colour(picture)):
        return qa_store.BLANK, "it has no text, and its first screen is empty"
    if len(text) < _SHORT_PAGE and re.search(r"\w", text) and _WAITING.fullmatch(text):
        return qa_store.BLANK, f"it shows only “{text}”"
    return _message_in(rendering, lacks_code)


def judge(
    rendering: Rendering, crawl: CrawlView, is_linked: bool, lacks_code: bool, is_excusable: bool
) -> Look:
    """A page that no link leads to may be only a part of one, so it need show nothing.

    Most live pages have an uncaught exception, so one is a problem only if the page
    `lacks_code`. A page `is_excusable` if it lacks nothing and is no seed. If it is empty or a soft
    404 then, the site has made it so, and that is no more a gap than a dead link is.
    """
    picture, earlier = _picture(rendering.screenshot), _picture(crawl.screenshot)
    text_match = None if crawl.text is None else round(_text_match(rendering.text, crawl.text), 3)
    screenshot_match = round(_equal_share(picture, earlier), 3) if picture and earlier else None
    redirect = next((url for url, hop in rendering.links.items() if hop == Hop.REDIRECT), "")
    matches = {"text": text_match, "screenshot": screenshot_match}
    unlike = [
        f"its {name} matches to {it:.0%}"
        for name, it in matches.items()
        if it is not None and it < _LEAST_MATCH
    ]
    problem, detail, is_sites_fault = "", rendering.detail, False
    if rendering.cause in FAILURES:
        problem = qa_store.REPLAY_FAILED
    elif is_linked and not redirect and (shown := _shown_problem(rendering, picture, lacks_code)):
        problem, detail = shown
        is_empty = not (rendering.text.strip() or rendering.errors or rendering.refused)
        is_sites_fault = (
            is_excusable
            and not (unlike or rendering.cause)
            and (is_empty or problem == qa_store.SOFT_404)
        )
    elif is_linked and rendering.errors and lacks_code:
        problem, detail = qa_store.SCRIPT_ERROR, f"its script failed with {rendering.errors[0]}"
    elif unlike and crawl.was_whole:
        problem, detail = qa_store.UNLIKE_CRAWL, f"it is unlike the crawl's: {' and '.join(unlike)}"
    return Look(
        title=rendering.title.encode(errors="replace").decode()[:200],
        problem=problem,
        detail=detail.encode(errors="replace").decode(),
        is_sites_fault=is_sites_fault,
        errors=rendering.errors,
        text_match=text_match,
        screenshot_match=screenshot_match,
        redirect=redirect,
    )
