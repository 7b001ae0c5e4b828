"""Debian's manuals, served by nginx on loopback."""

import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.certificates import self_signed
from tests.support.commands import crawl_arguments, program, until
from tests.support.web import free_port

MANUALS = {
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
}


def listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@contextmanager
def serving(directory, pem, servers, port):
    """Runs nginx with those lines in its http block, once it listens on `port`."""
    temporary = "".join(
        f"{kind}_temp_path {directory};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (directory / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {directory}/pid; events {{}}
        http {{
            include /etc/nginx/mime.types; {temporary}
            log_format short '$status $request_uri'; access_log {directory}/access.log short;
            ssl_certificate {pem}; ssl_certificate_key {pem};
            {servers}
        }}""")
    command = [program("nginx"), "-e", directory / "error.log", "-c", directory / "nginx.conf"]
    with subprocess.Popen(command) as server:
        try:
            until(lambda: listens(port))
            yield
        finally:
            server.terminate()


@contextmanager
def serving_manual(package, scheme, directory):
    """Gives its URL. Requests are logged in access.log as status and target."""
    if not (MANUALS[package] / "index.html").exists():
        pytest.skip(f"{package} is not installed")
    port, ssl = free_port(), "ssl" if scheme == "https" else ""
    server = f"server {{ listen 127.0.0.1:{port} {ssl}; root {MANUALS[package]}; }}"
    with serving(directory, self_signed(directory), server, port):
        yield f"{scheme}://127.0.0.1:{port}/"


def confined(job, url):
    """The pages link to the outside, so nothing but this origin may be in scope."""
    outside = f"^(?!{re.escape(url)})"
    return crawl_arguments(job, url, scope__exclude=f"'{outside}'")
