"""Requests other than a plain GET go through the frontier, each under its own key."""

import gzip

from heritrixpy.model import RequestSpec
from tests.support.output import records
from tests.support.simulation import Web
from tests.support.web import page, response

A = "http://a.example/"
API = f"{A}api"
REQUESTS = [
    RequestSpec(API),
    RequestSpec(API, "HEAD"),
    RequestSpec(API, "POST", b"page=1", "application/x-www-form-urlencoded"),
    RequestSpec(API, "POST", b"page=2", "application/x-www-form-urlencoded"),
    RequestSpec(API, range=(0, 9)),
    RequestSpec(API, range=(10, None)),
]


def test_each_request_is_archived_once_across_a_restart(tmp_path):
    web = Web({A: page(), API: response("the same answer", mime="text/plain")})
    for most in (3, 0):
        run = web.start(tmp_path, A, "dedup.within-crawl=true", f"limits.max-documents={most}")
        context = run.crawl.context
        context.transaction.queue(context.config.uri_for(it, "E", A) for it in REQUESTS)
        run.finish()

    sent = [it.block for it in records(tmp_path, "request") if it.url == API]
    assert [it.split()[0] for it in sent] == [it.method.encode() for it in REQUESTS]
    assert [it.rpartition(b"\n")[2] for it in sent] == [it.body for it in REQUESTS]
    assert b"Range: bytes=10-\r\n" in sent[-1]
    assert not records(tmp_path, "revisit")
    assert gzip.decompress((tmp_path / "logs/recover.gz").read_bytes()).count(b"/api") == 2


def test_plain_get_has_the_key_that_format_1_gave_it(tmp_path):
    config = Web({}).crawl(tmp_path, A).crawl.context.config
    assert config.uri_for(RequestSpec(API)).key.hex() == "b26db5ccfe9e85715d0d4245"
