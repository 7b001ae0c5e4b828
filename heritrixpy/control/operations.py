"""The command table. AMP, the line protocol, heritrixctl and the reference all come from it.

declaring.py says how to add an operation. Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from heritrixpy.control import collections, delivery, editing, launches, queries, review, viewing
from heritrixpy.control.declaring import Format, OnJob, declared_in
from heritrixpy.job.status import Checkpoint, Event, HostQueue, NodeRow, Stats
from heritrixpy.service.archive_results import Leftover
from heritrixpy.service.config import SERVICE
from heritrixpy.service.query_results import QueuedURL
from heritrixpy.service.results import Done, Lines, ManagedObject, Text
from heritrixpy.util.arguments import Arguments, argument, flag, option

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

Count = Annotated[int, Meta(ge=0)]


def result_type(arguments: Any) -> Any:
    return arguments.run.__annotations__["return"]


class StartCommand(OnJob, frozen=True, kw_only=True):
    """Run a job from where it stopped, or queue it if enough others are running."""

    checkpoint: Annotated[
        str, option("NAME", "Go back to this checkpoint first, or to `latest`.")
    ] = ""

    async def run(self, service: "Service") -> Stats:
        if self.checkpoint:  # qa's results are of captures that the job is about to forget.
            await service.tasks.stop(service.job(self.job).name)
        return await service.launcher.start(self.job, self.checkpoint)


class PauseCommand(OnJob, frozen=True):
    """Start no more requests. Returns once nothing is in flight and all is committed."""

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).pause()


class ResumeCommand(OnJob, frozen=True):
    """Let a paused job go on, or queue it if enough others are running."""

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).resume()


class StopCommand(OnJob, frozen=True):
    """End a job's run, giving requests under way a few seconds. It can be started again."""

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).stop()


class WaitQuery(OnJob, frozen=True, kw_only=True):
    """Return once a job has finished, stopped or failed, and its reports are written."""

    timeout: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None, option("SECONDS", "Give up after this long.")
    ] = None

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).wait(self.timeout)


class CheckpointCommand(OnJob, frozen=True):
    """Close the open archives and copy the job's state. The crawl goes on meanwhile."""

    async def run(self, service: "Service") -> Checkpoint:
        return await service.job(self.job).checkpoint()


class CheckpointsQuery(OnJob, frozen=True):
    """List a job's checkpoints."""

    async def run(self, service: "Service") -> list[Checkpoint]:
        return await service.queries(self.job).checkpoints()


class DeleteCommand(OnJob, frozen=True, kw_only=True):
    """Remove a job that is not running. Its archives, logs and reports stay."""

    archives: Annotated[bool, flag("Remove those too.")] = False
    force: Annotated[bool, flag("Even one whose records a recrawl or a later run needs.")] = False

    async def run(self, service: "Service") -> Done:
        return await service.delete(self.job, self.archives, self.force)


class DeletedQuery(Arguments, frozen=True):
    """List the deleted jobs whose archives are still there. `delete --archives` removes those."""

    async def run(self, service: "Service") -> list[Leftover]:
        from heritrixpy.service.deleting import leftovers

        return await service.pool(leftovers, service.plain_jobs())


class JobsQuery(Arguments, frozen=True, kw_only=True):
    """List the jobs. Of the past runs of collections, it has the latest 50."""

    all: Annotated[bool, flag("Every past run too, which takes a while if there are many.")] = False

    async def run(self, service: "Service") -> list[Stats]:
        return [await job.stats() for job in (service.every_job() if self.all else service.jobs())]


class StatsQuery(OnJob, frozen=True):
    """Show a job's state, counts, rates and problems."""

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).stats()


class NodesQuery(OnJob, frozen=True):
    """List the nodes of a job's cluster. A job without --redis has none."""

    async def run(self, service: "Service") -> list[NodeRow]:
        return await service.job(self.job).nodes()


class ReportQuery(OnJob, frozen=True, kw_only=True):
    """Make a report, as of the last commit: crawl, hosts, mimetype, responsecode, seeds, …"""

    name: Annotated[str, argument("NAME")] = "crawl"
    format: Format = "text"

    async def run(self, service: "Service") -> Text:
        return await service.queries(self.job).report(self.name, self.format)


class TailQuery(OnJob, frozen=True, kw_only=True):
    """Show the last lines of a log."""

    lines: Annotated[Annotated[int, Meta(ge=0, le=100_000)], option("N", "Default: 10.")] = 10
    log: Annotated[str, option("NAME", "Such as progress-statistics. Default: crawl.")] = "crawl"
    after: Annotated[Count | None, option("OFFSET", "The lines from this byte on instead.")] = None

    async def run(self, service: "Service") -> Lines:
        return await service.queries(self.job).tail(self.log, self.lines, self.after)


