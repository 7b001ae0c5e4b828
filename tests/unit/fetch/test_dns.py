"""Look-ups follow resolv.conf, and survive the faults of any one name server."""

import errno
import random

import pytest
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import Clock
from twisted.names import dns

from heritrixpy.fetch.dns import NO_SUCH_HOST, Resolver
from heritrixpy.fetch.dns_config import ResolvConf, parse_resolv_conf
from heritrixpy.fetch.dns_query import MOST_SOCKETS
from heritrixpy.settings.schema import DnsSettings
from tests.support.dns_wire import NOTIMP, NXDOMAIN, REFUSED, SERVFAIL, Reply, Wire, record

ONE, TWO, THREE = "10.0.0.1", "10.0.0.2", "10.0.0.3"
V4, V6 = "11.0.0.1", "2001:db8::1"
GOOD = Reply((V4, V6))


class Machine(Wire):
    def __init__(self, monkeypatch, etc):
        super().__init__(monkeypatch, Clock())
        self.etc = etc
        monkeypatch.setattr("socket.gethostname", lambda: "crawler")
        for name in ("LOCALDOMAIN", "RES_OPTIONS"):
            monkeypatch.delenv(name, raising=False)

    def configure(self, answer, *lines, servers=(ONE, TWO), **settings):
        text = "\n".join([*(f"nameserver {it}" for it in servers), *lines])
        (self.etc / "resolv.conf").write_text(text)
        self.answer, self.resolver = answer, Resolver(self.clock, DnsSettings(**settings), self.etc)
        return self

    def look_up(self, host="a.test"):
        ended, began, self.asked = [], self.clock.seconds(), []
        Deferred.fromCoroutine(self.resolver.look_up(host)).addBoth(ended.append)
        while not ended:
            self.clock.advance(self.clock.getDelayedCalls()[0].getTime() - self.clock.seconds())
        self.took = round(self.clock.seconds() - began, 1)
        assert not self.open
        assert not [it for it in self.clock.getDelayedCalls() if it.func.__name__ != "_deliver"]
        return ended[0]

    def of_a(self, field):
        return [getattr(it, field) for it in self.asked if it.kind == "A"]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    return Machine(monkeypatch, tmp_path)


def first_gives(reply):
    return lambda it: reply if it.server == ONE else GOOD


def lines_of(found):
    return [line.split() for line in found.capture.body.decode().splitlines()[1:]]


def test_the_second_server_is_left_alone_while_the_first_works(machine):
    found = machine.configure(lambda it: GOOD).look_up()
    assert (found.addresses, found.capture.address) == ([V4, V6], ONE)
    assert lines_of(found) == [
        ["a.test.", "300", "IN", "A", V4],
        ["a.test.", "300", "IN", "AAAA", V6],
    ]
    assert machine.of_a("server") == [ONE]


@pytest.mark.parametrize(
    "fault, seconds",
    [
        (Reply(code=SERVFAIL), 0),
        (Reply(code=REFUSED), 0),
        (Reply(code=NOTIMP), 0),
        (Reply(code=REFUSED, tamper=lambda it: it.queries.clear()), 0),
        (Reply(tamper=lambda it: setattr(it, "recAv", 0)), 0),
        (Reply((V4, V6), tamper=lambda it: it.toStr()[:-3]), 0),
        (Reply(is_truncated=True), 0),
        (ConnectionRefusedError(errno.ECONNREFUSED, "refused"), 0),
        (None, 2),
        (Reply(("6.6.6.6",), tamper=lambda it: setattr(it, "id", it.id ^ 256)), 2),
        (Reply(("6.6.6.6",), tamper=lambda it: setattr(it, "queries", [dns.Query("b.test")])), 2),
    ],
)
def test_the_next_server_answers_and_is_named_in_the_record(machine, fault, seconds):
    found = machine.configure(first_gives(fault)).look_up()
    assert (found.addresses, found.capture.address, machine.took) == ([V4, V6], TWO, seconds)


