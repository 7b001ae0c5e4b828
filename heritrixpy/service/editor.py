"""Changing a job, running or not: its settings, and what is queued."""

from pathlib import Path

from heritrixpy.engine.queues import delete_matching
from heritrixpy.job.directory import Changes
from heritrixpy.logs.crawl_log import read_crawl_log
from heritrixpy.logs.journal import QUEUED, read_journal
from heritrixpy.model import CrawlURI
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.seeds.parse import SeedList, parse_file, parse_lines
from heritrixpy.service.patching import needs_start
from heritrixpy.service.queries import pattern_of
from heritrixpy.service.results import Done
from heritrixpy.settings.parse import parse_assignment
from heritrixpy.settings.paths import anchored
from heritrixpy.settings.secrets import masked_value
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.arguments import File
from heritrixpy.util.drafts import temporary_directory
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted, one_line

_MOST_WARNINGS = 1000
_READ_AT_START = ("dedup.", "dns.", "cluster.", "engine.workers")


def skipped(seeds: SeedList) -> list[str]:
    warnings = [f"Skipped {problem}" for problem in seeds.problems[:_MOST_WARNINGS]]
    more = len(seeds.problems) - len(warnings)
    if more:
        warnings.append(f"Skipped {counted(more, 'more line')}")
    return seeds.notices + warnings


def _read_urls(urls: list[str], files: list[File], style: str) -> SeedList:
    found = parse_lines(urls, "argument")
    for file in files:
        found.extend(
            parse_file(file.content, file.name) if style == "list" else _logged(file, style)
        )
    return found


def _logged(file: File, style: str) -> SeedList:
    with temporary_directory("upload") as directory:
        path = directory / "upload"
        path.write_bytes(file.content)
        try:
            if style == "journal":
                urls = [event.url for event in read_journal(path) if event.tag == QUEUED]
            else:
                urls = [line.url for line in read_crawl_log(path)]
        except CrawlError as error:
            raise UsageError(str(error).replace(str(path), file.name)) from None
    return parse_lines(filter(is_fetchable, urls), f"{file.name}, URL", exact=True)


class Editor:
    def __init__(self, owner: Owner, job: JobRunner, home: Path | None) -> None:
        self._pool = owner.pool
        self._job = job
        self._home = home

    async def set(self, assignments: list[str]) -> Done:
        path, typed = self._job.path, list(map(parse_assignment, assignments))
        changes = Changes(
            anchored(typed, path, path.parent if self._home else path, self._home or path)
        )
        async with self._job.changing() as (job, crawl):
            await self._job.change(job, changes)
            made = [
                f"{'.'.join(path)} = {'its default' if it is None else repr(it)}"
                for path, it in ((path, masked_value(path, it)) for path, it in changes.settings)
            ]
            await self._job.events.write(f"Set {', '.join(made)}")
            if crawl:
                await crawl.reload()
        if any(key[0] == "upload" for key, _ in changes.settings):
            await self._job.courier.owe()
            self._job.courier.resume(again=True)
        await self._job.propagate()
        later = [change for change in made if crawl and change.startswith(_READ_AT_START)]
        warnings = [f"{change} counts from the next pause and resume" for change in later]
        return Done(one_line(f"Set {', '.join(made)}"), len(made), warnings)

    async def import_urls(
        self, urls: list[str], files: list[File], style: str, as_seeds: bool, force: bool
    ) -> Done:
        found = await self._pool(_read_urls, urls, files, style)
        if not as_seeds and (found.prefixes or found.exclusions):
            found.problems.append("the + and - lines, which change the scope only with --as-seeds")
        if not as_seeds and found.logins:
            found.problems.append("the users and passwords, which are kept only with --as-seeds")
        if not (found.lines() if as_seeds else found.seeds):
            raise UsageError("; ".join(["there is no usable URL", *found.problems[:3]]))
        async with self._job.opened() as crawl:
            key = crawl.context.config.key
            uris = (
                CrawlURI(it.url, key(it.url), source=it.url, seed=as_seeds) for it in found.seeds
            )
            if as_seeds:
                await self._job.change(crawl.job, Changes(seeds=found))
                await crawl.reload()
            if force:
                await crawl.updater.reset_host_failures()
            if force or not as_seeds:
                await crawl.updater.queue(uris, force, is_urgent=True)
        message = f"Imported {counted(len(found.seeds), 'seed' if as_seeds else 'URL')}"
        await self._job.events.write(message)
        return Done(message, len(found.seeds), skipped(found) + needs_start(self._job))

    async def delete_queued(self, text: str) -> Done:
        pattern = pattern_of(text)
        async with self._job.opened() as crawl:
            count = await delete_matching(crawl.loop, crawl.frontier, pattern)
        await self._job.events.write(
            message := f"Deleted {counted(count, 'queued URL')} matching {text}"
        )
        return Done(message, count)

    def interrupt(self, host: str) -> Done:
        visit = self._job.crawl.loop.visits.get(host) if self._job.crawl else None
        if not visit or not visit.current:
            raise CrawlError(f"nothing is being fetched from {one_line(host)}")
        message = f"Interrupted {visit.current.url}"
        visit.interrupt()
        self._job.events.write(message)
        return Done(message, 1)
