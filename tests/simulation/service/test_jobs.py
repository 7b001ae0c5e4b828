"""The service's operations, on the fake clock."""

import errno
import os
import shutil
from collections import Counter, namedtuple

import pytest
from twisted.internet import defer

from heritrixpy.control.session import ControlSession
from heritrixpy.util.errors import CrawlError, UsageError
from tests.support.driver import A, B, Driver, fan
from tests.support.output import check_sound, log_lines, statuses
from tests.support.simulation import REFUSED, Web
from tests.support.web import response


@pytest.fixture
def ctl(tmp_path):
    return Driver(tmp_path, Web(fan(30) | fan(30, B)))


@pytest.fixture
def job(ctl):
    """One that has been running for a few seconds."""
    ctl.run("j", A)
    ctl.advance(6)
    return ctl.home / "jobs/j"


def test_jobs_past_the_limit_queue_in_order(ctl):
    ctl("set", "service", changes=["max-running=1"])
    for name in "cba":
        ctl.run(name, A)
    assert ctl.states() == "queued queued running"
    ctl("wait", "c")
    assert ctl.states() == "queued running finished"
    ctl.finish(ctl.service.end())
    ctl.boot()
    assert ctl.states() == "queued running finished"
    ctl("stop", "b")
    assert ctl("wait", "a").documents == 31


def test_paused_job_gives_up_its_place_and_waits_for_one_when_resumed(ctl):
    ctl("set", "service", changes=["max-running=1"])
    for name in "ab":
        ctl.run(name, A)
    assert ctl("stats", "b").status == "Waits for a to end or be paused, since max-running is 1"
    ctl.advance(6)
    ctl("pause", "a")
    assert ctl.states() == "paused running"
    ctl.finish(ctl.service.end())
    ctl.boot()
    assert ctl.states() == "paused running"
    waiting = ctl("resume", "a")
    assert (waiting.state, waiting.status[:11]) == ("queued", "Waits for b")
    assert ctl("wait", "a").documents == 31
    assert ctl.states() == "finished finished"
    check_sound(ctl.home / "jobs/a")


def test_job_starts_beside_any_number_of_paused_ones_unless_none_may_run(ctl):
    for name in "abcde":
        ctl.run(name, A)
        assert ctl("pause", name).state == "paused"
    ctl("set", "service", changes=["max-running=0"])
    assert ctl("resume", "a").status == "Waits because max-running is 0"


def test_pause_returns_once_nothing_is_in_flight(ctl, job):
    ctl.web.latency = 50
    ctl.until(lambda: not ctl.web.asked[-1].ended)
    stats = ctl("pause", "j")
    assert (stats.state, stats.succeeded) == ("paused", len(ctl.web.asked) + 1)
    ctl.advance(500)
    assert ctl("stats", "j") == stats
    assert stats.succeeded == len(ctl.web.asked) + 1
    assert ctl("resume", "j").state == "running"
    ctl("wait", "j")
    check_sound(job)


def test_running_job_runs_on_after_a_shutdown(ctl, job):
    ctl.finish(ctl.service.end())
    assert not list(job.glob("warcs/*.open"))
    ctl.boot()
    assert ctl("wait", "j").documents == 31
    assert len(ctl.web.urls) == len(set(ctl.web.urls))


def test_failure_of_one_job_leaves_the_others(ctl, job):
    ctl("add", name="broken", urls=[B])
    (ctl.home / "jobs/broken/job.toml").write_text("[scope")
    ctl("start", "broken")
    assert "not valid TOML" in ctl("wait", "broken").status
    assert ctl.states() == "failed running"
    assert [alert.text.split(":")[0] for alert in ctl("alerts")] == ["broken"]
    assert ctl("wait", "j").documents == 31


def test_an_ending_is_logged_in_one_word_and_its_reason(ctl, job):
    ctl("stop", "j")
    ctl("wait", "j")
    ctl("start", "j")
    ctl("wait", "j")
    events = (job / "logs/events.log").read_text()
    assert "Stopped: Ended by operator\n" in events
    assert events.count("Finished") == 1
    assert events.endswith("Finished\n")


