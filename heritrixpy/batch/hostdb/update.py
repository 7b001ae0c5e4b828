"""`updatehostdb`, as one coroutine that leaves all its reading and writing to a thread."""

import math
import random
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from twisted.internet.defer import CancelledError

from heritrixpy.batch.crawldb import CrawlDb, seed_hosts_of
from heritrixpy.batch.filters import OPEN, UrlFilters
from heritrixpy.batch.hostdb.names import Checker
from heritrixpy.batch.hostdb.probe import Prober
from heritrixpy.batch.hostdb.store import AGGREGATE, HostDb
from heritrixpy.batch.hostdb.together import together
from heritrixpy.batch.hostdb.totals import Fields, host_totals
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.sources import briefs, look_up, merge_into, open_crawldb
from heritrixpy.engine.session import refusal
from heritrixpy.fetch.dns import Resolver
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.policy.scope.denylist import host_name
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import BadURL, host_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import input_files, text_lines
from heritrixpy.util.progress import SILENT, ProgressListener
from heritrixpy.util.threads import Offload, Reactor, Threads

_WITNESS = "witness"
_PAGE = 2000


@dataclass(frozen=True, kw_only=True)
class Options:
    rules: Properties = field(default_factory=Properties)
    """The `hostdb.*` properties, which include the checks to make."""
    settings: JobSettings = field(default_factory=lambda: JobSettings({}))
    """For DNS, and for the probes' addresses, robots, pauses and User-Agent."""
    url_filters: UrlFilters = OPEN
    tophosts: Path | None = None
    probe: bool = False

    def __post_init__(self) -> None:
        if self.probe and self.settings.base.network.proxy:
            raise UsageError("-probeHomepages cannot go through network.proxy; leave one out")


class Summary(Struct):
    hosts: int = 0
    checked: int = 0
    failed: int = 0
    purged: int = 0
    resolver_down: bool = False
    probed: int = 0
    homepages_found: int = 0


class _Stoppable(ProgressListener):
    """Lets the reactor call off what the thread is doing."""

    def __init__(self, inner: ProgressListener) -> None:
        self.is_stopped = False
        self._inner = inner

    def say(self, message: str) -> None:
        self._inner.say(message)

    def tick(self, doing: str, count: int) -> None:
        if self.is_stopped:
            raise CancelledError
        self._inner.tick(doing, count)


def _top_hosts(source: Path) -> Iterator[tuple[str, float]]:
    for path in input_files(source):
        for number, line in enumerate(text_lines(path), 1):
            cells = re.findall(r'[^\s;,"]+', line.partition("#")[0])
            try:
                score = float(cells[1]) if len(cells) == 2 else 0.0
                if len(cells) > 2 or not math.isfinite(score):
                    raise ValueError
                yield from [(host_name(cells[0]), score)] if cells else ()
            except (BadURL, ValueError):
                raise UsageError(
                    f"{path}, line {number}: write a host, a tab and a score such as 2.5, "
                    f"not {line[:200]}"
                ) from None


