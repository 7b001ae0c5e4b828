"""The address at which replay listens."""

import re
import socket
from ipaddress import ip_address

from heritrixpy.service.viewing_results import Listens
from heritrixpy.util.errors import CrawlError, UsageError, explain

_ENDPOINT = re.compile(r"tcp6?:(?:port=)?(?P<port>\d+)(?::interface=(?P<host>.+))?", re.A)
_ADDRESS = re.compile(r"(?:(?P<host>.+):)?(?P<port>\d+)", re.A)


def parse_host(text: str) -> str:
    try:
        return "127.0.0.1" if text == "localhost" else str(ip_address(text.strip("[]")))
    except ValueError:
        raise UsageError(f"{text} is not an IP address such as 127.0.0.1 or 0.0.0.0") from None


def parse_address(text: str) -> tuple[str, int]:
    """Reads PORT, ADDRESS:PORT, or an endpoint as --web takes it. The default is loopback."""
    match = _ENDPOINT.fullmatch(text) or _ADDRESS.fullmatch(text)
    if not match or len(match["port"]) > 5 or int(match["port"]) > 65535:
        raise UsageError(
            f"--replay takes a port or ADDRESS:PORT, not {text}; for TLS use a reverse proxy"
        )
    loopback = "::1" if text.startswith("tcp6:") else "127.0.0.1"
    return parse_host((match["host"] or loopback).replace("\\", "")), int(match["port"])


def listen(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=256)
    except OSError as error:
        reason = explain(error).partition(" (while")[0]
        raise CrawlError(
            f"cannot listen on port {port} of {host}: {reason}; choose another with {option}"
        ) from None


def is_local(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def reach_of(host: str) -> Listens:
    address = ip_address(host)
    return (
        "loopback" if address.is_loopback else "everywhere" if address.is_unspecified else "address"
    )


def origin_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


EXPOSED = "anyone who can reach this address can read the archives, with no password"
