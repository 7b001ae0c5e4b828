"""Each seed's verdict: on the page that a visitor ends at, and on the pages under it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from heritrixpy.captures.aliases import alias_of
from heritrixpy.frontier.advice import advice_on
from heritrixpy.frontier.census import MOST_UNFETCHED, unfetched
from heritrixpy.frontier.gaps import gap_in, is_embed, is_whole
from heritrixpy.frontier.qa_store import Need, Standing
from heritrixpy.frontier.store import Store
from heritrixpy.model import CrawlURI, RequestSpec
from heritrixpy.qa.archive import Archives, JobArchive
from heritrixpy.qa.ledger import Answer, Page
from heritrixpy.qa.records import BROKEN, GOOD, INCOMPLETE, NOT_CAPTURED, PageResult, SeedResult
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.text import counted

_MOST_REDIRECTS = 20


def _crawl_gaps(store: Store) -> Counter[str]:
    """By seed. An embed that the site itself lacks is left out."""
    outcomes = (it for it in store.problems() if gap_in(it))
    gaps = Counter(it.uri.source for it in outcomes if not (is_embed(it.uri.hops) and is_whole(it)))
    gaps.update(it.source for it in store.rejected_gaps())
    gaps.update(it.uri.source for it in islice(unfetched(store, is_running=False), MOST_UNFETCHED))
    return gaps


def _end_of(archives: Archives, url: str) -> tuple[str, Answer, Page | None]:
    """Follows the redirects from a seed, those of its opened pages too."""
    for _ in range(_MOST_REDIRECTS):
        uri = CrawlURI(url, archives.own.config.key(url), seed=True)
        answer = archives.answer_to(Need(uri, "document", alias=alias_of(RequestSpec(url), 0)))
        if not answer.finished:
            return url, answer, None
        job, outcome = archives.holder(answer), answer.finished.outcome
        page = job.ledger.page_of(outcome.uri.key)
        opened = page and job.ledger.results.page(page.id)
        target = outcome.redirect or (opened.redirect if opened else "")
        # A page that shows something of its own is judged by that if its target is not there.
        if not is_fetchable(target) or (
            page and not any(it.store.history(it.config.key(target)).seen for it in archives.nodes)
        ):
            return url, answer, page
        url = target
    return url, Answer(Standing.CRAWL_GAP, "redirect-loop"), None


def make_ends_due(archives: Archives) -> None:
    """Sees to it that each page at which a seed ends is opened, even if it was found as a link."""
    with archives.own.ledger.transaction():
        for seed in archives.own.job.seeds.seeds:
            _, answer, page = _end_of(archives, seed.url)
            if page:
                archives.holder(answer).ledger.make_due(page)


def _failure(answer: Answer) -> str:
    """Why a seed's capture is not its page, or ""."""
    outcome = answer.finished and answer.finished.outcome
    cause = answer.cause or (outcome.cause if outcome and outcome.status >= 400 else "")
    if cause == "not-archived":
        return "it was never fetched"
    return cause and "; ".join(filter(None, (f"it was not captured ({cause})", advice_on(cause))))


def _of_page(job: JobArchive, page: PageResult) -> Iterator[tuple[str, str]]:
    if page.problem:
        yield BROKEN, page.detail or page.problem
    elif page.detail:
        yield INCOMPLETE, f"it was not opened to its end: {page.detail}"
    for worst in job.ledger.results.missing(1, page=page.id, only_gaps=True):
        lacked = f"{page.lacks:,} of the {counted(page.needed, 'URL')} that it needs"
        yield INCOMPLETE, f"it lacks {lacked}, such as {worst.url} ({worst.cause})"
    if page.errors and page.errors[0] not in page.detail:
        yield GOOD, f"a script threw {page.errors[0]}"


def _verdict(archives: Archives, seed: str, gaps: int) -> SeedResult:
    url, answer, page = _end_of(archives, seed)
    reasons = [(GOOD, f"it redirects to {url}")] if url != seed else []
    if failure := _failure(answer):
        return SeedResult(
            url=seed, verdict=NOT_CAPTURED, reasons=[*(it for _, it in reasons), failure]
        )
    job = archives.holder(answer)
    if own := page and job.ledger.results.page(page.id):
        reasons += _of_page(job, own)
    elif page:
        reasons.append(
            (INCOMPLETE, f"its page in {job.path.name} is not checked yet; check it again")
        )
    else:
        reasons.append((GOOD, "it is archived, and is no web page"))
    counts = (it.ledger.results.page_counts(seed) for it in archives.nodes)
    pages, opened, broken, incomplete, empty = map(sum, zip(*counts, strict=True))
    if broken > bool(own and own.gap):
        reasons.append((INCOMPLETE, f"broken pages: {broken:,}"))
    if incomplete > bool(own and own.lacks and not own.gap):
        reasons.append((INCOMPLETE, f"pages that lack something: {incomplete:,}"))
    if empty > bool(own and own.is_sites_fault):
        reasons.append((GOOD, f"pages that the site itself left blank or did not find: {empty:,}"))
    if gaps:
        reasons.append((INCOMPLETE, f"the crawl itself has {counted(gaps, 'gap')} under it"))
    if excluded := sum(it.ledger.results.excluded_count(seed) for it in archives.nodes):
        reasons.append((GOOD, f"its pages ask for {counted(excluded, 'URL')} that you excluded"))
    verdict = next((it for it in (BROKEN, INCOMPLETE) if it in dict(reasons)), GOOD)
    if opened:
        ending = f", and nothing{' else' * bool(excluded)} is missing from them" * (verdict == GOOD)
        reasons.append(
            (GOOD, f"the check opened {opened:,} of its {counted(pages, 'page')}{ending}")
        )
    shown = own.id if own and job is archives.own else None
    return SeedResult(url=seed, verdict=verdict, reasons=[it for _, it in reasons], page=shown)


def verdicts(archives: Archives) -> Iterator[SeedResult]:
    gaps = sum((_crawl_gaps(it.store) for it in archives.nodes), Counter())
    return (_verdict(archives, it.url, gaps[it.url]) for it in archives.own.job.seeds.seeds)
