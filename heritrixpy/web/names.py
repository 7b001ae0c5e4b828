"""The Host header check, which guards against DNS rebinding.

Any site can point a name of its own at our address, but that name then shows in the Host header.
"""

import re
import socket
from fnmatch import fnmatchcase
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from cryptography import x509

from heritrixpy.util.errors import CrawlError

_HOST = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.A)


def _certified(endpoint: str) -> list[str]:
    """The names and addresses in the certificate of an ssl: endpoint."""
    _, *parts = (re.sub(r"\\(.)", r"\1", it) for it in re.split(r"(?<!\\):", endpoint))
    given = dict(zip(("port", "privateKey", "certKey"), parts, strict=False))
    given = {key: it for key, it in given.items() if "=" not in it}
    given |= dict(it.split("=", 1) for it in parts if "=" in it)
    path = Path(given.get("certKey") or given.get("privateKey") or "server.pem")
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        common = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        return [str(it.value).lower() for it in common]
    except ValueError:
        raise CrawlError(f"{path} holds no certificate in PEM form") from None
    addresses = map(str, names.get_values_for_type(x509.IPAddress))
    return [*map(str.lower, names.get_values_for_type(x509.DNSName)), *addresses]


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class AllowedHosts:
    def __init__(self, endpoint: str = "") -> None:
        self._is_tls = endpoint.startswith("ssl:")
        self._certified = _certified(endpoint) if self._is_tls else []

    def admit(self, header: str) -> bool:
        """Checks a Host header. The port is ignored, since a tunnel changes it."""
        if not (match := _HOST.fullmatch(header.lower())):
            return False
        host = match[1] or match[2]
        return _is_address(host) or any(
            fnmatchcase(host, name) for name in ("localhost", *self._certified)
        )

    def origin(self, listening: Any) -> str:
        """Returns the server's origin. Under TLS, it uses a name from the certificate."""
        host = next((name for name in self._certified if "*" not in name), listening.host)
        if host in ("0.0.0.0", "::"):
            host = socket.getfqdn()
        host = f"[{host}]" if ":" in host else host
        return f"{'https' if self._is_tls else 'http'}://{host}:{listening.port}"
