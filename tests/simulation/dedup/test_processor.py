"""A crawl against an index, and against itself."""

import json
import shutil

import pytest

from heritrixpy.util.errors import UsageError
from tests.support.dedup_site import WWW
from tests.support.dedup_site import web as web
from tests.support.inline import command
from tests.support.mishaps import crash_before_commit
from tests.support.output import check_sound, log, records
from tests.support.recrawls import A, Changing, block, chunked, dated, image, originals
from tests.support.web import page, response

INDEX = "dedup.index-location=../index"
WITHIN = "dedup.within-crawl=true"


def test_duplicate_becomes_a_revisit_of_the_exact_original(web, tmp_path):
    job = tmp_path / "two"
    web.crawl(job, A, INDEX)
    check_sound(job)
    assert originals(job) == {A + "same": dated(tmp_path / "one", A + "same")}
    (revisit,) = records(job, "revisit")
    assert revisit.block == web.pages[A + "same"].removesuffix(b"same" * 100)
    assert revisit.fields["WARC-Profile"].endswith("/1.1/revisit/identical-payload-digest")
    assert revisit.fields["WARC-Payload-Digest"] == log(job)[A + "same"].digest
    beside = [it for it in records(job) if it.url == revisit.url][1:]
    assert [it.fields["WARC-Concurrent-To"] for it in beside] == [
        revisit.fields["WARC-Record-ID"]
    ] * 2
    assert "duplicate" in log(job)[A + "same"].annotations.split(",")
    size = len(web.pages[A + "same"])
    crawl, hosts = (
        json.loads(command("report", job, it, "--json").stdout) for it in ("crawl", "hosts")
    )
    assert (crawl["duplicate_urls"], crawl["duplicate_bytes"], crawl["saved_bytes"]) == (
        1,
        size,
        400,
    )
    assert {it["host"]: it["duplicate_bytes"] for it in hosts}["a.test"] == size


def test_report_of_equivalents_mirrors_and_hosts(web, tmp_path):
    job = tmp_path / "two"
    more = (
        "dedup.try-equivalent=true",
        "dedup.matching-method=DIGEST",
        "dedup.stats-per-host=true",
    )
    web.crawl(job, A, INDEX, *more)
    assert originals(job)[WWW + "moved/?v=2"] == dated(tmp_path / "one", A + "moved?v=1")
    assert A + "mirror" not in originals(job)
    notes = log(job)[WWW + "moved/?v=2"].annotations
    assert notes.startswith(f'equivalentURL:"{A}moved?v=1",duplicate,')
    assert block(job) == [
        "Function: Store duplicates as revisits (lookup by digest)",
        *("Total handled: 4", "Duplicates found: 2 50.0%", "Bytes total: 3000 (2.9 KB)"),
        *("Bytes discarded: 1300 (1.3 KB) 43.33%", "New (no hits): 1", "Exact hits: 1"),
        *("Equivalent hits: 1", "Mirror hits: 1"),
        "[Host] [total] [duplicates] [bytes] [bytes discarded] [new] [exact] [equiv] [mirror]",
        *("a.test 3 1 2100 400 1 1 0 1", "www.a.test 1 1 900 900 0 0 1 0"),
    ]


@pytest.mark.parametrize("skips", [False, True])
def test_links_of_a_duplicate_are_followed_unless_told_otherwise(web, tmp_path, skips):
    command("dedupdigest", "-w", tmp_path / "one", tmp_path / "index")
    more = ("dedup.filter-mode=whitelist", f"dedup.skip-extraction={str(skips).lower()}")
    web.crawl(tmp_path / "two", A, INDEX, *more)
    assert list(originals(tmp_path / "two")) == [A + "text"]
    assert (A + "leaf" in web.urls) != skips


def test_log_level_origin_and_switch(web, tmp_path):
    more = ("dedup.log-level=debug", "dedup.origin-handling=index", "dedup.origin=tape 7")
    web.crawl(tmp_path / "two", A, INDEX, *more)
    notes = {url.removeprefix(A): it.annotations for url, it in log(tmp_path / "two").items()}
    assert notes["same"].startswith('dedup:exact,duplicate:"tape%207",')
    assert (notes["changed"], notes["text"]) == ("dedup:new", "dedup:skipped-type")
    web.crawl(tmp_path / "off", A, INDEX, WITHIN, "dedup.enabled=false")
    assert originals(tmp_path / "off") == {}
    assert block(tmp_path / "off") == []