def test_changes_apply_at_once_and_are_logged(ctl, job):
    ctl("set", "j", changes=["politeness.delay-seconds=900"])
    ctl.advance(60)
    asked = len(ctl.web.asked)
    (queue,) = ctl("queues", "j")
    assert (queue.host, queue.waiting_for) == ("a.example", "politeness")
    assert queue.until
    ctl("set", "j", changes=["politeness.delay-seconds=2", "scope.exclude=/2.$"])
    assert ctl("wait", "j").documents == 21
    assert set(ctl.web.gaps()[asked:]) == {2}
    assert statuses(job)[A + "25"] == -5000
    assert (
        "Set politeness.delay-seconds = 2, scope.exclude" in (job / "logs/events.log").read_text()
    )
    assert ctl("get", "j", keys=["scope.exclude", "state"]) == {
        "scope.exclude": ["/2.$"],
        "state": "finished",
    }


def test_wrong_change_changes_nothing(ctl, job):
    before = (job / "job.toml").read_text()
    with pytest.raises(UsageError, match="max-hops: must be"):
        ctl("set", "j", changes=["limits.max-documents=9", "scope.max-hops=-1"])
    assert (job / "job.toml").read_text() == before


def test_limit_can_be_lowered_while_it_runs(ctl, job):
    ctl("set", "j", changes=["limits.max-documents", "12"])
    assert ctl("wait", "j").documents == 12


@pytest.mark.parametrize("paused", [False, True])
def test_import_and_delete(ctl, job, paused):
    if paused:
        ctl("pause", "j")
    assert [it.url for it in ctl("queued", "j", pattern="/2[01]")] == [A + "20", A + "21"]
    assert ctl("delete-queued", "j", pattern=r"/([6-9]|\d\d)$").count == 24
    ctl("import", "j", urls=[A + "new", "http://c.example/", A + "0"])
    ctl("import", "j", urls=[A], force=True)
    done = ctl(
        "import", "j", file=[{"name": "f", "content": f"{B}\ngopher://x".encode()}], as_seeds=True
    )
    assert done.warnings[0].startswith("Skipped f, line 2")
    ctl("resume", "j")
    ctl("wait", "j")
    found, counts = statuses(job), Counter(line.url for line in log_lines(job))
    assert [found[it] for it in (A + "6", A + "29", A + "new", "http://c.example/", B + "29")] == [
        -6000,
        -6000,
        404,
        -5000,
        200,
    ]
    assert [url for url in counts if counts[url] > 1] == [A]
    assert A + "6" not in ctl.web.urls
    assert B in (job / "seeds.txt").read_text()


def test_import_from_a_log(ctl, job):
    ctl("wait", "j")
    ctl("add", name="k", urls=[A], set=["scope.max-hops=0"])
    for style, name, new in (("crawl-log", "crawl.log", 31), ("journal", "recover.gz", 0)):
        file = {"name": name, "content": (job / "logs" / name).read_bytes()}
        done = ctl("import", "k", file=[file], style=style)
        assert (done.count, done.counts.known) == (new, 32 - new)


def test_interrupt(ctl, job):
    ctl.web.latency = 9000
    ctl.until(lambda: not ctl.web.asked[-1].ended)
    ctl.web.latency, url = 0.1, ctl.web.urls[-1]
    assert ctl("queues", "j")[0].url == url
    ctl("interrupt", "j", host="a.example")
    assert ctl("wait", "j", timeout=100).documents == 30
    assert statuses(job)[url] == -5001


def test_queues_say_what_each_host_waits_for(ctl):
    ctl.web.pages |= {
        B: response(status=429, Retry_After=600),
        "http://c.example/robots.txt": REFUSED,
    }
    ctl.run("j", A, B, "http://c.example/", set=["limits.max-host-documents=2"])
    ctl.advance(8)
    reasons = [queue.waiting_for for queue in ctl("queues", "j")]
    assert "limits.max-host-documents" in reasons[0]
    assert reasons[1:] == ["a retry after http-429", "a retry after connection-refused"]


