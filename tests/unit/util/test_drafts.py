"""Drafts: those of a killed command are removed, and those of a running one are not."""

import os
import shutil
import tempfile

import pytest

from heritrixpy.frontier.database import FORMAT
from heritrixpy.job.directory import Job
from heritrixpy.util import disk, sqlite
from heritrixpy.util.drafts import draft_of, temporary_directory
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.files import new_directory

MAKERS = {
    "file": disk.replacing,
    "directory": new_directory,
    "database": lambda path: sqlite.creating(path, FORMAT),
    "temporary": lambda path: temporary_directory(path.name),
}


def hidden(directory):
    return [it for it in directory.iterdir() if it.name.startswith(".")]


def leave_draft(make, path):
    """Leaves what a kill in the middle of `make` would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with pytest.raises(KeyboardInterrupt), make(path):
        (draft,) = hidden(path.parent)
        copy = shutil.copytree if draft.is_dir() else shutil.copy
        copy(draft, path.parent / "copy")
        raise KeyboardInterrupt
    assert not hidden(path.parent)
    (path.parent / "copy").rename(draft)


@pytest.fixture(autouse=True)
def _temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize("killed", MAKERS)
@pytest.mark.parametrize("later", MAKERS)
def test_any_later_command_removes_a_killed_ones_draft(tmp_path, killed, later):
    leave_draft(MAKERS[killed], tmp_path / "first")
    (tmp_path / ".notes.1.new").touch()
    with MAKERS[later](tmp_path / "second"):
        pass
    assert hidden(tmp_path) == [tmp_path / ".notes.1.new"]


@pytest.mark.parametrize("name", ["out", "\N{SNOWMAN}" * 80])
def test_two_commands_write_one_file_at_once(tmp_path, name):
    with disk.replacing(tmp_path / name) as first:
        first.write(b"first")
        disk.replace_file(tmp_path / name, b"second")
        assert (tmp_path / name).read_bytes() == b"second"
    assert (os.listdir(tmp_path), (tmp_path / name).read_bytes()) == ([name], b"first")


def test_directory_that_is_being_written_is_refused_but_not_its_neighbour(tmp_path):
    with new_directory(tmp_path / "out") as draft:
        (draft / "part").touch()
        with pytest.raises(CrawlError, match="another command"), new_directory(tmp_path / "out"):
            pass
        with new_directory(tmp_path / "out.2"):
            pass
    assert os.listdir(tmp_path / "out") == ["part"]


def test_link_that_is_named_like_a_draft_is_not_followed(tmp_path):
    with draft_of(tmp_path / "out") as draft:
        pass
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/file").touch()
    draft.symlink_to(tmp_path / "mine")
    disk.replace_file(tmp_path / "out", b"")
    assert (tmp_path / "mine/file").exists()


def test_locking_a_job_empties_no_directory_that_is_linked_as_its_scratch(tmp_path):
    (tmp_path / "job/state").mkdir(parents=True)
    (tmp_path / "job/state/scratch").symlink_to(tmp_path)
    (tmp_path / "mine").touch()
    (job := Job(tmp_path / "job")).lock()
    job.unlock()
    assert (tmp_path / "mine").exists()


def test_locking_a_job_removes_its_leftovers(tmp_path):
    for name in ("j.wacz", "reports/crawl-report.txt", "checkpoints/00001", "state/status.json"):
        leave_draft(disk.replacing, tmp_path / name)
    (tmp_path / "state/scratch").mkdir()
    (tmp_path / "state/scratch/body").touch()
    (job := Job(tmp_path)).lock()
    job.unlock()
    assert [it.name for it in tmp_path.rglob("*") if it.is_file()] == ["lock"]