def test_a_denial_is_final(machine):
    assert machine.configure(first_gives(Reply(code=NXDOMAIN))).look_up() is NO_SUCH_HOST
    assert machine.of_a("server") == [ONE]


def test_a_silent_server_costs_little_and_is_used_again_when_it_is_back(machine):
    machine.configure(first_gives(None)).look_up()
    assert (machine.look_up().capture.address, machine.took) == (TWO, 0.2)
    machine.answer = lambda it: GOOD
    assert machine.look_up().capture.address == ONE


@pytest.mark.parametrize("working", [ONE, TWO, THREE])
def test_every_server_has_the_whole_time_out(machine, working):
    slow = Reply((V4,), after=5.9)
    machine.configure(lambda it: slow if it.server == working else None, servers=(ONE, TWO, THREE))
    assert machine.look_up().capture.address == working


@pytest.mark.parametrize(
    "options, servers, times, took",
    [
        ("", [ONE], [0, 2], 6),
        ("", [ONE, TWO], [0, 2, 4, 6], 8),
        ("attempts:1", [ONE, TWO], [0, 2], 8),
        ("attempts:5", [ONE], [0, 2, 4, 6, 8], 10),
        ("timeout:1 attempts:3", [ONE], [0, 1, 2], 6),
        ("timeout:10", [ONE, TWO], [0, 10, 20, 30], 40),
    ],
)
def test_timeout_and_attempts(machine, options, servers, times, took):
    failure = machine.configure(lambda it: None, f"options {options}", servers=servers).look_up()
    assert (failure.cause, machine.of_a("at"), machine.took) == ("dns-timeout", times, took)


def test_rotate(machine):
    machine.configure(lambda it: GOOD, "options rotate")
    assert [machine.look_up().capture.address for _ in range(3)] == [ONE, TWO, ONE]


def test_the_failure_names_the_server_and_its_answer(machine):
    failure = machine.configure(lambda it: Reply(code=REFUSED)).look_up()
    assert failure.detail == f"the name server {TWO} answered REFUSED"


def test_a_truncated_answer_is_asked_for_again_over_tcp(machine):
    many = tuple(f"11.0.1.{n}" for n in range(60))
    machine.configure(lambda it: Reply(many if it.is_tcp else many[:2], is_truncated=not it.is_tcp))
    found = machine.look_up()
    assert (len(lines_of(found)), found.capture.address) == (60, ONE)


def test_half_an_answer_is_completed_by_the_next_server(machine):
    machine.configure(
        lambda it: Reply(code=SERVFAIL) if (it.server, it.kind) == (ONE, "A") else GOOD
    )
    found = machine.look_up()
    assert (found.addresses, found.missing, found.ttl) == ([V4, V6], None, 300)


@pytest.mark.parametrize(
    "kind, fault, addresses, seconds",
    [("A", Reply(code=SERVFAIL), [V6], 0), ("A", None, [V6], 8), ("AAAA", None, [V4], 1)],
)
def test_half_an_answer_is_kept_only_briefly(machine, kind, fault, addresses, seconds):
    found = machine.configure(lambda it: fault if it.kind == kind else GOOD).look_up()
    assert (found.addresses, found.ttl, machine.took) == (addresses, 30, seconds)
    assert found.completed_from([V4, V6]).addresses == [V4, V6]


@pytest.mark.parametrize(
    "a, aaaa, cause",
    [
        (Reply(code=SERVFAIL), Reply(), "dns-failed"),
        (Reply(code=SERVFAIL), Reply(code=NXDOMAIN), "dns-failed"),
        (Reply(), None, "dns-timeout"),
        (Reply(code=NXDOMAIN), None, "no-such-host"),
        (Reply(), Reply(), "no-such-host"),
    ],
)
def test_half_a_denial(machine, a, aaaa, cause):
    assert machine.configure(lambda it: a if it.kind == "A" else aaaa).look_up().cause == cause


