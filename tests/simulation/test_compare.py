import csv
import gzip
import io
import json
import shutil

import pytest

from heritrixpy.job.collection import RunInfo
from heritrixpy.reports.compare.comparison import worse_seeds
from tests.support.collections import as_collection
from tests.support.driver import Driver
from tests.support.inline import command
from tests.support.recrawls import Changing, tagged
from tests.support.released import PAGES, SEED, unpack
from tests.support.samples import crawl_sample, sample
from tests.support.simulation import Web
from tests.support.web import page, redirect, response

QUICK = "politeness.min-delay-seconds=0", "politeness.delay-factor=0"
NAMES = "same grown shrunk hollow down dead sold gated moved secure errors flaky back ill"
SEEDS = [f"http://{name}.test/" for name in NAMES.split()] + ["http://deep.test/shows/1914/"]


def site(root, count=10, words=100):
    pages = {f"{root}{n}": tagged(page(text=f"{root}{n} " * words)) for n in range(1, count)}
    return {root: page(*pages)} | pages


def crawl(web, path, *arguments):
    web.crawl(path, *QUICK, *arguments)
    return path


def rows(*arguments, kind="seed"):
    found = json.loads(command("compare", *arguments, "--json").stdout)
    return {it["name"]: it for it in found if it["kind"] == kind}


def changes(*arguments, kind="seed"):
    return {name: it["change"] for name, it in rows(*arguments, kind=kind).items()}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    home, dropped, added = tmp_path_factory.mktemp("jobs"), "http://was.test/", "http://is.test/"
    pages = {url: it for root in [*SEEDS, dropped, added] for url, it in site(root).items()}
    failing = dict.fromkeys(["http://back.test/", "http://ill.test/"], response("no", 404))
    web = Changing(pages | failing)
    old = crawl(web, home / "old", *SEEDS, dropped)
    web.zone["dead.test"] = []
    web.next_day(
        site("http://grown.test/", 30)
        | site("http://shrunk.test/", 3)
        | {f"http://hollow.test/{n}": page(text=str(n)) for n in range(1, 10)}
        | {f"http://errors.test/{n}": response("oh", 500) for n in range(1, 10)}
        | site("http://elsewhere.test/")
        | site("https://www.secure.test/")
        | site("http://deep.test/")
        | site("http://back.test/")
        | {
            "http://down.test/": response("oh", 500),
            "http://flaky.test/1": response("no", 404),
            "http://flaky.test/2": response("no", 404),
            "http://sold.test/": redirect("http://ww1.sold.test/"),
            "http://ww1.sold.test/": page(text="Buy this domain"),
            "http://gated.test/": redirect("/users/sign_in"),
            "http://gated.test/users/sign_in": page(text="Who are you?"),
            "http://moved.test/": redirect("http://elsewhere.test/"),
            "http://secure.test/": redirect("https://www.secure.test/"),
            "http://deep.test/shows/1914/": redirect("/"),
        }
    )
    return old, crawl(web, home / "new", *SEEDS, added, f"dedup.since={old}")


EXPECTED = {
    "http://dead.test/": "failing",
    "http://down.test/": "failing",
    "http://errors.test/": "failing",
    "http://deep.test/shows/1914/": "redirected",
    "http://moved.test/": "redirected",
    "http://gated.test/": "redirected",
    "http://sold.test/": "redirected",
    "http://shrunk.test/": "smaller",
    "http://hollow.test/": "smaller",
    "http://flaky.test/": "partly-failing",
    "http://was.test/": "gone",
    "http://ill.test/": "still-failing",
    "http://grown.test/": "larger",
    "http://is.test/": "new",
    "http://back.test/": "recovered",
    "http://secure.test/": "changed",
}


def test_seeds_come_worst_first_and_an_unchanged_one_is_left_out(jobs):
    found = changes(*jobs)
    assert found == EXPECTED
    assert list(found.values()) == list(EXPECTED.values())
    assert [it.name for it in worse_seeds(*jobs)] == list(found)[:10]


