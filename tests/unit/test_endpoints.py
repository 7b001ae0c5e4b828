import pytest
from twisted.internet.protocol import Factory
from twisted.internet.testing import MemoryReactor
from twisted.python import usage

from heritrixpy.cli.twistd import Options
from heritrixpy.control.listeners import listen_on


@pytest.mark.parametrize("option", ["web", "control"])
def test_a_port_alone_listens_on_loopback(option):
    options, reactor = Options(), MemoryReactor()
    options.parseOptions(["--home", "crawls", f"--{option}", "8080"])
    listen_on(reactor, options[option], Factory())
    [(port, _, _, interface)] = reactor.tcpServers
    assert (port, interface) == (8080, "127.0.0.1")


@pytest.mark.parametrize("given", ["tcp:8080", "0.0.0.0:8080", "8080:interface=0.0.0.0", "80860"])
def test_no_other_address_is_served_without_tls(given):
    with pytest.raises(usage.UsageError, match="ssl:PORT"):
        Options().parseOptions(["--home", "crawls", f"--web={given}"])
