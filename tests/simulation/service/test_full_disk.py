"""What a service says and remembers while its disk takes no more."""

import errno
import io
import os
import sqlite3
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from heritrixpy.frontier import database
from heritrixpy.job import events
from heritrixpy.job.observe import observe
from heritrixpy.job.status import read_status
from heritrixpy.runner import job as runner
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from heritrixpy.web.metrics import metrics
from tests.support.driver import A, B, Driver, fan
from tests.support.mishaps import full_disk
from tests.support.output import check_sound
from tests.support.simulation import Web


@pytest.fixture
def ctl(tmp_path):
    ctl = Driver(tmp_path, Web(fan(30) | fan(30, B)))
    ctl.run("j", A)
    ctl.run("k", B)
    ctl.advance(6)
    yield ctl
    ctl.finish(ctl.service.end())


@contextmanager
def no_writes():
    """As on a full disk that copies on write, where not even an overwrite works."""
    error = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with full_disk(""), patch.object(disk, "overwrite", side_effect=error):
        yield


def restart(ctl):
    ctl.finish(ctl.service.end())
    ctl.boot()


@pytest.mark.parametrize("seconds", [0, 5])
@pytest.mark.parametrize("command, state", [("stop", "stopped"), ("pause", "paused")])
def test_acknowledged_command_is_stored_at_once(ctl, command, state, seconds):
    with full_disk(""):
        ctl.advance(seconds)
        assert ctl(command, "j").state == state
        assert observe(ctl.home / "jobs/j").state == state
        restart(ctl)
    assert ctl("wait", "k").documents == 31
    assert ctl.states() == f"{state} finished"
    check_sound(ctl.home / "jobs/k")


def test_command_that_cannot_be_stored_says_so_and_is_stored_later(ctl):
    with no_writes():
        for _ in range(2):
            with pytest.raises(CrawlError, match=r"stopped for now, but a restart.*No space"):
                ctl("stop", "j")
        with pytest.raises(OSError, match="No space"):
            ctl.finish(ctl.service.set("service", ["max-running=1"]))
        assert ctl("get", "service", keys=["max-running"]) == {"max-running": 4}
    ctl.advance(3)
    assert read_status(ctl.home / "jobs/j").state == "stopped"


def test_status_tells_a_job_that_waits_from_one_that_nothing_will_start(ctl):
    job = ctl.home / "jobs/j"
    with full_disk(""):
        ctl.advance(5)
        live = ctl("stats", "j")
        assert (observe(job).state, live.state) == ("paused", "paused")
        assert observe(job).status.endswith(
            "No space left on device; it goes on by itself once it can"
        )
        ctl.finish(ctl.service.end())
    assert observe(job).state == "stopped"
    assert observe(job).status.endswith("No space left on device")
    ctl.boot()
    assert ctl("wait", "j").documents == 31


def test_job_whose_state_has_no_room_to_open_waits_and_does_not_fail(ctl):
    error = sqlite3.OperationalError("disk I/O error")
    error.sqlite_errorcode = sqlite3.SQLITE_IOERR_SHMSIZE
    ctl("pause", "j")
    with patch.object(database, "open_writable", side_effect=error):
        ctl("resume", "j")
        ctl.advance(200)
        assert ctl("stats", "j").state == "paused"
        assert "No space left on device" in ctl("stats", "j").status
    assert ctl("wait", "j").documents == 31


def test_job_of_a_service_that_was_shut_down_is_not_called_killed(ctl):
    ctl.finish(ctl.service.end())
    assert observe(ctl.home / "jobs/j").status == "Shut down while it was running"
    ctl.boot()
    assert ctl.states() == "running running"


def test_job_that_cannot_be_read_hides_no_other(ctl, monkeypatch):
    def failing(call):
        def fail(path, *rest, **named):
            if "/jobs/j/" in f"{path}/":
                raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
            return call(path, *rest, **named)

        return fail

    documents = ctl("stop", "j").documents
    monkeypatch.setattr(runner, "read_progress", failing(runner.read_progress))
    monkeypatch.setattr(Path, "exists", failing(Path.exists))
    broken, sound = ctl("jobs")
    assert (broken.state, broken.documents, sound.state) == ("stopped", documents, "running")
    assert "Input/output error" in broken.status
    assert b'job="k"' in metrics([broken, sound], "").body
    restart(ctl)
    assert ctl.states() == "failed running"


def test_log_that_cannot_be_read_hides_no_other_jobs_alerts(ctl):
    ctl("log", "k", words=["look"], alert=True)
    (log := ctl.home / "jobs/j/logs/events.log").unlink()
    log.mkdir()
    unread, sound = (it.text for it in ctl("alerts"))
    assert unread.startswith("j: Its alerts could not be read")
    assert sound == "k: look"


@pytest.mark.parametrize("then", [restart, lambda ctl: ctl("pause", "j")])
def test_events_that_the_disk_refuses_are_listed_and_written_later(ctl, then):
    class Torn(io.FileIO):
        def write(self, data):
            if self.tell() > size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data[:10])

    size = (log := ctl.home / "jobs/j/logs/events.log").stat().st_size
    with patch.object(events, "open", lambda path, mode, **_: Torn(path, mode), create=True):
        for word in ("first", "second"):
            ctl("log", "j", words=[word], alert=True)
        alerts = ctl("alerts", "j")
    assert ([it.text for it in alerts], log.stat().st_size) == (
        ["j: first", "j: second"],
        size + 10,
    )
    then(ctl)
    assert ctl("alerts", "j") == alerts
    assert log.read_text().count(" ALERT ") == 2