def test_going_back_to_a_checkpoint_any_number_of_times(ctl, job):
    made = ctl("checkpoint", "j")
    files = {path: path.read_bytes() for path in job.glob("checkpoints/00001/*")}
    assert made.name == "00001"
    assert len(list(job.glob("warcs/*.gz"))) == 1
    with pytest.raises(CrawlError, match="pause or stop it first"):
        ctl("start", "j", checkpoint="1")
    ctl("wait", "j")
    for times in (2, 3):
        archives = {path: path.read_bytes() for path in job.glob("warcs/*")}
        ctl("start", "j", checkpoint="1")
        assert ctl("wait", "j").documents == 31
        counts = Counter(line.url for line in log_lines(job))
        assert (counts[A], counts[A + "29"]) == (1, times)
        assert sum(count == times for count in counts.values()) == made.queued
        assert all(path.read_bytes() == it for path, it in (archives | files).items())
    assert set(job.glob("checkpoints/*/*")) == set(files)


def test_periodic_checkpoints_keep_the_latest(ctl):
    ctl.run("j", A, set=["checkpoint.interval-seconds=6", "checkpoint.keep=2"])
    ctl("wait", "j")
    assert [it.name for it in ctl("checkpoints", "j")] == ["00004", "00005"]
    check_sound(ctl.home / "jobs/j")


def test_failed_checkpoint_leaves_nothing_and_the_crawl_goes_on(ctl, job, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copy", fail)
    with pytest.raises(CrawlError, match="No space"):
        ctl("checkpoint", "j")
    assert list((job / "checkpoints").iterdir()) == []
    assert ctl("wait", "j").documents == 31


def test_damaged_state_is_refused_with_the_way_back(ctl, job):
    ctl("checkpoint", "j")
    ctl.advance(5)
    ctl("stop", "j")
    (job / "state/frontier.sqlite").write_bytes(b"junk" * 2000)
    ctl("start", "j")
    assert "--checkpoint latest" in ctl("wait", "j").status
    before = log_lines(job)
    ctl("start", "j", checkpoint="latest")
    assert ctl("wait", "j").documents == 31
    assert log_lines(job)[: len(before)] == before


def test_job_pauses_while_the_disk_is_nearly_full(ctl, job, monkeypatch):
    usage = namedtuple("usage", "total free")(10**12, 10**6)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: usage)
        ctl.advance(2)
        asked = len(ctl.web.asked)
        ctl.advance(300)
        assert "the disk is nearly full" in ctl("stats", "j").status
        assert (ctl.states(), len(ctl.web.asked), len(ctl("alerts", "j"))) == ("paused", asked, 1)
    assert ctl("wait", "j").documents == 31
    check_sound(job)


@pytest.mark.parametrize("code, state", [(errno.ENOSPC, "paused"), (errno.EIO, "failed")])
def test_failing_fsync(ctl, job, monkeypatch, code, state):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        ctl.advance(300)
        assert ctl.states() == state
        assert os.strerror(code) in ctl("stats", "j").status
    if state == "failed":
        ctl("start", "j")
    assert ctl("wait", "j").documents == 31
    check_sound(job)


def test_delete_keeps_the_archives_unless_asked(ctl, job):
    with pytest.raises(CrawlError, match="stop it first"):
        ctl("delete", "j")
    ctl("stop", "j")
    ctl("delete", "j")
    assert ctl("jobs") == []
    assert list(job.glob("warcs/*.warc.gz"))
    assert not (job / "state").exists()
    with pytest.raises(CrawlError, match="deleted job's archive"):
        ctl("add", name="j", urls=[A])
    ctl("delete", "j", archives=True)
    assert not job.exists()


