"""Changing a job, running or not: its settings, and what is queued."""

from contextlib import suppress
from itertools import islice, starmap
from pathlib import Path
from typing import Any

from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.queues import delete_matching
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.crawl_log import read_crawl_log
from heritrixpy.logs.journal import QUEUED, read_journal
from heritrixpy.model import CrawlURI
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.seeds.reader import SeedReader
from heritrixpy.service.options import Upload
from heritrixpy.service.patching import needs_start
from heritrixpy.service.queries import pattern_of
from heritrixpy.service.results import Done, SeedsTaken
from heritrixpy.settings.edits import ListEdit, Masked
from heritrixpy.settings.effects import delay_of, replaced_lists, warnings_for
from heritrixpy.settings.parse import KeyPath, assign, flatten, parse_assignment, present
from heritrixpy.settings.paths import Assignments, anchored
from heritrixpy.settings.schema import Table
from heritrixpy.settings.secrets import masked_value
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.arguments import File
from heritrixpy.util.drafts import temporary_directory
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted, one_line

_PAGE = 5000
_EXCLUSIONS = (("scope", "exclude"), ("scope", "deny"))


def seeds_taken(message: str, count: int, reader: SeedReader, warnings: list[str]) -> SeedsTaken:
    message = "; ".join(filter(None, [message, reader.summary]))
    return SeedsTaken(
        message, count, reader.warnings + warnings, reader.counts, reader.lines, reader.ignored
    )


def _read(upload: Upload, job: Job) -> SeedReader:
    reader = SeedReader(job.seeds) if upload.as_seeds else SeedReader(takes_scope=False)
    reader.read(upload.urls, upload.files if upload.style == "list" else [])
    for file in upload.files if upload.style != "list" else ():
        reader.read_exact(_logged(file, upload.style), f"{file.name}, URL")
    if not upload.as_seeds and reader.found.logins:
        reader.found.problems.append("the users and passwords, which are kept only with --as-seeds")
    return reader


def _imported(verb: str, upload: Upload, reader: SeedReader, warnings: list[str]) -> SeedsTaken:
    count = reader.new_seeds
    message = f"{verb} {counted(count, 'seed' if upload.as_seeds else 'URL')}"
    if scope_lines := reader.counts.new - count:
        message += f" and {counted(scope_lines, 'line')} for the scope"
    return seeds_taken(message, count, reader, warnings)


def _change_text(path: KeyPath, value: Any) -> str:
    sign = ""
    if isinstance(value, ListEdit):
        sign, value = value.sign, value.items
    elif isinstance(value, Masked):
        value = value.value
    # A pattern is shown as it was typed.
    shown = repr(masked_value(path, value)).replace("\\\\", "\\")
    return f"{'.'.join(path)} {sign}= {'its default' if value is None else shown}"


def _needless_edits(changes: Assignments, table: Table) -> list[str]:
    warnings = []
    for number, (path, edit) in enumerate(changes):
        if isinstance(edit, ListEdit):
            items = present(flatten(assign(table, changes[:number])), path)
            if edit.applied(path, items) == items:
                why = "that is in it already" if edit.sign == "+" else "that was not in it"
                warnings.append(one_line(f"{_change_text(path, edit)} changed nothing: {why}"))
    return warnings


def _logged(file: File, style: str) -> list[str]:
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
    return list(filter(is_fetchable, urls))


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
        made, paths = list(starmap(_change_text, changes.settings)), dict(changes.settings)
        async with self._job.changing() as (job, crawl):
            before = await self._pool(lambda: job.table)
            await self._job.change(job, changes)
            warnings = await self._pool(
                lambda: (
                    _needless_edits(changes.settings, before) + warnings_for(job.settings, paths)
                )
            )
            await self._job.events.write(f"Set {', '.join(made)}")
            if crawl:
                await crawl.reload()
        if not crawl and any(key[-2:] in _EXCLUSIONS for key in paths):
            await self._drop_excluded()
        if any(key[0] == "upload" for key, _ in changes.settings):
            await self._job.courier.owe()
            self._job.courier.resume(again=True)
        await self._job.propagate()
        warnings += replaced_lists(changes.settings)
        for text, (key, _) in zip(made, changes.settings, strict=True):
            if crawl and delay_of(key):
                warnings.append(one_line(f"{text} {delay_of(key)}"))
        return Done(one_line(f"Set {', '.join(made)}"), len(made), warnings)

    async def _drop_excluded(self) -> None:
        """Opening the crawl drops the queued URLs that are now excluded, so they are no gaps."""
        if await self._pool(JobPaths(self._job.path).frontier.exists):
            with suppress(CrawlError):  # The setting is saved, and the next start reports this.
                async with self._job.opened():
                    pass

    async def _mark_seen(self, crawl: Crawl, reader: SeedReader) -> None:
        """A URL that the job has met is not queued again."""
        key, seen = crawl.context.config.key, set[str]()
        urls = (it.url for it in reader.found.seeds)
        while keys := await self._pool(lambda: {it: key(it) for it in islice(urls, _PAGE)}):
            unseen = await crawl.frontier.unseen(list(keys.values()))
            seen.update(url for url in keys if keys[url] not in unseen)
        await self._pool(reader.mark_known, seen, "the job has queued or fetched it before")

    async def try_urls(self, upload: Upload, force: bool) -> SeedsTaken:
        reader = await self._pool(lambda: _read(upload, Job(self._job.path)))
        if not (upload.as_seeds or force) and JobPaths(self._job.path).frontier.exists():
            async with self._job.opened() as crawl:
                await self._mark_seen(crawl, reader)
        return await self._pool(_imported, "Would import", upload, reader, [])

    async def import_urls(self, upload: Upload, force: bool) -> SeedsTaken:
        reader = await self._pool(lambda: _read(upload, Job(self._job.path)))
        found, as_seeds = reader.found, upload.as_seeds
        if not (found.seeds or found.prefixes or found.exclusions):
            raise reader.nothing_usable("URL")
        async with self._job.opened() as crawl:
            key = crawl.context.config.key
            uris = (
                CrawlURI(it.url, key(it.url), source=it.url, seed=as_seeds) for it in found.seeds
            )
            if as_seeds:
                await self._job.change(crawl.job, Changes(seeds=found))
                await crawl.reload()
            if not (as_seeds or force):
                await self._mark_seen(crawl, reader)
            if force:
                await crawl.updater.reset_host_failures()
            if force or not as_seeds:
                await crawl.updater.queue(uris, force, is_urgent=True)
        later = needs_start(self._job) if reader.counts.new or force else []
        done = await self._pool(_imported, "Imported", upload, reader, later)
        await self._job.events.write(done.message)
        return done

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
