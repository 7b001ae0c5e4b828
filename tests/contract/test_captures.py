"""What `Captures` promises, whether it is given a job or only the job's archive files."""

import gzip
import os
import shutil
import subprocess
import sys
import tracemalloc
from hashlib import sha1

import pytest

from heritrixpy.archive.reader import Damage
from heritrixpy.captures.records import MissingOriginal
from heritrixpy.captures.store import Captures
from heritrixpy.http.payload import decoded
from heritrixpy.model import RequestSpec
from heritrixpy.util.errors import CrawlError, UsageError
from tests.support.recrawls import DAY, A, Changing, chunked, image, originals, tagged
from tests.support.replay import warc_record
from tests.support.web import page, redirect, response

API = A + "api"
FORM = "application/x-www-form-urlencoded"


@pytest.fixture(params=["job", "files"])
def given(request):
    """Gives the path of a job, or that of a directory with nothing but its archives."""

    def path_for(job):
        if request.param == "job":
            return job
        copy = job.with_name(f"{job.name}-files")
        copy.mkdir()
        for archive in job.glob("*arcs/*"):
            shutil.copy(archive, copy)
        return copy

    return path_for


def answer(captures, request, at=None):
    """The status and the payload, or None."""
    capture = captures.lookup(RequestSpec(request) if isinstance(request, str) else request, at)
    if not capture:
        return None
    with captures.open(capture) as opened:
        return opened.status, b"".join(opened.payload())


def headers(captures, url):
    with captures.open(captures.lookup(RequestSpec(url))) as opened:
        return opened.headers


@pytest.mark.parametrize("format", ["warc", "arc", "both"])
def test_plain_responses(tmp_path, given, format):
    zipped = gzip.compress(b"packed")
    pages = {
        A + "plain": response("text", X_Note="kept"),
        A + "chunked": chunked("k"),
        A + "zipped": response(zipped, Content_Encoding="gzip"),
        A + "moved": redirect(A + "plain"),
        A + "old": b"an answer with no head",
    }
    Changing(pages).crawl(tmp_path / "job", *pages, A + "none", f"archive.format={format}")
    with Captures([given(tmp_path / "job")]) as captures:
        assert [answer(captures, url) for url in [*pages, A + "none", A + "unasked"]] == [
            (200, b"text"),
            (200, b"k" * 100),
            (200, zipped),
            (302, b""),
            (200, b"an answer with no head"),
            (404, b"gone"),
            None,
        ]
        assert headers(captures, A + "plain")["x-note"] == "kept"
        with captures.open(captures.lookup(RequestSpec(A + "zipped"))) as opened:
            assert decoded(opened.buffered(1000), 1000) == b"packed"


@pytest.fixture
def recrawl(tmp_path):
    """`two` has a revisit with a head of its own, a 304, and a changed page."""
    pages = {"same": image("s"), "tagged": tagged(image("t")), "news": image("monday")}
    web = Changing({A + name: it for name, it in pages.items()})
    web.crawl(tmp_path / "one", *web.pages)
    web.next_day(
        {
            A + "same": chunked("s").replace(b"\r\n", b"\r\nX-Day: 2\r\n", 1),
            A + "news": image("tuesday"),
        }
    )
    web.crawl(tmp_path / "two", *web.pages, "dedup.since=../one", "archive.prefix=two")
    assert set(originals(tmp_path / "two")) == {A + "same", A + "tagged"}
    return web


def test_revisits_have_their_originals_payload(tmp_path, given, recrawl):
    with Captures([given(tmp_path / "two")], others=[given(tmp_path / "one")]) as captures:
        assert answer(captures, A + "same") == (200, b"s" * 100)
        assert headers(captures, A + "same") == {
            "content-type": "image/png",
            "x-day": "2",
            "content-length": "100",
        }
        assert answer(captures, A + "tagged") == (200, b"t" * 100)
        assert headers(captures, A + "tagged")["etag"] == '"1"'
        assert answer(captures, A + "news", at=0) == (200, b"tuesday" * 100)


def test_a_job_leads_to_the_crawl_that_it_repeats(tmp_path, recrawl):
    with Captures([tmp_path / "two"]) as captures:
        assert answer(captures, A + "tagged") == (200, b"t" * 100)
    (tmp_path / "one/warcs").rename(tmp_path / "vault")
    with Captures([tmp_path / "two"]) as captures, pytest.raises(CrawlError, match="put it back"):
        answer(captures, A + "tagged")
    with Captures([tmp_path / "two"], others=[tmp_path / "vault"]) as captures:
        assert answer(captures, A + "tagged") == (200, b"t" * 100)


def test_a_revisit_without_its_original_is_an_error(tmp_path, given, recrawl):
    shutil.rmtree(tmp_path / "one")
    with Captures([given(tmp_path / "two")]) as captures:
        for name in ("same", "tagged"):
            with pytest.raises(MissingOriginal, match=A + name):
                answer(captures, A + name)


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_of_several_jobs_the_capture_nearest_in_time_answers(tmp_path, given, recrawl, order):
    now = recrawl.clock.seconds()
    times = {
        None: b"tuesday",
        0: b"monday",
        now - 0.6 * DAY: b"monday",
        now - 0.4 * DAY: b"tuesday",
    }
    with Captures([given(tmp_path / name) for name in order]) as captures:
        for at, text in times.items():
            assert answer(captures, A + "news", at) == (200, text * 100)


