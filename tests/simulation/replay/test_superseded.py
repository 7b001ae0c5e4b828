"""What a second try has filled is what a visitor gets, in replay and from a WACZ. History stays."""

import gzip
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from msgspec.structs import replace

from heritrixpy.engine.assembly import assemble
from heritrixpy.http.recorded import Recorded
from heritrixpy.job.checkpoints import go_back
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import Checkpoint
from heritrixpy.model import CrawlURI
from heritrixpy.replay.lookups import Lookup, lines_for
from heritrixpy.replay.responses import open_plain
from heritrixpy.replay.views import View
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.stores import write_record
from heritrixpy.util.text import digits14
from tests.support.datasets import export, rows
from tests.support.inline import command
from tests.support.recrawls import DAY, A, Changing, image
from tests.support.replay import entries, packed_members, warc_record
from tests.support.simulation import START, Run
from tests.support.streams import media
from tests.support.web import page, redirect, response

X = A + "x"
FILLED = response("<title>Filled</title>filled")
SIGN_IN = response("<title>Sign in</title><form method=post><input type=password name=p></form>")


class Cutting(Changing):
    """A body that ends in "..." was cut."""

    def network(self, *arguments):
        network = super().network(*arguments)
        whole = network.fetch

        async def fetch(*arguments):
            got = await whole(*arguments)
            return replace(got, truncated="length") if got.body.endswith(b"...") else got

        network.fetch = fetch
        return network


class Again(Run):
    """Patches the job, and fetches `forced` again too."""

    def __init__(self, web, path, *forced):
        self._forced, job = forced, Job(path)
        job.lock()
        super().__init__(web, job)
        self.finish()

    async def _run(self):
        async with assemble(self.job, self.web) as self.crawl:
            key, updater = self.crawl.loop.context.config.key, self.crawl.updater
            await updater.patch()
            await updater.queue([CrawlURI(it, key(it)) for it in self._forced], forced=True)
            await self.crawl.run()
        self.job.unlock()


@pytest.fixture
def job(tmp_path):
    return tmp_path / "job"


def replayed(paths, url, seconds):
    """The body of the line that pywb would take."""
    view = View("job", paths, paths[0].with_name("index"))
    view.update(ProgressListener())
    with view.reading() as index:
        lookup = Lookup("job", True, "exact", digits14(seconds), url, replay_key(url))
        lines = entries("".join(lines_for(lookup, index)))
        found = [index.entry(int(it["filename"].partition("/")[2])) for *_, it in lines]
        with open_plain(index, min(found, key=lambda it: abs(it.capture.seconds - seconds))) as it:
            return b"".join(it.body)


def packed(paths, url):
    """The bodies of the URL's lines, the oldest first. A revisit has none."""
    path = paths[0].with_name("all.wacz")
    command("wacz", *paths, "-o", path)
    command("verify", path)
    bodies = []
    with zipfile.ZipFile(path) as package:
        for it in (it for lines in packed_members(path).values() for it in lines):
            if it["url"] == url:
                stored = package.read(f"archive/{it['filename']}")[int(it["offset"]) :]
                block = gzip.decompress(stored[: int(it["length"])]).partition(b"\r\n\r\n")[2]
                bodies.append(b"".join(Recorded(iter([block[:-4]])).payload()))
    return bodies


def body_of(answer):
    return answer.partition(b"\r\n\r\n")[2]


def assert_is_filled(job, url=X):
    assert replayed([job], url, START - 1) == body_of(FILLED)
    assert packed([job], url) == [body_of(FILLED)]


GAPS = {
    **{str(it): response("no", it) for it in (401, 403, 404, 410, 429, 500)},
    "cut": response("<title>Cut</title>the start of..."),
    "challenge": response("<title>Just a moment...</title>", cf_mitigated="challenge"),
}


