import gzip
import tracemalloc

import pytest

from heritrixpy.model import Capture, CrawlURI, FetchStatus
from heritrixpy.process.messages import Setup, Task
from heritrixpy.process.pipeline import Pipeline
from heritrixpy.urls.seen_keys import fingerprint


def task(url, body, **headers):
    headers = {"content-type": "text/html"} | {k.replace("_", "-"): v for k, v in headers.items()}
    capture = Capture(200, 0, 0, "192.0.2.1", body, b"GET", b"HTTP/1.1 200 OK\r\n\r\n", headers)
    return Task(CrawlURI(url, fingerprint(url)), capture)


def process(tmp_path, tasks):
    return Pipeline(Setup({}, ["http://(test,a,"], str(tmp_path)), 1).process(tasks)


def test_tasks_that_end_early_or_fail_keep_their_places(tmp_path):
    pages = [task(f"http://a.test/{n}", b'<a href="%d.html">' % n) for n in range(2)]
    # Chunked, but with no header that says so, which no client of ours hands on.
    broken = Task(pages[0].uri, Capture(200, 0, 0, "", b"0\r\n\r\n", chunked=True))
    look_up = Task(CrawlURI("dns:a.test", b""), Capture(200, 0, 0, "", b"", protocol="dns"))
    results = process(tmp_path, [pages[0], look_up, broken, pages[1]])
    assert [it.outcome.status for it in results] == [200, 200, FetchStatus.RUNTIME_ERROR, 200]
    assert [[link.url for link in it.outlinks] for it in results] == [
        ["http://a.test/0.html"],
        [],
        [],
        ["http://a.test/1.html"],
    ]


LONG_BODY = b" " * 1_000_000 + b'<a href="/last">'
LONG_LINKS = b'<base href="/%s/">' % (b"x" * 5000) + b"".join(
    b'<a href="%d">' % n for n in range(200)
)


@pytest.mark.parametrize("page", [LONG_BODY, LONG_LINKS], ids=["body", "links"])
def test_a_megabyte_from_each_small_response_does_not_add_up(tmp_path, page):
    body = gzip.compress(page)
    tasks = [task(f"http://a.test/{n}", body, content_encoding="gzip") for n in range(40)]
    tracemalloc.start()
    try:
        results = process(tmp_path, tasks)
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
    assert results[0].outlinks
    assert all(it.records for it in results)
