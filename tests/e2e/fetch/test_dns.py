import errno
import socket
import threading
import time

import pytest
from twisted.names import dns

from heritrixpy.fetch.dns import Resolver
from heritrixpy.settings.schema import DnsSettings
from tests.support.dns_wire import Reply
from tests.support.mishaps import no_descriptors


@pytest.fixture
def look_up(reactor, wait, name_server, tmp_path):
    (tmp_path / "hosts").write_text("10.0.0.7 listed.test  # ours\n")

    def look_up(host, **settings):
        settings = DnsSettings(servers=[name_server.endpoint], **settings)
        return wait(Resolver(reactor, settings, tmp_path).look_up, host)

    return look_up


def test_both_families_with_the_ttl_kept_in_bounds(look_up, name_server):
    name_server.zone["a.test"] = ["fd00::1", "10.0.0.1", "10.0.0.2"]
    found = look_up("a.test")
    assert (found.addresses, found.ttl) == (["10.0.0.1", "fd00::1", "10.0.0.2"], 300)
    name_server.ttl = 0
    assert look_up("a.test").ttl == 30


def test_hosts_file_comes_first(look_up, name_server):
    assert look_up("listed.test").addresses == ["10.0.0.7"]
    assert name_server.asked == []


def test_no_such_name_differs_from_no_answer(look_up, name_server):
    assert look_up("b.test").cause == "no-such-host"
    name_server.silent = True
    assert look_up("b.test", timeout_seconds=0.1).cause == "dns-timeout"


def test_a_closed_port_is_passed_over_at_once(reactor, wait, name_server, tmp_path):
    name_server.zone["a.test"] = ["10.0.0.1"]
    with socket.socket(type=socket.SOCK_DGRAM) as closed:
        closed.bind(("127.0.0.2", 0))
        servers = [f"127.0.0.2:{closed.getsockname()[1]}", name_server.endpoint]
    resolver = Resolver(reactor, DnsSettings(servers=servers, timeout_seconds=3000), tmp_path)
    assert wait(resolver.look_up, "a.test").capture.address == "127.0.0.1"


def test_a_truncated_answer_comes_over_tcp_in_pieces(look_up, name_server):
    many = name_server.zone["a.test"] = [f"10.0.0.{n}" for n in range(60)]

    def serve():
        with listener.accept()[0] as connection, connection.makefile("rb") as queries:
            while size := int.from_bytes(queries.read(2)):
                message = dns.Message(maxSize=0)
                message.fromStr(queries.read(size))
                message.maxSize = 0
                reply = Reply(tuple(many)).encoded(message)
                framed = len(reply).to_bytes(2) + reply
                for piece in (framed[:1], framed[1:20], framed[20:]):
                    connection.sendall(piece)
                    time.sleep(0.01)

    with socket.create_server(name_server.server_address) as listener:
        threading.Thread(target=serve, daemon=True).start()
        assert look_up("a.test").capture.body.count(b"\tA\t") == 60


def test_lack_of_descriptors_is_not_the_name_s_fault(reactor, wait, name_server, tmp_path):
    resolver = Resolver(reactor, DnsSettings(servers=[name_server.endpoint]), tmp_path)
    with no_descriptors(), pytest.raises(OSError) as raised:
        wait(resolver.look_up, "a.test")
    assert raised.value.errno == errno.EMFILE