@pytest.mark.parametrize(
    "gap, setting",
    [
        *((it, "archive.format=warc") for it in GAPS),
        *(("cut", it) for it in ("archive.format=arc", "archive.format=both")),
        ("challenge", "archive.metadata=false"),
    ],
)
def test_a_patch_supersedes_its_gap(job, gap, setting):
    web = Cutting({A: page(embeds=[X]), X: GAPS[gap]})
    web.crawl(job, A, setting, "archive.prefix=a")
    assert replayed([job], X, START) == body_of(GAPS[gap])
    Again(web.next_day({X: FILLED}), job)
    assert_is_filled(job)
    lines = entries(command("cdxj", job, "-o", "-").stdout)
    first, second = (time for _, time, it in lines if it["url"] == X)
    seconds = next(it for it in range(int(START), int(START) + DAY) if digits14(it) == first)
    assert replayed([job], X, seconds) == body_of(GAPS[gap])
    with zipfile.ZipFile(job.with_name("all.wacz")) as package:
        lists = b"".join(package.read(it) for it in package.namelist() if it.startswith("pages/"))
    (listed,) = (it for it in map(json.loads, lists.splitlines()) if it.get("url") == X)
    assert (listed["title"], "".join(filter(str.isdigit, listed["ts"]))) == ("Filled", second)


@pytest.mark.parametrize("gap", ["404", "cut", "challenge"])
def test_the_records_suffice_when_the_state_is_gone(job, gap):
    web = Cutting({A: page(embeds=[X]), X: GAPS[gap]})
    web.crawl(job, A)
    Again(web.next_day({X: FILLED}), job)
    (JobPaths(job).logs / "events.log").touch()
    shutil.rmtree(JobPaths(job).state)
    assert_is_filled(job)


@pytest.mark.parametrize("first", [SIGN_IN, redirect("/login")], ids=["form", "redirect"])
def test_a_sign_in_is_superseded(job, first):
    web = Changing({X: first, A + "login": SIGN_IN})
    web.crawl(job, X)
    Again(web.next_day({X: FILLED}), job, X)
    assert_is_filled(job)


def test_a_try_that_went_worse_leaves_the_better_one(job):
    longer = response("a longer start of...")
    web = Cutting({X: response("a...")})
    web.crawl(job, X)
    for answer in (longer, response("a l..."), GAPS["403"]):
        Again(web.next_day({X: answer}), job)
    assert replayed([job], X, START + 9 * DAY) == replayed([job], X, 0) == body_of(longer)
    assert packed([job], X) == [body_of(longer)]


def checkpoint(job):
    (place := job / "checkpoints/00001").mkdir(parents=True)
    shutil.copy(JobPaths(job).frontier, place)
    write_record(place / "checkpoint.json", Checkpoint("00001", "", 0, 0, 1))


def test_what_came_after_a_checkpoint_is_superseded_once_it_is_fetched_again(job):
    web = Changing({A: page(), X: response("undone")})
    web.crawl(job, A)
    checkpoint(job)
    web.crawl(job, X)
    go_back(Job(job), "latest")
    assert packed([job], X) == [b"undone"]
    web.next_day({X: FILLED}).crawl(job)
    assert_is_filled(job)


@pytest.mark.parametrize("later", [response("later"), response("later", 404)], ids=["new", "gone"])
def test_a_whole_page_that_is_fetched_again_is_history(job, later):
    web = Changing({X: response("first")})
    web.crawl(job, X)
    Again(web.next_day({X: later}), job, X)
    assert [replayed([job], X, START + it) for it in (-1, DAY)] == [b"first", b"later"]
    assert packed([job], X) == [b"first", b"later"]


@pytest.mark.parametrize("status", [403, 404, 500])
def test_another_job_is_history(tmp_path, status):
    jobs, web = [tmp_path / "one", tmp_path / "two"], Changing({X: response("no", status)})
    web.crawl(jobs[0], X, "archive.prefix=one")
    web.pages[X] = FILLED
    web.clock.advance(60)
    web.crawl(jobs[1], X)
    assert replayed(jobs, X, START - 1) == b"no"
    assert packed(jobs, X) == [b"no", body_of(FILLED)]


