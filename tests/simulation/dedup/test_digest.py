"""dedupdigest."""

import gzip
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from heritrixpy.dedup import index as index_module
from heritrixpy.dedup.index import FILE, DigestIndex, stripped
from heritrixpy.util import disk
from heritrixpy.util.lock import Lock
from tests.support.inline import command
from tests.support.mishaps import crash_before_commit
from tests.support.output import log, records
from tests.support.recrawls import A, Changing, image
from tests.support.samples import sample
from tests.support.web import page

DIGEST = "sha1:" + "A" * 32


def line(name, status=200, size=500, mime="image/png", hops="E", notes="-", extra=""):
    return (
        f"2020-01-01T00:00:09.000Z {status} {size} {A}{name} {hops} {A} {mime} #001 "
        f"20200101000001999+7001 {DIGEST} - {notes} {extra}\n"
    )


def entries(target):
    with closing(DigestIndex(target / FILE)) as index:
        return {it.url.removeprefix(A): it for it in index._entries(f"{index_module._SELECT} 1")}


@pytest.fixture
def digest(tmp_path):
    def digest(lines, *options, status=0):
        (tmp_path / "crawl.log").write_text("".join(lines))
        arguments = (*options, tmp_path / "crawl.log", tmp_path / "index")
        digest.done = command("dedupdigest", *arguments, status=status)
        return entries(tmp_path / "index") if (tmp_path / "index" / FILE).exists() else None

    return digest


def test_classic_call_dates_a_capture_by_the_start_of_its_fetch(digest):
    found = digest([line("a"), line("b", mime="text/html")], "-o", "URL", "-s", "-t")
    assert [(it.url, it.date) for it in found.values()] == [(A + "a", "2020-01-01T00:00:01Z")]
    assert digest.done.stdout == "Indexed 1 items (skipped 1)\n"
    assert "Mode URL" in digest.done.stderr


def test_what_no_revisit_may_rely_on_is_left_out(digest):
    lines = [
        *(line(status, status) for status in (404, 500, 302, 304, 206)),
        line("failed", -2, "-"),
        line("robots", hops="P"),
        *(line(it, notes=f"2t,{it}") for it in ("lenTrunc", "timeTrunc", "disconnectTrunc")),
        *(line(it, notes=it) for it in ("midFetchAbort", "unwritten:archive.rules[0]")),
        line("challenge", notes="bot-challenge"),
        *(line(it, notes=it) for it in ("duplicate", "duplicate:digest", "warcRevisit:digest")),
        line("undated").replace("20200101000001999+7001", "-"),
        line("good", notes='equivalentURL:"http://a.test/,duplicate,lenTrunc"'),
    ]
    assert list(digest(lines)) == ["good"]
    assert "Left out 3 duplicates" in digest.done.stderr


def test_duplicate_is_indexed_under_its_original(digest):
    later = f'{{"RevisitRefersToURI":"{A}x","RevisitRefersToDate":"2019-01-01T00:00:00Z"}}'
    lines = [
        line("ours", notes=f'duplicate:"tape-7",original:"2018-01-01T00:00:00Z/{A}y,z"'),
        line("theirs", notes="Revisit:IdenticalPayloadDigest", extra=later),
        line("forged", notes="duplicate", extra=later.replace("x", "x\\r\\nWARC-Type: no")),
    ]
    found = digest(lines, "-r", "disk")
    assert {name: (it.original_url, it.date[:4], it.origin) for name, it in found.items()} == {
        "ours": (A + "y,z", "2018", "tape-7"),
        "theirs": (A + "x", "2019", "disk"),
    }
    assert digest(lines)["ours"].origin == ""
    assert digest(lines, "-d") == {}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], {"png", "small", "none"}),
        (["-w"], {"html"}),
        (["-m", "image"], {"png", "small", "html", "none"}),
        (["-m", "image/.*"], {"html", "none"}),
        (["-l", "10", "-i", "is.hi.bok.deduplicator.CrawlLogIterator"], {"png", "none"}),
    ],
)
def test_filters(digest, options, names):
    lines = [line("png"), line("small", size=10), line("html", mime="text/html")]
    assert set(digest([*lines, line("none", mime="no-type")], *options)) == names


def test_index_is_replaced_or_added_to(digest, tmp_path):
    digest([line("a")], "-o", "url")
    assert set(digest([line("b")], "-a", "-o", "HASH", "-s")) == {"a", "b"}
    with closing(DigestIndex(tmp_path / "index" / FILE)) as index:
        assert index.about.by_url
        assert index.about.by_digest
        assert [it.url for it in index.equivalent("http://www2.a.test/a/?q", DIGEST)] == [A + "a"]
    assert set(digest([line("c")])) == {"c"}


@pytest.mark.parametrize("options", [[], ["-a"]])
def test_old_index_outlasts_a_run_that_fails(digest, tmp_path, options):
    digest([line("a")])
    with patch.object(disk, "sync_path", side_effect=KeyboardInterrupt):
        assert set(digest([line("b")], *options, status=130)) == {"a"}
    assert set(digest(["no log at all\n"], *options, status=1)) == {"a"}
    assert sorted(it.name for it in (tmp_path / "index").iterdir()) == [FILE, "lock"]
    lock = Lock(tmp_path / "index" / "lock", "{}")
    assert set(digest([line("b")], status=1)) == {"a"}
    assert "is being written" in digest.done.stderr
    lock.release()


def test_empty_source_does_not_replace_an_index(digest):
    digest([line("a")])
    assert set(digest([], status=1)) == {"a"}
    assert "nothing to read" in digest.done.stderr


