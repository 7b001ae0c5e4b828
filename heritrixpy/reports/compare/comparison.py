"""Two crawls, matched URL by URL on disk. All of this blocks, and changes neither crawl.

Which seed finds a URL first is a matter of timing. So a URL that both crawls hold counts for the
same seed in both: the one that had it in the old crawl.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct, msgpack

from heritrixpy.frontier.problems import EXCLUSIONS
from heritrixpy.job.collection import RUN_FILE, run_info
from heritrixpy.job.directory import Job
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.model import CrawlURI, Hop
from heritrixpy.reports.compare.holdings import FAILED, HELD, Holdings
from heritrixpy.reports.compare.recoding import recoded_hosts
from heritrixpy.reports.compare.verdicts import Change, Figures, Verdict, of_host, of_seed
from heritrixpy.reports.logged import has_only_a_log
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.urls.parse import host_of
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.tempdb import TempDatabase

Kind = Literal["seed", "host"]

_PAIRS = f"""
    CREATE TABLE pairs AS
    SELECT url, old.host, old.seed, coalesce(old.size, new.size, 0) AS old_size,
        iif(old.seed IN new_seeds, old.seed, new.seed) AS new_seed,
        iif(new.state = {HELD}, coalesce(new.size, old.size, 0), NULL) AS new_size,
        CASE WHEN new.state = {HELD} THEN ''
            WHEN new.state = {FAILED} OR (new.url IS NULL AND aside.cause != '') THEN 'failing'
            WHEN new.url IS NULL AND {{is_awaited}} THEN 'unknown' ELSE 'gone' END AS fate,
        coalesce(new.cause, aside.cause, '') AS cause, 0 AS is_excluded
    FROM old LEFT JOIN new USING (url) LEFT JOIN new_waiting aside ON aside.name = old.queue
    WHERE old.state = {HELD}
    UNION ALL
    SELECT url, new.host, new.seed, NULL, new.seed, coalesce(new.size, 0), 'new', '', 0
    FROM new LEFT JOIN old USING (url) WHERE new.state = {HELD} AND old.state IS NOT {HELD}"""
_MARK_EXCLUDED = """
    UPDATE pairs SET fate = 'gone', cause = rule, is_excluded = 1
    FROM excluded WHERE excluded.url = pairs.url"""
# Each part's rows have the columns of `Figures`, between a name and an example.
_FIGURES = """
    WITH parts AS (
        SELECT {old} AS name, count(*) AS a, 0 AS b, sum(old_size) AS c, 0 AS d, 0 AS e,
            sum(fate = 'gone') AS f, sum(fate = 'failing') AS g, sum(fate = 'unknown') AS h,
            sum(CASE WHEN fate = 'unknown' THEN old_size
                WHEN fate = '' AND host IN recoded THEN old_size - new_size ELSE 0 END) AS i,
            sum(is_excluded) AS j, sum(is_excluded * old_size) AS k
        FROM pairs WHERE old_size NOT NULL GROUP BY 1
        UNION ALL
        SELECT {new}, 0, count(*), 0, sum(new_size), sum(fate = 'new'), 0, 0, 0, 0, 0, 0
        FROM pairs WHERE new_size NOT NULL GROUP BY 1
        {also}
    ), totals AS (
        SELECT name, sum(a), sum(b), sum(c), sum(d), sum(e), sum(f), sum(g), sum(h), sum(i),
            sum(j), sum(k)
        FROM parts GROUP BY name
    ), kinds AS (
        SELECT {old} AS name, cause, min(url) AS example,
            count(*) + CASE fate WHEN 'failing' THEN 2e15 WHEN 'gone' THEN 1e15 ELSE 0 END AS weight
        FROM pairs WHERE fate NOT IN ('', 'unknown') AND NOT is_excluded GROUP BY 1, fate, cause
    ), worst AS (SELECT name, cause, example, max(weight) FROM kinds GROUP BY name)
    SELECT totals.*, coalesce(cause, ''), coalesce(example, '')
    FROM totals LEFT JOIN worst USING (name)"""
_EVERY_SEED = """UNION ALL SELECT url, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
    FROM (SELECT url FROM old_seeds UNION SELECT url FROM new_seeds)"""
_URLS = """
    SELECT fate, url, seed, cause FROM pairs WHERE fate != ''
    ORDER BY instr('failing gone new unknown', fate), url"""
_RANKS = {change: rank for rank, change in enumerate(Change)}


class Difference(Struct, frozen=True):
    """What became of a seed or a host. The counts are of URLs whose content a crawl holds."""

    kind: Kind
    name: str
    change: Change
    worse: bool
    old_urls: int
    new_urls: int
    old_bytes: int
    new_bytes: int
    added: int
    gone: int
    failing: int
    unknown: int
    """URLs of the old crawl that the unfinished new one may yet fetch."""
    detail: str
    example: str
    """A URL that is failing, or else gone, or else new."""


def _excluded(job: Path, urls: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Of these URLs with their seeds, those that the job's operator has excluded, and by what."""
    if has_only_a_log(job):
        return
    try:
        config = Job(job).config([])
    except CrawlError:  # A comparison needs no settings. Without them, the URLs count as lost.
        return
    for url, seed in urls:
        rule = config.rejected_by(CrawlURI(url, b"", Hop.LINK, seed, source=seed))
        if rule in EXCLUSIONS:
            yield url, rule