def test_each_verdict_has_its_reason(jobs):
    details = {name[7:].partition(".")[0]: it["detail"] for name, it in rows(*jobs).items()}
    assert details["down"] == "http-500"
    assert details["errors"] == "9 of 10 URLs failed, as with http-500"
    assert details["sold"] == "to what seems a parked domain: http://ww1.sold.test/"
    assert details["gated"] == "to a login page: http://gated.test/users/sign_in"
    assert details["moved"] == "to another site: http://elsewhere.test/"
    assert details["deep"] == "to the home page: http://deep.test/"
    assert details["shrunk"] == "7 gone"


def test_a_304_counts_at_the_size_of_its_original(jobs):
    assert "   304 " in (jobs[1] / "logs/crawl.log").read_text()
    same = rows(*jobs, "--all")["http://same.test/"]
    assert (same["change"], same["new_urls"]) == ("unchanged", 10)
    assert same["old_bytes"] == same["new_bytes"] > 15_000


def test_hosts(jobs):
    found = changes(*jobs, kind="host")
    assert "same.test" not in found
    expected = {"errors": "failing", "shrunk": "smaller", "was": "gone", "elsewhere": "new"}
    assert {name: found[f"{name}.test"] for name in expected} == expected


def test_the_other_forms(jobs):
    text = command("compare", *jobs).stdout
    assert "17 seeds: 10 worse, 1 unchanged\n" in text
    assert text.splitlines()[1].startswith("failing ")
    table = list(csv.DictReader(io.StringIO(command("compare", *jobs, "--csv").stdout)))
    assert {it["name"]: it["change"] for it in table if it["kind"] == "seed"} == EXPECTED
    urls = command("compare", *jobs, "--by-url").stdout.splitlines()
    assert "failing http://flaky.test/1 http://flaky.test/ http-404" in urls
    assert "gone http://shrunk.test/9 http://shrunk.test/" in urls
    assert "new http://grown.test/29 http://grown.test/" in urls


def test_logs_alone_give_the_same_verdicts(jobs, tmp_path):
    for job in jobs:
        shutil.copytree(job / "logs", tmp_path / job.name / "logs")
    assert changes(tmp_path / "old", tmp_path / "new/logs/crawl.log") == EXPECTED


def test_a_job_is_the_same_as_itself(jobs):
    assert command("compare", jobs[1], jobs[1]).stdout.count(": 0 worse") == 2
    assert set(changes(jobs[1], jobs[1]).values()) == {"still-failing"}


@pytest.mark.parametrize("limit", ["limits.max-documents=6", "limits.max-host-documents=2", ""])
def test_what_an_unfinished_crawl_has_not_reached_is_not_gone(tmp_path, limit):
    a, b = "http://a.test/", "http://b.test/"
    web = Web(site(a, 30) | site(b) | {f"{a}29": page(embeds=["http://cdn.test/x"])})
    web.pages["http://cdn.test/x"] = response("x", mime="image/png")
    old, new = crawl(web, tmp_path / "old", a, b), tmp_path / "new"
    web.pages[b] = page()
    run = web.start(new, a, b, *filter(None, [limit]))
    run.finish() if limit else run.advance(15)
    assert changes(old, new) == {b: "smaller", a: "unfinished"}
    assert changes(old, new, kind="host")["cdn.test"] == "unfinished"
    assert "is unfinished" in command("compare", old, new).stderr
    assert changes(new, old)[a] == "changed"
    if limit:
        assert changes(old / "logs", new / "logs")[a] == "unfinished"
    run.finish()


def test_a_host_that_no_longer_answers_is_failing(tmp_path):
    web = Web(site("http://a.test/") | site("http://b.test/"))
    old = crawl(web, tmp_path / "old", "http://a.test/", "http://b.test/")
    web.down.add(*web.zone["b.test"])
    new = crawl(web, tmp_path / "new", "http://a.test/", "http://b.test/")
    assert changes(old, new) == {"http://b.test/": "failing"}
    assert changes(old, new, kind="host") == {"b.test": "failing"}


