"""What the Redis frontier does beyond the contract, with several nodes in one process."""

import secrets
import time
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace
from twisted.internet.defer import Deferred

from heritrixpy.cluster.errors import LeaseLost, Outage
from heritrixpy.cluster.lease import NodeLoad
from heritrixpy.cluster.render_gaps import GAP_METADATA
from heritrixpy.frontier.interface import FrontierCounts, HostUpdate, UrlCount
from heritrixpy.frontier.renders import RenderChanges, RenderReport, RenderTask, State
from heritrixpy.util.threads import Threads
from tests.support.commands import until
from tests.support.frontiers import Blocking, done, names, uri
from tests.support.redis import Cluster, Redis


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture
def cluster(server, reactor, wait):
    with closing(Cluster(reactor, wait, [server.url(0), server.url(1)])) as cluster:
        yield cluster


@pytest.fixture
def node(cluster, reactor, wait, tmp_path):
    with ExitStack() as stack:
        thread = stack.enter_context(closing(Threads(reactor, "store")))

        def node(name, **options):
            frontier = Blocking(
                wait, lambda: cluster.frontier(name, tmp_path / name, thread, **options)
            )
            stack.callback(frontier.close)
            return frontier

        yield node


def hosts_on(place, count, frontier):
    hosts = (secrets.token_hex(4) for _ in range(1000))
    return [it for it in hosts if frontier.inner.servers.place_of(it) == place][:count]


def test_hosts_are_dealt_out_by_room_and_given_up_to_a_newcomer(node, cluster):
    first = node("first")
    first.store(discovered=[uri(f"{host}/") for host in hosts_on(0, 10, first)])
    assert len(first.claimed(99)) == 10
    second, small = node("second"), node("small")
    cluster.leases["small"].load = lambda: NodeLoad(capacity=4)  # Two on each server.
    assert small.claimed(99) == second.claimed(99) == []
    first.frontier_counts()
    first.release(first.inner.surplus)
    assert [len(it.claimed(99)) for it in (first, second, small)] == [0, 4, 2]


def test_redis_refuses_a_node_that_believes_in_a_lost_lease(node, cluster, wait):
    stale, other = node("stale"), node("other")
    stale.store(discovered=[uri("a/1")])
    stale.claimed()
    (taken,) = stale.taken("a")
    wait(other.inner.servers.each, "leave", cluster.leases["stale"].holder())
    with pytest.raises(LeaseLost):
        stale.store(finished=[done(taken)], discovered=[uri("a/2")])
    (lease,) = other.claim(9, 100)
    assert lease.abandoned
    assert names(other.taken("a")) == ["a/1"]


def test_node_that_cannot_renew_lets_go_by_itself_and_commits_nothing(node, cluster, wait):
    cut_off, losses = node("cut-off"), []
    lease = cluster.leases["cut-off"]
    lease.on_loss = losses.append
    wait(cut_off.inner.servers.close)
    until(lambda: losses)
    with pytest.raises(Outage):
        cut_off.store(finished=[done(uri("a/robots.txt", "P"))])
    assert not lease.is_valid
    assert cut_off.outcomes(0, 9) == []


@pytest.mark.parametrize("calls", range(5))
def test_commit_that_breaks_off_anywhere_is_completed_once(node, calls):
    """Two calls carry its links, and two its ends."""
    frontier = node("node")
    (a,), (b,) = hosts_on(0, 1, frontier), hosts_on(1, 1, frontier)
    frontier.store(discovered=[uri(f"{a}/"), uri(f"{b}/")])
    pages = [frontier.taken(host)[0] for host in frontier.claimed()]
    left = iter(range(calls))
    for link in frontier.inner.servers.links:

        async def call_packed(operation, arguments, real=link.call_packed):
            if operation == "commit" and next(left, None) is None:
                raise Outage
            return await real(operation, arguments)

        link.call_packed = call_packed
    try:
        frontier.store(
            finished=list(map(done, pages)),
            discovered=[uri(f"{a}/link"), uri(f"{b}/link")],
            counts={("total", "documents"): UrlCount(2)},
        )
    except Outage:
        assert calls < 4
    for page, link in zip((a, b), (b, a), strict=True):
        is_over = f"{page}/" not in names(frontier.queued(page, 0, 9))
        assert not is_over or f"{link}/link" in names(frontier.queued(link, 0, 9))
    frontier.crash()
    assert frontier.frontier_counts() == FrontierCounts(discovered=4, queued=2, next_due=100)
    assert frontier.counts("total") == {"documents": UrlCount(2)}