class Comparison:
    def __init__(self, database: TempDatabase, old: Path, new: Path, warn: Warn) -> None:
        self._database = database
        self._old, self._new = Holdings(database, "old"), Holdings(database, "new")
        self._old.load(old, warn)
        self._new.load(new, warn)
        # A collection's run leaves out the seeds that are crawled less often.
        if run := run_info(new):
            self._old.forget([it.url for it in parse_lines(run.not_due, RUN_FILE).seeds])
        database.run(_PAIRS.format(is_awaited=self._new.waits_for("old.queue", "old.seed")))
        database.run("CREATE TABLE excluded (url PRIMARY KEY, rule)")
        lost = database.rows("SELECT url, seed FROM pairs WHERE fate IN ('gone', 'unknown')")
        database.load("INSERT INTO excluded VALUES (?, ?)", _excluded(new, lost))
        database.run(_MARK_EXCLUDED)
        database.run("CREATE TABLE recoded (host PRIMARY KEY)")
        database.load("INSERT INTO recoded VALUES (?)", zip(recoded_hosts(database, old, new)))

    def differences(self, kind: Kind) -> Iterator[Difference]:
        """Yields every seed or every host, worst first, and then by the URLs that it has lost."""
        rows = (
            (_RANKS[it.change], it.gone + it.failing, it.added, it.name, msgpack.encode(it))
            for it in (self._seeds() if kind == "seed" else self._hosts())
        )
        with closing(TempDatabase("ranked (rank, lost, added, name, entry)")) as ranked:
            ranked.load("INSERT INTO ranked VALUES (?, ?, ?, ?, ?)", rows)
            order = "rank, lost DESC, added DESC, name"
            for (entry,) in ranked.rows(f"SELECT entry FROM ranked ORDER BY {order}"):
                yield msgpack.decode(entry, type=Difference)

    def urls(self) -> Iterator[tuple[str, str, str, str]]:
        """Yields the change, the URL, its seed and any cause, for each URL that differs."""
        return self._database.rows(_URLS)

    def _figures(self, old: str, new: str, also: str = "") -> Iterator[tuple[str, Figures, str]]:
        rows = self._database.rows(_FIGURES.format(old=old, new=new, also=also))
        return ((name, Figures(*counts), example) for name, *counts, example in rows)

    def _seeds(self) -> Iterator[Difference]:
        for seed, figures, example in self._figures("seed", "new_seed", _EVERY_SEED):
            before, now = self._old.landing(seed), self._new.landing(seed)
            if before or now:  # A URL that was queued by hand or from a journal has no seed.
                unfinished = self._old.is_unfinished(seed), self._new.is_unfinished(seed)
                verdict = of_seed(seed, before, now, figures, unfinished)
                yield _difference("seed", seed, verdict, figures, example)

    def _hosts(self) -> Iterator[Difference]:
        for host, figures, example in self._figures("host", "host"):
            verdict = of_host(figures, self._old.is_unfinished(host_of(f"http://{host}/")))
            yield _difference("host", host, verdict, figures, example)


def _difference(
    kind: Kind, name: str, verdict: Verdict, figures: Figures, example: str
) -> Difference:
    counts = {
        it: getattr(figures, it) for it in Figures._fields if it in Difference.__struct_fields__
    }
    change, detail = verdict
    return Difference(kind, name, change, change.is_worse, detail=detail, example=example, **counts)


@contextmanager
def compare(old: Path, new: Path, warn: Warn = ignore) -> Iterator[Comparison]:
    """Each path is a job, running or not, a job of Heritrix's, or a crawl.log."""
    with closing(TempDatabase()) as database:
        yield Comparison(database, old, new, warn)


def worse_seeds(old: Path, new: Path) -> list[Difference]:
    """The seeds that fail, redirect elsewhere or are much smaller in `new`, worst first."""
    with compare(old, new) as comparison:
        return [it for it in comparison.differences("seed") if it.worse]
