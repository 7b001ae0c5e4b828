import re
import shutil
import threading
from pathlib import Path

import pytest

from heritrixpy.search.find import search
from heritrixpy.util.progress import ProgressListener
from tests.support.commands import start_crawl, until
from tests.support.inline import command
from tests.support.nginx import serving_manual
from tests.support.output import check_sound
from tests.support.rounds import batch, html, inject, states
from tests.support.web import response


def names(path, query, **options):
    return [hit.url.rpartition("/")[2] for hit in search([Path(path)], query, **options).hits]


def test_a_job_is_indexed_and_refreshed_even_when_moved_or_taken_back(serve, crawler):
    site = serve(
        {
            "/": html("Front", "<a href=shy>s</a> first"),
            "/shy": html("Shy", "<meta name=robots content=noindex> first"),
            "/later": html("Later", "second <a href=/>entrance</a>"),
        }
    )
    job = crawler.job("job", site.url)
    assert (names(job, "first"), names(job, "second")) == ([""], [])
    shutil.copytree("job/state", "earlier")
    crawler.job("job", site.url + "later")
    moved = job.rename("moved")
    assert (names(moved, "second"), names(moved, "anchor:entrance")) == (["later"], [""])
    assert names(moved, "first") == [""]
    shutil.rmtree("moved/state")
    Path("earlier").rename("moved/state")
    assert (names(moved, "first"), names(moved, "second")) == ([""], [])


def test_a_job_is_scored_by_its_links_as_the_batch_commands_would(serve, crawler):
    pages = {"/": "<a href=a>x</a> <a href=b>x</a>", "/a": "<a href=b>y</a>", "/b": ""}
    job = crawler.job("job", serve({it: html("word", body) for it, body in pages.items()}).url)
    batch("updatedb", "db", job)
    batch("index", "made", "db", job, job)
    boosts = [{it.url: it.boost for it in search([Path(p)], "word").hits} for p in (job, "made")]
    assert boosts[0] == boosts[1]
    assert sorted(round(it**2, 6) for it in boosts[0].values()) == [0.5, 1, 1]
    assert not [it for it in job.glob("search/**/*") if "crawldb" in it.name or "linkdb" in it.name]


def test_an_update_that_is_cut_off_is_done_again(serve, crawler):
    class Interrupting(ProgressListener):
        def counting(self, items, doing, every=0):
            yield from items
            if doing == "pages indexed":
                raise KeyboardInterrupt

    site = serve({"/": html("word", ""), "/later": html("word", "<a href=/>entrance</a>")})
    job = crawler.job("job", site.url)
    assert names(job, "word") == [""]
    crawler.job("job", site.url + "later")
    with pytest.raises(KeyboardInterrupt):
        search([job], "word", listener=Interrupting())
    boosts = {hit.url: hit.boost for hit in search([job], "word").hits}
    assert boosts == {site.url: 2**0.5, site.url + "later": 1}


def test_a_running_job_is_searched_as_far_as_it_has_come(serve):
    release = threading.Event()
    site = serve(
        {
            "/": html("Front", "word <a href=slow>s</a>"),
            "/slow": lambda request: release.wait(60) and html("Slow", "word"),
        }
    )
    with start_crawl("job", site.url, "--workers", "1", engine__commit_seconds=0.05) as process:
        until(lambda: "/slow" in site.targets)
        assert list(Path("job/warcs").glob("*.open"))
        assert names("job", "word") == [""]
        release.set()
        process.communicate()  # Leaving the block would close the pipe that its summary goes to.
    assert process.returncode == 0
    assert sorted(names("job", "word")) == ["", "slow"]
    check_sound(Path("job"))
    command("verify", "job")


def test_index_and_a_batch_crawl_that_has_outgrown_its_index(serve, crawler):
    site = serve({"/": html("T" * 150, "word <a href=a>label</a>"), "/a": html("A", "word")})
    inject(site.url)
    first = crawler.round()
    batch("invertlinks", "linkdb", first, "-Dlinkdb.ignore.internal.links=false")
    batch("index", "indexes", "db", "linkdb", first)
    (hit,) = search([Path()], "word").hits
    assert (hit.title, hit.segment, hit.boost) == ("T" * 150, first.name, 1.0)
    assert not Path("search").exists()

    site.pages["/"] = response(status=404)
    second = crawler.round("-adddays", 31)
    assert states()[site.url] == "db_gone"
    batch("index", "again", "db", "linkdb", first, second)
    for path in ("again", "."):
        assert names(path, "word") == names(path, "label") == ["a"]


def test_itertools_in_the_python_manual(here, crawler):
    with serving_manual("python3.11-doc", "http", here) as url:
        job = crawler.job("job", url, settings=(f"scope.exclude='^(?!{re.escape(url)})'",))
    results = search([job], "itertools")
    assert results.total > 30
    assert url + "library/itertools.html" in [hit.url for hit in results.hits[:3]]
