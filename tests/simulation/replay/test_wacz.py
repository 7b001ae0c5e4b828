import json
import os
import shutil

import pytest

from tests.support.inline import command
from tests.support.mishaps import chain, crash_before_commit, fail_to_write
from tests.support.replay import entries, packed_captures
from tests.support.replay_jobs import jobs as jobs
from tests.support.simulation import Web


@pytest.mark.parametrize("mishap", [crash_before_commit, fail_to_write])
def test_unclosed_file_is_packed_to_its_last_commit_and_not_indexed(tmp_path, mishap):
    job = tmp_path / "job"
    mishap(Web(chain).start(job, "http://a.test/", "archive.max-bytes=9000").advance(12))
    committed = json.loads(command("status", job, "--json").stdout)["documents"]
    assert command("wacz", job).stdout == f"{job}/job.wacz\n"
    assert len(packed_captures(job / "job.wacz")) == committed + 1
    assert "it is not closed" in command("cdxj", job).stderr
    assert 0 < len(entries((job / "index.cdxj").read_text())) <= committed
    command("verify", "--repair", job)
    command("cdxj", job)
    assert len(entries((job / "index.cdxj").read_text())) == committed + 1


def test_refusals_leave_what_was_there(jobs, tmp_path):
    copy = shutil.copytree(jobs[0], tmp_path / "copy")
    assert "--output" in command("cdxj", *jobs, status=2).stderr
    assert "same name" in command("cdxj", jobs[0], copy, "-o", "-", status=2).stderr
    warc = next(copy.glob("warcs/*"))
    assert "would replace" in command("cdxj", copy, "-o", warc, status=2).stderr
    command("wacz", copy)
    before = {path: path.read_bytes() for path in copy.iterdir() if path.is_file()}
    os.truncate(warc, 900)
    assert f"{warc}, offset" in command("wacz", copy, status=1).stderr
    assert {path: path.read_bytes() for path in before} == before
    assert packed_captures(copy / "copy.incomplete.wacz")
