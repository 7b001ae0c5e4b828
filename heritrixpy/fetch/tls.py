"""TLS for an archive: any server is fetched, and what is wrong with it is written down."""

from enum import IntEnum
from functools import cache, partial

from OpenSSL import SSL
from service_identity import CertificateError, VerificationError
from service_identity.cryptography import verify_certificate_hostname, verify_certificate_ip_address
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.internet.protocol import Factory, Protocol
from twisted.protocols.tls import TLSMemoryBIOFactory, TLSMemoryBIOProtocol
from twisted.python.failure import Failure as Reason
from zope.interface import implementer

from heritrixpy.threads import Reactor
from heritrixpy.urls import address_in

_CODES = SSL.X509VerificationCodes
_LABELS = {
    _CODES.ERR_CERT_HAS_EXPIRED: "tls:expired",
    _CODES.ERR_CERT_NOT_YET_VALID: "tls:not-yet-valid",
    _CODES.ERR_DEPTH_ZERO_SELF_SIGNED_CERT: "tls:self-signed",
    # OpenSSL's codes for a short key and a weak digest, which pyOpenSSL does not name.
    **dict.fromkeys((66, 67, 68), "tls:weak-certificate"),
}
_LEGACY_SERVER_CONNECT = 0x4


class Mode(IntEnum):
    """When a handshake fails, the next of these is tried."""

    MODERN = 0
    LEGACY = 1
    NO_DH = 2
    """OpenSSL 4 takes no DH key under 1,024 bits at any level, so ask for another key exchange."""
    NO_SNI = 3


def doubts(labels: tuple[str, ...]) -> list[str]:
    """Those labels that leave it open who the server is."""
    return [label for label in labels if not label.startswith(("tls:legacy-", "tls:no-sni"))]


def _note_problem(
    problems: list[str], connection: object, certificate: object, code: int, depth: int, ok: int
) -> bool:
    if not ok:
        problems.append(_LABELS.get(code, "tls:untrusted"))
    return True


@cache
def _context(mode: Mode) -> SSL.Context:
    """Shared, because loading the roots takes as long as hundreds of connections."""
    legacy = mode >= Mode.LEGACY
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    context.set_default_verify_paths()
    context.set_min_proto_version(SSL.TLS1_VERSION if legacy else SSL.TLS1_2_VERSION)
    ciphers = b"ALL:!aNULL:!kDHE" if mode is Mode.NO_DH else b"ALL:!aNULL"
    context.set_cipher_list(ciphers + b":@SECLEVEL=0" if legacy else b"DEFAULT:@SECLEVEL=2")
    if legacy:
        context.set_options(_LEGACY_SERVER_CONNECT)
    return context


@implementer(IOpenSSLClientConnectionCreator)
class Handshake:
    """One connection's TLS. It keeps no hold on OpenSSL's buffers, so they go at the close."""

    def __init__(self, host: str, mode: Mode) -> None:
        self._host = host
        self._mode = mode
        self._problems: list[str] = []

    def clientConnectionForTLS(self, tlsProtocol: object) -> SSL.Connection:
        connection = SSL.Connection(_context(self._mode))
        connection.set_verify(SSL.VERIFY_PEER, partial(_note_problem, self._problems))
        if self._mode < Mode.NO_SNI and not address_in(self._host):
            connection.set_tlsext_host_name(self._host.encode())
        connection.set_connect_state()
        return connection

    def labels(self, connection: SSL.Connection) -> tuple[str, ...]:
        """Annotations for every capture on the connection, once the handshake is done."""
        labels = dict.fromkeys(self._problems)
        if not self._has_right_name(connection):
            labels["tls:wrong-name"] = None
        if self._mode >= Mode.LEGACY:
            labels[f"tls:legacy-{connection.get_protocol_version_name()}"] = None
        if self._mode >= Mode.NO_SNI:
            labels["tls:no-sni"] = None
        return tuple(labels)

    def _has_right_name(self, connection: SSL.Connection) -> bool:
        try:
            certificate = connection.get_peer_certificate(as_cryptography=True)
            if certificate is None:
                return False
            if address := address_in(self._host):
                verify_certificate_ip_address(certificate, address)
            else:
                verify_certificate_hostname(certificate, self._host)
        except (VerificationError, CertificateError, ValueError):
            return False
        return True


class Encrypted(TLSMemoryBIOProtocol):
    """It overrides a private method. If Twisted renames that, tests/fetch/test_memory.py fails."""

    def __init__(self, reactor: Reactor, handshake: Handshake, inner: Protocol) -> None:
        super().__init__(TLSMemoryBIOFactory(handshake, True, Factory(), reactor), inner)  # type: ignore[no-untyped-call]

    def _tlsShutdownFinished(self, reason: Reason | None) -> None:
        if reason and reason.value:  # Its traceback holds it, and OpenSSL's buffers, in a cycle.
            reason.tb = reason.value.__traceback__ = None
        super()._tlsShutdownFinished(reason)  # type: ignore[no-untyped-call]
