"""How far a job has come, as its frontier tells it."""

from pathlib import Path

from msgspec import Struct, msgpack
from msgspec.structs import replace

from heritrixpy.frontier import qa_gaps
from heritrixpy.frontier.advice import advice_on, setting_for
from heritrixpy.frontier.counts import CAUSE, TOTAL
from heritrixpy.frontier.interface import JOB_METADATA, FrontierCounts, UrlCount
from heritrixpy.frontier.problems import EXCLUSIONS, is_failure, is_of_render, is_problem
from heritrixpy.frontier.store import Store

TIMES, CENSUS = "times", "census"


class Times(Struct, frozen=True):
    began: float = 0.0
    seconds: float = 0.0
    """The time spent crawling, over all runs."""
    last: float = 0.0
    """The time of the latest commit."""
    ending: str = ""
    """How the last run ended, in Heritrix's words. Empty if it has not, or was killed."""
    limit: str = ""
    """The setting that ended it, if one did."""


class Problem(Struct, frozen=True):
    cause: str
    urls: int
    example: str
    detail: str
    advice: str = ""
    setting: str = ""
    """The setting behind it, if there is one."""


class Census(Struct, frozen=True):
    """The problems that are counted when a run ends. census.py takes it."""

    problems: list[Problem] = []
    dead_ends: list[Problem] = []
    sign_out_links: list[str] = []
    examples: dict[str, str] = {}
    """By cause. The example that was counted first may have been patched since."""
    excluded_embeds: int | None = None
    """None until the census is taken, and in that of an earlier release."""


class Progress(Struct, frozen=True, kw_only=True):
    discovered: int = 0
    queued: int = 0
    retired: int = 0
    """Queued, but on a host that is set aside or has used up its budget."""
    succeeded: int = 0
    failed: int = 0
    """Heritrix's figure: lines of crawl.log with no response. Ours is `failures`."""
    disregarded: int = 0
    documents: int = 0
    seeds_fetched: int = 0
    bytes: int = 0
    seconds: float = 0.0
    urls_per_second: float = 0.0
    bytes_per_second: float = 0.0
    trapped: int = 0
    """Links that were cut off as traps."""
    scripted: int = 0
    """Pages that have a script, where the browser is on."""
    rendered: int = 0
    """Pages and routes that were opened in the browser."""
    problems: list[Problem] = []
    dead_ends: list[Problem] = []
    """Once a run has ended: the seeds that led nowhere, by cause."""
    sign_out_links: list[str] = []
    """Once a run has ended: links that were not followed, since they seem to sign out."""
    failures: int = 0
    """The problems whose fetch went wrong. See problems.py."""
    logged_problems: int = 0
    """The problems that have a line in crawl.log. Links, queues, renders and findings have none."""
    left_out: int = 0
    """Queued URLs that the operator has excluded, deleted or interrupted."""
    excluded_embeds: int = 0
    """Once a run has ended: the files that pages embed, and that the operator has excluded."""


def times_in(job_metadata: dict[str, bytes]) -> Times:
    return msgpack.decode(job_metadata[TIMES], type=Times) if TIMES in job_metadata else Times()


def census_in(job_metadata: dict[str, bytes]) -> Census:
    return msgpack.decode(job_metadata[CENSUS], type=Census) if CENSUS in job_metadata else Census()


def merged(problems: list[Problem]) -> list[Problem]:
    """One for each cause, with its first example, commonest first."""
    by_cause: dict[str, Problem] = {}
    for it in problems:
        same = by_cause.get(it.cause)
        by_cause[it.cause] = replace(same, urls=same.urls + it.urls) if same else it
    named = (replace(it, setting=it.setting or setting_for(it.cause)) for it in by_cause.values())
    return sorted(named, key=lambda it: (-it.urls, it.cause))


def summarize(
    frontier_counts: FrontierCounts,
    totals: dict[str, UrlCount],
    causes: dict[str, UrlCount],
    seconds: float,
    census: Census | None = None,
) -> Progress:
    def total(name: str) -> UrlCount:
        return totals.get(name) or UrlCount()

    census = census or Census()
    examples = {cause: count.example for cause, count in causes.items()} | census.examples
    problems = [
        Problem(cause, count.urls, *examples[cause].partition(" ")[::2], advice_on(cause))
        for cause, count in causes.items()
        if count.urls > 0 and is_problem(cause)
    ]
    return Progress(
        discovered=frontier_counts.discovered,
        queued=frontier_counts.queued,
        retired=frontier_counts.retired,
        succeeded=total("succeeded").urls,
        failed=total("failed").urls,
        disregarded=total("disregarded").urls,
        documents=total("documents").urls,
        seeds_fetched=total("seeds").urls,
        bytes=total("succeeded").bytes,
        trapped=total("trapped").urls,
        scripted=total("scripted").urls,
        rendered=total("rendered").urls,
        seconds=round(seconds, 3),
        problems=merged(census.problems + problems),
        dead_ends=merged(census.dead_ends),
        failures=sum(it.urls for it in problems if is_failure(it.cause)),
        logged_problems=sum(it.urls for it in problems if not is_of_render(it.cause)),
        left_out=sum(it.urls for cause, it in causes.items() if not is_problem(cause)),
        excluded_embeds=census.excluded_embeds or 0,
        sign_out_links=census.sign_out_links,
    )


def with_findings(progress: Progress, state: Path) -> Progress:
    """Adds what `qa` has found to the problems. `state` is any file of the job's state."""
    found = [Problem(*it, advice_on(it[0])) for it in qa_gaps.counts(state)]
    return replace(progress, problems=merged(progress.problems + found))


def left_by_limit(limit: str, urls: int, example: str) -> Problem:
    detail = f"{'its host' if '-host-' in limit else 'the job'} is at this limit"
    return Problem(limit, urls, example, detail, f"set {limit}=0")


def _as_counted_now(census: Census, store: Store, limit: str) -> Census:
    """An earlier release took excluded embeds for problems, but not what a job's limit left."""
    rules = set(EXCLUSIONS) - {it.cause for it in census.dead_ends}
    problems = [it for it in census.problems if it.cause not in rules]
    for queue in store.soonest(1) if limit else ():
        counts = store.frontier_counts()
        first = next((it.url for it in store.queued(queue.host, 0, 1)), queue.host)
        if urls := counts.queued - counts.retired:
            problems.append(left_by_limit(limit, urls, first))
    embeds = sum(it.urls for it in census.problems if it.cause in rules)
    return replace(census, problems=problems, excluded_embeds=embeds)


def stored_progress(store: Store) -> Progress:
    notes, counts = store.metadata(JOB_METADATA), (store.counts(TOTAL), store.counts(CAUSE))
    times, census = times_in(notes), census_in(notes)
    if census.excluded_embeds is None:
        census = _as_counted_now(census, store, times.limit)
    own = summarize(store.frontier_counts(), *counts, times.seconds, census)
    return with_findings(own, store.database.path)
