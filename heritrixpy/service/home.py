"""The jobs of one process: those in a service's home, or the one of a foreground crawl."""

import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import msgspec
from twisted.internet.defer import Deferred, DeferredList, DeferredLock

from heritrixpy.engine.runtime import Runtime
from heritrixpy.heritrix.launches import finish_setting_aside, links_to_launches
from heritrixpy.job.directory import Job, is_job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState, Stats
from heritrixpy.job.uploads import upload_status
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.state import ACTIVE, ENDED
from heritrixpy.service.collections.registry import Collections
from heritrixpy.service.collections.run_job import RunJob
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.config import SERVICE, ServiceSettings, write_service_settings
from heritrixpy.service.create import create_in_home
from heritrixpy.service.deleting import has_output, is_remnant, refuse_if_needed, remove_job
from heritrixpy.service.editor import Editor
from heritrixpy.service.listing import JOB_NAME, Listing, may_be_job
from heritrixpy.service.options import JobOptions
from heritrixpy.service.packing import Packer
from heritrixpy.service.queries import JobQueries
from heritrixpy.service.replay import Replaying
from heritrixpy.service.results import Attribute, Done, SeedsTaken
from heritrixpy.service.searcher import Searcher
from heritrixpy.service.tasks import Tasks
from heritrixpy.service.tokens import ReadOnlyTokens
from heritrixpy.settings.parse import flatten, nearest
from heritrixpy.settings.secrets import masked
from heritrixpy.util.drafts import sweep
from heritrixpy.util.errors import CrawlError, UsageError, explain
from heritrixpy.util.text import one_line
from heritrixpy.util.version import VERSION

if TYPE_CHECKING:
    from heritrixpy.service.launches.launcher import Launcher
    from heritrixpy.service.review.analyses import Analyses

_MOST_NAMED = 4


