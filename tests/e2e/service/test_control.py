import json
import os
import random
import socket
import stat
from contextlib import closing, suppress

import msgpack
import pytest
from twisted.internet.endpoints import TCP4ClientEndpoint, UNIXClientEndpoint, connectProtocol
from twisted.protocols import amp

from heritrixpy.control.amp import COMMANDS, Denied, LoginCall, More
from heritrixpy.control.connection import (
    MOST_CONNECTIONS,
)
from heritrixpy.util.errors import UsageError
from tests.support.certificates import self_signed
from tests.support.commands import BIN, run
from tests.support.service import Twistd, heritrixctl
from tests.support.web import free_port, response


@pytest.fixture(scope="module")
def twistd(tmp_path_factory):
    port = free_port()
    home = tmp_path_factory.mktemp("p") / "home"
    with Twistd(home, "--control", f"tcp:{port}:interface=127.0.0.1") as twistd:
        twistd.port, twistd.token = port, (home / "token").read_bytes().strip()
        twistd.call("add", name="j", urls=["http://127.0.0.1:9/"])
        yield twistd


def exchange(connection, data):
    """As `echo … | nc -N` does."""
    received = b""
    with connection, suppress(ConnectionError):
        connection.sendall(data)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
        while more := connection.recv(1 << 16):
            received += more
    return received.splitlines()


def tcp(twistd):
    return socket.create_connection(("127.0.0.1", twistd.port), 60)


def test_socket_and_token_are_private(twistd):
    for name in ("control.sock", "token"):
        assert stat.S_IMODE(os.stat(twistd.home / name).st_mode) == 0o600


def test_lines(twistd):
    sent = b"stats j\r\n\nstatss j\nstats 'no\nstats\n\xff\n"
    sent += b"add k --seeds /etc/passwd\nget j scope.max-hops"
    ok, *errors, last = exchange(twistd.connect(), sent)
    assert json.loads(ok.removeprefix(b"OK "))["state"] == "created"
    assert [line[:4] for line in errors] == [b"ERR "] * 5
    assert b"the nearest is stats" in errors[0]
    assert b"cannot name a file" in errors[4]
    assert last == b'OK {"scope.max-hops":null}'


def test_nothing_answers_before_login(twistd):
    assert exchange(tcp(twistd), b"jobs\njobs\n") == [b"ERR log in first: login TOKEN"]
    assert exchange(tcp(twistd), b"login no\nlogin " + twistd.token + b"\n") == [b"ERR wrong token"]
    assert exchange(tcp(twistd), b"login " + twistd.token + b"\njobs\n")[1].startswith(b"OK [")


def test_twisted_s_own_amp_client(twistd, reactor, wait):
    def call(client, name, **given):
        answer = wait(client.callRemote, COMMANDS[name], payload=msgpack.packb(given))
        payload = answer["payload"]
        while answer["rest"]:
            answer = wait(client.callRemote, More, rest=answer["rest"])
            payload += answer["payload"]
        return msgpack.unpackb(payload)

    local = wait(
        connectProtocol, UNIXClientEndpoint(reactor, str(twistd.home / "control.sock")), amp.AMP()
    )
    with pytest.raises(UsageError, match="unknown field"):
        call(local, "stats", jbo="j")
    assert call(local, "stats", job="j")["name"] == "j"

    stranger, friend = (
        wait(connectProtocol, TCP4ClientEndpoint(reactor, "127.0.0.1", twistd.port), amp.AMP())
        for _ in "12"
    )
    with pytest.raises(Denied):
        call(stranger, "jobs")
    wait(friend.callRemote, LoginCall, token=twistd.token)
    assert call(friend, "get", job="service", keys=["pid"]) == {"pid": twistd.process.pid}


def test_large_requests_and_results_pass_in_pages(twistd, serve):
    urls = [f"http://127.0.0.1:9/{n}" for n in range(20_000)]
    site = serve({"/seeds": response("\n".join(urls), mime="text/plain")})
    assert twistd.json("add", "big", "--seeds", site.url + "seeds")["count"] == 20_000
    assert "answered 404" in twistd.ctl("add", "no", "--seeds", site.url, status=1).stderr
    twistd.call("import", job="big", urls=urls[:1])
    assert [it.url for it in twistd.call("queued", job="big", limit=10**6)] == urls


def test_junk_and_floods_are_dropped_without_harm(twistd):
    noise = random.Random(0).randbytes(200_000)
    for junk in (
        noise,
        b"\0" + noise,
        b"x" * 3_000_000,
        b"\0\7_answer\0\1x\0\0",
        b"\0\1k\0\1v" * 400_000,
    ):
        assert not any(line.startswith(b"OK") for line in exchange(twistd.connect(), junk))
        assert len(exchange(tcp(twistd), junk)) <= 1
    with closing(twistd.connect()) as deaf:
        deaf.sendall(b"objects\n" * 5000)
        idle = [tcp(twistd) for _ in range(MOST_CONNECTIONS + 20)]
        assert twistd.call("stats", job="j").name == "j"
        assert exchange(tcp(twistd), b"login " + twistd.token + b"\n") == [b"OK {}"]
    for connection in idle:
        connection.close()


def test_client_needs_the_token_and_tls_off_loopback(twistd, tmp_path):
    endpoint, token = f"tcp:127.0.0.1:{twistd.port}", ["--token-file", twistd.home / "token"]
    assert "created" in heritrixctl(endpoint, *token, "jobs").stdout
    assert "--token-file" in heritrixctl(endpoint, "jobs", status=2).stderr
    assert "in the clear" in heritrixctl("tcp:crawler.invalid:1", *token, "jobs", status=2).stderr
    command = [BIN / "twistd", "-n", "heritrixpy", "--home", tmp_path / "h", "--control", "tcp:0"]
    assert "in the clear" in run(*command, status=1, cwd=tmp_path).stdout
    assert not (tmp_path / "h").exists()


def test_tls_is_verified(tmp_path):
    pem, other, port = self_signed(tmp_path), self_signed(tmp_path, "other.test"), free_port()
    with Twistd(tmp_path / "home", "--control", f"ssl:{port}:interface=127.0.0.1:privateKey={pem}"):
        token = ["--token-file", tmp_path / "home/token"]
        assert (
            heritrixctl(f"tls:127.0.0.1:{port}", *token, "--ca", pem, "--json", "jobs").stdout
            == "[]\n"
        )
        for host, trusted in (("127.0.0.1", other), ("localhost", pem)):
            done = heritrixctl(f"tls:{host}:{port}", *token, "--ca", trusted, "jobs", status=1)
            assert "is not trusted" in done.stderr


def test_completion(twistd):
    assert "complete " in twistd.ctl("completion", "bash").stdout
    words = {
        "COMP_WORDS": "heritrixctl stats j",
        "COMP_CWORD": "2",
        "_HERITRIXCTL_COMPLETE": "bash_complete",
    }
    done = run(BIN / "heritrixctl", env=words | {"HERITRIXCTL_CONNECT": str(twistd.home)})
    assert done.stdout == "plain,j\n"
