"""A node's own store: a job's ordinary state, without the queues. All of this blocks."""

from collections.abc import Callable

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.cluster.plan import Plan
from heritrixpy.cluster.render_gaps import BACKLOG_METADATA, backlog_of, gaps_in
from heritrixpy.frontier.interface import Batch
from heritrixpy.frontier.renders import RenderChanges
from heritrixpy.frontier.store import Store
from heritrixpy.model import Rejection, Trap

_KIND, _PLAN, _RENDERS = "cluster", "plan", "renders"
_FIRST_NAME = "first-name"
"""The node's backlog stays under this name, since its own changes if its directory is moved."""


class NodeStore(Store):
    def enter(self, batch: Batch, node: str, plan_of: Callable[[Batch], Plan]) -> Plan:
        """Commits a batch, with its Redis calls in case the servers never get them."""
        done = [finished.outcome.uri for finished in batch.finished]
        guesses = [
            Rejection(it.url, it.key, it.hops, it.via, Trap.GUESSES, it.source)
            for it in batch.abandoned
        ]
        renders = Batch(
            now=batch.now,
            discovered=batch.discovered,
            renders=RenderChanges(changed=batch.renders.changed),
        )
        has_renders = batch.renders.changed or batch.renders.settled
        with self._db.transaction():
            fresh = {uri.key for uri in self._mark_seen(done)}
            # Another node may have queued one of them again.
            self._outdate([uri for uri in done if uri.key not in fresh])
            self._record(replace(batch, rejections=batch.rejections + guesses))
            self._outdate(batch.forced)
            self._db.run("UPDATE counts SET discovered = discovered + ?", len(fresh))
            self._annotate(batch)
            name = self.backlog_name() or node
            shared = gaps_in(batch.renders) | {
                (BACKLOG_METADATA, name): backlog_of(self.renders, node)
            }
            plan = plan_of(replace(batch, metadata=batch.metadata | shared))
            own = {
                (_KIND, _PLAN): msgpack.encode(plan),
                (_KIND, _RENDERS): msgpack.encode(renders) if has_renders else b"",
                (_KIND, _FIRST_NAME): name.encode(),
            }
            self._annotate(Batch(now=batch.now, metadata=own))
        return plan

    def backlog_name(self) -> str:
        return self.metadata(_KIND, [_FIRST_NAME]).get(_FIRST_NAME, b"").decode()

    def last_renders(self) -> Batch | None:
        """What the last commit's renders found, in a form that is safe to commit twice.

        If Redis never got that commit, other nodes fetch its URLs again, but not these pages.
        """
        stored = self.metadata(_KIND, [_RENDERS]).get(_RENDERS)
        return msgpack.decode(stored, type=Batch) if stored else None

    def last_plan(self) -> Plan:
        stored = self.metadata(_KIND).get(_PLAN)
        return msgpack.decode(stored, type=Plan) if stored else Plan([])
