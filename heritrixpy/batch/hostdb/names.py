"""DNS checks. A failure counts against a host only while the resolver is seen to work.

The proof is a *witness*: a name that resolved lately, and is asked for again after the failures.
"""

from collections.abc import Iterator

from heritrixpy.batch.hostdb.together import together
from heritrixpy.fetch.dns import NO_SUCH_HOST, Resolver
from heritrixpy.model import Failure
from heritrixpy.urls.parse import address_in
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.threads import Reactor

WITNESSES = 5


class Checker:
    def __init__(
        self,
        reactor: Reactor,
        names: Resolver,
        most: int,
        witnesses: list[str],
        listener: ProgressListener,
    ) -> None:
        self.witnesses = witnesses
        self.is_down = False
        self._reactor = reactor
        self._names = names
        self._most = most
        self._listener = listener
        self._asked = self._silence = 0

    async def check(self, hosts: list[str]) -> dict[str, bool]:
        """Whether each resolves. Once the resolver is down, only those that did are told of."""
        verdicts: dict[str, bool] = {}
        waiting = hosts[::-1]
        while waiting and not self.is_down:
            failures = await self._ask(self._until_silence(waiting), verdicts)
            unclear = [host for host, failure in failures.items() if failure is not NO_SUCH_HOST]
            # The resolver may have been away just then, so silence is tried once more.
            if unclear and await self._works(has_answered=len(unclear) < len(failures)):
                await self._ask(iter(unclear), verdicts)
            failed = [host for host in failures if host not in verdicts]
            if failed and await self._works(has_answered=len(unclear) < len(failures)):
                # With no witness, only a clear answer is believed.
                believed = failed if self.witnesses else set(failed) - set(unclear)
                verdicts |= dict.fromkeys(believed, False)
        return verdicts

    def _until_silence(self, waiting: list[str]) -> Iterator[str]:
        """A dead resolver is noticed after a few timeouts, and not after a whole page of them."""
        self._silence = 0
        while waiting and self._silence < self._most:
            yield waiting.pop()

    async def _ask(self, hosts: Iterator[str], verdicts: dict[str, bool]) -> dict[str, Failure]:
        failures = {}

        async def look_up(host: str) -> None:
            found = None if address_in(host) else await self._names.look_up(host)
            self._asked += 1
            self._listener.tick("names looked up", self._asked)
            if isinstance(found, Failure):
                failures[host] = found
                self._silence = 0 if found is NO_SUCH_HOST else self._silence + 1
                return
            verdicts[host] = True
            if found and not self._names.knows(host):
                self._silence = 0
                others = [it for it in self.witnesses if it != host]
                self.witnesses = [host, *others][:WITNESSES]

        await together(self._reactor, self._most, hosts, look_up)
        return failures

    async def _works(self, has_answered: bool) -> bool:
        if self.is_down:
            return False
        alive: dict[str, bool] = {}
        failures = await self._ask(iter(self.witnesses), alive)
        if alive:
            return True
        # One or two names may well have gone. For all the witnesses to, the resolver must lie.
        are_gone = all(failure is NO_SUCH_HOST for failure in failures.values())
        works = are_gone and len(failures) < WITNESSES if failures else has_answered
        self.is_down = not works
        return works
