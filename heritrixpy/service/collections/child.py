"""The child process that reads a run once it has ended. Each step can be done again."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from heritrixpy.dedup.accession import add_run, make_index
from heritrixpy.frontier.counts import SAVED, WRITER
from heritrixpy.job.collection import CollectionPaths, run_info
from heritrixpy.job.paths import JobPaths
from heritrixpy.qa.records import BROKEN
from heritrixpy.qa.results import fallen_seeds, has_results, open_results
from heritrixpy.reports.compare.comparison import worse_seeds
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.service.collections.messages import Answer, Request
from heritrixpy.service.collections.records import Checks, WorseSeed
from heritrixpy.service.collections.sheets import url_of
from heritrixpy.util.child import serve
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.text import counted
from heritrixpy.verify.check import verify
from heritrixpy.verify.finding import Finding

_MOST_FINDINGS = 20


def _count(run: Path, found: Answer) -> None:
    with snapshot(run, "") as state:
        found.saved_bytes, found.stored_bytes = (state.sum_of(it).bytes for it in (SAVED, WRITER))
        found.new_bytes = state.total("new").bytes
        found.answered = [it.url for it in state.seeds() if it.is_crawled and it.status < 400]


def _verified(run: Path) -> tuple[str, list[str]]:
    findings: list[str] = []

    def note(finding: Finding) -> None:
        if finding.is_problem and len(findings) < _MOST_FINDINGS:
            findings.append(str(finding))

    try:
        return "failed" if verify([run], note).problems else "passed", findings
    except (CrawlError, OSError) as error:
        return f"not done: {explain(error)}", findings


def _qa_summary(run: Path) -> tuple[str, int]:
    """Also returns the number of broken seeds."""
    if not has_results(run):
        return "", 0
    with open_results(run) as results:
        found = results.summary()
    seeds = ", ".join(f"{count:,} {verdict}" for verdict, count in found.verdicts.items() if count)
    summary = (
        f"{counted(found.opened, 'page')} opened, with {found.held:,} of the "
        f"{counted(found.needed, 'URL')} that they need; seeds: {seeds or 'none'}"
    )
    return summary, found.verdicts.get(BROKEN, 0)


def _compared(run: Path) -> tuple[str, list[WorseSeed]]:
    """Compares each seed with the latest run that had it."""
    info, worse = run_info(run), []
    seeds_by_run = defaultdict(set)
    for seed, name in info.earlier.items() if info else ():
        if JobPaths(run.parent / name).frontier.exists():
            seeds_by_run[name].add(seed)
    if not (info and seeds_by_run):
        return "no earlier run to compare with", []
    titles = {url_of(it): it.title for it in info.seeds}
    for name in sorted(seeds_by_run, reverse=True):
        found = {
            it.name: (it.change.value, it.detail) for it in worse_seeds(run.parent / name, run)
        }
        for it in fallen_seeds(run.parent / name, run):
            found.setdefault(it.url, (it.verdict, "; ".join(it.reasons)))
        worse += [
            WorseSeed(seed, change, detail, name, titles[seed])
            for seed, (change, detail) in found.items()
            if seed in seeds_by_run[name]
        ]
    others = f" and {counted(len(seeds_by_run) - 1, 'earlier run')}" * (len(seeds_by_run) > 1)
    return f"{counted(len(worse), 'seed')} worse than in {max(seeds_by_run)}{others}", worse


def _comparison(run: Path) -> Checks:
    qa, broken = "", 0
    try:
        qa, broken = _qa_summary(run)
        comparison, worse = _compared(run)
    except (CrawlError, OSError) as error:
        comparison, worse = f"not done: {explain(error)}", []
    return Checks(qa=qa, comparison=comparison, worse=worse, broken_seeds=broken)


def _check(run: Path) -> Checks:
    verdict, findings = _verified(run)
    return replace(_comparison(run), verify=verdict, findings=findings)


def answer(request: Request) -> Answer:
    step, collection, found = request[0], Path(request[1]), Answer()
    run = CollectionPaths(collection).jobs / request[2]
    try:
        if step == "check":
            return Answer(checks=_check(run))
        if step == "compare":
            return Answer(checks=_comparison(run))
        if step == "verify":
            return Answer(checks=Checks(*_verified(run)))
        if step != "count" and not CollectionPaths(collection).index.exists():
            make_index(collection, found.warnings.append)
        if step == "add":
            found.originals = add_run(collection, run, found.warnings.append)
    except (CrawlError, OSError) as error:
        return Answer(explain(error))
    try:
        if step != "make-index":
            _count(run, found)
    except CrawlError as error:  # A damaged run must not hold up the next.
        found.warnings.append(f"Its figures could not be read: {error}")
    return found


if __name__ == "__main__":
    serve(answer, Request)
