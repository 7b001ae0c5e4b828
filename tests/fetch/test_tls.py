"""Old and broken TLS servers, played by an implementation that is not OpenSSL."""

import socket
import ssl
import threading
from contextlib import suppress

import pytest
import tlslite
from msgspec.structs import replace
from tlslite.constants import ExtensionType
from tlslite.mathtls import FFDHE_PARAMETERS
from tlslite.messages import ServerHello

from heritrixpy.fetch import tls
from heritrixpy.fetch.request import Secrets, build_request
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import Settings
from tests.support.certificates import self_signed, server_context
from tests.support.web import response


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def old_server(certificate):
    pem, settings = certificate.read_text(), tlslite.HandshakeSettings()
    chain = tlslite.X509CertChain([tlslite.X509().parse(pem)])
    key = tlslite.parsePEMKey(pem, private=True, implementations=["python"])
    settings.maxVersion, settings.versions = (3, 3), [(3, 3), (3, 2), (3, 1)]

    def run():
        while True:
            try:
                connection = tlslite.TLSConnection(listener.accept()[0])
            except OSError:
                return
            with suppress(OSError, tlslite.errors.BaseTLSException):
                connection.handshakeServer(certChain=chain, privateKey=key, settings=settings)
                connection.read()
                connection.write(response("old"))
            connection.sock.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, daemon=True).start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}/", settings
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    "flaw, label",
    [
        ("none", None),
        ("TLS 1.0", "tls:legacy-TLSv1"),
        ("small DH key", "tls:legacy-TLSv1.2"),
        ("tiny DH key, or RSA", "tls:legacy-TLSv1.2"),
        ("no secure renegotiation", "tls:legacy-TLSv1.2"),
    ],
)
def test_weaker_settings_are_tried_and_recorded(fetch, old_server, monkeypatch, flaw, label):
    url, settings = old_server
    if flaw == "TLS 1.0":
        settings.minVersion = settings.maxVersion = (3, 1)
        settings.versions = [(3, 1)]
    elif flaw == "small DH key":
        settings.keyExchangeNames, settings.dhGroups = ["dhe_rsa"], []
        settings.dhParams = FFDHE_PARAMETERS["RFC2409 group 2"]
    elif flaw == "tiny DH key, or RSA":
        settings.keyExchangeNames, settings.dhGroups = ["dhe_rsa", "rsa"], []
        settings.dhParams = FFDHE_PARAMETERS["RFC2409 group 1"]
    elif flaw == "no secure renegotiation":
        write = ServerHello.write

        def without(hello):
            kept = [it for it in hello.extensions if it.extType != ExtensionType.renegotiation_info]
            hello.extensions = kept
            return write(hello)

        monkeypatch.setattr(ServerHello, "write", without)
    capture = fetch(url)
    assert capture.body == b"old"
    assert set(capture.annotations) == {"tls:self-signed", label} - {None}


def test_server_that_objects_to_any_name(fetch, serve, certificate):
    context = server_context(certificate)
    context.sni_callback = lambda _, name, __: (
        ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME if name else None
    )
    site = serve({"/": response("a")}, tls=context)
    assert "tls:no-sni" in fetch(f"https://a.test:{site.port}/", "127.0.0.1").annotations


def test_login_is_not_sent_past_a_bad_certificate(fetch, serve, certificate):
    site = serve({"/": response("a")}, tls=server_context(certificate))
    careful = Secrets({"X-Key": "s3cret"}, needs_trust=True)
    assert fetch(site.url, secrets=careful).cause == "login-untrusted"
    assert fetch(site.url).status == 200
    assert "tls:self-signed" in fetch(site.url, secrets=careful).detail  # On the kept connection.
    assert len(site.requests) == 1


@pytest.fixture
def trusted(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls._context.cache_clear()
    yield
    tls._context.cache_clear()


def with_secure_cookie(url):
    uri = CrawlURI(url, b"")
    return replace(
        build_request(uri, Settings(), "plain=1; secure=2"),
        untrusted=build_request(uri, Settings(), "plain=1"),
    )


@pytest.mark.parametrize("host, is_sent", [("127.0.0.1", True), ("other.test", False)])
def test_secure_cookie_needs_a_good_certificate(
    wait, client, serve, certificate, trusted, host, is_sent
):
    site = serve({"/": response("a")}, tls=server_context(certificate))
    request = with_secure_cookie(f"https://{host}:{site.port}/")
    for turn in range(2):  # On a new connection, then on the kept one.
        capture, seen = wait(client.fetch, request, "127.0.0.1"), site.requests[turn]
        assert seen.headers["cookie"] == ("plain=1; secure=2" if is_sent else "plain=1")
        assert capture.request == seen.wire
        assert ("cookies-withheld" in capture.annotations) != is_sent
    assert site.requests[0].connection == site.requests[1].connection
