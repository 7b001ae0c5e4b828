"""A segment is a job directory, with a fetchlist before the fetch and parsed pages after it.

So any crawl job is a segment too: one that has no fetchlist.
"""

import calendar
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from heritrixpy.batch.crawldb import Fetchlist
from heritrixpy.captures.jobs import SEGMENT_NAME, crawl_order, has_state, open_state
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Job
from heritrixpy.model import CrawlURI
from heritrixpy.urls.parse import host_of
from heritrixpy.util import disk
from heritrixpy.util.drafts import draft_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import locked, sync_tree, visible
from heritrixpy.util.text import digits14

_ROWS_AT_ONCE = 2000


def is_segment(path: Path) -> bool:
    return Fetchlist.is_in(path) or has_state(path)


class Segment:
    def __init__(self, path: Path) -> None:
        if not is_segment(path):
            if path.is_dir() and any(map(is_segment, visible(path))):
                raise UsageError(f"{path} holds segments, but is not one; name one of them")
            problem = "is neither a segment nor a crawl job" if path.exists() else "does not exist"
            raise UsageError(f"{path} {problem}")
        self.path = path
        self.pages = path
        """The directory of its parse.sqlite."""
        self.name = path.resolve().name

    @property
    def is_generated(self) -> bool:
        return Fetchlist.is_in(self.path)

    @property
    def is_fetched(self) -> bool:
        """True if the segment has been fetched wholly or in part."""
        return has_state(self.path)

    def require_fetched(self) -> None:
        if not self.is_fetched:
            raise UsageError(f"{self.path} has not been fetched; run fetch on it first")

    def state(self) -> AbstractContextManager[Store]:
        self.require_fetched()
        return open_state(self.path)

    def seed_hosts(self) -> list[str]:
        if not self.is_generated:
            return list({host_of(seed.url) for seed in Job(self.path).seeds.seeds})
        with Fetchlist.reading(self.path) as fetchlist:
            return fetchlist.seed_hosts


def queued(store: Store) -> Iterator[CrawlURI]:
    host = ""
    while queues := store.queues(host, _ROWS_AT_ONCE):
        for queue in queues:
            host, ticket = queue.host, 0
            while uris := store.queued(host, ticket, _ROWS_AT_ONCE):
                ticket = uris[-1].ticket
                yield from uris


def find_segments(named: Iterable[Path], directories: Iterable[Path] = ()) -> list[Segment]:
    """Returns the named segments and those in the directories, oldest first and each once."""
    paths = list(named)
    for directory in directories:
        if not directory.is_dir():
            raise UsageError(f"{directory} is not a directory of segments")
        paths += [directory] if is_segment(directory) else filter(is_segment, visible(directory))
    if not paths:
        raise UsageError("there is no segment; name some, or their directory after -dir")
    distinct = {path.resolve(): path for path in paths}
    return sorted(map(Segment, distinct.values()), key=lambda it: crawl_order(it.path))


def jobs_among(segments: Iterable[Segment]) -> list[Path]:
    """Returns the crawl jobs, which may be a cluster's nodes and hold each other's originals."""
    return [it.path for it in segments if not it.is_generated]


class Drafts:
    """Unpublished segments. They get their names in the order of their (round, fetcher) keys."""

    def __init__(self, directory: Path) -> None:
        self.paths: dict[tuple[int, int], Path] = {}
        self.published: dict[tuple[int, int], Path] = {}
        self._directory = directory

    def add(self, place: tuple[int, int]) -> Path:
        path = self.paths[place] = self._directory / str(len(self.paths))
        path.mkdir()
        return path


def _next_moment(directory: Path) -> int:
    """Returns the time for the next name. Names rise even when many are made in a second."""
    moments = [int(time.time())]
    for name in filter(SEGMENT_NAME.fullmatch, (it.name for it in directory.iterdir())):
        try:
            moments.append(calendar.timegm(time.strptime(name, "%Y%m%d%H%M%S")) + 1)
        except ValueError:
            continue
    return max(moments)


@contextmanager
def new_segments(directory: Path) -> Iterator[Drafts]:
    if is_segment(directory) or directory.is_file():
        raise UsageError(f"{directory} is not a directory for segments; give another")
    disk.make_directory(directory)
    with locked(directory), draft_of(directory / "segments", is_directory=True) as hidden:
        yield (drafts := Drafts(hidden))
        sync_tree(hidden)
        for moment, place in enumerate(sorted(drafts.paths), _next_moment(directory)):
            drafts.published[place] = directory / digits14(moment)
            disk.rename(drafts.paths[place], drafts.published[place])
