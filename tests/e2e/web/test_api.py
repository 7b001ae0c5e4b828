"""/api and /metrics, on a crawl that has finished."""

import base64
import csv

import pytest
from prometheus_client.openmetrics import parser as open_metrics
from prometheus_client.parser import text_string_to_metric_families

from heritrixpy.control.operations import OPERATIONS
from tests.support.commands import until
from tests.support.console import WebTwistd
from tests.support.output import log_lines
from tests.support.web import Site, page, response, tree

PAGES = {
    "/": page("/a", "/gone", "/broken", "/x/x/x/x/", embeds=["/lost.png", "/left-out.png"]),
    "/a": response("<title>Otters</title>They eat crayfish."),
    "/broken": response(status=500),
}


@pytest.fixture(scope="module")
def twistd(tmp_path_factory):
    with (
        Site(PAGES) as site,
        Site({}, "127.0.0.2") as other,
        WebTwistd(tmp_path_factory.mktemp("api") / "home") as twistd,
    ):
        twistd.site, twistd.other = site, other
        seeds = {"name": "seeds", "content": f"\ufeff{site.url}\r\n {other.url} \r\n"}
        settings = ["retry.attempts=1", "scope.exclude=left-out", "network.proxy-password=hunter2"]
        twistd.api(
            "add", {"name": "j", "seeds": [seeds], "delay": 0, "set": settings, "start": True}
        )
        twistd.api("add", {"name": "new", "urls": [site.url]})
        assert twistd.api("jobs/j/wait")["state"] == "finished"
        yield twistd


def test_it_is_the_command_table(twistd):
    assert [it["name"] for it in twistd.api("")] == list(OPERATIONS)
    assert twistd.api("jobs") == twistd.json("jobs")
    stats = twistd.json("stats", "j")
    assert twistd.api("jobs/j") == twistd.api("stats?job=j") == twistd.api("stats", {"job": "j"})
    assert twistd.api("jobs/j") == stats
    assert twistd.api("jobs/j/get?keys=state&keys=scope.max-hops") == {
        "state": "finished",
        "scope.max-hops": None,
    }


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("jobz", None, 404, "the nearest is jobs"),
        ("jobs/jj", None, 404, "the nearest is j"),
        ("jobs/service", None, 404, "no job service"),
        ("jobs/k/add", "", 404, "use /api/add"),
        ("jobs/j/hosts/more", None, 404, "/api/OPERATION"),
        ("jobs/j/hosts?limit=many", None, 400, "limit"),
        ("jobs/j/hosts?limit=1001", None, 400, "1000"),
        ("jobs/j/hosts?colour=red", None, 400, "no argument colour"),
        ("jobs/j/gaps?cursor=zz", None, 400, "cursor"),
        ("jobs/j/set", "changes=1", 400, "JSON object"),
        ("jobs/j/set", {"changes": ["scope.max-hop=1"]}, 400, "scope.max-hops"),
        ("add", {"name": "k", "seeds": ["/etc/hosts"]}, 400, "a file is"),
        ("stats", {"job": ["j"]}, 400, "JOB"),
        ("jobs/j/pause", "", 409, "nothing to pause"),
        ("jobs/j/search?query=%22open", None, 400, "quot"),
    ],
)
def test_errors_say_what_is_wrong(twistd, path, body, status, words):
    answer = twistd.http(f"/api/{path}", body)
    assert answer.status == status
    assert words in answer.json["error"]


def test_reports_are_downloads(twistd):
    for it in twistd.api("jobs/j/reports"):
        assert twistd.http(f"/api/jobs/j/report?name={it['name']}").json is not None
    answer = twistd.http("/api/jobs/j/report?name=hosts&format=csv")
    assert answer.headers["Content-Disposition"] == 'attachment; filename="j-hosts.csv"'
    assert len(list(csv.DictReader(answer.body.decode().splitlines()))) == 2
    assert twistd.site.url in [it["name"] for it in twistd.api("compare?old=j&new=j&all")]


def test_hosts_sort_filter_and_page(twistd):
    def names(query):
        return [it["host"] for it in twistd.api(f"jobs/j/hosts?{query}")["hosts"]]

    assert names("sort=urls") == names("sort=host") == ["127.0.0.1", "127.0.0.2"]
    assert names("sort=bytes&reverse") == ["127.0.0.2", "127.0.0.1"]
    assert names("text=0.2") == names("sort=urls&start=1&limit=1") == ["127.0.0.2"]
    assert names("text=%25") == names("text='") == []
    first = twistd.api("jobs/j/hosts?sort=urls&limit=1")
    assert (first["total"], first["hosts"][0]["urls"]) == (2, len(twistd.site.requests))


def test_seeds_counts_and_traps(twistd):
    seeds = twistd.api("jobs/j/seeds")["seeds"]
    assert {it["url"]: it["status"] for it in seeds} == {
        twistd.site.url: 200,
        twistd.other.url: 404,
    }
    assert twistd.api("jobs/j/seeds?problems=true")["seeds"] == seeds[1:]
    counts = {it["name"]: it["urls"] for it in twistd.api("jobs/j/top?kind=status")}
    assert (counts["200"], counts["500"]) == (2, 1)
    (trap,) = twistd.api("jobs/j/top?kind=trap")
    assert trap["example"].endswith("/x/x/x/x/")


