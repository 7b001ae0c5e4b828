"""A WACZ's index: gzip members, and a table of them, so a reader needs only one for a look-up.

pywb reads the index by `replay_key`. ReplayWeb.page picks a member by `viewer_key`, and then needs
a line with the very URL that its browser asks for. A capture that it would miss gets one more line.
So does a POST whose `requestBody` has escapes, which the viewer undoes only in what it asks for.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from itertools import groupby

from msgspec.structs import replace

from heritrixpy.archive.format import member
from heritrixpy.archive.request_keys import as_asked, with_query
from heritrixpy.replay.captures import IndexedCapture
from heritrixpy.replay.cdxj import CdxjIndex, line_of
from heritrixpy.urls.replay_key import browser_spellings, viewer_key
from heritrixpy.util.tempdb import TempDatabase

FILE = "index.cdx.gz"
_LINES_IN_A_MEMBER = 1024
_PLAIN_QUERY = re.compile(r"(?:[!$&(-;=?-~]|%[0-7][0-9A-Fa-f])+")
"""One that a browser leaves as it is. The viewer fails on a line with any other."""


def _sort_key(line: str) -> str:
    """Returns the line's key and timestamp."""
    return " ".join(line.split(" ", 2)[:2])


class Members:
    def __init__(self, index: CdxjIndex) -> None:
        self.table = [f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': FILE})}\n"]
        self._index = index
        self._starts: list[str] = []
        """The first key and timestamp of each member but the first."""

    def _number(self, sort_key: str) -> int:
        return bisect_right(self._starts, sort_key)

    def _own_lines(self) -> Iterator[tuple[str]]:
        for number, (line, _) in enumerate(self._index.lines()):
            if number and not number % _LINES_IN_A_MEMBER:
                self._starts.append(_sort_key(line))
            yield (line,)

    def _more_lines(self, capture: IndexedCapture) -> Iterator[tuple[str]]:
        found = {(capture.url, capture.request_body, self._number(f"{capture.key} {capture.time}"))}
        if not _PLAIN_QUERY.fullmatch(body := as_asked(capture.request_body)):
            body = capture.request_body
        for url in dict.fromkeys([capture.url, *browser_spellings(capture.url)]):
            if url != capture.url and next(self._index.select("WHERE url = ?", url), None):
                continue  # That spelling has a capture of its own.
            asked = with_query(url, capture.method, body) if capture.method else url
            for key in map(viewer_key, browser_spellings(asked.lower())):
                if (target := (url, body, self._number(f"{key} {capture.time}"))) not in found:
                    found.add(target)
                    yield (line_of(replace(capture, key=key, url=url, request_body=body)),)

    def __iter__(self) -> Iterator[bytes]:
        with closing(TempDatabase("lines (line)")) as database:
            database.load("INSERT INTO lines VALUES (?)", self._own_lines())
            listed = self._index.select("WHERE NOT is_superseded")
            more = (it for capture in listed for it in self._more_lines(capture))
            database.load("INSERT INTO lines VALUES (?)", more)
            lines = (line for (line,) in database.rows("SELECT line FROM lines ORDER BY line"))
            offset = 0
            for _, group in groupby(lines, lambda line: self._number(_sort_key(line))):
                text = "".join(group)
                data = member(text.encode())
                digest = f"sha256:{sha256(data).hexdigest()}"
                where = {"offset": offset, "length": len(data), "digest": digest}
                self.table.append(f"{_sort_key(text)} {json.dumps(where)}\n")
                offset += len(data)
                yield data
