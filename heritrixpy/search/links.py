"""The link scores and anchors of a crawl that is searched, and how far it has been indexed."""

from collections.abc import Iterator

from heritrixpy.captures.pages import Mark, ParsedPage, store_mark, stored_mark
from heritrixpy.util.database import Database

_SEED_SCORE = 1.0
_MOST_ANCHORS = 200


class LinkGraph(Database):
    """Scores are OPIC's: a seed starts with 1, and a page divides its score among its outlinks."""

    KIND, APPLICATION_ID, VERSION = "links", b"HxLg", 1
    SHARES_DIRECTORY = True
    SCHEMA = """
        CREATE TABLE scores (url TEXT PRIMARY KEY, own REAL, received REAL) WITHOUT ROWID;
        CREATE TABLE anchors (
            target TEXT, source TEXT, anchor TEXT, PRIMARY KEY (target, source, anchor)
        ) WITHOUT ROWID;
        CREATE TABLE anchor_counts (target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
        CREATE TRIGGER count_anchor AFTER INSERT ON anchors BEGIN
            INSERT INTO anchor_counts VALUES (new.target, 1)
            ON CONFLICT DO UPDATE SET count = count + 1;
        END;
        CREATE TABLE marks (job TEXT PRIMARY KEY, number INTEGER, logged REAL);
        CREATE TABLE pending (
            job TEXT, url TEXT, has_shared INTEGER, PRIMARY KEY (job, url)
        ) WITHOUT ROWID;
    """

    @property
    def marks(self) -> dict[str, Mark]:
        return {job: (number, logged) for job, number, logged in self.run("SELECT * FROM marks")}

    def set_mark(self, job: str, mark: Mark) -> None:
        self.run("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (job, *mark))

    def render_mark(self, job: str) -> Mark:
        return stored_mark(self, f"renders {job}")

    def set_render_mark(self, job: str, mark: Mark) -> None:
        store_mark(self, f"renders {job}", mark)

    def pending(self, job: str) -> Iterator[str]:
        """Yields the URLs whose pages were pending when they were added."""
        url = ""
        while url := self.value("SELECT min(url) FROM pending WHERE job = ? AND url > ?", job, url):
            yield url

    def add(self, job: str, page: ParsedPage) -> None:
        """Adds a page's links. A page that was pending does not share its score a second time."""
        url, uri = page.url, page.finished.outcome.uri
        statement = "DELETE FROM pending WHERE job = ? AND url = ? RETURNING has_shared"
        has_shared = self.value(statement, job, url)
        if page.is_pending:
            row = job, url, bool(has_shared or page.outlinks)
            self.run("INSERT INTO pending VALUES (?, ?, ?)", row)
        if uri.seed:
            self.run(
                "INSERT INTO scores VALUES (?, ?, 0) ON CONFLICT DO UPDATE SET own = excluded.own",
                (url, _SEED_SCORE),
            )
        if page.outlinks and not has_shared and not uri.is_prerequisite:
            share = self.score(url) / len(page.outlinks)
            self.run_many(
                "INSERT INTO scores VALUES (?, 0, ?) "
                "ON CONFLICT DO UPDATE SET received = received + excluded.received",
                ((target, share) for target in page.outlinks),
            )
        if page.is_document:
            self.run_many(
                "INSERT OR IGNORE INTO anchors SELECT * FROM (SELECT ? AS url, ?, ?) "
                "WHERE NOT EXISTS (SELECT 1 FROM anchor_counts "
                f"WHERE target = url AND count >= {_MOST_ANCHORS})",
                ((target, url, anchor) for target, anchor in page.outlinks.items() if anchor),
            )

    def add_rendered(self, page: ParsedPage) -> None:
        """For a page that has shared its score: only the targets that have none get a share."""
        share = self.score(page.url) / max(1, len(page.outlinks))
        rows = ((target, share) for target in page.outlinks)
        self.run_many("INSERT OR IGNORE INTO scores VALUES (?, 0, ?)", rows)

    def score(self, url: str) -> float:
        return self.value("SELECT own + received FROM scores WHERE url = ?", url) or 0.0

    def anchors(self, url: str) -> Iterator[str]:
        return (it for (it,) in self.run("SELECT anchor FROM anchors WHERE target = ?", [url]))
