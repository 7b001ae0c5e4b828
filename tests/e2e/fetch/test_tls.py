"""Old and broken TLS servers, played by an implementation that is not OpenSSL."""

import socket
import ssl
import threading
from contextlib import ExitStack, suppress

import pytest
import tlslite
from msgspec.structs import replace
from tlslite.constants import ExtensionType
from tlslite.mathtls import FFDHE_PARAMETERS
from tlslite.messages import ServerHello

from heritrixpy.http.request import Secrets, build_request
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import Settings
from tests.support.certificates import self_signed, server_context, trusting
from tests.support.proxy import proxy, raw_server, reset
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
                connection.write(response("old", Connection="close"))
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
def trusted(certificate):
    with trusting(certificate):
        yield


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


def alert(number):
    def send(connection):
        connection.sendall(b"\x15\x03\x03\x00\x02\x02" + bytes([number]))

    return send


OBJECTION, UNKNOWN_NAME = alert(40), alert(112)
DROPS = {
    "close": socket.socket.close,
    "reset": reset,
    "internal error": alert(80),
    "not TLS": lambda connection: connection.sendall(response(status=503)),
}


@pytest.fixture
def troubled(certificate):
    """troubled(mishaps) starts a good server, whose handshakes first use up that list."""
    context, names, requests = server_context(certificate), [], []
    context.sni_callback = lambda _, name, __: names.append(name)

    def start(mishaps, closes=True):
        def handle(connection):
            if mishaps:
                connection.recv(9999)
                mishaps.pop(0)(connection)
                return
            with context.wrap_socket(connection, server_side=True) as secure:
                while request := secure.recv(9999):
                    requests.append(request)
                    secure.sendall(response("a", Connection="close" if closes else "keep-alive"))

        return stack.enter_context(raw_server(handle)), names, requests

    with ExitStack() as stack:
        yield start


def weakened(capture):
    return [it for it in capture.annotations if it.startswith(("tls:legacy", "tls:no-sni"))]


@pytest.mark.parametrize("mishap", [*DROPS.values(), OBJECTION], ids=[*DROPS, "objection"])
def test_one_failed_handshake_is_tried_again_as_it_was(fetch, troubled, mishap):
    port, names, _ = troubled([mishap])
    assert not weakened(fetch(f"https://a.test:{port}/", "127.0.0.1"))
    assert names == ["a.test"]


@pytest.mark.parametrize("drop", DROPS)
def test_dropped_handshakes_do_not_weaken_the_offer(fetch, troubled, drop):
    port, names, _ = troubled([DROPS[drop]] * 5)
    *failures, capture = (fetch(f"https://a.test:{port}/", "127.0.0.1") for _ in range(3))
    assert [it.cause for it in failures] == ["tls-failed"] * 2
    assert not weakened(capture)
    assert names == ["a.test"]


def test_server_that_always_closes_gets_one_older_offer_with_its_name(fetch, troubled):
    """That is how old Windows servers refuse a hello."""
    port, names, _ = troubled([reset] * 6)
    *_, old, new = (fetch(f"https://a.test:{port}/", "127.0.0.1") for _ in range(4))
    assert (weakened(old), weakened(new)) == (["tls:legacy-TLSv1.3"], [])
    assert names == ["a.test"] * 2


@pytest.mark.parametrize("mishap", [OBJECTION, UNKNOWN_NAME], ids=["legacy", "no SNI"])
def test_forged_objections_do_not_last(fetch, troubled, mishap):
    port, names, _ = troubled([mishap] * 2)
    assert weakened(fetch(f"https://a.test:{port}/", "127.0.0.1"))
    assert not weakened(fetch(f"https://a.test:{port}/", "127.0.0.1"))
    assert names[-1] == "a.test"


def test_forced_fallback_gets_no_secret_and_the_next_connection_does(
    wait, client, fetch, troubled, trusted
):
    mishaps, login = [OBJECTION] * 2, Secrets({"X-Key": "s3cret"}, needs_trust=True)
    port, _, requests = troubled(mishaps, closes=False)
    url = f"https://127.0.0.1:{port}/"
    assert fetch(url, secrets=login).cause == "login-untrusted"
    mishaps += [OBJECTION] * 2
    capture = wait(client.fetch, with_secure_cookie(url), "127.0.0.1")
    assert "cookies-withheld" in capture.annotations
    assert len(requests) == 1
    assert b"secure=2" not in requests[0]
    assert fetch(url, secrets=login).annotations == ()
    assert b"s3cret" in requests[1]


def test_old_version_is_remembered_while_the_server_chooses_it(fetch, old_server, monkeypatch):
    url, settings = old_server
    handshakes, begin = [], tlslite.TLSConnection.handshakeServer
    monkeypatch.setattr(
        tlslite.TLSConnection,
        "handshakeServer",
        lambda self, **given: (handshakes.append(1), begin(self, **given)),
    )
    settings.maxVersion, settings.versions = (3, 1), [(3, 1)]
    fetch(url)
    handshakes.clear()
    assert weakened(fetch(url)) == ["tls:legacy-TLSv1"]
    assert len(handshakes) == 1
    settings.maxVersion, settings.versions = (3, 3), [(3, 3)]
    fetch(url)
    assert not weakened(fetch(url))


@pytest.mark.parametrize("is_tunnelled", [False, True])
@pytest.mark.parametrize(
    "ending, truncated",
    [
        ("close_notify", ""),
        ("close_notify, then reset", ""),
        ("close", ""),
        ("reset", "disconnect"),
        ("close within a record", "disconnect"),
        ("close within a record's header", "disconnect"),
        ("damaged record", "disconnect"),
    ],
)
def test_end_of_a_body_of_undeclared_length(fetch, certificate, ending, truncated, is_tunnelled):
    body = b"x" * 20_000

    def handle(connection):
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        secure = server_context(certificate).wrap_bio(incoming, outgoing, server_side=True)
        while data := connection.recv(9999):
            incoming.write(data)
            with suppress(ssl.SSLWantReadError):
                secure.read()
                break
            connection.sendall(outgoing.read())
        secure.write(b"HTTP/1.1 200 OK\r\n\r\n" + body)
        connection.sendall(outgoing.read())
        if "record" in ending:
            secure.write(b"more")
            record = outgoing.read()
            damaged = record[:-1] + bytes([record[-1] ^ 1])
            cut = record[:3] if "header" in ending else record[:-1]
            connection.sendall(damaged if "damaged" in ending else cut)
        if "close_notify" in ending:
            with suppress(ssl.SSLWantReadError):
                secure.unwrap()
            connection.sendall(outgoing.read())
        if "reset" in ending:
            reset(connection)

    with raw_server(handle) as port, proxy() as (through, _):
        capture = fetch(f"https://127.0.0.1:{port}/", proxy=through if is_tunnelled else "")
    assert (capture.body, capture.truncated) == (body, truncated)
