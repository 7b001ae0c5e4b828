"""State holds session cookies, so other users cannot read it or any copy of it."""

import errno
import stat

import click
import pytest

from heritrixpy import bundle_manifest
from heritrixpy.cli.running import run_command
from heritrixpy.util import disk
from tests.support.driver import A, Driver, fan
from tests.support.simulation import Web


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def exposed(*roots):
    return [it for root in roots for it in (root, *root.rglob("*")) if mode(it) & 0o077]


@pytest.fixture
def ctl(tmp_path):
    ctl = Driver(tmp_path, Web(fan(30)))
    ctl.run("j", A)
    ctl.advance(5)
    ctl("checkpoint", "j")
    return ctl


def test_database_checkpoint_and_restored_state_are_private(ctl):
    job = ctl.home / "jobs/j"
    assert [mode(it) for it in job.glob("state/frontier.sqlite*")] == [0o600] * 3
    assert not exposed(job / "checkpoints")
    ctl("stop", "j")
    ctl("start", "j", checkpoint="latest")
    ctl("wait", "j")
    assert mode(job / "state/frontier.sqlite") == 0o600
    (usual := ctl.home / "usual").touch()
    outputs = [it for name in ("warcs", "logs", "reports") for it in (job / name).iterdir()]
    assert set(map(mode, outputs)) == {mode(usual)}


def test_bundle_that_holds_state_is_private(ctl, tmp_path):
    (tmp_path / "list").write_text("C+ jobs/j/checkpoints/00001/frontier.sqlite")
    bundle_manifest("b", tmp_path / "list", tmp_path / "b.tar")
    assert mode(tmp_path / "b.tar") == 0o600


def test_making_private_follows_no_link(tmp_path):
    (tmp_path / "state").mkdir()
    (outside := tmp_path / "outside").touch()
    outside.chmod(0o644)
    (tmp_path / "state/link").symlink_to(outside)
    disk.make_private(tmp_path / "state")
    assert (mode(tmp_path / "state"), mode(outside)) == (0o700, 0o644)


def test_another_user_is_told_whose_command_it_is(capsys, monkeypatch):
    @click.command()
    def command():
        raise PermissionError(errno.EACCES, "Permission denied", "j/state/frontier.sqlite")

    monkeypatch.setattr("sys.argv", ["heritrixpy"])
    assert run_command(command, "heritrixpy") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "j/state/frontier.sqlite" in line
    assert "the job's owner" in line


def test_all_of_the_state_is_private_and_an_open_one_becomes_so(ctl):
    private = [ctl.home / "jobs/j" / name for name in ("state", "checkpoints")]
    assert not exposed(*private)
    ctl("stop", "j")
    for root in private:
        for path in (root, *root.rglob("*")):
            path.chmod(mode(path) | 0o044)
    ctl("start", "j")
    ctl("wait", "j")
    assert not exposed(*private)
