"""`heritrixpy dedupdigest`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from heritrixpy.cli.counting import counting
from heritrixpy.cli.running import say
from heritrixpy.dedup.index import FILE, About, DigestEntry, DigestIndex, draft_of, drafting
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
class _Choice:
    takes_type: Callable[[str], bool]
    skip_duplicates: bool
    minsize: int
    etag: bool
    origin: str | None
    read: int = 0
    unresolved: int = 0
    indexed: int = 0

    def entries(self, sightings: Iterator[PriorCapture]) -> Iterator[DigestEntry]:
        for seen in sightings:
            entry = seen.entry
            self.read += 1
            if seen.is_duplicate and (self.skip_duplicates or not entry):
                self.unresolved += not self.skip_duplicates
                continue
            if not entry or not self.takes_type(seen.mime):
                continue
            if entry.size <= self.minsize and (entry.size > 0 or not seen.is_duplicate):
                continue
            if entry.etag or entry.origin or self.origin:
                origin = "" if self.origin is None else entry.origin or self.origin
                entry = replace(entry, etag=entry.etag if self.etag else "", origin=origin)
            self.indexed += 1
            yield entry


def _reads_log(iterator: str | None) -> bool | None:
    """The DeDuplicator's class names are understood too."""
    if iterator is None:
        return None
    name = iterator.lower().removesuffix("iterator")
    if not name.endswith(("crawllog", "crawl.log", "arc")):
        raise UsageError(f"--iterator {iterator} is unknown; give crawl.log or warc")
    return name.endswith("log")


class _Source:
    """What can be read of one source. The rest is told to the user, and counted."""

    def __init__(self, path: Path, reads_log: bool | None, wants_etags: bool) -> None:
        self.path = path
        self.problems = 0
        self.is_empty = True
        self._held, self._reads_log = _holdings(path, reads_log, wants_etags)

    @property
    def crawl(self) -> str:
        """Where its archives are likely to be."""
        path = self.path.resolve()
        if self._reads_log and not path.is_dir():
            path = path.parent
        return str(self._held.job or (path.parent if path.name == "logs" else path))

    def _warn(self, message: str) -> None:
        self.problems += 1
        say(message)

    def __iter__(self) -> Iterator[PriorCapture]:
        for seen in (logged if self._reads_log else archived)(self._held, self._warn):
            self.is_empty = False
            yield seen


def _holdings(source: Path, reads_log: bool | None, wants_etags: bool) -> tuple[JobFiles, bool]:
    """And whether to read the log."""
    if not source.exists():
        raise UsageError(f"{source} does not exist; give a crawl.log, archives or a job directory")
    if source.is_dir():
        held = JobFiles(source)
        with suppress(UsageError):
            held = job_files(source)
        held.archives = held.archives if held.job else archives_under(source)
        if reads_log is None:
            reads_log = bool(held.log) and not (wants_etags and held.archives)
        if not (held.log if reads_log else held.archives):
            raise UsageError(f"{source} holds no {CRAWL if reads_log else 'WARC or ARC files'}")
    elif reads_log := not is_archive(source) if reads_log is None else reads_log:
        job = source.resolve().parent.parent
        is_jobs = source.name == CRAWL and JobPaths(job).frontier.exists()
        held = JobFiles(source, log=[source], offsets=job_files(job).offsets if is_jobs else None)
    else:
        held = job_files(source)
    return held, bool(reads_log)


@contextmanager
def _claimed(target: Path) -> Iterator[About | None]:
    """Gives what the index there is like, if there is one."""
    path, is_new, about = target / FILE, not target.exists(), None
    ours = {FILE, draft_of(path).name, _LOCK}
    if path.exists():
        with closing(DigestIndex(path)) as index:
            about = index.about
    elif not is_new and (
        not target.is_dir() or any(it.name not in ours for it in target.iterdir())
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


@click.command("dedupdigest")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.argument("target", type=click.Path(path_type=Path))
@click.option(
    *("-o", "--mode"),
    type=click.Choice(["URL", "HASH", "BOTH"], case_sensitive=False),
    default="BOTH",
    help="How it can be searched. Default: BOTH.",
)
@click.option("-s", "--equivalent", is_flag=True, help="Let equivalent URLs be found.")
@click.option("-t", "--timestamp", is_flag=True, help="Accepted. Times are always stored.")
@click.option("-e", "--etag", is_flag=True, help="Store ETags, which only archives have.")
@click.option(
    "-m",
    "--mime",
    metavar="REGEXP",
    default="^text/.*",
    help="Types to leave out. Default: ^text/.*",
)
@click.option("-w", "--whitelist", is_flag=True, help="Take only the types that match, instead.")
@click.option("-a", "--add", is_flag=True, help="Add to the index, and do not replace it.")
@click.option("-r", "--origin", metavar="NAME", help="Store origins; this one where none is given.")
@click.option("-d", "--skip-duplicates", is_flag=True, help="Leave out what is marked duplicate.")
@click.option(
    "-l", "--minsize", metavar="BYTES", default=-1, help="Leave out bodies of this size or less."
)
@click.option("-i", "--iterator", metavar="KIND", help="Read SOURCE as crawl.log, or as warc.")
def command(sources: tuple[Path, ...], target: Path, **options: Any) -> int:
    """Index an earlier crawl for the DeDuplicator, in the directory TARGET.

    Each SOURCE is a crawl.log, a WARC or ARC file, a directory of them, or a job directory. To use
    the index:  heritrixpy crawl --set dedup.index-location=TARGET URL

    The exit status is 1 if any part of a source could not be read.
    """
    try:
        types = type_filter(options["mime"], options["whitelist"])
    except ValueError as error:
        raise UsageError(f"--mime: {error}") from None
    names = ("skip_duplicates", "minsize", "etag", "origin")
    choice, mode = _Choice(types, *(options[name] for name in names)), options["mode"]
    sources = tuple({it.resolve(): it for it in sources}.values())
    reads_log = _reads_log(options["iterator"])
    # A list, so that a wrong source is refused before the first is read.
    given = [_Source(it, reads_log, choice.etag) for it in sources]
    about = About(mode != "HASH", mode != "URL", options["equivalent"])
    with _claimed(target) as old:
        extending = options["add"] and old is not None
        if old and extending:
            about = about.joined(old)
        crawls = [*(it.crawl for it in given), *(old.crawls if old else ())]
        about = replace(about, crawls=tuple(dict.fromkeys(crawls)))
        kind = f"{'Only' if options['whitelist'] else 'No'} types like {options['mime']}"
        named = sources[0] if len(sources) == 1 else counted(len(sources), "source")
        say(f"{'Adding' if extending else 'Indexing'} {named} into {target}")
        say(f"Mode {mode}{', with equivalent URLs' * about.equivalents}. {kind}")
        with drafting(target / FILE, about, extending) as draft:
            draft.add(choice.entries(counting(chain(*given))))
            replaces = old is not None and not extending
            unread = ", ".join(str(it.path) for it in given if it.problems and it.is_empty)
            if (replaces and (unread or not choice.read)) or (unread and not choice.read):
                raise CrawlError(
                    f"there is nothing to read in {unread or named}, so {target} is left as it is"
                )
            say("Sorting")
    if choice.unresolved:
        say(f"Left out {counted(choice.unresolved, 'duplicate')} with no original named")
    click.echo(f"Indexed {choice.indexed} items (skipped {choice.read - choice.indexed})")
    damaged = ", ".join(str(it.path) for it in given if it.problems)
    if damaged:
        say(f"The index is incomplete: not all of {damaged} could be read")
    return 1 if damaged else 0
