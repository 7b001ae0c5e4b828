"""What the writers of crawl.log and the journal put down, their readers give back."""

import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritrixpy.logs.crawl_log import crawl_line, read_crawl_log
from heritrixpy.logs.journal import QUEUED, JournalEvent, event_line, read_journal
from heritrixpy.model import CrawlURI, Outcome
from heritrixpy.urls.parse import normalize
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import one_field

TEXT = st.text(max_size=8) | st.text(" \t\r\n\x0b\x1c\x85\u2028:,%a", max_size=8)
URLS = TEXT.map(lambda path: normalize(f"http://a.example/{path}"))
URIS = st.builds(
    CrawlURI, URLS, st.just(b""), st.text("LEXRPIM", max_size=9), URLS | st.just(""), URLS
)
OUTCOMES = st.builds(
    Outcome,
    URIS,
    st.sampled_from([1, 200, 999, -2, -9998]),
    size=st.integers(0, 10**12),
    mime=st.sampled_from(["", "text/html"]),
    annotations=st.tuples(TEXT.map("note:{}".format)),
)
PIECES = [
    *(b"F+", b"Fs", b"T", b"http://a.example/", b"2004-02-25T02:36:06.123Z", b"200", b"-", b"L"),
    *(
        b" - " * 10,
        b" ",
        b"\n",
        b"\r",
        b"\0",
        b"\xff\xfe",
        b"\x1f\x8b",
        b"\x1f\x8b\x08\0",
        b"\xc2\xb2",
    ),
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "log"


@given(st.lists(OUTCOMES, max_size=4))
def test_crawl_log_gives_back_each_outcome(file, outcomes):
    file.write_text("".join(crawl_line(it, 1e9) for it in outcomes))
    lines = list(read_crawl_log(file, warn=pytest.fail))
    for line, outcome in zip(lines, outcomes, strict=True):
        uri = outcome.uri
        assert (line.url, line.hops, line.via, line.source) == (
            uri.url,
            uri.hops,
            uri.via,
            uri.source,
        )
        assert (line.status, line.mime, line.extra) == (outcome.status, outcome.mime, "")
        assert line.size == (outcome.size if outcome.status > 0 else None)
        assert line.annotations == one_field(outcome.annotations[0])


@given(st.lists(OUTCOMES, min_size=2, max_size=4), st.data())
def test_crawl_log_that_is_cut_anywhere_has_its_whole_lines_and_no_wrong_url(file, outcomes, data):
    lines = [crawl_line(it, 1e9) for it in outcomes]
    text = "".join(lines)
    text = text[: data.draw(st.integers(len(lines[0]), len(text)))]
    file.write_text(text)
    urls = [line.url for line in read_crawl_log(file)]
    assert urls == [it.uri.url for it in outcomes[: len(urls)]]
    assert len(urls) >= text.count("\n")


@given(st.lists(URIS, min_size=1, max_size=4), st.data())
def test_journal_that_is_cut_anywhere_has_its_whole_members_and_no_wrong_event(file, uris, data):
    members = [gzip.compress(event_line(QUEUED, it).encode()) for it in uris]
    whole = data.draw(st.integers(1, len(members)))
    torn = b"".join(members[whole:][:1])
    file.write_bytes(b"".join(members[:whole]) + torn[: data.draw(st.integers(0, len(torn)))])
    events = list(read_journal(file))
    assert events == [JournalEvent(QUEUED, it.url, it.hops, it.via) for it in uris[: len(events)]]
    assert len(events) >= whole


@pytest.mark.parametrize("read", [read_crawl_log, read_journal])
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_bytes_are_read_or_refused_by_name(file, read, pieces):
    file.write_bytes(b"".join(pieces))
    with suppress(CrawlError):
        assert all(len(it.url.split()) <= 1 for it in read(file))
