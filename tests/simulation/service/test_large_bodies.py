"""Large bodies on a disk that is small or slow."""

import errno
import os
from random import Random

import pytest

from heritrixpy.fetch import download
from heritrixpy.util import disk as files
from tests.support.driver import A, B, Driver
from tests.support.output import check_sound, log_lines
from tests.support.web import page
from tests.support.wires import SmallDisk, WiredWeb

MB = 1_000_000
QUICK = ["politeness.min-delay-seconds=0.1", "politeness.delay-factor=0"]


def video(size, declared=True):
    length = b"Content-Length: %d\r\n" % size if declared else b""
    return b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n%b\r\n" % length + Random(
        size
    ).randbytes(size)


def site(root, *videos):
    pages = {f"{root}v{n}": it for n, it in enumerate(videos)} | {f"{root}after": page()}
    return pages | {root: page(*pages)}


def outcomes(job):
    """By URL, the status and the size of each video."""
    return {it.url: (int(it.status), it.size) for it in log_lines(job) if "/v" in it.url}


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """It has about 22 MB to spare, and must never come to where a job would pause."""
    disk, sync = SmallDisk(tmp_path, 24 * MB, monkeypatch), files.AppendFile.append
    disk.least = disk.size

    def append(file, blob):
        sync(file, blob)
        disk.least = min(disk.least, disk.usage().free)

    monkeypatch.setattr(files.AppendFile, "append", append)
    return disk


@pytest.mark.parametrize(
    "size, declared, format, most_sent",
    [(30, True, "warc", 1), (12, True, "warc", 1), (8, True, "both", 1), (30, False, "warc", 12)],
)
def test_what_does_not_fit_is_a_gap_until_patched(
    tmp_path, disk, size, declared, format, most_sent
):
    ctl = Driver(tmp_path, WiredWeb(site(A, video(size * MB, declared))))
    ctl.run("j", A, set=[*QUICK, f"archive.format={format}"])
    stats, job = ctl("wait", "j"), tmp_path / "jobs/j"
    assert [(it.cause, it.example) for it in stats.problems] == [("no-room", A + "v0")]
    assert (outcomes(job), stats.documents) == ({A + "v0": (-3000, "-")}, 2)
    assert ctl.web.sent[A + "v0"] <= most_sent * MB
    why = ctl("why", "j", url=A + "v0")
    assert why.is_gap
    assert "to spare" in why.reason
    assert "no-room" in (job / "reports/quality-report.txt").read_text()
    assert ["does not fit" in it.text for it in ctl("alerts", "j")] == [True]

    disk.size = 100 * MB
    ctl("patch", "j")
    ctl("start", "j")
    assert ctl("wait", "j").problems == []
    assert outcomes(job) == {A + "v0": (200, str(size * MB))}


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("jobs", [{"j": [A, B]}, {"j": [A], "k": [B]}])
def test_bodies_that_fit_one_at_a_time_take_turns(tmp_path, disk, jobs, declared):
    web = WiredWeb(site(A, video(7 * MB, declared)) | site(B, video(7 * MB + 1, declared)))
    web.processing_seconds = 3
    ctl = Driver(tmp_path, web)
    for name, seeds in jobs.items():
        ctl.run(name, *seeds, set=QUICK)
    for name, seeds in jobs.items():
        assert (ctl("wait", name).problems, ctl("alerts", name)) == ([], [])
        assert [it[0] for it in outcomes(tmp_path / "jobs" / name).values()] == [200] * len(seeds)
        check_sound(tmp_path / "jobs" / name)
    assert sum(url.endswith("v0") for url in web.urls) == 3
    assert disk.least > disk.size // 20


def test_disk_that_fills_with_ordinary_files_pauses_the_job_and_makes_no_gap(tmp_path, disk):
    disk.taken = 18 * MB
    ctl = Driver(tmp_path, WiredWeb(site(A, *(video(MB + n) for n in range(8)))))
    ctl.run("j", A, set=QUICK)
    ctl.advance(30)
    asked = len(ctl.web.asked)
    ctl.advance(200)
    assert (ctl.states(), len(ctl.web.asked)) == ("paused", asked)
    assert "the disk is nearly full" in ctl("stats", "j").status
    disk.taken = 0
    stats = ctl("wait", "j")
    assert (stats.problems, stats.documents) == ([], 10)


def test_disk_that_is_filled_during_a_download_makes_no_gap(tmp_path, disk):
    ctl = Driver(tmp_path, WiredWeb(site(A, video(9 * MB))))
    ctl.run("j", A, set=QUICK)
    ctl.until(lambda: ctl.web.sent[A + "v0"] > 4 * MB)
    disk.taken = disk.usage().free
    ctl.advance(1)
    disk.taken = disk.size
    ctl.advance(60)
    assert ctl.states() == "paused"
    disk.taken = 0
    assert ctl("wait", "j").problems == []


def test_limit_on_the_size_of_a_file_makes_a_gap(tmp_path, monkeypatch):
    def limited(descriptor, mode):
        if os.fstat(descriptor).st_size > MB:
            os.close(descriptor)
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        return open(descriptor, mode)

    monkeypatch.setattr(download, "open", limited, raising=False)
    ctl = Driver(tmp_path, WiredWeb(site(A, video(3 * MB))))
    ctl.run("j", A, set=QUICK)
    assert [it.cause for it in ctl("wait", "j").problems] == ["no-room"]


@pytest.mark.parametrize("declared", [True, False])
def test_slow_disk_holds_back_only_the_large_body_and_times_nothing_out(tmp_path, declared):
    web = WiredWeb(site(A, video(6 * MB, declared)) | site(B))
    web.write_seconds = 100
    ctl = Driver(tmp_path, web)
    ctl.run("j", A, B, set=QUICK)
    ctl.advance(90)
    assert 0 < web.sent[A + "v0"] < 2 * MB
    assert B + "after" in [line.url for line in log_lines(tmp_path / "jobs/j")]
    assert ctl("wait", "j").problems == []
    assert outcomes(tmp_path / "jobs/j") == {A + "v0": (200, str(6 * MB))}
    check_sound(tmp_path / "jobs/j")
