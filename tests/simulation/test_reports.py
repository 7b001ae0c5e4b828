import csv
import io
import json
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from heritrixpy.frontier import counts
from heritrixpy.frontier.interface import Batch, UrlCount
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState, JobStatus, write_status
from heritrixpy.reports.registry import REPORTS, render
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.reports.table import table
from tests.support.inline import command
from tests.support.mishaps import chain, crash
from tests.support.output import log_lines, records
from tests.support.samples import crawl_sample, sample
from tests.support.simulation import Web
from tests.support.web import page, redirect, response

OF_EVERY_JOB = [name for name in REPORTS if name != "changes"]


@pytest.fixture(scope="module")
def sample_job(tmp_path_factory):
    return crawl_sample(tmp_path_factory.mktemp("jobs") / "sample")


def rows(job, name):
    return json.loads(render(job, name, "json"))


@pytest.mark.parametrize("name", ["hosts", "mimetype", "responsecode", "seeds", "source"])
def test_on_the_same_site_a_table_is_heritrixs_byte_for_byte(sample_job, name):
    assert render(sample_job, name) == sample(f"{name}-report.txt").read_text()


def test_crawl_report_is_heritrixs_but_for_the_timing(sample_job):
    timed = re.compile(
        r"(?<=Time: )\d+s\d+ms$|(?<=docs/sec: )\d+(\.\d\d?)?$|(?<=Kbytes/sec: )\d+$", re.M
    )
    theirs = sample("crawl-report.txt").read_text()
    assert timed.subn("", render(sample_job, "crawl")) == timed.subn("", theirs)
    assert (
        render(sample_job, "frontier").strip() == sample("frontier-report.txt").read_text().strip()
    )


def test_processors_report_has_heritrixs_blocks(sample_job):
    ours, theirs = render(sample_job, "processors"), sample("processors-report.txt").read_text()
    assert re.match(r"Processors report - \d{12}\n  Job being crawled:    sample\n", ours)
    for block in (
        r"ExtractorCSS\n  Function: {10}\S.*\n  CrawlURIs handled: 1\n  Links extracted:   1\n",
        r"ExtractorHTML\n.*\n  CrawlURIs handled: 11\n",
        r"WARCWriterProcessor\n  Function:          Writes WARCs\n  Total CrawlURIs:   33\n",
    ):
        assert re.search(block, ours)
        assert re.search(block, theirs)


def test_totals_agree_with_the_log_and_the_archives_after_crashes(tmp_path):
    web = Web(chain)
    for _ in range(5):
        crash(web.start(tmp_path, "http://a.test/", "http://b.test:81/").advance(6.5))
        assert rows(tmp_path, "crawl")["urls"] == len(log_lines(tmp_path))
    web.crawl(tmp_path)
    assert len(web.urls) > len(set(web.urls)), "no crash came between a fetch and its commit"
    totals, responses = rows(tmp_path, "crawl"), records(tmp_path, "response")
    assert (totals["urls"], totals["hosts"], totals["seeds_crawled"]) == (84, 2, 2)
    assert totals["bytes"] == sum(len(it.block) for it in responses)
    for name in ("hosts", "mimetype", "source"):
        assert sum(row["urls"] for row in rows(tmp_path, name)) == len(responses) == 84
    codes = Counter(int(line.status) for line in log_lines(tmp_path))
    assert {row["code"]: row["urls"] for row in rows(tmp_path, "responsecode")} == codes


def test_what_is_left_shows_by_host_and_by_seed(tmp_path):
    pages = {"http://a.test:81/": page("/1", "/2", "/3"), "http://b.test/": redirect("/home")}
    Web(pages).crawl(tmp_path, *pages, "limits.max-host-documents=1")
    assert (
        render(tmp_path, "frontier") == "[#urls] [host] [due]\n3 a.test retired\n1 b.test retired\n"
    )
    remaining = {row["host"]: row["remaining"] for row in rows(tmp_path, "hosts")}
    assert remaining == {"a.test:81": 3, "b.test": 1, "dns:": 0}
    assert render(tmp_path, "seeds").splitlines()[1] == "0 NOTCRAWLED http://b.test/home"


def test_seed_that_was_first_crawled_as_a_link_shows_its_outcome(tmp_path):
    web = Web({"http://a.test/": page("/gone")})
    web.crawl(tmp_path, "http://a.test/")
    web.crawl(tmp_path, "http://a.test/gone")
    assert "404 CRAWLED http://a.test/gone\n" in render(tmp_path, "seeds")


def test_duplicates_are_counted_apart(tmp_path):
    Web(chain).crawl(tmp_path, "http://a.test/38")
    assert "Duplicate" not in render(tmp_path, "crawl")
    with closing(Store(JobPaths(tmp_path).frontier, writable=True)) as store:
        store.commit(Batch(now=0, counts={(counts.DUPLICATE, "a.test"): UrlCount(1, 100)}))
    host = rows(tmp_path, "hosts")[0]
    assert (host["novel_urls"], host["novel_bytes"]) == (host["urls"] - 1, host["bytes"] - 100)
    assert "Duplicate-by-hash Bytes: 100 (100 B) \n" in render(tmp_path, "crawl")


