"""When a managed job writes its reports."""

from twisted.internet import defer, task

from heritrixpy.reports.registry import write_reports
from tests.support.driver import A, Driver, fan
from tests.support.simulation import Inline, Web

SLOW = 600


class SlowReports(Web, Inline):
    def thread(self, name, size=1):
        return self

    def __call__(self, work, /, *args, **kwargs):
        if work is write_reports:
            return task.deferLater(self.clock, SLOW, work, *args, **kwargs)
        return defer.execute(work, *args, **kwargs)


def running(home):
    ctl = Driver(home, SlowReports(fan(30)))
    ctl.run("j", A)
    ctl.advance(6)
    return ctl, home / "jobs/j/reports/crawl-report.txt"


def test_stop_returns_before_the_reports_are_written_and_wait_after(tmp_path):
    ctl, report = running(tmp_path)
    assert ctl("stop", "j").state == "stopped"
    assert not report.exists()
    ctl("wait", "j")
    assert "Crawl Status: Finished - Ended by operator\n" in report.read_text()


def test_pause_writes_none_but_a_stop_after_it_does(tmp_path):
    ctl, report = running(tmp_path)
    ctl("pause", "j")
    ctl.advance(2 * SLOW)
    assert not report.exists()
    ctl("stop", "j")
    ctl.finish(ctl.service.end())
    assert "Crawl Status: Finished - Ended by operator\n" in report.read_text()


def test_a_stops_reports_neither_outlive_the_job_nor_replace_later_ones(tmp_path):
    ctl, report = running(tmp_path)
    ctl("stop", "j")
    ctl("start", "j")
    assert report.exists()
    ctl("stop", "j")
    ctl("delete", "j", archives=True)
    ctl.advance(2 * SLOW)
    assert not (tmp_path / "jobs/j").exists()


def test_reports_that_cannot_be_written_leave_the_job_stopped(tmp_path):
    ctl, report = running(tmp_path)
    report.parent.touch()
    ctl("stop", "j")
    assert ctl("wait", "j").state == "stopped"
    assert "The reports failed" in (tmp_path / "jobs/j/logs/events.log").read_text()
