"""Names from a real DNS server, and what the console says when a name or TLS fails."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlencode

import pytest

from tests.support.certificates import self_signed, server_context
from tests.support.console import WebTwistd
from tests.support.dnsmasq import dnsmasq
from tests.support.proxy import raw_server
from tests.support.web import Site, page, response

FAILURES = {
    "missing": ("No site has this name", "has no address"),
    "broken": ("The name could not be looked up", "SERVFAIL"),
    "silent": ("Looking the name up took too long", "dns.timeout-seconds"),
    "plain": ("No secure connection could be made", "does not speak HTTPS on this port"),
}
"""By host: the words in a list, and something more that Why says."""
CERTIFICATES = {
    "expired": "certificate has expired",
    "misnamed": "certificate is for another name",
    "homemade": "certificate is self-signed",
}
_SERVFAIL = b"\x81\x82"


@contextmanager
def broken_name_server():
    """It fails at names under `broken`, and is silent about the rest. Yields its port."""

    def answer():
        with suppress(OSError):
            while (asked := server.recvfrom(512))[0]:
                if b"\x06broken" in asked[0]:
                    server.sendto(asked[0][:2] + _SERVFAIL + asked[0][4:], asked[1])

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        threading.Thread(target=answer, daemon=True).start()
        yield server.getsockname()[1]
        server.sendto(b"", server.getsockname())


def speak_plain_http(connection):
    connection.recv(65536)
    connection.sendall(response("Bad request", 400))


@pytest.fixture
def crawled(tmp_path, monkeypatch):
    """Yields a service that has crawled every kind of host, and the seed of each."""
    certificates = {
        "good": self_signed(tmp_path, "good.test"),
        "expired": self_signed(tmp_path, "expired.test", days=-1),
        "misnamed": self_signed(tmp_path, "other.test"),
    }
    (trusted := tmp_path / "trusted.pem").write_text(
        "".join(it.read_text() for it in certificates.values())
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    certificates["homemade"] = self_signed(tmp_path, "homemade.test")
    with ExitStack() as stack:
        enter, pages = stack.enter_context, {"/": page(text="hello")}
        seeds = {
            name: f"https://{name}.test:{enter(Site(pages, tls=server_context(pem))).port}/"
            for name, pem in certificates.items()
        }
        seeds["plain"] = f"https://plain.test:{enter(raw_server(speak_plain_http))}/"
        records = [f"--host-record={name}.test,127.0.0.1" for name in seeds]
        records += ["--host-record=xn--bcher-kva.test,127.0.0.2"]
        records += ["--cname=alias.test,xn--bcher-kva.test"]
        records += [f"--server=/broken.test/silent.test/127.0.0.1#{enter(broken_name_server())}"]
        port = enter(Site(pages, "127.0.0.2")).port
        for name in ("bücher", "alias", "missing", "broken", "silent"):
            seeds[name] = f"http://{name}.test:{port}/"
        settings = [f"dns.servers={enter(dnsmasq(*records))}", "dns.timeout-seconds=4"]
        twistd = enter(WebTwistd(tmp_path / "home"))
        twistd.call(
            "add",
            name="j",
            urls=list(seeds.values()),
            set=[*settings, "retry.attempts=1"],
            allow_network=["127.0.0.0/8"],
            delay=0,
            start=True,
        )
        twistd.call("wait", job="j")
        yield twistd, seeds


def test_the_console_says_what_went_wrong_with_each_host(crawled, browser, operator):
    twistd, seeds = crawled
    browser.get(twistd.link())
    operator.sees("Finished")

    def shows(tab, *texts, **query):
        browser.get(f"{twistd.origin}/#/jobs/j/{tab}?{urlencode(query)}")
        for text in texts:
            operator.sees(text)

    def has_row(*texts):
        return any(all(it in row for it in texts) for row in browser.texts("tbody tr"))

    for tab in ("hosts", "seeds", "problems", "log"):
        shows(tab)
        operator.waits(lambda tab=tab: tab.title() in browser.title)
        for name, (words, _) in FAILURES.items():
            operator.waits(lambda name=name, words=words: has_row(f"{name}.test", words))
        for name, words in CERTIFICATES.items() if tab != "problems" else ():
            operator.waits(lambda name=name, words=words: has_row(f"{name}.test", words))
    for name, texts in FAILURES.items():
        shows("why", seeds[name], "Failed", *texts, url=seeds[name])
    for name, words in CERTIFICATES.items():
        shows("why", seeds[name], "Captured", words, url=seeds[name])
    for name in ("good", "alias", "bücher"):
        shows("why", seeds[name], "Captured", url=seeds[name])
        assert "certificate" not in browser.one("main").text

    shows("problems", "Check the name's spelling")
    shows("log", "3 matching lines", "dns:bücher.test", host="bücher.test")
    shows("log", "4 matching lines", status="failed")
    assert twistd.call("stats", job="j").failures == len(FAILURES)
    assert browser.errors() == []