def test_gaps_page_by_page_are_the_quality_report(twistd):
    gaps, cursor = [], None
    while cursor != "":
        found = twistd.api(f"jobs/j/gaps?limit=1&cursor={cursor or ''}")
        gaps, cursor = gaps + found["gaps"], found["cursor"]
    assert gaps == twistd.api("jobs/j/gaps")["gaps"]
    assert len(gaps) == 4  # The image that scope.exclude names is none.
    gaps = [gap | {"page": gap["page"] or "-"} for gap in gaps]  # A report has no empty cell.
    assert sorted(gaps, key=str) == sorted(twistd.api("jobs/j/report?name=quality"), key=str)


def test_log_and_search(twistd):
    assert len(twistd.api("jobs/j/crawl-log")["lines"]) == len(log_lines(twistd.home / "jobs/j"))
    (line,) = twistd.api("jobs/j/crawl-log?status=5xx&text=BROKEN")["lines"]
    assert line.split()[1] == "500"
    (hit,) = twistd.api("jobs/j/search?query=crayfish")["hits"]
    assert hit["title"] == "Otters"
    assert [it["text"] for it in hit["snippet"] if it["highlighted"]] == ["crayfish"]


def test_a_job_that_never_ran_is_empty(twistd):
    assert twistd.api("jobs/new/history") == twistd.api("jobs/new/top?kind=mime") == []
    assert twistd.api("jobs/new/hosts")["total"] == 0
    assert twistd.api("jobs/new/gaps")["gaps"] == twistd.api("jobs/new/crawl-log")["lines"] == []
    assert [it["status"] for it in twistd.api("jobs/new/seeds")["seeds"]] == [0]


def test_settings_hide_secrets_and_go_back_in_as_they_came_out(twistd):
    assert b"hunter2" not in twistd.http("/api/jobs/j/settings").body
    rules = 'scope.rules=[{rule = "reject"}]'
    changes = [rules, r"scope.exclude=a\.b", 'overrides."a.invalid".scope.max-hops=2']
    twistd.api("jobs/new/set", {"changes": changes})
    settings = twistd.api("jobs/new/settings")
    assert sum(it["value"] != it["default"] for it in settings) == len(changes)
    twistd.api("jobs/new/set", {"changes": [f"{it['key']}={it['value']}" for it in settings]})
    assert twistd.api("jobs/new/settings") == settings


def test_preview_makes_no_job(twistd):
    text = "a.invalid\nhttps://b.invalid/news/today\nnot a url\nhttp://www.a.invalid/within/"
    seeds = text.encode("utf-16")
    given = {
        "seeds": [{"base64": base64.b64encode(seeds).decode()}],
        "set": ["scope.exclude=old"],
        "check": ["https://www.a.invalid/", "https://b.invalid/", "https://b.invalid/news/old"],
    }
    preview = twistd.api("preview", given)
    assert [it["covers"] for it in preview["scope"]] == [
        "all of a.invalid and its subdomains",
        "everything under b.invalid/news/",
        "everything under www.b.invalid/news/",
    ]
    rejections = [it["rejected_by"] for it in preview["verdicts"]]
    assert rejections == ["", "scope.include", "scope.exclude"]
    assert "line 3" in preview["warnings"][0]
    assert len(twistd.api("jobs")) == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("hosts j --limit 1", "1 of 2; --start"),
        ("gaps j --limit 1", "--cursor"),
        ("compare j j", "2 seeds: 0 worse"),
        ("history j", "URLS PER SECOND"),
        ("settings j", "scope.max-redirects = 20"),
        ("preview a.invalid", "all of a.invalid"),
    ],
)
def test_heritrixctl_has_them_too(twistd, words, expected):
    assert expected in twistd.ctl(*words.split()).stdout


@pytest.mark.parametrize(
    ("accept", "parse"),
    [
        ("*/*", text_string_to_metric_families),
        ("application/openmetrics-text;version=1.0.0", open_metrics.text_string_to_metric_families),
    ],
)
def test_metrics(twistd, accept, parse):
    families = parse(twistd.http("/metrics", Accept=accept).body.decode())
    values = {
        (it.name, *(value for _, value in sorted(it.labels.items()))): it.value
        for family in families
        for it in family.samples
    }
    stats = twistd.api("jobs/j")
    assert values["heritrixpy_documents_total", "j"] == stats["documents"] > 0
    assert values["heritrixpy_downloaded_bytes_total", "j"] == stats["bytes"]
    assert values["heritrixpy_documents_total", "new"] == 0
    assert values["heritrixpy_problems_total", "http-500", "j"] == 1
    assert [values["heritrixpy_job_state", it, "finished"] for it in ("j", "new")] == [1, 0]


def test_charts_and_logins_survive_a_crash(tmp_path, serve):
    def rows():
        return [it for it in twistd.api("jobs/j/history?points=2000") if it["urls_per_second"]]

    site = serve(tree(50_000))
    with WebTwistd(tmp_path / "home") as twistd:
        issued = twistd.http("/login", "").json["pass"]
        settings = ["engine.progress-seconds=0.1"]
        twistd.api(
            "add", {"name": "j", "urls": [site.url], "delay": 0.05, "set": settings, "start": True}
        )
        # The last row may not be committed yet.
        before = until(lambda: len(found := rows()) > 2 and found[:-1])
        twistd.kill()
        twistd.start()
        assert twistd.http("/api/jobs", key=issued).status == 200
        after = until(lambda: len(found := rows()) > len(before) + 2 and found)
    assert after[: len(before)] == before
    assert before[-1]["queued"]
    assert after[-1]["succeeded"] > before[-1]["succeeded"]