class _Update:
    def __init__(
        self, reactor: Reactor, thread: Offload, options: Options, listener: ProgressListener
    ) -> None:
        self.summary = Summary()
        self._reactor = reactor
        self._thread = thread
        self._options = options
        self._rules = options.rules
        self._listener = listener
        self._now = int(reactor.seconds() * 1000)

    def count(self, stack: ExitStack, path: Path, sources: Sequence[Path]) -> None:
        """This blocks."""
        rules, url_filters, listener = self._rules, self._options.url_filters, self._listener
        fields, tophosts = Fields(rules), self._options.tophosts
        db = self._db = stack.enter_context(HostDb.writing(path, create=bool(sources or tophosts)))
        self._names = stack.enter_context(closing(Resolver(self._reactor, self._base.dns)))
        if tophosts:
            db.set_scores(_top_hosts(tophosts))
        if url_filters != OPEN:
            self._sift()
        with ExitStack() as reading:
            crawldbs = [reading.enter_context(open_crawldb(it, rules, listener)) for it in sources]
            self._addresses = AddressRule(self._base, seed_hosts_of(crawldbs))
            if crawldbs and url_filters.rewrites:
                normal = reading.enter_context(CrawlDb.scratch())
                merge_into(normal, crawldbs, UrlFilters(rewrites=url_filters.rewrites), listener)
                crawldbs = [normal]
            if crawldbs:
                find = partial(look_up, crawldbs)
                found = host_totals(briefs(crawldbs), fields, find, self._addresses, listener)
                passes = url_filters.filters
                db.recount(it for it in found if passes(f"http://{it.host}/"))
                db.set_names(AGGREGATE, fields.numeric_keys)
        db.drop_smaller_than(rules.url_limit)

    @property
    def _base(self) -> Settings:
        return self._options.settings.base

    def _sift(self) -> None:
        hosts = self._listener.counting(self._db.select(), "hosts filtered")
        sifted = ((it.name, self._options.url_filters(f"http://{it.name}/")) for it in hosts)
        for old, url in [(name, url) for name, url in sifted if not url or host_of(url) != name]:
            self._db.rename(old, url and host_of(url))

    async def _pages(self, columns: str, where: str) -> AsyncIterator[list[Any]]:
        after = ""
        query = f"SELECT {columns} FROM hosts WHERE name > ? AND ({where}) LIMIT {_PAGE}"
        while page := await self._thread(lambda it: self._db.run(query, [it]).fetchall(), after):
            after = page[-1][0]
            # Neighbouring names often share a name server, which may be the one that is down.
            random.shuffle(page)
            yield page

    def _due(self, column: str, factor: str) -> str:
        if self._rules.force_check:
            return "1"
        return f"{column} + {self._rules.recheck_milliseconds} * {factor} <= {self._now}"

    async def check_names(self) -> None:
        rules, db, summary = self._rules, self._db, self.summary
        is_due, is_due_again = self._due("last_check", "1"), self._due("last_check", "dns_failures")
        kinds = {
            "NOT last_check": rules.check_new,
            f"last_check AND NOT dns_failures AND {is_due}": rules.check_known,
            f"dns_failures AND {is_due_again}": rules.check_failed,
        }
        if not (where := " OR ".join(f"({kind})" for kind, wanted in kinds.items() if wanted)):
            return
        witnesses = await self._thread(db.names, _WITNESS)
        checker = Checker(self._reactor, self._names, rules.resolvers, witnesses, self._listener)
        async for page in self._pages("name", where):
            verdicts = await checker.check([name for (name,) in page])
            summary.checked += len(verdicts)
            summary.failed += sum(not works for works in verdicts.values())
            await self._thread(
                db.run_many,
                "UPDATE hosts SET last_check = ?, dns_failures = iif(?, 0, dns_failures + 1) "
                "WHERE name = ?",
                [(self._now, works, name) for name, works in verdicts.items()],
            )
            if checker.is_down:
                summary.resolver_down = True
                self._listener.say(
                    "Warning: the DNS resolver is not working, so the checks were given up, "
                    "and nothing was counted against the hosts that it failed on"
                )
                break
        await self._thread(db.set_names, _WITNESS, checker.witnesses)
        if rules.purge_threshold >= 0:
            purge = f"DELETE FROM hosts WHERE dns_failures > {rules.purge_threshold}"
            summary.purged = await self._thread(lambda: db.run(purge).rowcount)

    async def probe_roots(self) -> None:
        options, summary = self._options, self.summary
        passes = options.url_filters.filters
        prober = Prober(self._reactor, self._names, options.settings, self._addresses, passes)
        results: list[tuple[str, int, str]] = []

        async def probe(row: tuple[str, str]) -> None:
            name, root = row
            found, refusals = "", prober.refusals
            for url in [root] if root else [f"https://{name}/", f"http://{name}/"]:
                found = found or await prober.homepage(url)
            # After a refusal, the operator may allow the address and try again at once.
            results.append((found, self._now if found or refusals == prober.refusals else 0, name))
            summary.probed += 1
            summary.homepages_found += bool(found)
            self._listener.tick("hosts probed", summary.probed)

        where = "NOT is_root_fetched AND NOT dns_failures AND "
        where += f"(NOT last_probe OR {self._due('last_probe', '1')})"
        async for page in self._pages("name, root", where):
            await together(self._reactor, self._rules.resolvers, iter(page), probe)
            await self._thread(
                self._db.run_many,
                "UPDATE hosts SET homepage = iif(?1 = '', homepage, ?1), last_probe = ?2 "
                "WHERE name = ?3",
                results[:],
            )
            results.clear()
        if prober.refused:
            self._listener.say(f"Warning: {refusal([prober.refused], self._addresses).detail}")

    def finish(self, stack: ExitStack) -> None:
        self.summary.hosts = self._db.count()
        stack.close()


async def update(
    reactor: Reactor,
    hostdb: Path,
    crawldbs: Sequence[Path] = (),
    options: Options | None = None,
    listener: ProgressListener = SILENT,
) -> Summary:
    """`crawldbs` may be jobs, even running ones. If it fails or is cancelled, nothing changes."""
    options, stoppable, stack = options or Options(), _Stoppable(listener), ExitStack()
    with closing(Threads(reactor, "hostdb")) as thread:
        work = _Update(reactor, thread, options, stoppable)
        try:
            await thread(work.count, stack, hostdb, crawldbs)
            await work.check_names()
            if options.probe and not work.summary.resolver_down:
                await work.probe_roots()
            await thread(work.finish, stack)
        except BaseException as error:
            stoppable.is_stopped = True
            await thread(stack.__exit__, type(error), error, error.__traceback__)
            raise
    return work.summary