def test_it_does_not_matter_which_seed_finds_a_page_first(tmp_path):
    root = "http://a.test/"
    pages = site(root, 20)
    web = Web(pages | {f"{root}other": pages[root]})
    old = crawl(web, tmp_path / "old", root, f"{root}other")
    new = crawl(web, tmp_path / "new", f"{root}other", root)
    sources = [command("report", it, "source").stdout for it in (old, new)]
    assert sources[0] != sources[1]
    assert changes(old, new) == {}


def test_heritrixs_crawl_of_a_site_is_no_different_from_ours(tmp_path):
    ours = crawl_sample(tmp_path / "ours")
    assert worse_seeds(sample(), ours) == worse_seeds(ours, sample()) == []
    assert max(it["old_urls"] for it in rows(sample(), ours, "--all").values()) > 10


def test_a_server_that_starts_to_compress_is_not_smaller_unless_its_pages_are(tmp_path):
    def served(words, **coding):
        pack = gzip.compress if coding else bytes
        return {url: response(pack(b"word " * n), **coding) for url, n in words.items()}

    words = dict.fromkeys(["http://same.test/", "http://hollow.test/"], 1000)
    old = crawl(Web(served(words)), tmp_path / "old", *words)
    packed = served(words | {"http://hollow.test/": 10}, Content_Encoding="gzip")
    new = crawl(Web(packed), tmp_path / "new", *words)
    assert changes(old, new) == {"http://hollow.test/": "smaller"}
    assert changes(new, old, kind="host") == {"hollow.test": "larger"}


def test_wrong_usage(jobs, tmp_path):
    assert "is not a job" in command("compare", jobs[0], tmp_path / "no", status=2).stderr
    assert "heritrixpy compare OLD NEW" in command("report", jobs[0], "compare", status=2).stderr


def test_a_killed_job_of_the_first_release_compares_either_way(tmp_path):
    killed = unpack("job", tmp_path)
    web = Web({it: page(*PAGES, text="harbour") for it in PAGES})
    whole = crawl(web, tmp_path / "whole", SEED)
    assert changes(whole, killed) == {SEED: "unfinished"}
    assert changes(killed, whole) == {SEED: "changed"}


def test_the_service_compares_its_jobs(tmp_path):
    ctl = Driver(tmp_path, Web(site("http://a.test/")))
    for name in ("old", "new"):
        ctl.run(name, "http://a.test/")
        ctl("wait", name)
        ctl.web.pages["http://a.test/"] = page()
    found = json.loads(ctl("compare", old="old", new="new", format="json").text)
    assert [(it["kind"], it["change"], it["gone"]) for it in found] == [
        ("seed", "smaller", 9),
        ("host", "smaller", 9),
    ]


def test_a_seed_that_was_not_due_in_a_collections_run_is_not_gone(tmp_path):
    web = Web(site("http://a.test/") | site("http://b.test/"))
    old = crawl(web, tmp_path / "jobs/c-20270101000000", "http://a.test/", "http://b.test")
    new = crawl(web, tmp_path / "jobs/c-20270108000000", "http://a.test/")
    assert changes(old, new, kind="host") == {"b.test": "gone"}
    as_collection([new], RunInfo("c", 1, not_due=["http://b.test"]))
    assert command("compare", old, new, "--json").stdout == "[]\n"


@pytest.mark.parametrize("exclusion", ["scope.exclude=/cal/", "-http://a.test/cal/"])
def test_what_the_operator_has_excluded_is_no_loss_and_hides_none(tmp_path, exclusion):
    a = "http://a.test/"
    web = Web(site(a, 6) | site(f"{a}cal/", 30))
    web.pages[a] = page(*list(web.pages)[1:7])
    old = crawl(web, tmp_path / "old", a)
    narrowed = crawl(web, tmp_path / "narrowed", a, exclusion)
    found = rows(old, narrowed)[a]
    assert (found["change"], found["detail"], found["gone"]) == ("changed", "30 excluded", 30)
    assert not rows(old, narrowed, kind="host")["a.test"]["worse"]
    web.pages[a] = page(f"{a}cal/")
    found = rows(old, crawl(web, tmp_path / "shrunk", a, exclusion))[a]
    assert (found["change"], found["detail"]) == ("smaller", "5 gone, 30 excluded")
    assert found["example"] == f"{a}1"
