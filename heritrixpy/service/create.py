"""Making a job from its options: in a service's home, or for a foreground crawl."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from heritrixpy.captures.lineage import lost_base
from heritrixpy.engine.recovery import check_journal, request_recovery, seeds_in
from heritrixpy.job.checkpoints import find_checkpoint
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.output import refuse_foreign_output
from heritrixpy.job.status import read_status
from heritrixpy.logs.lines import Warn
from heritrixpy.runner.changes import changed_job
from heritrixpy.seeds.parse import SeedList
from heritrixpy.seeds.reader import SeedReader
from heritrixpy.service.editor import seeds_taken
from heritrixpy.service.options import JobOptions
from heritrixpy.service.results import SeedsTaken
from heritrixpy.settings.effects import replaced_lists, warnings_for
from heritrixpy.settings.paths import anchored, inherited
from heritrixpy.settings.schema import Table
from heritrixpy.urls.parse import host_of
from heritrixpy.util import disk
from heritrixpy.util.arguments import option
from heritrixpy.util.drafts import draft_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted


class ForegroundOptions(JobOptions, frozen=True, kw_only=True):
    job: Annotated[
        str,
        option("DIR", "Where everything is kept. Default: crawl-HOST in the current directory."),
    ] = ""
    checkpoint: Annotated[
        str, option("NAME", "Go back to this checkpoint first, or to `latest`.")
    ] = ""
    recover: Annotated[
        str, option("JOURNAL", "Go on from another crawl's recover.gz, ours or Heritrix's.")
    ] = ""


def _inherit(
    changes: Changes, options: JobOptions, earlier: Job, path: Path, home: Path | None = None
) -> None:
    """Fills in the settings, cookies and seeds that the options leave out from an earlier job."""
    changes.settings[:0] = inherited(earlier.table, earlier.path, path, home)
    if changes.cookies is None and earlier.paths.cookies.exists():
        changes.cookies = earlier.paths.cookies.read_bytes()
    if not (options.urls or options.seeds):
        changes.seeds = earlier.seeds


def create_in_home(path: Path, options: JobOptions, base: Path | None) -> SeedsTaken:
    """Builds the job under a hidden name and then renames it, so that it appears whole."""
    reader = SeedReader()
    changes, home = options.changes(reader), path.parent.parent
    typed = changes.settings[:]
    changes.settings = anchored(changes.settings, path, path.parent, home=home)
    if options.since and not (base or options.urls or options.seeds):
        base = path.parent / options.since
    if base:
        _inherit(changes, options, Job(base), path, home)
    if not changes.seeds.seeds and (options.urls or options.seeds or not options.redis):
        raise reader.nothing_usable("seed", "give a URL such as https://example.org/")
    warnings: list[str] = []
    count = len({it.url for it in changes.seeds.seeds})
    disk.make_directory(path.parent)
    with draft_of(path, is_directory=True) as draft:
        with changed_job(Job(draft), changes, warnings.append) as job:
            warnings += replaced_lists(typed) + warnings_for(job.settings, dict(typed))
        disk.rename(draft, path)
    if lost := lost_base(path):
        warnings.append(
            f"{lost} is gone, so what has not changed since it will not replay; "
            "clear dedup.since to store everything"
        )
    return seeds_taken(f"Added {path.name}, with {counted(count, 'seed')}", count, reader, warnings)


@contextmanager
def foreground_job(options: ForegroundOptions, seed_files: list[str], say: Warn) -> Iterator[Job]:
    """Yields the job that `heritrixpy crawl` creates or resumes, locked and ready to run."""
    changes = options.changes()
    typed = changes.settings[:]
    if options.recover:
        check_journal(Path(options.recover))
        has_seeds = options.job and Job(Path(options.job)).seeds.seeds
        if not (options.urls or options.seeds or has_seeds):
            say("Taking the seeds from the journal, which knows of no subdomains and no + lines")
            changes.seeds = seeds_in(Path(options.recover))
    earlier = _job_to_repeat(options)
    for notice in changes.seeds.notices:
        say(notice)
    for problem in (earlier or changes).seeds.problems:
        say(f"Skipped {problem}")
    if (options.urls or options.seeds) and not changes.seeds.seeds:
        raise UsageError("there is no usable seed; give a URL such as https://example.org/")
    if not (options.job or options.since or changes.seeds.seeds):
        raise UsageError("give a URL to crawl, --seeds FILE, or --job DIR to resume")
    job = Job(job_directory(options, seed_files, changes.seeds))
    changes.settings = anchored(changes.settings, job.path, Path.cwd())
    if earlier:
        _inherit(changes, options, earlier, job.path)
    if job.paths.seeds.resolve() not in [Path(name).resolve() for name in seed_files]:
        for problem in job.seeds.problems:
            say(f"Skipped {problem}")
    if options.checkpoint:
        changes.checkpoint = find_checkpoint(job.path, options.checkpoint).name

    def check_can_run(settings: Table) -> None:
        is_node = settings.get("cluster", {}).get("redis")  # Then its cluster has seeds.
        if not (changes.seeds.seeds or job.seeds.seeds or is_node):
            raise UsageError(f"{job.path} holds no job with seeds; give a URL to start one")
        if not options.checkpoint:
            read_status(job.path)  # Refuses a damaged file, or a later release's.
            if not job.paths.frontier.exists():
                refuse_foreign_output(job.path)  # Before an empty state replaces the lost one.

    with changed_job(job, changes, say, check_can_run):
        for warning in replaced_lists(typed) + warnings_for(job.settings, dict(typed)):
            say(warning)
        if options.recover:
            request_recovery(job, Path(options.recover))
        yield job


def _job_to_repeat(options: ForegroundOptions) -> Job | None:
    """--since with no seeds takes the earlier job's, and its settings."""
    if not options.since or options.urls or options.seeds or options.recover:
        return None
    if Job(job_directory(options, [], SeedList())).exists:
        return None
    earlier = Job(Path(options.since))
    if not earlier.seeds.seeds:
        raise UsageError(f"{options.since} holds no job with seeds; give the URLs to crawl")
    return earlier


def job_directory(options: ForegroundOptions, seed_files: list[str], seeds: SeedList) -> Path:
    """The same command gives the same directory, even after the seeds file has changed."""
    if options.job:
        return Path(options.job)
    if options.since:
        earlier = Path(options.since).resolve().name
        again = re.fullmatch(r"(.*-recrawl)(\d*)", earlier)
        return Path(f"{again[1]}{int(again[2] or 1) + 1}" if again else f"{earlier}-recrawl")
    named = [Path(name).stem for name in seed_files if name != "-"]
    name = named[0] if named else host_of(seeds.seeds[0].url)
    return Path("crawl-" + re.sub(r"[^\w.-]+", "_", name.strip("[]"))[:100])
