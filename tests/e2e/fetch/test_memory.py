"""The collector seldom runs in a crawl, so a closed connection must not wait for it."""

import gc
import ssl

import pytest
from OpenSSL import SSL

from heritrixpy.fetch.connection import Connection
from tests.support.certificates import self_signed, server_context
from tests.support.commands import until
from tests.support.web import CLOSE, response

ENDINGS = {
    "by us": response("page", Connection="close"),
    "by the server while idle": [response("page"), CLOSE],
    "within the body": [response("page")[:-1], CLOSE],
    "within the head": [b"HTTP/1.1 200", CLOSE],
}


@pytest.fixture
def leftovers():
    def present():
        return {id(it) for it in gc.get_objects() if type(it) in (Connection, SSL.Connection)}

    gc.collect()
    gc.disable()
    before = present()
    yield lambda: present() - before
    gc.enable()


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_closed_connection_is_freed_at_once(ending, is_secure, leftovers, fetch, serve, tmp_path):
    tls = server_context(self_signed(tmp_path)) if is_secure else None
    site = serve({"/": ENDINGS[ending]}, tls=tls)
    fetch(site.url)
    assert site.targets == ["/"]
    until(lambda: not leftovers())


def test_failed_handshakes_are_freed_at_once(leftovers, fetch, serve):
    site = serve({}, tls=ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))  # It has no certificate.
    assert fetch(site.url).cause == "tls-failed"
    until(lambda: not leftovers())
