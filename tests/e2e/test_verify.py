import gzip
import os
from types import SimpleNamespace

import pytest

from tests.support.commands import program
from tests.support.inline import command
from tests.support.replay import warc_record

IN_FLIGHT = gzip.compress(warc_record("resource", "http://a.test/", b"text"))


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("target", [".", "a.warc.gz.open"])
def test_repair_leaves_a_file_that_another_program_has_open(
    tmp_path, monkeypatch, platform, target
):
    if platform == "darwin":
        program("lsof")
        monkeypatch.setattr("heritrixpy.job.writers.sys", SimpleNamespace(platform=platform))
    path = tmp_path / "a.warc.gz.open"
    with open(path, "wb", buffering=0) as writer:
        writer.write(IN_FLIGHT + IN_FLIGHT[:50])
        os.utime(path, (0, 0))  # It has been paused for long.
        said = command("verify", "--repair", tmp_path / target, status=1).stderr
        assert "being written by another program" in said
        writer.write(IN_FLIGHT[50:])
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == IN_FLIGHT * 2
    os.utime(path, (0, 0))
    with open(path, "rb"):
        command("verify", "--repair", tmp_path / target)