class AlertsQuery(Arguments, frozen=True, kw_only=True):
    """List what has needed an operator's attention, in one job or in all."""

    job: Annotated[str, argument("JOB")] = ""
    after: Annotated[Count, option("NUMBER", "Only a job's later ones.")] = 0
    last: Annotated[Count, option("N", "Only so many of each job's latest.")] = 0

    async def run(self, service: "Service") -> list[Event]:
        jobs = [service.job(self.job)] if self.job else service.jobs()
        logs = [it.events for it in jobs]
        logs += [] if self.job else [it.events for it in service.collections.broken()]
        latest = [it for events in logs for it in (await events.alerts())[-self.last :]]
        return [it for it in latest if it.number > self.after]


class LogCommand(OnJob, frozen=True, kw_only=True):
    """Add a line of your own to a job's events.log."""

    words: Annotated[list[str], argument("TEXT")]
    alert: Annotated[bool, flag("Make it an alert.")] = False

    async def run(self, service: "Service") -> Done:
        await service.job(self.job).events.write(" ".join(self.words), self.alert)
        return Done("Logged")


class QueuesQuery(OnJob, frozen=True, kw_only=True):
    """For each host with URLs queued: what it waits for, and until when."""

    limit: Annotated[Count, option("N", "At most so many hosts.")] = 0

    async def run(self, service: "Service") -> list[HostQueue]:
        return await service.queries(self.job).queues(self.limit)


class QueuedQuery(OnJob, frozen=True, kw_only=True):
    """List the queued URLs that contain a match for a regular expression."""

    pattern: Annotated[str, argument("PATTERN")] = ""
    limit: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)], option("N", "At most so many. Default: 1000.")
    ] = 1000

    async def run(self, service: "Service") -> list[QueuedURL]:
        return await service.queries(self.job).queued(self.pattern, self.limit)


class DeleteQueuedCommand(OnJob, frozen=True, kw_only=True):
    """Take every URL that contains a match out of the queues. They are logged as -6000."""

    pattern: Annotated[Annotated[str, Meta(min_length=1)], argument("PATTERN")]

    async def run(self, service: "Service") -> Done:
        return await service.editor(self.job).delete_queued(self.pattern)


class InterruptCommand(OnJob, frozen=True, kw_only=True):
    """Break off the request to a host that is under way. Its URL is logged as -5001."""

    host: Annotated[str, argument("HOST")]

    async def run(self, service: "Service") -> Done:
        return service.editor(self.job).interrupt(self.host)


class GetQuery(OnJob, frozen=True, kw_only=True):
    """Read attributes and settings of a job, or of `service`. A KEY may be a whole section."""

    keys: Annotated[list[str], argument("KEY")] = []

    async def run(self, service: "Service") -> dict[str, Any]:
        return await service.get(self.job, self.keys)


class ObjectsQuery(Arguments, frozen=True, kw_only=True):
    """List the managed objects, or one of them, with their attributes and operations."""

    name: Annotated[str, argument("NAME")] = ""

    async def run(self, service: "Service") -> list[ManagedObject]:
        objects = []
        for name in [self.name] if self.name else [SERVICE, *(job.name for job in service.jobs())]:
            is_job = name != SERVICE
            operations = [
                word
                for word, it in OPERATIONS.items()
                if it in (GetQuery, editing.SetCommand, AlertsQuery)
                or issubclass(it, OnJob) == is_job
            ]
            attributes = await service.attributes(name)
            objects.append(
                ManagedObject(name, "job" if is_job else SERVICE, attributes, operations)
            )
        return objects


class ShutdownCommand(Arguments, frozen=True):
    """Drain, commit and end the process. A service's running jobs run on when it next starts."""

    async def run(self, service: "Service") -> Done:
        service.runtime.reactor.callLater(0, service.on_shutdown)
        return Done("Shutting down")


TOPICS = {
    "Making and changing jobs": declared_in(vars(editing)),
    "Running jobs": declared_in(globals()),
    "What a job has and lacks": declared_in(vars(queries)),
    "The log, search, replay and the console": declared_in(vars(viewing)),
    "Reviewing": declared_in(vars(review)),
    "Collections": declared_in(vars(collections)),
    "Handing over": declared_in(vars(delivery)),
    "Heritrix 3's jobs": declared_in(vars(launches)),
}
OPERATIONS = {name: it for topic in TOPICS.values() for name, it in topic.items()}
QUERIES = {it for it in OPERATIONS.values() if it.__name__.endswith("Query")}