def test_aliases_are_followed_and_other_names_left_out(machine):
    records = [record("b.test", V4), record("c.test", "6.6.6.6"), record("a.test", "B.test")]
    found = machine.configure(
        lambda _: Reply(tamper=lambda it: it.answers.extend(records))
    ).look_up()
    assert [line[3:] for line in lines_of(found)] == [["CNAME", "b.test."], ["A", V4]]
    records[0] = record("b.test", "a.test")
    assert machine.look_up() is NO_SUCH_HOST


@pytest.mark.parametrize(
    "host, lines, names",
    [
        ("www", ["search x.test y.test"], ["www.x.test", "www.y.test", "www"]),
        ("a.b", ["search x.test"], ["a.b", "a.b.x.test"]),
        ("a.b", ["search x.test", "options ndots:2"], ["a.b.x.test", "a.b"]),
        ("www.", ["search x.test"], ["www"]),
        ("www", ["search x.test", "domain y.test"], ["www.y.test", "www"]),
        ("www", ["search x.test", "options no-tld-query"], ["www.x.test"]),
        ("x" * 64 + ".test", [], []),
    ],
)
def test_search_domains_and_ndots(machine, host, lines, names):
    assert machine.configure(lambda it: Reply(code=NXDOMAIN), *lines).look_up(host) is NO_SUCH_HOST
    assert machine.of_a("name") == names


def test_the_record_has_the_full_name_that_was_found(machine):
    replies = {"www.x.test": Reply(code=SERVFAIL), "www.y.test": Reply(), "www.z.test": GOOD}
    machine.configure(lambda it: replies[it.name], "search x.test y.test z.test")
    found = machine.look_up("www")
    assert lines_of(found)[0][0] == "www.z.test."
    assert found.capture.annotations == ("dns-name:www.z.test",)


def test_a_passing_fault_does_not_put_a_search_domain_in_a_name_s_place(machine):
    machine.configure(lambda it: Reply(code=SERVFAIL) if it.name == "a.test" else GOOD, "search x")
    assert machine.look_up().cause == "dns-failed"


def test_a_changed_resolv_conf_is_taken_up(machine):
    machine.configure(lambda it: GOOD).look_up()
    (machine.etc / "resolv.conf").write_text(f"nameserver {THREE}")
    machine.clock.advance(5)
    assert machine.look_up().capture.address == THREE


def test_resolv_conf_is_read_as_glibc_reads_it():
    text = "nameserver x\n;nameserver ::2\nnameserver ::1 # a\noptions ndots:99 attempts:x rotate"
    assert parse_resolv_conf(text, {"RES_OPTIONS": "timeout:3"}, "pc.x.test") == ResolvConf(
        [("::1", 53)], ["x.test"], 15, 3, 2, frozenset({"rotate"})
    )
    assert parse_resolv_conf("search a", {"LOCALDOMAIN": "b c"}, "pc").search == ["b", "c"]


def test_a_cancelled_look_up_leaves_nothing_behind(machine):
    pending = Deferred.fromCoroutine(machine.configure(lambda it: None).resolver.look_up("a.test"))
    machine.clock.advance(2)
    assert len(machine.open) == 2
    pending.addErrback(lambda it: it.trap(CancelledError)).cancel()
    assert (machine.open, machine.clock.getDelayedCalls()) == (set(), [])


def test_any_mix_of_faults_ends_within_its_sockets(machine):
    chance = random.Random(1)

    def mangled(message):
        data = bytearray(message.toStr())
        data[chance.randrange(2, len(data))] = chance.randrange(256)
        return bytes(data)

    replies = [None] * 6 + [Reply(code=SERVFAIL, after=3), Reply(is_truncated=True), OSError("x")]
    replies += [Reply((V4, V6), after=2.5), Reply((V4, V6), tamper=mangled)]
    machine.configure(lambda it: chance.choice(replies), servers=[f"10.0.0.{n}" for n in range(6)])
    kinds = {type(machine.look_up()).__name__ for _ in range(500)}
    assert (kinds, machine.most_open) == ({"Lookup", "Failure"}, MOST_SOCKETS)
