"""A node's own store: a job's ordinary state, without the queues. All of this blocks."""

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.cluster.plan import Plan
from heritrixpy.frontier.interface import Batch
from heritrixpy.frontier.store import Store
from heritrixpy.model import Rejection, Trap

_KIND, _PLAN = "cluster", "plan"


class NodeStore(Store):
    def enter(self, batch: Batch, plan: Plan) -> None:
        """Commits a batch, with its Redis calls in case the servers never get them."""
        done = [finished.outcome.uri for finished in batch.finished]
        guesses = [
            Rejection(it.url, it.key, it.hops, it.via, Trap.GUESSES, it.source)
            for it in batch.abandoned
        ]
        metadata = batch.metadata | {(_KIND, _PLAN): msgpack.encode(plan)}
        with self._db.transaction():
            fresh = {uri.key for uri in self._mark_seen(done)}
            # Another node may have queued one of them again.
            self._outdate([uri for uri in done if uri.key not in fresh])
            self._record(replace(batch, rejections=batch.rejections + guesses))
            self._outdate(batch.forced)
            self._db.run("UPDATE counts SET discovered = discovered + ?", len(fresh))
            self._annotate(replace(batch, metadata=metadata))

    def last_plan(self) -> Plan:
        stored = self.metadata(_KIND).get(_PLAN)
        return msgpack.decode(stored, type=Plan) if stored else Plan([])
