"""When a service tries to upload, and what it shows meanwhile. The uploading child is scripted."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from msgspec.structs import replace
from twisted.internet.task import deferLater

from heritrixpy.archive import s3
from heritrixpy.archive.manifest import read_manifest, record
from heritrixpy.job.collection import RunInfo
from heritrixpy.job.status import JobState, JobStatus, write_status
from heritrixpy.job.uploads import Attempt
from heritrixpy.runner import courier
from heritrixpy.util.errors import CrawlError, UsageError
from tests.support.collections import as_collection
from tests.support.driver import A, Driver, fan
from tests.support.inline import command
from tests.support.simulation import Web

TO = ["upload.to=s3://vault/web", "archive.max-bytes=5000"]
DOWN = Attempt("S3 cannot be reached")


class Asked(NamedTuple):
    time: float
    is_final: bool
    folder: str


class Child:
    def __init__(self):
        self.answer, self.seconds, self.asked = Attempt(), 0.1, []

    async def __call__(self, clock, module, request, answer_type):
        job, destination, is_final = Path(os.fsdecode(request[0])), *request[1:]
        self.asked.append(Asked(clock.seconds(), is_final, destination and destination.folder))
        await deferLater(clock, self.seconds)
        if destination and not self.answer.problem:
            for entry in read_manifest(job).entries.values():
                record(job, replace(entry, url=destination.folder + entry.file))
        return self.answer


@pytest.fixture
def child(monkeypatch):
    monkeypatch.setattr(courier, "ask_once", child := Child())
    return child


@pytest.fixture
def ctl(tmp_path, child):
    return Driver(tmp_path, Web(fan(8)))


def upload(ctl, name="j"):
    return ctl("stats", name).upload


def alerts(ctl):
    return [it.text for it in ctl("alerts", "j")]


def test_archives_go_up_as_they_close_and_the_rest_at_the_end(ctl, child):
    ctl.run("j", A, set=TO)
    ctl.until(lambda: child.asked)
    assert (ctl.states(), upload(ctl).state) == ("running", "pending")
    assert not any(it.is_final for it in child.asked)
    assert ctl("wait", "j").upload.state == "pending"
    ctl.advance(5)
    assert child.asked[-1].is_final
    assert (upload(ctl).state, upload(ctl).to) == ("done", child.asked[0].folder)
    count = len(child.asked)
    ctl.finish(ctl.service.end())
    ctl.boot()
    ctl.advance(100)
    assert len(child.asked) == count


@pytest.mark.parametrize("seconds", [0.1, 10_000])
def test_an_outage_or_a_stalled_server_does_not_slow_the_crawl(ctl, child, seconds):
    child.answer, child.seconds = DOWN, seconds
    ctl.run("plain", A, set=TO[1:])
    usual = ctl("wait", "plain").seconds
    ctl.run("j", A, set=TO)
    assert ctl("wait", "j").seconds == pytest.approx(usual, abs=1)
    began = ctl.web.clock.seconds()
    ctl.finish(ctl.service.end())
    assert ctl.web.clock.seconds() == began


def test_a_failing_upload_is_shown_and_outlasts_the_job_and_the_service(ctl, child):
    child.answer, job = DOWN, ctl.home / "jobs/j"
    ctl.run("j", A, set=TO)
    ctl("wait", "j")
    ctl.advance(300)
    sizes = [it.stat().st_size for it in job.glob("warcs/*")]
    now = upload(ctl)
    assert (now.state, now.archives_left, now.bytes_left) == ("failing", len(sizes), sum(sizes))
    assert alerts(ctl) == ["j: The upload is failing: S3 cannot be reached"]
    assert child.asked[-1].time - child.asked[-2].time == pytest.approx(30.1)
    said = command("status", job).stdout
    assert "Upload    failing (S3 cannot be reached)" in said
    assert f"heritrixpy upload {job}" in said
    for refused, message in [("upload-now", "cannot be reached"), ("delete", "not yet all on S3")]:
        with pytest.raises(CrawlError, match=message):
            ctl(refused, "j")

    ctl.finish(ctl.service.end())
    child.answer = Attempt()
    ctl.boot()
    ctl.advance(1)
    assert (upload(ctl).state, upload(ctl).problem) == ("done", "")
    assert "its copy in s3://vault/web/j/" in ctl("delete", "j").message


def test_what_is_wrong_in_the_job_is_tried_again_only_when_asked(ctl, child):
    child.answer = Attempt("a file is missing", "lasting")
    ctl.run("j", A, set=TO[:1])
    ctl("wait", "j")
    ctl.advance(5)
    count = len(child.asked)
    ctl.advance(1000)
    assert (len(child.asked), upload(ctl).state) == (count, "failing")
    child.answer = Attempt()
    assert ctl("upload-now", "j").upload.state == "done"


def test_an_ended_job_follows_its_settings(ctl, child):
    ctl.run("j", A)
    assert ctl("wait", "j").upload is None
    with pytest.raises(UsageError, match=r"has no upload\.to"):
        ctl("upload-now", "j")
    ctl("set", "j", changes=TO[:1])
    ctl.advance(1)
    assert upload(ctl).state == "done"
    child.answer = DOWN
    ctl("set", "j", changes=["upload.to=s3://vault/web/other/"])
    ctl.advance(1)
    assert (upload(ctl).state, upload(ctl).archives_left) == ("failing", 1)
    ctl("set", "j", changes=["upload.to="])
    assert upload(ctl) is None
    ctl("delete", "j")


def test_a_job_that_starts_during_its_last_upload_still_owes_one(ctl, child):
    ctl.run("j", A, set=TO)
    ctl.advance(3)
    ctl("stop", "j")
    ctl.until(lambda: child.asked and child.asked[-1].is_final)
    ctl("start", "j")
    ctl.advance(1)
    assert (ctl.states(), upload(ctl).state) == ("running", "pending")


def test_a_job_that_was_killed_as_it_stopped_is_closed_and_uploaded(ctl, child, tmp_path):
    ctl.run("j", A, set=TO[:1])
    ctl.advance(4)
    job = shutil.copytree(ctl.home / "jobs/j", tmp_path / "after/jobs/j")
    ctl("stop", "j")
    write_status(job, JobStatus(JobState.STOPPED))
    assert list(job.glob("warcs/*.open"))
    after = Driver(tmp_path / "after", ctl.web)
    after.advance(5)
    assert upload(after).state == "done"
    assert [it.suffix for it in job.glob("warcs/*")] == [".gz"]
    assert (job / "reports/crawl-report.txt").exists()


def test_jobs_of_one_name_get_folders_of_their_own(ctl, child):
    folders = set()
    for _ in range(2):
        ctl.run("j", A, set=TO[:1])
        ctl("wait", "j")
        folders.add(ctl("upload-now", "j").upload.to)
        ctl("delete", "j", archives=True)
    assert len(folders) == 2
    assert all(it.startswith("s3://vault/web/j/") for it in folders)


def test_a_test_run_is_held(tmp_path, child):
    job = tmp_path / "jobs/news-20270104000000"
    Web(fan(1)).crawl(job, A, TO[0])
    as_collection([job], RunInfo("news", 1, is_test=True), unkept=(job,))
    assert "is a test run" in command("upload", job, status=1).stderr
    assert "held until this test run is kept" in command("status", job).stdout


@pytest.mark.parametrize(
    "setting",
    ["to=vault/web", "to=s3://", "to=s3://key:secret@vault", "to=s3://vault/../x", "endpoint=x:9"],
)
def test_a_wrong_destination_is_refused(ctl, setting):
    with pytest.raises(UsageError, match="upload"):
        ctl.run("j", A, set=[f"upload.{setting}"])


def test_without_boto3_nothing_begins(tmp_path, monkeypatch):
    monkeypatch.setattr(s3, "find_spec", lambda name: None)
    done = command("crawl", A, "--job", tmp_path / "j", "--set", TO[0], status=2)
    assert done.stderr.endswith("install it with: pip install 'heritrixpy[s3]'\n")
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "j").exists()
