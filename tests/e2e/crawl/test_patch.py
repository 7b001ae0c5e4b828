import json

from tests.support.commands import crawl, heritrixpy
from tests.support.inline import command
from tests.support.output import responses, statuses
from tests.support.web import CLOSE, page, redirect, response


def test_patch_that_fails_does_not_hide_what_was_captured(tmp_path, serve):
    site = serve({"/": page("cut"), "/cut": [response("12345")[:-2], CLOSE]})
    crawl(tmp_path, site.url, retry__attempts=1)
    site.pages["/cut"] = [CLOSE]
    heritrixpy("patch", tmp_path)
    answer = json.loads(command("why", tmp_path, site.url + "cut", "--json").stdout)
    assert statuses(tmp_path)[site.url + "cut"] == -3
    assert (answer["status"], answer["cause"], answer["is_gap"]) == (200, "connection-lost", True)
    assert answer["file"]


def test_patch_fills_the_gaps_that_the_quality_report_lists(tmp_path, serve):
    pages = {"/": page("broken", "cut", "gone", "drop", embeds=["lost.png", "big.jpg"])}
    pages |= {
        "/broken": response(status=500),
        "/cut": [response("12345")[:-2], CLOSE],
        "/drop": [CLOSE],
    }
    site = serve(pages)
    crawl(tmp_path, site.url, scope__exclude="jpg")
    rows = json.loads(command("report", tmp_path, "quality", "--json").stdout)
    assert [(row["gap"], row["url"].removeprefix(site.url)) for row in rows] == [
        *(("cut-short", "cut"), ("failed", "drop"), ("failed", "broken")),
        ("missing-embed", "lost.png"),
    ]
    mended = ["/broken", "/cut", "/drop", "/lost.png", "/big.jpg"]
    pages |= dict.fromkeys(mended, response("whole")) | {"/broken": page("new")}
    site.requests.clear()
    assert "Queued 4 gaps" in heritrixpy("patch", tmp_path, "--set", "scope.exclude=").stderr
    assert sorted(site.targets) == sorted([*mended, "/new"])
    assert responses(tmp_path)[site.url + "cut"].body == b"whole"
    assert command("report", tmp_path, "quality", "--json").stdout == "[]\n"
    command("verify", tmp_path)


def test_patch_reads_the_links_that_a_limit_had_dropped(tmp_path, serve):
    pages = {"/": page("many", embeds=["moved"]), "/many": page(*"abcd", "long")}
    pages |= {"/moved": redirect("http://one two/"), "/long": page("x" * 9000)}
    site = serve(pages | {f"/{name}": page() for name in "abcd"})

    def gaps():
        rows = json.loads(command("report", tmp_path, "quality", "--json").stdout)
        return [(row["gap"], row["cause"]) for row in rows]

    crawl(tmp_path, site.url, extract__max_links=2)
    assert gaps() == [("cut-short", "too-many-links"), ("missing-embed", "bad-redirect")]
    assert "1 page had links that were not read" in command("why", tmp_path, site.url + "d").stdout
    summary = heritrixpy("patch", tmp_path, "--set", "extract.max-links=9").stdout
    assert "/d" in site.targets
    assert gaps() == [("missing-embed", "bad-redirect")]
    assert "url-too-long" in summary
    assert "too-many-links" not in summary