class Ahead:
    def __init__(self, reactor, seconds):
        self._reactor, self._by = reactor, seconds

    def __getattr__(self, name):
        return getattr(self._reactor, name)

    def seconds(self):
        return self._reactor.seconds() + self._by


def test_times_are_carried_over_to_a_node_whose_clock_is_ahead(node, reactor):
    right, now = node("right"), time.time()
    right.store(now=now, discovered=[uri("a/")])
    right.claimed(due_by=now)
    right.store(hosts=[HostUpdate("a", b"state", now + 600)])
    right.release(["a"])
    ahead = node("ahead", clock=Ahead(reactor, 3600))
    assert ahead.claimed(due_by=now + 3600) == []
    (lease,) = ahead.claim(9, now + 3600 + 660)
    assert 3600 <= lease.shift < 3660


def test_guess_is_forgotten_unless_a_link_has_confirmed_it(node):
    finder, holder = node("finder"), node("holder")
    finder.store(discovered=[uri("a/wrong", "X"), uri("a/right", "X")])
    holder.claimed()
    guesses = holder.taken("a")
    finder.store(confirmed=[uri("a/right").key])
    holder.store(abandoned=guesses)
    assert [(it.url, it.hops) for it in holder.taken("a")] == [("http://a/right", "L")]
    assert names(holder.rejections(b"", 9)) == ["a/wrong"]
    assert holder.frontier_counts() == FrontierCounts(discovered=1, queued=1)


def test_link_is_kept_although_its_guess_is_given_up_while_it_is_committed(node):
    finder, holder, key = node("finder"), node("holder"), uri("a/1").key
    holder.store(discovered=[uri("a/1", "X")])
    holder.claimed()
    assert finder.unseen([key]) == set()
    holder.store(abandoned=holder.taken("a"))
    for _ in range(2):
        finder.store(confirmed=[key])
    assert [(it.url, it.hops) for it in holder.taken("a")] == [("http://a/1", "L")]
    assert holder.frontier_counts() == FrontierCounts(discovered=1, queued=1)


def test_newcomer_to_a_large_cluster_gets_its_share(node):
    nodes = [node(f"node{number}") for number in range(12)]
    nodes[0].store(discovered=[uri(f"{host}/") for host in hosts_on(0, 156, nodes[0])])
    assert [len(it.claimed(999)) for it in nodes] == [13] * 12
    newcomer = node("newcomer")
    for it in nodes:
        it.frontier_counts()
        it.release(it.inner.surplus)
    assert len(newcomer.claimed(999)) >= 11


def test_a_call_that_is_cancelled_does_not_pass_its_reply_to_the_next(node, wait):
    """A page's requests are cancelled when its tab is closed."""
    link = node("node").inner.servers.first

    async def echo_twice():
        first = Deferred.fromCoroutine(link.command("ECHO", "first"))
        first.addErrback(lambda _: None).cancel()
        return await link.command("ECHO", "second")

    assert wait(echo_twice) == b"second"


def test_what_a_render_found_is_kept_if_its_commit_never_reached_redis(node, cluster, wait):
    lost, other = node("lost"), node("other")
    task = RenderTask(uri("a/"), "group", report=RenderReport(1, "render-timeout"))

    async def call_packed(operation, arguments):
        raise Outage

    for link in lost.inner.servers.links:
        link.call_packed = call_packed
    changes = RenderChanges(changed=[(task, State.LACKING)])
    with pytest.raises(Outage):
        lost.store(discovered=[uri("a/found")], renders=changes)
    wait(other.inner.servers.each, "leave", cluster.leases["lost"].holder())
    node("lost")
    assert names(other.queued("a", 0, 9)) == ["a/found"]
    assert list(other.metadata(GAP_METADATA)) == [task.uri.key.hex()]


def test_a_gap_that_another_node_has_filled_shows_in_its_history(node):
    first, second, seed = node("first"), node("second"), replace(uri("a/"), seed=True)
    first.store(finished=[replace(done(seed), logged=1)])
    assert first.history(seed.key).elsewhere is None
    second.store(finished=[replace(done(seed), logged=2)])
    assert first.history(seed.key).elsewhere.logged == 2
    assert second.history(seed.key).elsewhere is None