def test_analysis_uses_the_latest_capture(tmp_path):
    names = ("a", "b", "c", "d", "e", "f")
    web = Changing({A: page(*names)} | {A + it: image(it) for it in names})
    for job in ("zero", "one"):
        web.next_day().next_day().crawl(tmp_path / job, A)
        command("dedupdigest", "-a", tmp_path / job, tmp_path / "index")
    between, after = "Mon, 18 Jan 2027 08:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"
    assert dated(tmp_path / "zero", A)[1] < "2027-01-18" < dated(tmp_path / "one", A)[1]
    changes = {"a": ("new", after), "b": ("b", after), "c": ("c", between), "d": ("new", between)}
    changes["e"] = ("e", "last week")
    web.next_day({A + it: image(body, Last_Modified=at) for it, (body, at) in changes.items()})
    web.crawl(tmp_path / "two", A, INDEX, "dedup.analysis-mode=true")
    assert block(tmp_path / "two")[-5:] == [
        *("Change predicted correctly: 1", "Change predicted falsely: 1"),
        *("Non-change predicted correctly: 1", "Non-change predicted falsely: 1"),
        "Missing timestamp: 1",
    ]


@pytest.mark.parametrize("source", ["two/logs/crawl.log", "two/warcs"])
def test_third_crawl_refers_to_the_first_and_not_to_a_revisit(web, tmp_path, source):
    web.crawl(tmp_path / "two", A, INDEX, "dedup.try-equivalent=true")
    command("dedupdigest", tmp_path / source, tmp_path / "index")
    web.next_day().crawl(tmp_path / "three", A, INDEX)
    assert originals(tmp_path / "three") == originals(tmp_path / "two") | {
        A + name: dated(tmp_path / "two", A + name) for name in ("changed", "mirror")
    }


def test_arc_leaves_a_duplicate_out(web, tmp_path):
    web.crawl(tmp_path / "two", A, INDEX, "archive.format=arc")
    assert log(tmp_path / "two")[A + "same"].annotations.endswith(",unwritten:duplicate")
    web.crawl(tmp_path / "both", A, INDEX, "archive.format=both")
    assert list(originals(tmp_path / "both")) == [A + "same"]
    command("verify", tmp_path / "two", tmp_path / "both", tmp_path / "one")


def test_index_that_has_gone_is_refused_on_resuming(web, tmp_path):
    web.crawl(tmp_path / "two", A, INDEX, "limits.max-documents=1")
    shutil.rmtree(tmp_path / "index")
    with pytest.raises(UsageError, match="is not an index"):
        web.crawl(tmp_path / "two")


def copies(url):
    """On any host, twelve files with three payloads. One is too large for memory."""
    name = url.rpartition("/")[2]
    if name.isdigit():
        return image(["a", "b", "c" * 6000][int(name) % 3])
    return None if name else page(*range(12), text=url)


def test_payload_is_stored_once_across_hosts_and_crashes(tmp_path):
    web, seeds = Changing(copies), [f"http://{host}.test/" for host in "abc"]
    run = web.start(tmp_path, *seeds, WITHIN, "dedup.stats-per-host=true", "engine.workers=3")
    for seconds in (1, 1.5, 3):
        crash_before_commit(run.advance(seconds))
        run = web.start(tmp_path)
    run.finish()
    check_sound(tmp_path)
    stored = [it for it in records(tmp_path, "response") if it.url[-1].isdigit()]
    assert len(stored) == 3
    assert len(originals(tmp_path)) == 33
    assert set(originals(tmp_path).values()) == {dated(tmp_path, it.url) for it in stored}
    assert "followed 33 revisits: all is well" in command("verify", tmp_path).stdout
    assert {"Total handled: 39", "Other-URL hits: 33", "New (no hits): 6"} < set(block(tmp_path))
    assert sum(int(row.split()[2]) for row in block(tmp_path)[-3:]) == 33
    assert not list((tmp_path / "state/scratch").iterdir())


def test_only_a_whole_written_success_is_an_original(tmp_path):
    pages = {A + "error": response("x" * 100, 500), A + "unwritten": image("x")}
    pages |= {A + "framed": chunked("x"), A + "plain": image("x"), A + "again": chunked("x")}
    pages |= {A + "empty": response(), A + "blank": response()}
    pages[A] = page(*pages)
    rule = 'archive.rules=[{rule="contains-regexp", decision="reject", regexp-list=["unwr"]}]'
    Changing(pages).crawl(tmp_path, A, WITHIN, rule)
    assert originals(tmp_path) == {A + "again": dated(tmp_path, A + "plain")}
