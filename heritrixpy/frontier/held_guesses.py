"""Guesses from scripts, which wait until rendering has shown what those scripts really ask for.

They are kept by the host of the page that runs the script. If a render of that host has made
requests that no link led to, they are queued as doubted, so that the first wrong one ends them. If
its renders have ended with none, they are queued as usual. All of this blocks.
"""

from collections import Counter

from msgspec import Struct, msgpack
from msgspec.structs import replace

from heritrixpy.frontier.database import StateDatabase, decoding
from heritrixpy.model import DOUBTED, CrawlURI
from heritrixpy.urls.kinds import kind_of

_PAGE = 5000
_decode = msgpack.Decoder(CrawlURI).decode


class Verdict(Struct):
    host: str
    guesses: list[CrawlURI]


def _doubted(guesses: list[CrawlURI]) -> list[CrawlURI]:
    """The likeliest come first: files, from the scripts that name the fewest."""
    sizes = Counter(it.via for it in guesses)
    guesses.sort(key=lambda it: (not kind_of(it.url), sizes[it.via]))
    return [replace(it, guessed_in=DOUBTED) for it in guesses]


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
                guesses = [_decode(it) for (it,) in rows]
                verdicts.append(Verdict(host, _doubted(guesses) if asks else guesses))
        return verdicts
