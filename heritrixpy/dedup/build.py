"""Builds a digest index from the logs or archives of earlier crawls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from heritrixpy.dedup.index import FILE, About, DigestEntry, DigestIndex, drafting
from heritrixpy.dedup.recrawl import archived, logged
from heritrixpy.dedup.sources import PriorCapture, type_filter
from heritrixpy.job.files import JobFiles, archives_under, is_archive, job_files
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.crawl_log import CRAWL
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.lock import Lock
from heritrixpy.util.text import counted

_LOCK = "lock"


@dataclass
class Selection:
    """Chooses the captures to index, and counts them."""

    mime: str
    whitelist: bool
    skip_duplicates: bool
    minsize: int
    etag: bool
    origin: str | None
    read: int = 0
    unresolved: int = 0
    """Duplicates that name no original."""
    indexed: int = 0

    def __post_init__(self) -> None:
        try:
            self._takes_type = type_filter(self.mime, self.whitelist)
        except ValueError as error:
            raise UsageError(f"--mime: {error}") from None

    def entries(self, captures: Iterator[PriorCapture]) -> Iterator[DigestEntry]:
        for seen in captures:
            entry = seen.entry
            self.read += 1
            if seen.is_duplicate and (self.skip_duplicates or not entry):
                self.unresolved += not self.skip_duplicates
                continue
            if not entry or not self._takes_type(seen.mime):
                continue
            if entry.size <= self.minsize and (entry.size > 0 or not seen.is_duplicate):
                continue
            if entry.etag or entry.origin or self.origin:
                origin = "" if self.origin is None else entry.origin or self.origin
                entry = replace(entry, etag=entry.etag if self.etag else "", origin=origin)
            self.indexed += 1
            yield entry


class _Source:
    """The captures in one source. Parts that cannot be read are reported and counted."""

    def __init__(
        self, path: Path, reads_log: bool | None, wants_etags: bool, say: Callable[[str], None]
    ) -> None:
        self.path = path
        self._say = say
        self.problems = 0
        self.is_empty = True
        self._files, self._reads_log = _files_of(path, reads_log, wants_etags)

    @property
    def crawl(self) -> str:
        """The directory that is likely to hold this source's archives."""
        path = self.path.resolve()
        if self._reads_log and not path.is_dir():
            path = path.parent
        return str(self._files.job or (path.parent if path.name == "logs" else path))

    def _warn(self, message: str) -> None:
        self.problems += 1
        self._say(message)

    def __iter__(self) -> Iterator[PriorCapture]:
        for seen in (logged if self._reads_log else archived)(self._files, self._warn):
            self.is_empty = False
            yield seen


def _files_of(source: Path, reads_log: bool | None, wants_etags: bool) -> tuple[JobFiles, bool]:
    """Returns the source's files, and whether to read its log rather than its archives."""
    if not source.exists():
        raise UsageError(f"{source} does not exist; give a crawl.log, archives or a job directory")
    if source.is_dir():
        files = JobFiles(source)
        with suppress(UsageError):
            files = job_files(source)
        files.archives = files.archives if files.job else archives_under(source)
        if reads_log is None:
            reads_log = bool(files.log) and not (wants_etags and files.archives)
        if not (files.log if reads_log else files.archives):
            raise UsageError(f"{source} holds no {CRAWL if reads_log else 'WARC or ARC files'}")
    elif reads_log := not is_archive(source) if reads_log is None else reads_log:
        job = source.resolve().parent.parent
        is_jobs = source.name == CRAWL and JobPaths(job).frontier.exists()
        files = JobFiles(source, log=[source], offsets=job_files(job).offsets if is_jobs else None)
    else:
        files = job_files(source)
    return files, bool(reads_log)


def _is_foreign(name: str) -> bool:
    """Whether a file is neither an index's lock nor a draft of one."""
    return name != _LOCK and not name.startswith(f".{FILE}.")


@contextmanager
def _locked(target: Path) -> Iterator[About | None]:
    """Locks the index directory. Yields the description of the index in it, if there is one."""
    path, is_new, about = target / FILE, not target.exists(), None
    if path.exists():
        with closing(DigestIndex(path)) as index:
            about = index.about
    elif not is_new and (
        not target.is_dir() or any(_is_foreign(it.name) for it in target.iterdir())
    ):
        raise UsageError(f"{target} is not an index, and is left as it is; give a new directory")
    disk.make_directory(target.absolute())
    lock = Lock(target / _LOCK, f"{target} is being written by process {{}}")
    try:
        yield about
    finally:
        if is_new and not path.exists():
            (target / _LOCK).unlink()
            target.rmdir()
        lock.release()


def build_index(
    paths: Sequence[Path],
    target: Path,
    about: About,
    selection: Selection,
    *,
    reads_log: bool | None,
    add: bool,
    say: Callable[[str], None],
    counting: Callable[[Iterator[PriorCapture]], Iterator[PriorCapture]],
) -> list[Path]:
    """Writes the index in `target`, and returns the sources that could not be read in full.

    If `reads_log` is None, each source's own kind decides whether its log or archives are read.
    """
    paths = list({it.resolve(): it for it in paths}.values())
    # A list, so that a wrong source is refused before the first is read.
    sources = [_Source(it, reads_log, selection.etag, say) for it in paths]
    mode = "BOTH" if about.by_url and about.by_digest else "URL" if about.by_url else "HASH"
    with _locked(target) as old:
        extending = add and old is not None
        if old and extending:
            about = about.joined(old)
        crawls = [*(it.crawl for it in sources), *(old.crawls if old else ())]
        about = replace(about, crawls=tuple(dict.fromkeys(crawls)))
        named = paths[0] if len(paths) == 1 else counted(len(paths), "source")
        equivalents = ", with equivalent URLs" if about.equivalents else ""
        kind = "Only" if selection.whitelist else "No"
        say(f"{'Adding' if extending else 'Indexing'} {named} into {target}")
        say(f"Mode {mode}{equivalents}. {kind} types like {selection.mime}")
        with drafting(target / FILE, about, extending) as draft:
            draft.add(selection.entries(counting(chain(*sources))))
            replaces = old is not None and not extending
            unread = ", ".join(str(it.path) for it in sources if it.problems and it.is_empty)
            if (replaces and (unread or not selection.read)) or (unread and not selection.read):
                raise CrawlError(
                    f"there is nothing to read in {unread or named}, so {target} is left as it is"
                )
            say("Sorting")
    return [it.path for it in sources if it.problems]