def test_the_nodes_of_a_cluster_are_one_crawl(tmp_path):
    jobs, web = [tmp_path / "one", tmp_path / "two"], Changing({X: GAPS["404"]})
    for job in jobs:
        web.crawl(job, X)
        JobPaths(job).node_info.write_text('{"identity": "a1", "format-version": 3}')
        web.next_day({X: FILLED})
    assert replayed(jobs, X, START - 1) == body_of(FILLED)


def test_a_late_patch_answers_for_its_own_job_among_others(tmp_path):
    jobs, web = [tmp_path / "one", tmp_path / "two"], Changing({X: GAPS["403"]})
    web.crawl(jobs[0], X)
    web.next_day().crawl(jobs[1], X)
    Again(web.next_day({X: FILLED}), jobs[0])
    assert [replayed(jobs, X, START + it) for it in (-1, DAY - 1)] == [body_of(FILLED), b"no"]


def test_loose_files_keep_their_history_but_for_a_refusal_that_soon_passed(tmp_path):
    (shelf := tmp_path / "warcs").mkdir()
    answers = {"1971-01-01": 503, "1972-01-01": 404, "1972-01-02": 200, "1973-01-01": 503}
    for day, status in (answers | {"1973-01-02": 200}).items():
        record = warc_record("response", X, response(day, status), WARC_Date=f"{day}T00:00:00Z")
        (shelf / f"{day}.warc").write_bytes(record)
    got = [replayed([shelf], X, days * DAY - 1) for days in (365, 730, 1096)]
    assert got == [b"1971-01-01", b"1972-01-01", b"1973-01-02"]


def test_every_capture_of_a_live_manifest_is_packed(job):
    windows = [response(media(f"{it}.ts", f"{it + 1}.ts", first=it, end="")) for it in range(9)]
    web = Changing({f"{A}{it}.ts": image("G") for it in range(10)} | {X: windows})
    web.crawl(job, X, "video.live-seconds=20")
    Again(web, job)
    assert len(packed([job], X)) == web.urls.count(X) > 3


@pytest.mark.parametrize("names", [["two"], ["one", "two"]])
def test_a_revisit_keeps_its_content_when_its_original_is_superseded(tmp_path, names):
    web = Changing({A: page(), X: image("u"), A + "copy": image("u")})
    web.crawl(one := tmp_path / "one", A, "archive.prefix=one")
    checkpoint(one)
    web.crawl(one, X)
    web.next_day({X: GAPS["403"]}).crawl(
        two := tmp_path / "two", X, A + "copy", "dedup.since=../one"
    )
    go_back(Job(one), "latest")
    web.next_day({X: FILLED}).crawl(one)
    Again(web, two)
    jobs = [tmp_path / it for it in names]
    assert packed(jobs, X) == [body_of(FILLED)] * len(jobs)
    assert packed(jobs, A + "copy") == [replayed([one, two], A + "copy", START)] == [b"u" * 100]


def test_the_pages_dataset_has_only_the_patch_and_the_index_has_both(job, tmp_path):
    web = Cutting({A: SIGN_IN, X: GAPS["cut"]})
    web.crawl(job, A, X)
    Again(web.next_day({A: FILLED, X: FILLED}), job)
    for kind in ("pages", "index"):
        export(kind, job, out=tmp_path / "out")
    assert rows(tmp_path / "out/pages", "url, title") == [(A, "Filled"), (X, "Filled")]
    assert rows(tmp_path / "out/index", "url").count(X) == 2


def test_an_index_of_the_first_format_is_made_again(job):
    web = Changing({X: GAPS["403"]})
    web.crawl(job, X)
    Again(web.next_day({X: FILLED}), job)
    replayed([job], X, 0)
    with closing(sqlite3.connect(job.with_name("index") / "index.sqlite")) as index:
        index.executescript("""DROP INDEX by_crawl; DROP INDEX by_successor; DROP TABLE crawls;
            DROP TABLE judged; ALTER TABLE captures DROP crawl;
            ALTER TABLE captures DROP successor; PRAGMA user_version = 1""")
    assert replayed([job], X, 0) == body_of(FILLED)
