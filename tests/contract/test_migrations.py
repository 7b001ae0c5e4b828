"""A migration leaves a store wholly old or wholly new, whatever interrupts it."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from heritrixpy.frontier.database import FORMAT
from heritrixpy.util import sqlite
from heritrixpy.util.stores import StoreFormat
from tests.support.commands import ROOT
from tests.support.released import unpack

COPIES = 2000
WHOLLY_OLD, WHOLLY_NEW = (1, COPIES + 1, 0), (FORMAT.version, 0, COPIES)


def migrate(path, fatal_tick=0, most_bytes=resource.RLIM_INFINITY):
    """Runs in a child. A tick is 1,000 of SQLite's instructions."""
    ticks = []

    def tick():
        ticks.append(1)
        if len(ticks) == fatal_tick:
            os.kill(os.getpid(), signal.SIGKILL)

    def step(connection):
        connection.execute("PRAGMA cache_size = 2")  # So that unfinished work reaches the disk.
        connection.set_progress_handler(tick, 1000)
        FORMAT.steps[0].run(connection)

    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    sqlite.open_writable(Path(path), replace(FORMAT, steps=[sqlite.Step(step), *FORMAT.steps[1:]]))
    os.kill(os.getpid(), signal.SIGKILL)


def in_child(path, **options):
    script = f"from {__spec__.name} import migrate; migrate({str(path)!r}, **{options})"
    folders = os.pathsep.join(map(str, [ROOT, Path(__file__).parent]))
    environment = os.environ | {"PYTHONPATH": folders}
    return subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)


def summary(connection):
    with closing(connection):
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute(
            "SELECT (SELECT * FROM pragma_user_version), sum(embed = 1), sum(embed = 3) "
            "FROM rejected"
        ).fetchone()


@pytest.fixture(params=["state", "checkpoints/00001"])
def old(request, tmp_path):
    """A released state with many rejected embeds. A checkpoint's has no write-ahead log."""
    path = unpack("job", tmp_path) / request.param / "frontier.sqlite"
    with closing(sqlite3.connect(path)) as connection, connection:
        (excluded,) = connection.execute("SELECT entry FROM rejected WHERE embed").fetchone()
        gap = excluded.replace(b"scope.exclude", b"scope.include")  # An excluded one is no gap.
        rows = [(b"%d" % number, gap) for number in range(COPIES)]
        connection.executemany("INSERT INTO rejected VALUES (?, 1, ?)", rows)
    return path


def test_kills(old):
    for tick in random.Random(1).sample(range(1, 25), 3):
        assert in_child(old, fatal_tick=tick).returncode == -signal.SIGKILL
        assert summary(sqlite3.connect(old)) == WHOLLY_OLD
    assert in_child(old).returncode == -signal.SIGKILL
    assert summary(sqlite3.connect(old)) == WHOLLY_NEW


def test_writes_that_fail(old):
    assert b"disk I/O error" in in_child(old, most_bytes=60_000).stderr
    assert summary(sqlite3.connect(old)) == WHOLLY_OLD
    assert summary(sqlite.open_writable(old, FORMAT)) == WHOLLY_NEW


def test_a_full_disk_in_a_later_step_undoes_the_earlier(old):
    def fill(connection):
        connection.execute("PRAGMA max_page_count = 1")
        connection.execute("INSERT INTO seen VALUES (zeroblob(1000000))")

    later = replace(FORMAT, version=FORMAT.version + 1, steps=[*FORMAT.steps, sqlite.Step(fill)])
    with pytest.raises(sqlite3.OperationalError, match="disk is full"):
        sqlite.open_writable(old, later)
    assert summary(sqlite3.connect(old)) == WHOLLY_OLD


def test_a_reader_that_needs_a_step_gets_a_copy(old):
    needed = replace(FORMAT, steps=[sqlite.Step(it.run) for it in FORMAT.steps])
    assert summary(sqlite.open_readable(old, needed)) == WHOLLY_NEW
    assert summary(sqlite.open_readable(old, FORMAT)) == WHOLLY_OLD


def test_a_version_needs_its_step():
    with pytest.raises(ValueError, match="one step for each"):
        StoreFormat("example", version=2)
