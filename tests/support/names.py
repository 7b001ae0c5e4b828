"""A name server on loopback."""

import socketserver
import threading

from twisted.names import dns


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        data, connection = self.request
        server = self.server
        message = dns.Message()
        message.fromStr(data)
        (query,) = message.queries
        name = query.name.name.decode()
        server.asked.append((name, dns.QUERY_TYPES[query.type]))
        if server.silent:
            return
        message.answer, message.rCode = 1, dns.OK if name in server.zone else dns.ENAME
        message.recAv = 1
        for address in server.zone.get(name, ()):
            record = (dns.Record_AAAA if ":" in address else dns.Record_A)(address)
            if query.type == record.TYPE:
                header = dns.RRHeader(query.name.name, query.type, ttl=server.ttl, payload=record)
                message.answers.append(header)
        connection.sendto(message.toStr(), self.client_address)


class NameServer(socketserver.UDPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.zone = {}
        self.ttl = 300
        self.silent = False
        self.asked = []
        self.endpoint = f"127.0.0.1:{self.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
