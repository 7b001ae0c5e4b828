"""The server from which pywb reads index lines and records. It has no other source."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import msgpack

from heritrixpy.replay.lookups import Lookup, lines_for
from heritrixpy.replay.responses import open_plain, record_of
from heritrixpy.replay.views import Views
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.files import chunks
from heritrixpy.web.names import AllowedHosts
from heritrixpy.web.replay.handler import Exchange

_LINES_AT_ONCE = 500


class Source:
    """Only pywb knows `prefix`. Only the front knows the passes, for records and for lists.

    So a web page that finds one of pywb's own ports, where no Host header is checked, reads no
    capture and lists no URLs.
    """

    def __init__(self, views: Views) -> None:
        self.prefix = secrets.token_hex(16)
        self.was_asked = False
        self._secret = secrets.token_hex(16)
        self.list_pass = secrets.token_hex(16)
        self._views = views
        self._timemaps: list[str] = []

    @contextmanager
    def giving_timemap(self, name: str) -> Iterator[None]:
        """pywb repeats nothing of a request for a TimeMap, so that cannot carry a pass."""
        self._timemaps.append(name)
        try:
            yield
        finally:
            self._timemaps.remove(name)

    def pass_for(self, wanted_range: str, prefix: str | None, is_direct: bool) -> str:
        """It carries the last three arguments of `_send_record`."""
        return f"{self._secret}.{msgpack.encode((wanted_range[:100], prefix, is_direct)).hex()}"

    def answer(self, exchange: Exchange) -> None:
        path, _, query = exchange.path.partition("?")
        is_ours = AllowedHosts().admit(exchange.headers.get("Host", ""))
        match path.split("/")[1:] if is_ours else []:
            case [prefix, "index", given] if _equal(prefix, self.prefix):
                self._send_lines(exchange, query, _equal(given, self.list_pass))
            case [_, "record", given, name, id] if _equal(given.partition(".")[0], self._secret):
                asked = msgpack.decode(bytes.fromhex(given.partition(".")[2]))
                self._send_record(exchange, name, int(id), *asked)
            case _:
                exchange.refuse(403, "use the address that heritrixpy gave")

    def _send_lines(self, exchange: Exchange, query: str, may_list: bool) -> None:
        try:
            lookup = Lookup.parse(query)
        except ValueError:
            return exchange.refuse(400, "that is not a query")
        self.was_asked = True
        if not (lookup.is_for_replay or may_list or lookup.name in self._timemaps):
            return exchange.refuse(403, "use the address that heritrixpy gave")
        if not (view := self._views.view(lookup.name)):
            return exchange.refuse(404, "there is no such job")
        with view.reading() as index:
            parts = chunks(lines_for(lookup, index), _LINES_AT_ONCE)
            return exchange.reply(200, [], ("".join(it).encode() for it in parts), None)

    def _send_record(
        self,
        exchange: Exchange,
        name: str,
        id: int,
        wanted_range: str,
        prefix: str | None,
        is_direct: bool,
    ) -> None:
        """Only a direct request gets a superseded capture. pywb then asks for its next line."""
        if not (view := self._views.view(name)):
            raise CrawlError("the job has been deleted")
        with view.reading() as index:
            if not (entry := index.entry(id)):
                raise CrawlError("the archive has just changed; try again")
            if entry.successor and not is_direct:
                return exchange.refuse(404, "another capture has superseded it")
            try:
                with open_plain(index, entry, wanted_range, prefix) as response:
                    size, record = record_of(entry, response)
                    exchange.reply(200, [], record, size)
            except CrawlError:
                if entry.capture.is_revisit:
                    view.check_originals()
                raise
        return None


def _equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
