"""A real HTTP proxy on loopback."""

import subprocess
from contextlib import contextmanager, suppress
from socket import create_connection

from tests.support.commands import program, until
from tests.support.web import free_port


@contextmanager
def tinyproxy(directory):
    """Yields its host and port. It wants the login me:s3cret, and logs to proxy.log."""
    port, file = free_port(), directory / "proxy.conf"
    file.write_text(
        f"Listen 127.0.0.1\nPort {port}\nTimeout 20\nBasicAuth me s3cret\n"
        f'LogFile "{directory / "proxy.log"}"\n'
    )

    def listens():
        with suppress(OSError), create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program("tinyproxy"), "-d", "-c", file]) as process:
        try:
            until(listens)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()
