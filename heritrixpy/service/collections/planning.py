"""Chooses a run's seeds, makes its job, and notes what it did for each seed. All of it blocks."""

from collections.abc import Callable
from pathlib import Path

from heritrixpy.job.collection import RUN_FILE, CollectionPaths, DescribedSeed, RunInfo, run_info
from heritrixpy.job.directory import Changes, Job, is_job
from heritrixpy.policy.scope.depths import OTHERS
from heritrixpy.runner.changes import changed_job
from heritrixpy.seeds.parse import parse_lines, parse_seed
from heritrixpy.service.collections.define import inherit
from heritrixpy.service.collections.records import Definition, Run, SeedHistory
from heritrixpy.service.collections.sheets import url_of
from heritrixpy.service.collections.store import CollectionStore, History
from heritrixpy.settings.paths import Assignments, anchored
from heritrixpy.util import disk
from heritrixpy.util.drafts import draft_of
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.stores import write_record
from heritrixpy.util.text import digits14

IsWanted = Callable[[DescribedSeed, float | None], bool]
"""Gets a seed, and when it was last captured."""


def plan_run(
    collection: Path, definition: Definition, is_wanted: IsWanted, is_test: bool
) -> RunInfo:
    store = CollectionStore(collection)
    history, seeds, not_due, earlier = store.history(), [], [], {}
    for seed in store.sheet().seeds:
        past = history.get(url := url_of(seed))
        if not is_wanted(seed, past.captured if past else None):
            not_due.append(seed.url)
            continue
        seeds.append(seed)
        if past:
            earlier[url] = past.run
    about = collection.name, definition.number, definition.title, definition.metadata
    return RunInfo(*about, seeds, not_due, earlier, is_test)


def free_name(collection: Path, now: float) -> str:
    store, jobs = CollectionStore(collection), CollectionPaths(collection).jobs
    while (jobs / (name := f"{collection.name}-{digits14(now)}")).exists() or store.run(name):
        now += 1
    return name


def create_job(collection: Path, name: str) -> list[str]:
    """Makes the job of the run that was planned last, whole or not at all. Returns notices."""
    paths, store = CollectionPaths(collection), CollectionStore(collection)
    path, plan, template = paths.jobs / name, store.plan(), Job(paths.template)
    if not is_job(paths.template):
        raise CrawlError(f"{template.paths.settings} is missing; changing a setting makes it anew")
    changes = Changes(seeds=parse_lines(store.sheet().scope_lines, "scope line", exact=True))
    changes.seeds.seeds += [parse_seed(it.url, is_whole=True) for it in plan.seeds]
    since: Assignments = [(("dedup", "since"), str(collection.resolve()))]
    changes.settings += anchored(since, path, paths.jobs, paths.jobs.parent)
    changes.settings.append((("dedup", "within-crawl"), True))
    if any(it.depth is not None for it in plan.seeds):  # scope.max-hops holds for the others.
        usual = template.settings.base.scope.max_hops
        depths = [(it.url, usual if it.depth is None else it.depth) for it in plan.seeds]
        depths.append((OTHERS, usual))
        tables = [{"seed": url} | ({} if n is None else {"depth": n}) for url, n in depths]
        changes.settings += [(("scope", "seed-depths"), tables), (("scope", "max-hops"), None)]
    inherit(changes, template, path)
    notices: list[str] = []
    disk.make_directory(paths.jobs)
    with draft_of(path, is_directory=True) as draft:
        with changed_job(Job(draft), changes, notices.append):
            write_record(draft / RUN_FILE, plan)
        disk.rename(draft, path)
    return notices


def history_after(collection: Path, run: Run, answered: list[str]) -> History:
    history, captured = CollectionStore(collection).history(), set(answered)
    info = run_info(CollectionPaths(collection).jobs / run.name)
    for url in map(url_of, info.seeds if info else ()):
        past = history.get(url, SeedHistory("", 0, None))
        if past.number <= run.number:
            when = run.due if url in captured else past.captured
            history[url] = SeedHistory(run.name, run.number, when)
    return history


def history_without(collection: Path, run: Run) -> History:
    """A deleted run's seeds are due again, and go back to the runs before it."""
    history = CollectionStore(collection).history()
    info = run_info(CollectionPaths(collection).jobs / run.name)
    for url in [url for url, past in history.items() if past.run == run.name]:
        if info and url in info.earlier:
            history[url] = SeedHistory(info.earlier[url], 0, None)
        else:
            del history[url]
    return history