class Service(Owner):
    def __init__(
        self,
        runtime: Runtime,
        home: Path | None,
        settings: ServiceSettings,
        on_shutdown: Callable[[], object],
        outside: Surroundings | None = None,
    ) -> None:
        super().__init__(runtime, settings.webhook)
        self.on_shutdown = on_shutdown
        self.only_job = ""
        self.searcher = Searcher(runtime.reactor)
        self.console_link: Callable[[], str] | None = None
        self.replay = Replaying()
        self.tokens = ReadOnlyTokens(home, self.thread)
        self._home = home
        self._settings = settings
        self._jobs: dict[str, JobRunner] = {}
        self._past_runs: WeakValueDictionary[str, JobRunner] = WeakValueDictionary()
        """Runs that `jobs` no longer lists. One that is still in use keeps its runner."""
        outside = self._outside = outside or Surroundings(runtime.reactor)
        self.collections = Collections(self, home, outside)
        self.tasks = Tasks(outside)
        self.packer = Packer(self, self.tasks, home or Path())
        self._listing = Listing(home / "jobs" if home else None, self.collections)
        self._naming = DeferredLock()
        self._is_leaving = False

    @cached_property
    def launcher(self) -> "Launcher":
        """It brings in Heritrix's importer, which would slow the start of every crawl."""
        from heritrixpy.service.launches.launcher import Launcher

        return Launcher(self, self._home)

    @cached_property
    def analyses(self) -> "Analyses":
        from heritrixpy.service.review.analyses import Analyses

        return Analyses(self._outside)

    def manage_only(self, locked: Job) -> JobRunner:
        job = self._jobs[locked.name] = _runner_for(self, locked.path, locked)
        self.only_job = locked.name
        self.packer = Packer(self, self.tasks, locked.paths.state)
        return job

    def begin(self) -> None:
        """Relaunches the jobs that were running when the last process ended."""
        if self._home:
            self.pool(sweep, self._home)
            self.pool(sweep, self._home / "jobs")
            self.packer.begin()
        self.collections.load()
        self._listing.refresh()
        for name in self._listing.listed if self._home else ():
            with suppress(CrawlError, OSError):  # Its next build or launch reports that.
                finish_setting_aside(self._path_for(name))
        for job in self.jobs(resume_if_running=True):
            if job.state == JobState.RUNNING:
                job.launch()
            else:
                job.courier.resume()
        for name in self.job_names():
            if self._home and name not in self._jobs and _owes_upload(self._home / "jobs" / name):
                self.job(name).courier.resume()
        self.collections.begin()
        self.schedule()

    async def end(self) -> None:
        self._is_leaving = True
        self.searcher.stop()
        await self.tasks.stop()
        await self.packer.end()
        jobs = [*self._jobs.values(), *self._past_runs.values()]
        endings = [self.collections.end(), *(job.leave() for job in jobs)]
        await DeferredList(list(map(Deferred.fromCoroutine, endings)))

    def schedule(self) -> None:
        queued = [job for job in self._jobs.values() if job.state == JobState.QUEUED]
        for job in sorted(queued, key=lambda job: job.status.since):
            if self._is_leaving or not self.has_free_place():
                break
            if job.state == JobState.QUEUED:
                job.launch()

    def _holding_places(self) -> list[str]:
        return sorted(name for name, job in self._jobs.items() if job.holds_place)

    def has_free_place(self) -> bool:
        return len(self._holding_places()) < self._settings.max_running

    def why_queued(self) -> str:
        names, most = self._holding_places(), self._settings.max_running
        if not (names and most):
            return "" if most else "Waits because max-running is 0"
        which = " or ".join(names) if len(names) <= _MOST_NAMED else f"one of {len(names):,} jobs"
        if len(names) > most:
            which = f"{len(names) - most + 1:,} of the running jobs"
        return f"Waits for {which} to end or be paused, since max-running is {most:,}"

    def collection_of(self, job: str) -> str:
        return keeper.name if (keeper := self.collections.keeper_of(job)) else ""

    def job_names(self) -> list[str]:
        """The name of every directory among the jobs, with every run of every collection."""
        self._listing.refresh()
        return self._listing.names

    def every_job(self) -> Iterator[JobRunner]:
        """Loads each only as it is reached."""
        for name in self.job_names() or list(self._jobs):
            was_loaded = name in self._jobs
            self._load(name)
            if (job := self._jobs.get(name)) and not job.is_deleted:
                if not was_loaded and self.collections.keeper_of(name):
                    self._set_aside(job)
                yield job

    def _set_aside(self, run: JobRunner) -> None:
        if run.state in ENDED and not run.courier.is_busy:
            self._past_runs[run.name] = self._jobs.pop(run.name)

    def loaded_job(self, name: str) -> JobRunner | None:
        return self._jobs.get(name)

    def forget(self, name: str) -> None:
        """Drops a retired runner, so that the job is loaded afresh."""
        self._jobs.pop(name, None)
        self._past_runs.pop(name, None)

    def _load(self, name: str, resume_if_running: bool = False) -> None:
        if name in self._jobs or not (self._home and JOB_NAME.fullmatch(name)):
            return
        if not may_be_job(path := self._home / "jobs" / name):
            return
        if job := self._past_runs.pop(name, None):
            self._jobs[name] = job
        elif keeper := self.collections.keeper_of(name):
            is_current = name == keeper.ledger.agenda.current
            self._jobs[name] = RunJob(self, path, keeper, resume_if_running and is_current)
        else:
            self._jobs[name] = _runner_for(self, path, resume_if_running=resume_if_running)

    def jobs(self, resume_if_running: bool = False) -> list[JobRunner]:
        """Lists the jobs, including any directory that someone has copied into the home.

        Years of collections leave too many runs to load, so only the latest are among them.
        """
        self._listing.refresh()
        listed = self._listing.listed | self.collections.current_runs()
        for name in sorted(listed):
            self._load(name, resume_if_running)
        for name, job in list(self._jobs.items()):
            if not job.is_deleted and job.state not in ACTIVE and not may_be_job(job.path):
                del self._jobs[name]
            elif name not in listed and isinstance(job, RunJob):
                self._set_aside(job)
        return [job for _, job in sorted(self._jobs.items()) if not job.is_deleted]

    def job(self, name: str) -> JobRunner:
        self._load(name)
        if name not in self._jobs:
            if self.collections.has(name):
                raise CrawlError(
                    f"{name} is a collection; give one of its runs, which `runs {name}` lists, "
                    "or use an operation whose name ends in collection"
                )
            self.jobs()
            hint = f"the nearest is {nearest(name[:100], self._jobs)}" if self._jobs else "add one"
            raise CrawlError(f"there is no job {one_line(name[:100])}; {hint}")
        return self._jobs[name]

    def queries(self, name: str) -> JobQueries:
        return JobQueries(self, self.job(name))

    def crawl_path(self, name: str) -> Path:
        """The directory of the collection or the job with this name."""
        if self.collections.has(name):
            return self.collections.keeper(name).paths.root
        return self.job(name).path

    def editor(self, name: str) -> Editor:
        return Editor(self, self.job(name), self._home)

    def _path_for(self, name: str) -> Path:
        if not self._home:
            raise CrawlError("this is a single crawl; adding and deleting jobs takes the service")
        if not JOB_NAME.fullmatch(name) or name == SERVICE:
            raise UsageError(
                f"a job cannot be called {one_line(name[:100])}; use up to 100 letters, digits, "
                f"dots, dashes and underscores, a letter or digit first, and not {SERVICE}"
            )
        return self._home / "jobs" / name

    @asynccontextmanager
    async def new_job(self, name: str) -> AsyncIterator[Path]:
        """Yields the path for a new job, whose name nobody else can take meanwhile."""
        path = self._path_for(name)
        async with self._naming:
            if self.collections.has(name) or self.collections.keeper_of(name):
                raise CrawlError(f"a collection or its runs are called {name}; use another name")
            if is_job(path):
                raise CrawlError(f"there is already a job called {name}; use another name")
            if is_remnant(path) and not has_output(path):
                await self.pool(remove_job, path, False)
            if path.exists():
                raise CrawlError(
                    f"there is already a deleted job's archive called {name}; use another name, "
                    f"delete its archives too, or move {path} away"
                )
            yield path

    async def add(self, name: str, options: JobOptions, based_on: str) -> SeedsTaken:
        async with self.new_job(name) as path:
            base = self.job(based_on).path if based_on else None
            done = await self.pool(create_in_home, path, options, base)
        await self.job(name).events.write(done.message)
        return done

    async def delete(self, name: str, archives: bool, force: bool = False) -> Done:
        self._path_for(name)
        if keeper := self.collections.keeper_of(name):
            return await self.collections.curator(keeper.name).delete_run(name, archives, force)
        if not force:
            await self.pool(refuse_if_needed, self._path_for(name), self.plain_jobs(), archives)
        return await self.delete_job(name, archives)

    def plain_jobs(self) -> list[Path]:
        """The directories among the jobs that are no collection's run."""
        return [self._path_for(it) for it in self.job_names() if not self.collections.keeper_of(it)]

    async def forget_work(self, name: str) -> None:
        """Ends the tasks of a job or a collection that is being deleted, and removes its WACZ."""
        await self.tasks.forget(name)
        await self.packer.remove(name)

    async def delete_job(self, name: str, archives: bool) -> Done:
        path = self._path_for(name)
        async with self._naming:
            links = await self.pool(links_to_launches, path) if archives else []
            earlier = [self.job(it.name) for it in links if is_job(it)]
            for job in earlier:
                await job.check_can_retire()
            if is_job(path) or not ((archives and path.is_dir()) or is_remnant(path)):
                job = self.job(name)
                if not job.is_deleted:
                    await job.retire()
            for job in earlier:
                await job.retire()
            await self.forget_work(name)
            for link in links:
                await self.pool(link.unlink)
                self.forget(link.name)
            upload = await self.pool(upload_status, path)
            left = await self.pool(remove_job, path, archives)
            self.forget(name)
        kept = [f"what it archived is still in {left}"] if left else []
        kept += [f"its copy in {upload.to} stays"] if upload and upload.state == "done" else []
        return Done("; ".join([f"Deleted {name}", *kept]), 1)

    async def attributes(self, name: str) -> list[Attribute]:
        if name == SERVICE:
            states = [job.state for job in self.jobs()]
            facts = {"version": VERSION, "pid": os.getpid(), "home": str(self._home or "")}
            facts |= {"jobs": len(states), "running": states.count(JobState.RUNNING)}
            settings = {"max-running": self._settings.max_running}
        else:
            job = self.job(name)
            facts = msgspec.to_builtins(await job.stats()) | {"directory": str(job.path)}
            try:
                settings = await self.pool(_effective_settings, job.path)
            except (UsageError, OSError) as error:
                facts, settings = facts | {"settings-error": explain(error)}, {}
        return [Attribute(key, value, key in settings) for key, value in (facts | settings).items()]

    async def get(self, name: str, keys: list[str]) -> dict[str, Any]:
        values = {attribute.name: attribute.value for attribute in await self.attributes(name)}
        found = {} if keys else values
        for key in keys:
            under = {it: values[it] for it in values if it == key or it.startswith(key + ".")}
            if not under:
                raise UsageError(
                    f"{name} has no {one_line(key)}; the nearest is {nearest(key, values)}"
                )
            found |= under
        return found

    async def set(self, name: str, assignments: list[str]) -> Done:
        if name != SERVICE:
            for key in {it.partition("=")[0] for it in assignments} & set(Stats.__struct_fields__):
                raise UsageError(f"{key} can only be read")
            return await self.editor(name).set(assignments)
        number = re.fullmatch(r"max-running=(\d{1,6})", " ".join(assignments))
        if not number or not self._home:
            raise UsageError("only max-running=N can be set, and only on a service")
        settings = msgspec.structs.replace(self._settings, max_running=int(number[1]))
        await self.thread(write_service_settings, self._home, settings)
        self._settings = settings
        self.schedule()
        return Done(f"Set max-running = {number[1]}", 1)


def _effective_settings(job: Path) -> dict[str, Any]:
    flat = flatten(masked(msgspec.to_builtins(Job(job).settings.base)))
    del flat["format-version",]
    return {".".join(f'"{it}"' if "." in it else it for it in path): flat[path] for path in flat}


def _owes_upload(job: Path) -> bool:
    return os.path.exists(JobPaths(job).upload) and may_be_job(job)


def _runner_for(
    owner: Owner, path: Path, locked: Job | None = None, resume_if_running: bool = False
) -> JobRunner:
    is_node = False
    with suppress(CrawlError, OSError):  # The job's first run will report the error.
        is_node = JobPaths(path).node_info.exists()
        is_node = is_node or bool((locked or Job(path)).settings.base.cluster.redis)
    if not is_node:
        return JobRunner(owner, path, locked, resume_if_running)
    from heritrixpy.cluster.job import ClusterJob  # Nothing else loads the Redis client.

    return ClusterJob(owner, path, locked, resume_if_running)