def crawl_requests(job, answers, *settings):
    run = Changing({A: page(), API: list(answers.values())}).start(job, A, *settings)
    context = run.crawl.context
    context.transaction.queue(context.config.uri_for(it, "E", A) for it in answers)
    run.finish()


@pytest.mark.parametrize("format", ["warc", "both"])
def test_method_body_and_range_tell_requests_apart(tmp_path, given, format):
    answers = {
        RequestSpec(API): (200, b"0123456789"),
        RequestSpec(API, "HEAD"): (200, b""),
        RequestSpec(API, "POST", b"page=1", FORM): (200, b"first"),
        RequestSpec(API, "POST", b"page=2", FORM): (200, b"second"),
        RequestSpec(API, range=(0, 3)): (206, b"0123"),
        RequestSpec(API, range=(4, None)): (206, b"456789"),
    }
    wires = {it: response(body, status) for it, (status, body) in answers.items()}
    crawl_requests(tmp_path / "job", wires, f"archive.format={format}")
    with Captures([given(tmp_path / "job")]) as captures:
        assert {it: answer(captures, it) for it in answers} == answers
        assert answer(captures, RequestSpec(API, "POST", b"page=3", FORM)) is None
        assert answer(captures, RequestSpec(API, range=(1, 2))) == (200, b"0123456789")


@pytest.mark.parametrize("setting", ["archive.requests=true", "archive.format=arc"])
def test_a_part_never_answers_for_the_whole(tmp_path, given, setting):
    crawl_requests(tmp_path / "job", {RequestSpec(API, range=(0, 1)): response("01", 206)}, setting)
    with Captures([given(tmp_path / "job")]) as captures:
        assert answer(captures, API) is None


def test_a_large_body_is_streamed(tmp_path, given):
    body = os.urandom(1000) * 40_000
    Changing({A: response(body, mime="video/mp4")}).crawl(tmp_path / "job", A)
    path, hasher = given(tmp_path / "job"), sha1()
    tracemalloc.start()
    try:
        with Captures([path]) as captures, captures.open(captures.lookup(RequestSpec(A))) as opened:
            for block in opened.payload():
                hasher.update(block)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert hasher.digest() == sha1(body).digest()
    assert peak < len(body) / 10


def test_a_running_job_answers_as_of_its_latest_commit(tmp_path):
    web = Changing({A: page("a"), A + "a": page("b"), A + "b": response("last")})
    run = web.start(tmp_path, A).until(lambda: A + "a" in web.urls)
    with Captures([tmp_path]) as captures:
        front = captures.lookup(RequestSpec(A))
        assert list(tmp_path.glob("warcs/*.open"))
        assert answer(captures, A)[0] == 200
        assert answer(captures, A + "b") is None
        run.finish()
        assert not list(tmp_path.glob("warcs/*.open"))
        assert answer(captures, A + "b") == (200, b"last")
        with captures.open(front) as opened:
            assert b'href="a"' in b"".join(opened.payload())


def test_other_peoples_records(tmp_path):
    records = [
        warc_record("resource", "urn:view:a", b"picture", "image/png"),
        warc_record("response", A, response("whole")),
        warc_record("response", A, response(status=304), WARC_Date="2028-01-01T00:00:00Z"),
        warc_record("response", A + "cut", response("sta"), WARC_Truncated="time"),
        warc_record("revisit", A + "moved", redirect(A), WARC_Payload_Digest="sha1:X"),
        b"junk",
    ]
    (tmp_path / "a.warc").write_bytes(b"".join(records))
    warnings = []
    with Captures([tmp_path / "a.warc"], warn=warnings.append) as captures:
        assert answer(captures, "urn:view:a") == (200, b"picture")
        assert answer(captures, A) == (200, b"whole")
        assert answer(captures, A + "moved") == (302, b"")
        with captures.open(captures.lookup(RequestSpec(A + "cut"))) as opened:
            assert opened.truncated == "time"
    assert len(warnings) == 1
    with pytest.raises(UsageError, match="does not exist"):
        Captures([tmp_path / "none"])


def test_a_damaged_body_does_not_pass_for_whole(tmp_path):
    Changing({A: image("i")}).crawl(tmp_path, A, "archive.requests=false", "archive.metadata=false")
    with Captures([tmp_path]) as captures:
        capture = captures.lookup(RequestSpec(A))
        with open(capture.file, "r+b") as file:
            file.truncate(file.seek(-4, os.SEEK_END))
        with pytest.raises(Damage):
            answer(captures, A)


def test_no_reactor_is_needed(tmp_path):
    Changing({A: response("text")}).crawl(tmp_path, A)
    script = f"""
import sys
from pathlib import Path
from heritrixpy.captures.store import Captures
from heritrixpy.model import RequestSpec

with Captures([Path(sys.argv[1])]) as captures:
    with captures.open(captures.lookup(RequestSpec({A!r}))) as response:
        print(b"".join(response.payload()), "twisted.internet.reactor" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]) == b"b'text' False\n"