COOKIES = {"name": "jar", "content": b"a.example\tFALSE\t/\tFALSE\t0\tid\tmine"}


def test_crawl_that_a_recrawl_needs_is_not_deleted_by_accident(ctl):
    ctl.run("first", A)
    for name, since in (("second", "first"), ("third", "second")):
        ctl("wait", since)
        ctl.run(name, since=since)
    ctl("wait", "third")
    assert ctl("archives", name="first").needed_by == ["second", "third"]
    for name, archives in (("first", True), ("second", True), ("second", False)):
        with pytest.raises(CrawlError, match=f"third stored only what changed since {name}"):
            ctl("delete", name, archives=archives)
    assert ctl("deleted") == []

    held = ctl("archives", name="first")
    ctl("delete", "first")
    (left,) = ctl("deleted")
    assert (left.name, left.bytes, left.needed_by) == ("first", held.bytes, ["second", "third"])
    assert held.bytes == sum(it.stat().st_size for it in ctl.home.glob("jobs/first/warcs/*"))
    with pytest.raises(CrawlError, match="--force"):
        ctl("delete", "first", archives=True)
    ctl("delete", "third", archives=True)
    ctl("delete", "first", archives=True, force=True)
    assert [it.name for it in (ctl.home / "jobs").iterdir()] == ["second"]


def test_delete_leaves_nothing_but_output(ctl):
    ctl.run("j", A, cookies=COOKIES)
    ctl("wait", "j")
    job = ctl.home / "jobs/j"
    (job / "search/data").mkdir(parents=True)
    for name in ("token", "parse.sqlite", "parse.sqlite-wal", ".cookies.txt.new", "control.sock"):
        (job / name).write_text("x")
    ctl("delete", "j")
    output = {"warcs", "logs", "reports", "crawl-manifest.txt", "archives.jsonl"}
    assert {it.name for it in job.iterdir()} == output


def test_name_of_a_job_that_archived_nothing_is_free_again(ctl):
    for _ in range(2):
        ctl("add", name="j", urls=[A], cookies=COOKIES)
        ctl("delete", "j")
        assert list(ctl.home.glob("jobs/*")) == []


def test_cookies_that_an_earlier_delete_left_are_removed(ctl):
    for name in "jk":
        (ctl.home / "jobs" / name / "logs").mkdir(parents=True)
        (ctl.home / "jobs" / name / "cookies.txt").write_bytes(COOKIES["content"])
    (ctl.home / "jobs/k/logs/crawl.log").write_text("a line")
    ctl("add", name="j", urls=[A])
    ctl("delete", "k")
    assert not list(ctl.home.rglob("cookies.txt"))
    assert (ctl.home / "jobs/k/logs/crawl.log").exists()


def test_delete_leaves_what_is_not_the_service_s(ctl, job, tmp_path):
    ctl("stop", "j")
    shutil.move(job / "warcs", tmp_path / "elsewhere")
    shutil.copytree(job, tmp_path / "outside")
    (job.parent / "link").symlink_to(tmp_path / "outside")
    (job / "j.wacz").write_text("packed")
    ctl("delete", "j")
    ctl("delete", "link", archives=True)
    assert (job / "j.wacz").exists()
    assert log_lines(job) == log_lines(tmp_path / "outside")


def test_job_with_broken_settings_can_be_seen_and_deleted(ctl):
    ctl("add", name="j", urls=[A])
    (ctl.home / "jobs/j/job.toml").write_text("[scope")
    assert "not valid TOML" in ctl("get", "j")["settings-error"]
    ctl("delete", "j")
    assert list(ctl.home.glob("jobs/*")) == []


def test_copy_of_a_running_job_is_stopped(ctl, job):
    shutil.copytree(job, job.with_name("k"))
    assert ctl.states() == "running stopped"


