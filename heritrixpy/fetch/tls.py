"""TLS for an archive: any server is accepted, and its TLS problems are recorded."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, partial
from typing import Any

from OpenSSL import SSL
from service_identity import CertificateError, VerificationError
from service_identity.cryptography import verify_certificate_hostname, verify_certificate_ip_address
from twisted.internet.error import ConnectionDone
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.protocols.tls import TLSMemoryBIOFactory, TLSMemoryBIOProtocol
from twisted.python.failure import Failure as Reason
from zope.interface import implementer

from heritrixpy.fetch.roots import more_roots
from heritrixpy.urls.parse import address_in
from heritrixpy.util.threads import Reactor

_CODES = SSL.X509VerificationCodes
_LABELS = {
    _CODES.ERR_CERT_HAS_EXPIRED: "tls:expired",
    _CODES.ERR_CERT_NOT_YET_VALID: "tls:not-yet-valid",
    _CODES.ERR_DEPTH_ZERO_SELF_SIGNED_CERT: "tls:self-signed",
    # OpenSSL's codes for a short key and a weak digest, which pyOpenSSL does not name.
    **dict.fromkeys((66, 67, 68), "tls:weak-certificate"),
}
_LEGACY_SERVER_CONNECT = 0x4
_RECORD_HEADER_BYTES = 5
_NOT_TLS = re.compile("wrong version number|packet length too long")
# Errors that another offer would not fix: a close, a server fault, or an answer that is not TLS.
_NOT_A_REJECTION = re.compile(f"unexpected eof|internal error|user cancel|{_NOT_TLS.pattern}")


class Mode(IntEnum):
    """What a handshake offers. Each mode is a fallback for servers that reject the one before."""

    MODERN = 0
    LEGACY = 1
    NO_DH = 2
    """OpenSSL 4 takes no DH key under 1,024 bits at any level, so ask for another key exchange."""
    NO_SNI = 3


def fallback(mode: Mode, error: BaseException | None) -> Mode | None:
    """Returns the mode to try next, if the handshake failed because a side rejected the offer."""
    if type(error) is not SSL.Error or _NOT_A_REJECTION.search(str(error)) or mode is Mode.NO_SNI:
        return None
    return Mode.NO_SNI if "unrecognized name" in str(error) else Mode(mode + 1)


def handshake_problem(reason: Reason) -> str:
    """Why a handshake failed. pyOpenSSL's own message is a list of tuples."""
    if type(reason.value) is not SSL.Error:
        return reason.getErrorMessage()
    said = "; ".join(re.findall(r"'([^']+)'\)", str(reason.value))) or str(reason.value)
    if _NOT_TLS.search(said):
        return "the server does not speak HTTPS on this port; the site may be at http://"
    return f"the secure connection could not be set up ({said})"


def is_alpn_alert(error: BaseException | None) -> bool:
    """The server has none of the protocols that were offered."""
    return "no application protocol" in str(error)


def is_old_version(labels: tuple[str, ...]) -> bool:
    """True if the server completed a handshake with a version before TLS 1.2."""
    return "tls:legacy-TLSv1" in labels or "tls:legacy-TLSv1.1" in labels


def _note_problem(
    problems: list[str], connection: object, certificate: object, code: int, depth: int, ok: int
) -> bool:
    if not ok:
        problems.append(_LABELS.get(code, "tls:untrusted"))
    return True


def trust_roots(context: SSL.Context) -> None:
    context.set_default_verify_paths()
    if roots := more_roots():
        context.load_verify_locations(roots)


@cache
def _context(mode: Mode) -> SSL.Context:
    """Returns a shared context, since loading the roots costs hundreds of connections."""
    legacy = mode >= Mode.LEGACY
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    trust_roots(context)
    context.set_min_proto_version(SSL.TLS1_VERSION if legacy else SSL.TLS1_2_VERSION)
    ciphers = b"ALL:!aNULL:!kDHE" if mode is Mode.NO_DH else b"ALL:!aNULL"
    context.set_cipher_list(ciphers + b":@SECLEVEL=0" if legacy else b"DEFAULT:@SECLEVEL=2")
    if legacy:
        context.set_options(_LEGACY_SERVER_CONNECT)
    return context


@implementer(IOpenSSLClientConnectionCreator)
class Handshake:
    """Sets up one connection's TLS. It holds no OpenSSL buffers, so closing frees them."""

    def __init__(self, host: str, mode: Mode, protocols: Iterable[str] = ()) -> None:
        """`protocols` are offered by ALPN, except to a server that needs a fallback."""
        self._protocols = [name.encode() for name in protocols if mode is Mode.MODERN]
        self._host = host
        self.mode = mode
        self._problems: list[str] = []

    def clientConnectionForTLS(self, tlsProtocol: object) -> SSL.Connection:
        connection = SSL.Connection(_context(self.mode))
        connection.set_verify(SSL.VERIFY_PEER, partial(_note_problem, self._problems))
        if self.mode < Mode.NO_SNI and not address_in(self._host):
            connection.set_tlsext_host_name(self._host.encode())
        if self._protocols:
            connection.set_alpn_protos(self._protocols)
        connection.set_connect_state()
        return connection

    def labels(self, connection: SSL.Connection) -> tuple[str, ...]:
        """Returns the connection's TLS problems as annotations, once the handshake is done.

        A connection with any label gets no secret. That includes a fallback, since anyone on the
        path can forge the rejection that leads to it.
        """
        labels = dict.fromkeys(self._problems)
        if not self._has_right_name(connection):
            labels["tls:wrong-name"] = None
        if self.mode >= Mode.LEGACY:
            labels[f"tls:legacy-{connection.get_protocol_version_name()}"] = None
        if self.mode >= Mode.NO_SNI:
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
    """The inner protocol loses its connection with ConnectionDone only if nothing was cut off.

    That is after a close_notify, or a TCP close between two records, since many servers send no
    close_notify. This overrides private names. If Twisted changes them, tests/e2e/fetch fails.
    """

    _reason: Any
    _is_tcp_closed = False
    _header = b""
    _left = 0
    """Bytes that the current record still lacks, once its header is whole."""

    def __init__(self, reactor: Reactor, handshake: Handshake, inner: Protocol) -> None:
        super().__init__(TLSMemoryBIOFactory(handshake, True, Factory(), reactor), inner)  # type: ignore[no-untyped-call]

    def dataReceived(self, bytes: bytes) -> None:
        at = self._left
        while at < len(bytes):
            end = at + _RECORD_HEADER_BYTES - len(self._header)
            self._header += bytes[at:end]
            at = min(end, len(bytes))
            if len(self._header) == _RECORD_HEADER_BYTES:
                at, self._header = at + int.from_bytes(self._header[-2:]), b""
        self._left = at - len(bytes)
        super().dataReceived(bytes)  # type: ignore[no-untyped-call]

    def connectionLost(self, reason: Reason = connectionDone) -> None:
        is_between_records = not (self._left or self._header)
        self._is_tcp_closed = is_between_records and bool(reason.check(ConnectionDone))
        super().connectionLost(reason)  # type: ignore[no-untyped-call]

    def _tlsShutdownFinished(self, reason: Reason | None) -> None:
        if not self._reason and (reason is None or self._is_tcp_closed):
            self._reason = connectionDone
        if reason and reason.value:  # The traceback's cycle would keep OpenSSL's buffers alive.
            reason.tb = reason.value.__traceback__ = None
        super()._tlsShutdownFinished(reason)  # type: ignore[no-untyped-call]
