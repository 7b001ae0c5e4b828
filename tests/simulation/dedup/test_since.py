"""Recrawls, their changes, and verify's way from a revisit to its original."""

import json
import shutil

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.changed_site import SINCE
from tests.support.changed_site import web as web
from tests.support.inline import command
from tests.support.mishaps import crash_before_commit
from tests.support.output import check_sound, log, records, statuses
from tests.support.recrawls import A, Changing, block, dated, originals, tagged
from tests.support.samples import sample
from tests.support.web import page, response


def changes(job):
    rows = json.loads(command("report", job, "changes", "--json").stdout)
    return {it["url"].removeprefix(A): (it["change"], it["code"]) for it in rows}


def test_recrawl_asks_conditionally_and_follows_the_links_of_a_304(web, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    web.crawl(two, A, SINCE)
    check_sound(two)
    unmodified = {A + name for name in ("", "deep", "shy", "logo")}
    assert {url for url, status in statuses(two).items() if status == 304} == unmodified
    assert web.conditional == unmodified | {A + "news"}
    assert A + "private" not in web.urls
    assert originals(two) == {url: dated(one, url) for url in (*unmodified, A + "untagged")} | {
        A + "copy": dated(one, A + "logo")
    }
    revisit, request, metadata = [it for it in records(two) if it.url == A]
    assert revisit.fields["WARC-Profile"].endswith("server-not-modified")
    assert revisit.fields["WARC-Payload-Digest"] == log(one)[A].digest
    assert b'If-None-Match: "1"' in request.block
    assert b"X-Said: so" in metadata.block
    assert {"Not modified: 4", "Other-URL hits: 1", "Exact hits: 1"} < set(block(two))
    assert "Not-modified Documents Crawled: 4" in (two / "reports/crawl-report.txt").read_text()


def test_reports_count_the_bodies_that_were_not_stored_or_not_sent(web, tmp_path):
    two = tmp_path / "two"
    web.crawl(two, A, SINCE)
    saved = sum(len(web.pages[url].partition(b"\r\n\r\n")[2]) for url in originals(two))
    crawl, hosts = (
        json.loads(command("report", two, it, "--json").stdout) for it in ("crawl", "hosts")
    )
    assert crawl["saved_bytes"] == saved
    assert {it["host"]: it["saved_bytes"] for it in hosts} == {"a.test": saved, "dns:": 0}


def test_changes(web, tmp_path):
    two = tmp_path / "two"
    web.crawl(two, A, SINCE, "limits.max-documents=1")
    assert changes(two)["unlinked"] == changes(two)["deep"] == ("unknown", 0)
    shutil.rmtree(tmp_path / "one")
    two = two.rename(tmp_path / "moved")
    web.crawl(two, "limits.max-documents=0")
    assert changes(two) == {
        **dict.fromkeys(["", "deep", "shy", "logo"], ("unchanged", 304)),
        "untagged": ("unchanged", 200),
        "news": ("changed", 200),
        "failing": ("unknown", 500),
        "fresh": ("new", 200),
        "copy": ("new", 200),
        "deleted": ("gone", 404),
        "unlinked": ("gone", 0),
    }
    assert f"\ngone 404 {A}deleted\n" in (two / "reports/changes-report.txt").read_text()


def test_each_later_crawl_refers_to_the_response_itself(web, tmp_path):
    run = web.start(tmp_path / "two", A, SINCE)
    crash_before_commit(run.advance(3))
    web.crawl(tmp_path / "two")
    web.next_day().crawl(tmp_path / "three", A, "dedup.since=../two")
    new = {A + name: dated(tmp_path / "two", A + name) for name in ("news", "fresh")}
    assert originals(tmp_path / "three") == originals(tmp_path / "two") | new
    assert statuses(tmp_path / "three")[A + "deep"] == 304
    assert A + "copy" not in web.conditional  # A 304 would replay with the logo's headers.
    assert {it for it, _ in changes(tmp_path / "three").values()} == {"unchanged"}


@pytest.mark.parametrize("why", ["archive.metadata=false", "extract.guess=false", "files gone"])
def test_page_whose_links_are_not_known_is_fetched_in_full(web, tmp_path, why):
    web.crawl(tmp_path / "old", A, *[why] * ("=" in why))
    if why == "files gone":
        shutil.rmtree(tmp_path / "old/warcs")
    web.next_day().crawl(tmp_path / "new", A, "dedup.since=../old")
    assert web.conditional == ({A + "logo", A + "copy"} if "=" in why else set())
    assert statuses(tmp_path / "new").keys() == statuses(tmp_path / "old").keys()
    assert {A, A + "deep", A + "fresh"} < set(originals(tmp_path / "new"))


def test_304_has_the_type_of_its_original(web, tmp_path):
    two, three = tmp_path / "two", tmp_path / "three"
    rules = """archive.rules=[{rule="reject"}, {rule="fetch-status", statuses=[200]},
        {rule="content-type-matches-regexp", regexp="image/png", decision="reject"}]"""
    web.crawl(two, A, SINCE)
    web.next_day().crawl(three, A, "dedup.since=../two", rules, "dedup.log-level=info")
    logo, deep = log(three)[A + "logo"], log(three)[A + "deep"]
    assert (logo.status, logo.mime, deep.status, deep.mime) == (
        "304",
        "image/png",
        "304",
        "text/html",
    )
    assert deep.annotations.startswith("dedup:not-modified,duplicate,")
    assert deep.url in originals(three)
    assert logo.url not in originals(three)
    for source in (two, two / "warcs"):
        said = command("dedupdigest", "-w", "-m", "image/png", source, tmp_path / "index").stdout
        assert said.startswith("Indexed 1 items")


def test_trap_does_not_grow_from_crawl_to_crawl(tmp_path):
    def calendar(url):
        year = url.partition("?year=")[2]
        return None if url.endswith("txt") else tagged(page(f"/cal?year={int(year or 1999) + 1}"))

    for name, more in [("one", []), ("two", [SINCE])]:
        Changing(calendar).crawl(tmp_path / name, A, "traps.calendar-pages=3", *more)
    assert statuses(tmp_path / "one").keys() == statuses(tmp_path / "two").keys()


def test_earlier_job_may_be_heritrixs(tmp_path):
    old = sample("crawl.log").parent
    with open(sample("*.warc.gz"), "rb") as file:
        answered = (it for it in ArchiveIterator(file) if it.rec_type == "response")
        record = next(it for it in answered if it.rec_headers["WARC-Target-URI"].endswith("/"))
        url, date = (record.rec_headers[it] for it in ("WARC-Target-URI", "WARC-Date"))
        body = record.content_stream().read()
    Changing({A: response(body)}).crawl(tmp_path, A, f"dedup.since={old}", "scope.max-hops=0")
    assert originals(tmp_path)[A] == (url, date)
    assert changes(tmp_path)[url] == ("gone", 0)


def test_verify_follows_revisits_into_the_jobs_that_it_is_given(web, tmp_path):
    one, two, three = (tmp_path / name for name in ("one", "two", "three"))
    web.crawl(two, A, SINCE)
    web.next_day().crawl(three, A, "dedup.since=../two")
    assert "6 revisits not followed" in command("verify", two).stdout
    assert "followed 14 revisits: all is well" in command("verify", three, one, two).stdout
    said = command("verify", three, one, status=1).stdout
    assert f"revisit record {A}news: no whole response" in said
    assert "2 problems" in said
    record = next(it for it in records(one, "response") if it.url == A + "deep")
    with open(one / "warcs" / record.file, "r+b") as file:
        file.seek(record.offset + 100)
        file.write(b"damage")
    assert f"revisit record {A}deep: no whole" in command("verify", two, one, status=1).stdout