def test_stop_wins_over_a_pause_that_is_ending(ctl, job, monkeypatch):
    managed = ctl.service.job("j")
    monkeypatch.setattr(
        managed.crawl.crawl_stats,
        "event",
        lambda text, running: defer.ensureDeferred(managed.stop()),
    )
    assert ctl("pause", "j").state == "stopped"


def test_edits_by_hand_survive_a_change(ctl, job):
    for name, line in (("job.toml", "# Ours.\n"), ("seeds.txt", B + "\n")):
        (job / name).write_text((job / name).read_text() + line)
    ctl("set", "j", changes=["scope.max-hops=9"])
    assert "# Ours." in (job / "job.toml").read_text()
    assert ctl("wait", "j").documents == 62


def test_pattern_that_would_take_for_ever_is_refused(ctl, job):
    ctl("pause", "j")
    ctl("import", "j", urls=[A + "a" * 60 + "!b"])
    with pytest.raises(UsageError, match="takes too long"):
        ctl("queued", "j", pattern="(a|aa|aaa)+b$")


def test_job_based_on_another(ctl):
    ctl("add", name="old", urls=[A], set=["scope.max-hops=2"], delay=3)
    ctl("add", name="new", based_on="old", delay=5)
    assert list(
        ctl("get", "new", keys=["scope.max-hops", "politeness.delay-seconds"]).values()
    ) == [2, 5]
    assert A in (ctl.home / "jobs/new/seeds.txt").read_text()


@pytest.mark.parametrize(
    "name", ["../x", "/tmp/x", "a/b", "..", ".", "", "a\n", "service", "x" * 300]
)
def test_names_cannot_reach_outside_the_home(ctl, name):
    for operation, given in (
        ("add", {"name": name, "urls": [A]}),
        ("delete", {"job": name, "archives": True}),
        ("tail", {"job": name}),
    ):
        with pytest.raises(CrawlError):
            ctl.finish(ControlSession(ctl.service, None).call(operation, given))
    assert list(ctl.home.rglob("*")) == []


def test_tail_reports_and_objects(ctl, job):
    last = ctl("tail", "j", lines=2)
    assert last.lines == (job / "logs/crawl.log").read_text().splitlines()[-2:]
    with pytest.raises(UsageError, match="there is no log"):
        ctl("tail", "j", log="../../../token")
    for name in ("crawl", "hosts", "mimetype", "responsecode", "seeds", "processors", "frontier"):
        assert ctl("report", "j", name=name).text
    ctl("wait", "j")
    assert ctl("tail", "j", after=last.offset).lines[-1].split()[3] == A + "29"
    service, managed = ctl("objects")
    assert "shutdown" in service.operations
    assert "pause" in managed.operations
    writable = {it.name: it.writable for it in managed.attributes}
    assert (writable["scope.max-hops"], writable["documents"]) == (True, False)


@pytest.mark.parametrize("ending", ["pause", "stop", "limit"])
def test_exclusion_takes_effect_in_a_job_that_is_not_running(ctl, job, ending):
    if ending == "limit":
        ctl("set", "j", changes=["limits.max-documents=8"])
    before = ctl("wait" if ending == "limit" else ending, "j")
    assert ctl("queued", "j", pattern="/25$")
    ctl("set", "j", changes=[r"scope.exclude+=/2\d$"])
    after = ctl("stats", "j")
    assert (after.state, after.queued, after.left_out) == (before.state, before.queued - 10, 10)
    assert sum(it.urls for it in after.problems) <= after.queued
    assert not ctl("why", "j", url=f"{A}25").is_gap
    ctl("set", "j", changes=["limits.max-documents="])
    ctl("start", "j")
    assert ctl("wait", "j").documents == 21
    check_sound(job)


def test_queued_job_waits_for_as_many_as_are_over_a_lowered_limit(ctl):
    for name in "ab":
        ctl.run(name, A)
    ctl("set", "service", changes=["max-running=1"])
    ctl.run("c", A)
    said = ctl("stats", "c").status
    assert said == "Waits for 2 of the running jobs to end or be paused, since max-running is 1"
