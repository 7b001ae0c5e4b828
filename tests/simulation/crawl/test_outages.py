"""No URL fails for good because the crawler's own network was down, and dead names still fail."""

import pytest

from heritrixpy.engine.loop import Ending
from heritrixpy.fetch.dns import Resolver
from heritrixpy.model import Failure, FetchStatus
from tests.support.dns_wire import NXDOMAIN, REFUSED, SERVFAIL, Reply, Wire
from tests.support.driver import Driver
from tests.support.simulation import START, TIMED_OUT, Web
from tests.support.web import page, response

NO_ROUTE = Failure(FetchStatus.CONNECT_FAILED, "connect-failed", "network is unreachable")
FAULTS = {"servfail": Reply(code=SERVFAIL), "refused": Reply(code=REFUSED), "silent": None}


class Uplink(Web):
    """Hosts are named host1.test and so on. While the uplink is down, only cached names resolve."""

    def __init__(self, monkeypatch, etc, fault=FAULTS["servfail"], web_fault=TIMED_OUT):
        super().__init__(self._page, lambda url: 20 if self._hangs() else 0.1)
        self.wire = Wire(monkeypatch, self.clock, self._reply)
        self.is_down, self.cached = False, set()
        self._etc, self._fault, self._web_fault = etc, fault, web_fault
        (etc / "resolv.conf").write_text("nameserver 10.0.0.1\nsearch .")

    def names(self, settings):
        return Resolver(self.clock, settings, self._etc)

    def cut_for(self, seconds):
        self.is_down = True
        self.clock.callLater(seconds, setattr, self, "is_down", False)

    def _hangs(self):
        return self.is_down and self._web_fault is TIMED_OUT

    def _reply(self, question):
        name = question.name
        if (self.is_down and name not in self.cached) or name.startswith("lame"):
            return self._fault
        if not name.startswith("host"):
            return Reply(code=NXDOMAIN)
        self.cached.add(name)
        return Reply((f"11.0.0.{name[4:].partition('.')[0]}",))

    def _page(self, url):
        if self.is_down and self._web_fault:
            return self._web_fault
        return response("", 404) if url.endswith(".txt") else page("/a")


@pytest.fixture
def uplink(monkeypatch, tmp_path):
    return lambda *faults: Uplink(monkeypatch, tmp_path, *faults)


def seeds(count, name="host"):
    return [f"http://{name}{number}.test/" for number in range(1, count + 1)]


def outcome(run):
    return run.finish().ending, run.progress.documents, run.progress.failed


@pytest.mark.parametrize("seconds", [13, 40, 200])
@pytest.mark.parametrize(
    "fault, web_fault", [("servfail", TIMED_OUT), ("refused", NO_ROUTE), ("silent", None)]
)
def test_an_outage_behind_a_cache(uplink, tmp_path, fault, web_fault, seconds):
    web = uplink(FAULTS[fault], web_fault)
    run = web.start(tmp_path / "j", *seeds(12), "frontier.active-hosts=8")
    run.until(lambda: len(web.cached) > 5)
    web.cut_for(seconds)
    assert outcome(run) == (Ending.FINISHED, 24, 0)


