"""dnsmasq on loopback. It has no upstream, so it refuses every name outside its own zone."""

import subprocess
from contextlib import contextmanager

from tests.support.commands import program, until
from tests.support.nginx import listens
from tests.support.web import free_port


@contextmanager
def dnsmasq(*options):
    """Yields its address. A name in `.test` that the options do not give does not exist."""
    port = free_port()
    command = [program("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv"]
    command += ["--no-hosts", "--local=/test/", "--listen-address=127.0.0.1", "--bind-interfaces"]
    with subprocess.Popen([*command, f"--port={port}", *options], stderr=subprocess.PIPE) as server:
        try:
            until(lambda: server.poll() is not None or listens(port))
            assert server.poll() is None, server.stderr.read()
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()
