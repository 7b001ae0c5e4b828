"""`updatehostdb`. It is one coroutine, and does its file and database work in a thread."""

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
from heritrixpy.batch.hostdb.names import DnsChecker
from heritrixpy.batch.hostdb.probe import Prober
from heritrixpy.batch.hostdb.queues import cluster_queues
from heritrixpy.batch.hostdb.store import AGGREGATE, HostDb
from heritrixpy.batch.hostdb.totals import Fields, host_totals
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.sources import briefs, look_up, merge_into, open_crawldb
from heritrixpy.engine.runtime import Runtime
from heritrixpy.engine.shares import within_reach
from heritrixpy.fetch.dns import Resolver
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.model import ADDRESS_REFUSED, Failure
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.policy.scope.denylist import host_name
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import BadURL, host_of
from heritrixpy.util.drafts import temporary_directory
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import input_files, text_lines
from heritrixpy.util.progress import SILENT, ProgressListener
from heritrixpy.util.threads import Offload, Reactor, Threads, for_each

_KNOWN_GOOD = "witness"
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


class Summary(Struct):
    hosts: int = 0
    checked: int = 0
    failed: int = 0
    purged: int = 0
    resolver_down: bool = False
    probed: int = 0
    homepages_found: int = 0


class _Stoppable(ProgressListener):
    """A listener through which the reactor can cancel the thread's work."""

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
        """Opens the HostDB and recounts its hosts from `sources`. This blocks."""
        rules, url_filters, listener = self._rules, self._options.url_filters, self._listener
        fields, tophosts = Fields(rules), self._options.tophosts
        db = self._db = stack.enter_context(HostDb.writing(path, create=bool(sources or tophosts)))
        self._names = stack.enter_context(closing(Resolver(self._reactor, self._base.dns)))
        if tophosts:
            db.set_scores(_top_hosts(tophosts))
        if url_filters != OPEN:
            self._filter_hosts()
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
                self._add_cluster_queues(sources)
        db.drop_smaller_than(rules.url_limit)

    @property
    def _base(self) -> Settings:
        return self._options.settings.base

    def _add_cluster_queues(self, sources: Sequence[Path]) -> None:
        queues = cluster_queues(sources, self._listener)
        roots = ((self._options.url_filters(f"http://{it.host}/"), it.length) for it in queues)
        self._db.run_many(
            "INSERT INTO hosts (name, unfetched) VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET unfetched = unfetched + excluded.unfetched",
            ((host_of(root), length) for root, length in roots if root),
        )

    def _filter_hosts(self) -> None:
        hosts = self._listener.counting(self._db.select(), "hosts filtered")
        filtered = ((it.name, self._options.url_filters(f"http://{it.name}/")) for it in hosts)
        for old, url in [(name, url) for name, url in filtered if not url or host_of(url) != name]:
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
        known_good = await self._thread(db.names, _KNOWN_GOOD)
        checker = DnsChecker(
            self._reactor,
            self._names,
            self._options.settings,
            rules.resolvers,
            known_good,
            self._listener,
        )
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
        await self._thread(db.set_names, _KNOWN_GOOD, checker.resolver.known_good)
        if rules.purge_threshold >= 0:
            purge = f"DELETE FROM hosts WHERE dns_failures > {rules.purge_threshold}"
            summary.purged = await self._thread(lambda: db.run(purge).rowcount)

    def open_prober(self, stack: ExitStack) -> Prober:
        runtime, options = Runtime(self._reactor), self._options
        scratch = str(stack.enter_context(temporary_directory("hostdb")))
        network = runtime.network(within_reach(self._base.network), scratch)
        stack.callback(network.close)
        fetcher = Fetcher(
            self._reactor, network, self._names, runtime.turns, lambda held: True, lambda jar: None
        )
        passes = options.url_filters.filters
        return Prober(self._reactor, fetcher, options.settings, self._addresses, passes)

    async def probe_roots(self, prober: Prober) -> None:
        summary = self.summary
        results: list[tuple[str, int, str]] = []
        warnings: dict[str, str] = {}

        async def probe(row: tuple[str, str]) -> None:
            name, root = row
            found, probed_at = "", self._now
            for url in [root] if root else [f"https://{name}/", f"http://{name}/"]:
                result = found or await prober.homepage(url)
                if not isinstance(result, Failure):
                    found = result
                elif result.cause in (ADDRESS_REFUSED, PROXY_FAILED):
                    # The host stays due, so the operator can fix the cause and retry at once.
                    warnings[result.cause], probed_at = result.detail, 0
            results.append((found, self._now if found else probed_at, name))
            summary.probed += 1
            summary.homepages_found += bool(found)
            self._listener.tick("hosts probed", summary.probed)

        where = "NOT is_root_fetched AND NOT dns_failures AND "
        where += f"(NOT last_probe OR {self._due('last_probe', '1')})"
        async for page in self._pages("name, root", where):
            await for_each(self._reactor, self._rules.resolvers, iter(page), probe)
            await self._thread(
                self._db.run_many,
                "UPDATE hosts SET homepage = iif(?1 = '', homepage, ?1), last_probe = ?2 "
                "WHERE name = ?3",
                results[:],
            )
            results.clear()
        for warning in warnings.values():
            self._listener.say(f"Warning: {warning}")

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
    """Updates the HostDB, all or nothing. `crawldbs` may be jobs, even running ones."""
    options, stoppable, stack = options or Options(), _Stoppable(listener), ExitStack()
    with closing(Threads(reactor, "hostdb")) as thread:
        work = _Update(reactor, thread, options, stoppable)
        try:
            await thread(work.count, stack, hostdb, crawldbs)
            await work.check_names()
            if options.probe and not work.summary.resolver_down:
                with ExitStack() as probing:
                    await work.probe_roots(work.open_prober(probing))
            await thread(work.finish, stack)
        except BaseException as error:
            stoppable.is_stopped = True
            await thread(stack.__exit__, type(error), error, error.__traceback__)
            raise
    return work.summary