def test_snapshot_does_not_see_later_commits(tmp_path):
    run = Web(chain).start(tmp_path, "http://a.test/").advance(5)
    with snapshot(tmp_path, "Running") as early:
        logged = len(log_lines(tmp_path))
        run.finish()
        assert early.total("succeeded").urls == logged < len(log_lines(tmp_path))


def test_csv_holds_no_formula(tmp_path):
    job = tmp_path / "=1+1"
    Web({"http://a.test/": response(mime="+cmd/x")}).crawl(job, "http://a.test/")
    found = list(csv.DictReader(io.StringIO(command("report", job, "mimetype", "--csv").stdout)))
    assert "'+cmd/x" in [row["mime"] for row in found]
    assert "\n'=1+1,finished," in command("status", job, "--csv").stdout


@pytest.mark.parametrize("name", OF_EVERY_JOB)
def test_job_that_has_not_begun_has_every_report(tmp_path, name):
    (tmp_path / "seeds.txt").write_text("http://a.test/\n")
    assert command("report", tmp_path, name).stdout
    assert command("report", tmp_path, name, "--csv").stdout
    json.loads(command("report", tmp_path, name, "--json").stdout)
    assert [path.name for path in tmp_path.iterdir()] == ["seeds.txt"]


def test_status_tells_a_running_job_from_a_killed_one(tmp_path):
    def status():
        return json.loads(command("status", tmp_path, "--json").stdout)

    web = Web(chain)
    run = web.start(tmp_path, "http://a.test/").advance(5)
    assert status()["state"] == "running"
    assert status()["queued"]
    assert "Crawl Status: Running" in command("report", tmp_path, "crawl").stdout
    crash(run)
    write_status(tmp_path, JobStatus(JobState.RUNNING))
    assert status()["state"] == "stopped"
    assert "Killed" in command("status", tmp_path).stdout
    assert "Crawl Status: Killed" in command("report", tmp_path, "crawl").stdout
    web.crawl(tmp_path)
    (tmp_path / "state/status.json").unlink()
    assert (status()["state"], status()["documents"]) == ("finished", 40)


def test_wrong_usage_says_what_to_do(tmp_path):
    assert "not a job directory" in command("status", tmp_path, status=2).stderr
    (tmp_path / "job.toml").touch()
    assert "hosts, mimetype" in command("report", tmp_path, "host", status=2).stderr
    assert "needs the name" in command("report", tmp_path, "--json", status=2).stderr


def test_crawl_ends_by_writing_the_reports_and_the_manifest(sample_job):
    for name in OF_EVERY_JOB:
        assert (sample_job / f"reports/{name}-report.txt").read_text() == render(sample_job, name)
    ours = [line.split() for line in (sample_job / "crawl-manifest.txt").read_text().splitlines()]
    assert all(Path(path).is_absolute() and Path(path).exists() for _, path in ours)
    names = [(kind, Path(path).name) for kind, path in ours]
    theirs = sample("crawl-manifest.txt").read_text().replace("order.xml", "job.toml")
    expected = [(line[:2], Path(line).name) for line in theirs.splitlines()]
    expected.insert(5, ("L-", "recover.gz"))
    assert names == expected + [("R+", f"{name}-report.txt") for name in OF_EVERY_JOB[6:]]


def test_only_a_recrawl_has_changes(tmp_path):
    Web(chain).crawl(tmp_path, "http://a.test/39")
    assert "not a recrawl" in command("report", tmp_path, "changes", status=2).stderr
    written = sorted(path.name for path in (tmp_path / "reports").iterdir())
    assert written == sorted(f"{name}-report.txt" for name in OF_EVERY_JOB)


@pytest.mark.parametrize("format, read", [("json", json.loads), ("csv", csv.DictReader)])
def test_long_report_is_spelled_as_its_rows_come(format, read):
    numbers = iter(range(2500))
    pieces = table({"n": "n"}, ([number] for number in numbers)).formatted(format)
    text = next(pieces) + next(pieces)
    assert numbers.__length_hint__() > 1000
    text += "".join(pieces)
    found = read(text if format == "json" else text.splitlines())
    assert [int(row["n"]) for row in found] == list(range(2500))


@pytest.mark.parametrize("name", ["crawl", "hosts", "mimetype"])
def test_report_from_a_log_differs_only_in_headers_and_timing(tmp_path, name):
    def counts(source):
        found = json.loads(command("report", source, name, "--json").stdout)
        return [
            {key: it for key, it in row.items() if not re.search("bytes|second|name|status", key)}
            for row in (found if isinstance(found, list) else [found])
        ]

    pages = {"http://a.test/": page("/1", "/no"), "http://b.test:81/": redirect("/home")}
    pages["http://a.test/robots.txt"] = response("User-agent: *\nDisallow: /no", mime="text/plain")
    Web(pages).crawl(tmp_path, "http://a.test/", "http://b.test:81/")
    assert counts(tmp_path / "logs/crawl.log") == counts(tmp_path)


def test_ports_of_one_name_show_their_queue_once(tmp_path):
    pages = {"http://a.test:81/": page("/1", "/2"), "http://a.test:82/": page("/1")}
    Web(pages).crawl(tmp_path, *pages, "http://c.test/", "limits.max-host-documents=2")
    found = [(row["host"], row["remaining"]) for row in rows(tmp_path, "hosts")]
    assert [it for it in found if "a.test" in it[0]] == [("a.test:81", 3), ("a.test:82", 0)]