def test_nothing_else_is_overwritten(digest, tmp_path):
    target = tmp_path / "index"
    digest(["no log at all\n"], status=1)
    assert not target.exists()
    target.mkdir()
    (target / "thesis.txt").write_text("mine")
    digest([line("a")], status=2)
    assert [it.name for it in target.iterdir()] == ["thesis.txt"]
    source = tmp_path / "crawl.log"
    assert "not an index" in command("dedupdigest", source, source, status=2).stderr
    (target / "thesis.txt").unlink()
    digest([line("a")])
    for pragma, message in [("user_version", "format version 9"), ("application_id", "another")]:
        with closing(sqlite3.connect(target / FILE)) as database:
            database.execute(f"PRAGMA {pragma} = 9")
        before = (target / FILE).read_bytes()
        assert message in command("dedupdigest", source, target, status=2).stderr
        assert (target / FILE).read_bytes() == before


def test_every_kind_of_source_gives_the_same_entries(tmp_path):
    job = tmp_path / "deep" / "job"
    pages = {A: page("a", "b", "gone"), A + "a": image("a", ETag='"x"'), A + "b": image("b")}
    Changing(pages).crawl(job, A, "archive.format=both")
    (tmp_path / "log.gz").write_bytes(gzip.compress((job / "logs/crawl.log").read_bytes()))
    files = [next(job.glob(f"{it}/*")) for it in ("warcs", "arcs")]
    found = []
    for source in (job, job / "logs/crawl.log", tmp_path / "log.gz", *files, tmp_path / "deep"):
        command("dedupdigest", source, tmp_path / "index")
        found.append(entries(tmp_path / "index"))
    assert set(found[0]) == {"a", "b"}
    assert all(it == found[0] for it in found)
    command("dedupdigest", "-e", job, tmp_path / "index")
    assert entries(tmp_path / "index")["a"].etag == '"x"'


def test_several_jobs_make_one_index(tmp_path):
    one, two, index = (tmp_path / name for name in ("one", "two", "index"))
    for job in (one, two):
        Changing({A + job.name: image(job.name)}).crawl(job, A + job.name)
    assert "Indexed 2 items" in command("dedupdigest", one, two / "warcs", one, index).stdout
    assert set(entries(index)) == {"one", "two"}
    assert "does not exist" in command("dedupdigest", one, tmp_path / "x", index, status=2).stderr
    assert "is not an index" in command("dedupdigest", one, two, status=2).stderr
    assert set(entries(index)) == {"one", "two"}


@pytest.mark.parametrize("source", ["", "logs/crawl.log", "warcs"])
def test_uncommitted_captures_are_left_out(tmp_path, source):
    job = tmp_path / "job"
    crash_before_commit(Changing({A: image("a")}).start(job, A))
    assert A in log(job)
    command("dedupdigest", job / source, tmp_path / "index")
    assert entries(tmp_path / "index") == {}


def test_damaged_record_is_left_out_and_the_rest_is_read(tmp_path):
    job = tmp_path / "job"
    Changing({A: page("a", "b"), A + "a": image("a"), A + "b": image("b")}).crawl(job, A)
    record = next(it for it in records(job, "response") if it.url == A + "a")
    content = bytearray((job / "warcs" / record.file).read_bytes())
    content[record.offset + 200] ^= 255
    (tmp_path / "x.warc.gz").write_bytes(content)
    said = command("dedupdigest", tmp_path / "x.warc.gz", tmp_path / "i", status=1).stderr
    assert "left out" in said
    assert "The index is incomplete" in said
    assert set(entries(tmp_path / "i")) == {"b"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.warc.gz", b"not an archive\n"),
        ("x.warc.gz", b""),
        ("x.arc", b"\0" * 100),
        ("x.log.gz", b"\x1f\x8b\x08 and then junk"),
    ],
)
def test_source_that_cannot_be_read_is_a_failure(digest, tmp_path, name, content):
    bad, good, index = tmp_path / name, tmp_path / "good.log", tmp_path / "index"
    bad.write_bytes(content)
    good.write_text(line("b"))
    assert f"nothing to read in {bad}" in command("dedupdigest", bad, index, status=1).stderr
    assert not index.exists()
    digest([line("a")])
    assert "left as it is" in command("dedupdigest", good, bad, index, status=1).stderr
    assert set(entries(index)) == {"a"}
    assert "incomplete" in command("dedupdigest", "-a", good, bad, index, status=1).stderr
    assert set(entries(index)) == {"a", "b"}


def test_unreadable_line_is_a_failure_and_the_rest_is_indexed(digest):
    assert set(digest([line("a"), "junk\n", line("b")], status=1)) == {"a", "b"}


def test_heritrixs_log_gives_the_dates_in_its_warc(tmp_path):
    found = []
    for source in (sample("crawl.log"), sample("*.warc.gz")):
        command("dedupdigest", "-m", "none", source, tmp_path / "index")
        found.append({(it.url, it.date, it.digest) for it in entries(tmp_path / "index").values()})
    assert len(found[0]) > 10
    assert found[0] <= found[1]


@pytest.mark.parametrize(
    ("url", "form"),
    [
        ("http://www12.a.test/b/?c=/", "http://a.test/b"),
        ("https://wwwx.test/www.b", "https://wwwx.test/www.b"),
        ("http://a.test/http://www.b/", "http://a.test/http://www.b"),
    ],
)
def test_equivalent_urls(url, form):
    assert stripped(url) == form


def test_wrong_usage(digest, tmp_path):
    for options in (["-m", "("], ["-i", "Reader"], ["-o", "ALL"]):
        assert digest([line("a")], *options, status=2) is None
    assert (
        "does not exist" in command("dedupdigest", tmp_path / "x", tmp_path / "i", status=2).stderr
    )
