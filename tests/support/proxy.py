"""An HTTP proxy that takes every host name for 127.0.0.1, and passes a reset on as a reset."""

import select
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.web import response


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


@contextmanager
def raw_server(handle, port=0):
    """Calls `handle` with each connection's socket, then closes it. Yields the port."""

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = True

        def process_request(self, request, client_address):
            threading.Thread(target=run, args=[request], daemon=True).start()

    def run(connection):
        """Nothing waits to be sent, since a reset would discard it."""
        with connection, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            handle(connection)

    with Server(("127.0.0.1", port), None) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def _relay(near, far):
    try:
        while True:
            for source in select.select([near, far], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)
    except ConnectionResetError:
        reset(near)


def tunnel(port):
    """Yields another port that leads to this one."""

    def forward(near):
        with socket.create_connection(("127.0.0.1", port)) as far:
            _relay(near, far)

    return raw_server(forward)


@contextmanager
def proxy(login=b""):
    """Yields its URL, and a list of the heads that it is sent."""
    heads = []

    def handle(near):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := near.recv(1)):
            head += byte
        if not head:  # The client only checks that the proxy is up.
            return
        heads.append(head)
        if login not in head:
            near.sendall(response(status=407))
            return
        method, target, rest = head.split(b" ", 2)
        url = urlsplit(b"//" + target if method == b"CONNECT" else target)
        with socket.create_connection(("127.0.0.1", url.port)) as far:
            if method == b"CONNECT":
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(b" ".join([method, url.path, rest]))
            _relay(near, far)

    with raw_server(handle) as port:
        yield f"http://127.0.0.1:{port}", heads
