"""Guesses from scripts, which wait until rendering has shown what those scripts really ask for.

They are kept by the host of the page that runs the script. If a render of that host has made
requests that no link led to, they are dropped. If its renders have ended with none, they are
queued. All of this blocks.
"""

from msgspec import Struct, msgpack

from heritrixpy.frontier.database import StateDatabase, decoding
from heritrixpy.model import CrawlURI

_PAGE = 5000
_decode = msgpack.Decoder(CrawlURI).decode


class Verdict(Struct):
    host: str
    guesses: list[CrawlURI]
    are_dropped: bool


class HeldGuesses:
    def __init__(self, database: StateDatabase) -> None:
        self._db = database

    def apply(self, held: list[tuple[str, CrawlURI]], settled: list[tuple[str, bytes]]) -> None:
        self._db.run_with(
            "DELETE FROM held_guesses WHERE (host, key) IN (SELECT column1, column2 FROM ({}))",
            settled,
        )
        rows = [(host, uri.key, msgpack.encode(uri)) for host, uri in held]
        self._db.run_with("INSERT OR IGNORE INTO held_guesses {}", rows)

    def hosts(self) -> set[str]:
        return {host for (host,) in self._db.run("SELECT DISTINCT host FROM held_guesses")}

    @decoding()
    def verdicts(self, hosts: set[str]) -> list[Verdict]:
        """A page of guesses for each of the hosts that has some, and whose renders have told."""
        verdicts = []
        for host in hosts:
            ((asks, is_due),) = self._db.run(
                "SELECT max(asks), max(due NOT NULL) FROM script_groups WHERE host = ?", host
            )
            statement = "SELECT entry FROM held_guesses WHERE host = ? LIMIT ?"
            if (asks or not is_due) and (rows := self._db.run(statement, host, _PAGE)):
                verdicts.append(Verdict(host, [_decode(it) for (it,) in rows], bool(asks)))
        return verdicts
