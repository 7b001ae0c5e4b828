"""Syncs reach the disk."""

import errno
import fcntl
import os
from contextlib import closing

import pytest

from heritrixpy.frontier.database import StateDatabase
from heritrixpy.service.config import provide_token
from heritrixpy.util import disk

FULL = 51


@pytest.fixture
def syncs(monkeypatch):
    """As on macOS. An errno at the head of the list is the answer to F_FULLFSYNC."""
    calls = []

    def control(descriptor, command):
        if calls and calls[0] in errno.errorcode:
            raise OSError(calls[0], "refused")
        calls.append("full" if command == FULL else command)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    return calls


def test_every_sync_is_a_full_one(tmp_path, syncs):
    disk.replace_file(tmp_path / "a", b"a")
    with disk.replacing(tmp_path / "b") as file:
        file.write(b"b")
    provide_token(tmp_path)
    assert set(syncs) == {"full"}
    with closing(StateDatabase(tmp_path / "db", writable=True).connection) as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_plain_sync_stands_in_only_where_there_is_no_full_one(tmp_path, syncs):
    syncs.append(errno.ENOTSUP)
    disk.sync_path(tmp_path)
    assert syncs[1:] == ["plain"]
    syncs[0] = errno.EIO
    with pytest.raises(OSError, match="refused"):
        disk.sync_path(tmp_path)