@pytest.mark.parametrize("requests", range(3), ids=["robots", "seed", "link"])
@pytest.mark.parametrize("seconds", [65, 150])
def test_an_outage_at_each_step_of_a_host(uplink, tmp_path, requests, seconds):
    web = uplink()
    run = web.start(tmp_path / "j", *seeds(1))
    run.until(lambda: web.cached and sum(bool(it.ended) for it in web.asked) == requests)
    web.cut_for(seconds)
    assert outcome(run) == (Ending.FINISHED, 2, 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_an_outage_from_the_start(uplink, tmp_path, fault):
    web = uplink(FAULTS[fault])
    web.cut_for(55)
    assert outcome(web.start(tmp_path / "j", *seeds(5))) == (Ending.FINISHED, 10, 0)


@pytest.mark.parametrize("resolved, patience", [(0, 150), (6, 1000)])
@pytest.mark.parametrize("fault", ["servfail", "silent"])
def test_an_endless_outage_stops_the_crawl_with_its_queues(
    uplink, tmp_path, fault, resolved, patience
):
    web = uplink(FAULTS[fault])
    web.is_down = not resolved
    settings = [f"frontier.active-hosts={8 if resolved else 99}", "engine.commit-seconds=10"]
    settings += ["retry.outage-seconds=100"] if resolved else []
    run = web.start(tmp_path / "j", *seeds(12), *settings)
    run.until(lambda: len(web.cached) >= resolved)
    web.is_down = True
    assert outcome(run)[::2] == (Ending.SET_ASIDE, 0)
    assert web.clock.seconds() - START < patience
    web.is_down = False
    assert outcome(web.start(tmp_path / "j")) == (Ending.FINISHED, 24, 0)


def test_hosts_that_were_set_aside_come_back_with_the_network(uplink, tmp_path):
    web = uplink(FAULTS["servfail"], NO_ROUTE)
    driver = Driver(tmp_path / "home", web)
    driver.run("j", *seeds(3), set=["retry.outage-seconds=100"])
    driver.until(lambda: len(web.asked) > 4)
    web.cut_for(200)
    driver.advance(100)
    driver("import", "j", urls=["http://host9.test/"], as_seeds=True)
    driver.advance(150)
    assert [job.state for job in driver.service.jobs()] == ["finished"]
    pages = {it.url for it in web.asked if it.began > START + 200 and it.url.endswith("/a")}
    assert len(pages) == 4


@pytest.mark.parametrize("healthy", [0, 2])
@pytest.mark.parametrize(
    "name, fault, seconds",
    [("gone", "silent", 10), ("lame", "servfail", 20), ("lame", "silent", 45)],
)
def test_dead_names_end_the_crawl_in_good_time(uplink, tmp_path, name, fault, seconds, healthy):
    web = uplink(FAULTS[fault])
    run = web.start(tmp_path / "j", *seeds(healthy), *seeds(20, name))
    assert outcome(run) == (Ending.FINISHED, 2 * healthy, 2 * 20)  # The name and the seed.
    assert web.clock.seconds() - START < seconds


def test_dead_names_fail_once_an_outage_is_over(uplink, tmp_path):
    web = uplink()
    run = web.start(tmp_path / "j", *seeds(2), *seeds(5, "lame")).until(lambda: web.asked)
    web.cut_for(100)
    assert outcome(run) == (Ending.FINISHED, 4, 2 * 5)
    assert web.clock.seconds() - START < 250


def test_thousands_of_silent_names_hold_up_no_new_seed(uplink, tmp_path):
    web = uplink(None)
    driver = Driver(tmp_path / "home", web)
    driver.run("j", *seeds(2000, "lame"), set=["frontier.active-hosts=400"])
    for number in (1, 2):
        driver.advance(7)
        driver("import", "j", urls=seeds(number)[-1:], as_seeds=True)
        added = web.clock.seconds()
        driver.until(lambda: seeds(number)[-1] in web.urls)  # noqa: B023
        assert web.clock.seconds() - added < 25
    assert 50 < web.wire.most_open <= 101
    driver("stop", "j")
    driver.until(lambda: not web.wire.open)
    driver.advance(1)


def test_an_address_that_fails_has_the_missing_family_asked_for_again(uplink, tmp_path):
    web = uplink()
    web.wire.answer = lambda it: (
        Reply(code=SERVFAIL)
        if it.kind == "A" and it.at < START + 1
        else Reply(("11.0.0.1", "2a00::1"))
    )
    web.down.add("2a00::1")
    assert outcome(web.start(tmp_path / "j", *seeds(1))) == (Ending.FINISHED, 2, 0)
    assert [it.address for it in web.asked[:2]] == ["2a00::1", "11.0.0.1"]
