import socket
import struct
import threading

import pytest
from twisted.internet.defer import CancelledError

from heritrixpy.settings.schema import NetworkSettings
from heritrixpy.urls.parse import authority_of, normalize
from heritrixpy.util.spool import Spooled
from tests.support.certificates import self_signed, server_context
from tests.support.web import CLOSE, drip, free_port, response

OK = b"HTTP/1.1 200 OK\r\n"


def test_connection_is_kept_and_stays_in_step(serve, fetch):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </s>\r\n\r\n"
    site = serve({"/a": hints + response("a"), "/b": response("b")})
    first, second = fetch(site.url + "a"), fetch(site.url + "b")
    assert (first.status, first.interim, first.body, second.body) == (200, hints, b"a", b"b")
    assert site.requests[0].connection == site.requests[1].connection
    assert first.request == site.requests[0].wire


@pytest.mark.parametrize(
    "wire, body, truncated",
    [
        (OK + b"\r\nto the close", b"to the close", ""),
        (OK + b"Content-Length: 9\r\n\r\nshort", b"short", "disconnect"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", b"2\r\nab\r\n", "disconnect"),
        (b"<html>no status line", b"<html>no status line", ""),
    ],
)
def test_server_closes(serve, fetch, wire, body, truncated):
    capture = fetch(serve({"/": [wire, CLOSE]}).url)
    assert (capture.head + capture.body, capture.body, capture.truncated) == (wire, body, truncated)


@pytest.mark.parametrize("start", [OK + b"\r\n", OK + b"Transfer-Encoding: chunked\r\n\r\n", b""])
def test_reset_is_not_the_end_of_a_body(fetch, start):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(9999)
            connection.sendall(start + b"half")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        capture = fetch(f"http://127.0.0.1:{listener.getsockname()[1]}/")
    assert (capture.body, capture.truncated) == (b"half", "disconnect")


def test_size_limit(serve, fetch):
    site = serve({"/5": response("12345"), "/6": response("123456")})
    results = [fetch(site.url + name, max_bytes=5) for name in "56"]
    assert [(it.body, it.truncated) for it in results] == [(b"12345", ""), (b"12345", "length")]


def test_endless_stream_is_spooled_and_cut(serve, fetch):
    site = serve({"/": drip(OK + b"\r\n", b"x" * 99_999, 0)})
    capture = fetch(site.url, max_stream_bytes=2_000_000)
    assert isinstance(capture.body, Spooled)
    assert (capture.body.size, capture.truncated) == (2_000_000, "length")


def test_deadlines(serve, fetch):
    site = serve({"/drip": drip(OK + b"\r\n", b"x", 0.01), "/mute": drip(b"", b"", 0.5)})
    assert fetch(site.url + "drip", timeout_seconds=3).truncated == "time"
    assert fetch(site.url + "mute", idle_timeout_seconds=0.1).status == -4


def test_failures_are_named(serve, fetch):
    site = serve({"/": [CLOSE], "/big": b"HTTP/1.1 100 x\r\n\r\n" * 99_000})
    assert fetch(f"http://127.0.0.1:{free_port()}/").cause == "connection-refused"
    assert fetch(site.url).cause == "connection-lost"
    assert fetch(site.url + "big").cause == "headers-too-large"


def test_ipv6(serve, fetch):
    site = serve({"/": response("six")}, "::1")
    assert fetch(site.url).body == b"six"
    assert site.requests[0].headers["host"] == f"[::1]:{site.port}"


@pytest.mark.parametrize(
    "name, days, labels",
    [
        ("a_b.test", 9, set()),
        ("a_b.test", -9, {"tls:expired"}),
        ("other.test", 9, {"tls:wrong-name"}),
    ],
)
def test_bad_certificates_are_fetched_and_labelled(serve, fetch, tmp_path, name, days, labels):
    context, names = server_context(self_signed(tmp_path, name, days)), []
    context.sni_callback = lambda connection, name, context: names.append(name)
    site = serve({"/": response("secret")}, tls=context)
    capture = fetch(f"https://a_b.test:{site.port}/", "127.0.0.1")
    assert (capture.body, names) == (b"secret", ["a_b.test"])
    assert set(capture.annotations) == {"tls:self-signed", *labels}


@pytest.mark.parametrize(
    "host", ["xn--ho-hia.example", "a_b.example", "hg--69.example", "💩.example"]
)
def test_odd_host_names(serve, fetch, tmp_path, host):
    plain = serve({"/": response("a")})
    secure = serve(plain.pages, tls=server_context(self_signed(tmp_path)))
    for site in plain, secure:
        url = normalize(site.url.replace("127.0.0.1", host))
        assert fetch(url, "127.0.0.1").body == b"a"
        assert site.requests[0].headers["host"] == authority_of(url)


def test_ipv6_over_tls(serve, fetch, tmp_path):
    site = serve({"/": response("six")}, "::1", server_context(self_signed(tmp_path, "::1")))
    assert fetch(site.url).annotations == ("tls:self-signed",)
    assert site.requests[0].headers["host"] == f"[::1]:{site.port}"


def test_request_is_the_url_as_it_is_spelled(serve, fetch):
    site = serve({})
    fetch(normalize("\n /a[1]{2}|\t3?\n", site.url))
    assert site.targets == ["/a[1]%7B2%7D|3?"]


def test_bind_address(serve, fetch, client):
    site, six = serve({"/": response("a")}), serve({}, "::1")
    client.settings = NetworkSettings(bind_address="127.0.0.7")
    assert fetch(site.url).status == 200
    assert site.requests[0].address == "127.0.0.7"
    assert fetch(six.url).cause == "bind-failed"


@pytest.mark.parametrize(
    "answer, detail",
    [
        (response(status=403), "answered 403"),
        (b"SSH-2.0\r\n", "did not speak HTTP"),
        ([CLOSE], "closed the connection"),
        (b"", "did not answer in time"),
    ],
    ids=range(4),
)
def test_proxy_that_opens_no_tunnel(serve, fetch, answer, detail):
    proxy = serve(lambda request: answer)
    patience = {"connect_timeout_seconds": 3, "idle_timeout_seconds": 0.1} if not answer else {}
    failure = fetch("https://[::1]/", proxy=proxy.origin, **patience)
    assert failure.cause == "proxy-refused"
    assert failure.detail.endswith(detail)
    assert proxy.requests[0].wire.startswith(b"CONNECT [::1]:443 HTTP/1.1\r\nHost: [::1]:443\r\n")


def test_proxy_that_is_down_is_not_the_site_s_fault(serve, fetch):
    site = serve({})
    assert fetch(site.url, proxy=f"127.0.0.1:{free_port()}").cause == "proxy-failed"
    assert not site.requests


@pytest.mark.parametrize("is_tls", [False, True])
def test_nothing_is_sent_once_leave_is_withdrawn(serve, client, fetch, tmp_path, is_tls):
    """Under TLS it is withdrawn between the connection and the end of the handshake."""
    tls = server_context(self_signed(tmp_path)) if is_tls else None
    site = serve({"/": response("a")}, tls=tls)
    client.may_send = iter([True, False] if is_tls else [False]).__next__
    with pytest.raises(CancelledError):
        fetch(site.url + "forbidden")
    client.may_send = lambda: True
    assert fetch(site.url).body == b"a"
    assert site.targets == ["/"]
