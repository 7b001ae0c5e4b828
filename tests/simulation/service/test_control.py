from twisted.internet.testing import StringTransport

from heritrixpy.control.connection import (
    IDLE_SECONDS,
    LOGIN_SECONDS,
    ControlFactory,
)
from heritrixpy.service.config import ServiceSettings
from heritrixpy.service.home import Service
from tests.support.simulation import Web


def test_slow_clients_are_dropped(tmp_path):
    web = Web({})
    service, transports = Service(web, tmp_path, ServiceSettings(), None), []
    for token in ("secret", None):
        transports.append(StringTransport())
        connection = ControlFactory(service, token).buildProtocol(None)
        connection.makeConnection(transports[-1])
        connection.dataReceived(b"log")
    web.clock.advance(LOGIN_SECONDS)
    assert [it.disconnecting for it in transports] == [True, False]
    web.clock.advance(IDLE_SECONDS)
    assert transports[1].disconnecting
