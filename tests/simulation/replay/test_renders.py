"""A job that has renders and POSTs, as the commands that read archives see it."""

import json
import zipfile

import pytest

from heritrixpy.archive.request_keys import as_asked
from heritrixpy.dedup.sources import in_archive, in_log
from tests.support.browsers import Browser, scripted
from tests.support.driver import A
from tests.support.inline import command
from tests.support.output import log_lines, records
from tests.support.recrawls import Changing, tagged
from tests.support.replay import entries, packed_members
from tests.support.web import response

FORM = "application/x-www-form-urlencoded"


async def app(tab):
    route = tab.url.partition("#")[2]
    tab.result.title, tab.result.text = f"Shelf {route}", f"Rendered\nmarmalade {route}"
    tab.result.routes = ["#/", "#/maps"] if tab.url == A else []
    tab.result.links = {f"{A}found": "L"}
    tab.result.screenshot = b"PNG" if tab.order.wants_screenshot else b""
    await tab.get(
        f"{A}api", method="POST", body=b'{"q":["a b","(c)"]}', content_type="application/json"
    )
    await tab.get(f"{A}api?v=1", method="POST", body=b"page=2", content_type=FORM)
    await tab.get(f"{A}api", method="HEAD")
    await tab.get("http://10.0.0.1/private")


@pytest.fixture
def web():
    pages = {A: scripted(), f"{A}found": scripted(), f"{A}app.js": response(mime="text/javascript")}
    pages |= {f"{A}api{it}": response("{}", mime="application/json") for it in ("", "?v=1")}
    web = Changing({url: tagged(it) for url, it in pages.items()})
    Browser(web, app)
    return web


@pytest.fixture
def job(web, tmp_path):
    web.crawl(tmp_path / "job", A, "browser.mode=always")
    return tmp_path / "job"


def resources(job):
    return {it.url: it for it in records(job, "resource")}


def page_lists(path):
    with zipfile.ZipFile(path) as package:
        names = ("pages/pages.jsonl", "pages/extraPages.jsonl")
        return [list(map(json.loads, package.read(it).splitlines())) for it in names]


def test_the_records_have_browsertrix_s_form(job):
    found = resources(job)
    kinds = [found[f"urn:{it}:{A}"].fields["Content-Type"] for it in ("pageinfo", "text", "view")]
    assert kinds == ["application/json", "text/plain", "image/png"]
    info = json.loads(found[f"urn:pageinfo:{A}"].block)
    (page,) = [it for it in records(job, "response") if it.url == A]
    assert (info["url"], info["ts"], info["tsStatus"]) == (A, page.fields["WARC-Date"], 200)
    assert info["links"] == [f"{A}found"]
    assert info["urls"] == {
        A: {"status": 200, "type": "document"},
        f"{A}api?__wb_method=POST&q=a+b&q.2_=(c)": {"status": 200, "type": "fetch"},
        f"{A}api?v=1&__wb_method=POST&page=2": {"status": 200, "type": "fetch"},
        f"{A}api?__wb_method=HEAD&": {"status": 200, "type": "fetch"},
        "http://10.0.0.1/private": {"status": 0, "type": "fetch", "error": "net::ERR_FAILED"},
    }


def test_verify_the_reports_and_cdxj_take_the_job(job):
    assert "all is well" in "".join(map(str, command("verify", job)))
    command("report", job)
    assert "urn:" not in "".join(it.read_text() for it in (job / "reports").iterdir())
    keys = [key for key, _, _ in entries(command("cdxj", job, "-o", "-").stdout)]
    assert "example,a)/api?__wb_method=post&page=2&v=1" in keys
    assert "example,a)/api" not in keys
    assert "urn:view:http://a.example" in keys


@pytest.mark.parametrize("source", ["", "warcs"])
def test_a_wacz_lists_rendered_titles_text_and_routes(job, source, tmp_path):
    command("wacz", job / source, "-o", tmp_path / "a.wacz")
    (head, *seeds), (_, *others) = page_lists(tmp_path / "a.wacz")
    assert head["hasText"]
    assert [(it["url"], it["title"], it["text"]) for it in seeds + others] == [
        (A, "Shelf", "Rendered marmalade"),
        (f"{A}#/maps", "Shelf /maps", "Rendered marmalade /maps"),
        (f"{A}found", "Shelf", "Rendered marmalade"),
    ]
    assert [it["id"] for it in seeds] == [
        json.loads(resources(job)[f"urn:pageinfo:{A}"].block)["pageid"]
    ]


def test_each_capture_of_a_page_has_its_own_render(web, job, tmp_path):
    async def later(tab):
        tab.result.text = "chutney"

    web.next_day({})
    Browser(web, later)
    web.crawl(tmp_path / "new", A, f"dedup.since={job}")
    command("verify", job, tmp_path / "new")
    command("wacz", job, tmp_path / "new", "-o", tmp_path / "a.wacz")
    (_, *seeds), (_, *others) = page_lists(tmp_path / "a.wacz")
    assert [it["text"] for it in seeds] == ["Rendered marmalade", "chutney"]
    assert [it["ts"] for it in others if "#" in it["url"]] == [seeds[0]["ts"]]


def test_only_gets_go_into_a_digest_index(job):
    notes = sorted(it.annotations for it in log_lines(job) if "/api" in it.url)
    assert notes == ["method:HEAD", "method:POST", "method:POST"]
    (warc,) = (job / "warcs").iterdir()
    for seen in (
        in_log(job / "logs/crawl.log", None, pytest.fail),
        in_archive(warc, None, pytest.fail),
    ):
        known = {it.url for it in seen if it.entry or it.is_document}
        assert known == {A, f"{A}found", f"{A}app.js"}


@pytest.mark.parametrize(
    "query, asked",
    [
        ("ids%5B%5D=%7B1%7D&q=%26%2B%C3%A9%25", "ids[]={1}&q=%26%2Bé%"),
        ("q=100%", ""),
        ("q=%FF", ""),
    ],
)
def test_the_viewer_asks_for_a_decoded_query(query, asked):
    assert as_asked(query) == asked


def test_a_wacz_has_a_line_with_the_query_that_the_viewer_asks_for(job):
    command("wacz", job)
    (lines,) = packed_members(job / "job.wacz").values()
    bodies = {it.get("requestBody") for it in lines}
    assert {"q=a+b&q.2_=%28c%29", "q=a+b&q.2_=(c)"} <= bodies
