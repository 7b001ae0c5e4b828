"""The index that `search` keeps for a crawl that has none, in its `search` directory.

It is made by the batch commands' own steps, each of which can be repeated without harm. The
manifest notes how far each segment has been taken in, and is written last. The crawl itself is
only read, and only as far as it has committed.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.filters import OPEN
from heritrixpy.batch.indexing import entry_of
from heritrixpy.batch.linkdb import LinkDb, inverted
from heritrixpy.batch.parse import is_still_there, parse
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import Segment, find_segments, is_segment, outcomes
from heritrixpy.batch.update import Updater
from heritrixpy.captures.pages import START, Mark, Pages
from heritrixpy.job.paths import JobPaths
from heritrixpy.search.index import Manifest, SearchIndex, is_index, read_manifest, write_manifest
from heritrixpy.util import disk
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import empty, locked, new_directory
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.tempdb import TempDatabase

_RULES = Properties(linkdb_ignores_internal=False, max_inlinks=200)
_SIGN = "CACHEDIR.TAG"
_SIGN_TEXT = b"Signature: 8a477f597d28d172789f06886806bc55\n# heritrixpy search makes this anew.\n"


def is_searchable(path: Path) -> bool:
    signs = ("job.toml", "segments", "index", "indexes")
    return os.path.isdir(path) and (
        is_index(path) or is_segment(path) or any((path / sign).exists() for sign in signs)
    )


def open_index(path: Path, listener: ProgressListener, others: Sequence[Path] = ()) -> SearchIndex:
    """Of an index, a batch crawl's directory or a crawl job.

    `others` are searched along with it, and may hold the originals of its revisits.
    """
    if is_index(path):
        return SearchIndex(path)
    if is_segment(path):
        return _kept(path, [Segment(path)], others, listener)
    if (JobPaths(path).settings).exists():
        raise UsageError(f"{path} has fetched nothing yet")
    has_segments = (path / "segments").is_dir() and any(map(is_segment, path.glob("segments/*")))
    segments = find_segments([], [path / "segments"]) if has_segments else []
    names = {it.name for it in segments if it.is_fetched}
    for made in (path / "index", path / "indexes"):
        if is_index(made) and names <= set(read_manifest(made).segments):
            return SearchIndex(made)
    if not segments:
        problem = "is not an index, a batch crawl or a job" if path.exists() else "does not exist"
        raise UsageError(f"{path} {problem}")
    return _kept(path, segments, others, listener)


def _kept(
    crawl: Path, segments: list[Segment], others: Sequence[Path], listener: ProgressListener
) -> SearchIndex:
    home = crawl / "search"
    disk.make_directory(home)
    with locked(home, wait=True):
        if not (home / _SIGN).exists():
            if any(not it.name.startswith(".") for it in home.iterdir()):
                raise UsageError(f"{home} is where the index goes, but holds other files")
            disk.replace_file(home / _SIGN, _SIGN_TEXT)
        # A job has one, under a name that stays when the job is moved.
        by_name = {"job" if it.path == crawl else it.name: it for it in segments if it.is_fetched}
        sources = {name: Segment(it.path, home / "data" / name) for name, it in by_name.items()}
        _refresh(home / "data", sources, [it for it in others if is_segment(it)], listener)
        return SearchIndex(home / "data" / "index")


def _has_only_grown(segment: Segment | None, mark: Mark) -> bool:
    if not segment:
        return False
    with segment.state() as store:
        return is_still_there(store, mark)


def _has_news(segment: Segment, mark: Mark) -> bool:
    with segment.state() as store:
        return next(outcomes(store, mark[0]), None) is not None


def _refresh(
    data: Path, segments: dict[str, Segment], others: list[Path], listener: ProgressListener
) -> None:
    place = data / "index"
    marks = read_manifest(place).segments if is_index(place) else {}
    if not marks or not all(_has_only_grown(segments.get(it), marks[it]) for it in marks):
        marks = {}
        _start_over(data)
    grown = {name: it for name, it in segments.items() if _has_news(it, marks.get(name, START))}
    if not grown:
        return
    for segment in grown.values():
        parse(segment, _RULES, OPEN, listener, others, strict=False)
    news = [(segment, marks.get(name, START)[0]) for name, segment in grown.items()]
    with CrawlDb.writing(data / "crawldb") as crawldb, LinkDb.writing(data / "linkdb") as linkdb:
        for segment, after in news:
            Updater(crawldb, _RULES, OPEN, listener).apply(segment, after)
            linkdb.add(inverted(segment, _RULES, listener, after), OPEN, _RULES.max_inlinks)

    with ExitStack() as stack:
        crawldb = stack.enter_context(CrawlDb.reading(data / "crawldb"))
        linkdb = stack.enter_context(LinkDb.reading(data / "linkdb"))
        parsed = {
            name: stack.enter_context(Pages.reading(segment.pages))
            for name, segment in segments.items()
            if Pages.is_in(segment.pages)
        }
        touched = stack.enter_context(closing(TempDatabase("urls (url TEXT PRIMARY KEY)")))
        for segment, after in news:
            for url in _touched(segment, after, with_targets=bool(marks)):
                touched.run("INSERT OR IGNORE INTO urls VALUES (?)", url)
        writer = stack.enter_context(SearchIndex(place).writing())
        for (url,) in listener.counting(touched.rows("SELECT url FROM urls"), "pages indexed", 10):
            versions = ((name, pages.get(url)) for name, pages in reversed(parsed.items()))
            name, page = next(((it, p) for it, p in versions if p and p.is_parsed), ("", None))
            if marks:
                writer.delete_url(url)
            datum = crawldb.get(url) if page else None
            if page and (entry := entry_of(page, parsed[name], segments[name], datum, linkdb)):
                writer.add(entry)
        marks = {name: pages.mark for name, pages in parsed.items()}
    write_manifest(place, Manifest(marks))


def _start_over(data: Path) -> None:
    """The directory goes in one step, so that no part outlives the others."""
    old = data.with_name("old")
    old.mkdir(exist_ok=True)
    empty(old)
    if data.exists():
        disk.rename(data, old)
        empty(old)
    old.rmdir()
    with new_directory(data / "index") as draft:
        SearchIndex(draft, create=True)


def _touched(segment: Segment, after: int, with_targets: bool) -> Iterator[str]:
    """New pages, and those to which they give score and anchors."""
    with Pages.reading(segment.pages) as pages:
        for page in pages.after(after):
            yield page.url
            yield from page.outlinks if with_targets else ()
