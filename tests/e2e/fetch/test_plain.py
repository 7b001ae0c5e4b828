"""Seed lists and webhooks."""

import ssl

import certifi
import pytest
from OpenSSL import SSL

from heritrixpy.fetch import tls
from heritrixpy.fetch.plain import request
from heritrixpy.settings.schema import NetworkSettings
from heritrixpy.util.errors import CrawlError
from tests.support.certificates import self_signed, server_context, trusting
from tests.support.proxy import proxy, raw_server, reset
from tests.support.web import CLOSE, free_port, redirect, response

LOGIN = b"Proxy-Authorization: Basic dTpw\r\n"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("plain"), "localhost")


@pytest.fixture
def get(wait, reactor):
    return lambda url, json=None, **network: wait(
        request, reactor, url, 30, json, network=NetworkSettings(**network)
    )


@pytest.fixture
def secure(serve, certificate):
    site = serve({"/": response("list")}, tls=server_context(certificate))
    site.url = f"https://localhost:{site.port}/"
    return site


@pytest.mark.parametrize("json", [None, b"{}"])
def test_https_goes_through_a_tunnel(get, secure, certificate, json):
    with proxy(LOGIN) as (url, heads), trusting(certificate):
        assert get(secure.url, json, proxy=url, proxy_user="u", proxy_password="p")[1] == b"list"
    assert [it.split()[:2] for it in heads] == [[b"CONNECT", b"localhost:%d" % secure.port]]
    assert secure.requests[0].wire.endswith(json or b"\r\n")


def test_redirect_stays_on_the_proxy_and_the_site_gets_no_proxy_login(
    get, serve, secure, certificate
):
    plain = serve({"/": redirect(secure.url)})
    with proxy(LOGIN) as (url, heads), trusting(certificate):
        assert get(plain.url, proxy=url, proxy_user="u", proxy_password="p") == (200, b"list")
    assert heads[0].startswith(f"GET {plain.url} ".encode())
    assert heads[1].startswith(b"CONNECT")
    assert "proxy-authorization" not in secure.requests[0].headers


def test_nothing_goes_round_a_proxy_that_fails(get, serve, secure):
    for site in serve({}), secure:
        with proxy(LOGIN) as (url, _), pytest.raises(CrawlError, match="proxy-password"):
            get(site.url, proxy=url)
        with pytest.raises(CrawlError, match="cannot reach the proxy"):
            get(site.url, proxy=f"127.0.0.1:{free_port()}")
        assert not site.requests


def test_bind_address(get, serve):
    site = serve({})
    get(site.url, bind_address="127.0.0.7")
    assert site.requests[0].address == "127.0.0.7"


def test_bad_certificate_gets_no_request(get, secure, certificate):
    with pytest.raises(CrawlError, match=r"tls:self-signed.*SSL_CERT_FILE"):
        get(secure.url)
    with trusting(certificate), pytest.raises(CrawlError, match="tls:wrong-name"):
        get(secure.origin)
    assert not secure.requests


def test_list_that_a_reset_cuts_is_refused(get, serve):
    start = b"HTTP/1.1 200 OK\r\n\r\nhttp://a.test/"

    def cut(connection):
        connection.recv(9999)
        connection.sendall(start)
        reset(connection)

    with raw_server(cut) as port, pytest.raises(CrawlError, match="broke before the end"):
        get(f"http://127.0.0.1:{port}/")
    assert get(serve({"/": [start, CLOSE]}).url) == (200, b"http://a.test/")


def test_roots_where_the_system_has_none(get, fetch, secure, certificate, monkeypatch, tmp_path):
    nothing = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nothing)
    monkeypatch.setattr(SSL.Context, "set_default_verify_paths", lambda _: None)
    monkeypatch.setattr(certifi, "where", lambda: str(certificate))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with trusting(self_signed(tmp_path)), pytest.raises(CrawlError, match="certificate is bad"):
        get(secure.url)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    try:
        assert get(secure.url) == (200, b"list")
        assert fetch(secure.url, "127.0.0.1").annotations == ()
    finally:
        tls._context.cache_clear()
