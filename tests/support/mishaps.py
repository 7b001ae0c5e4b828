"""A long simulated crawl, and ways for it to go wrong."""

import errno
import os
import resource
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from heritrixpy.frontier.store import Store
from heritrixpy.util import disk
from tests.support.web import page


def chain(url):
    """Forty pages on any host, each linking to the next two."""
    if url.endswith("txt"):
        return None
    number = int(url.rpartition("/")[2] or 0)
    return page(f"/{min(number + 1, 39)}", f"/{min(number + 2, 39)}", text=f"page {number}")


def crash(run):
    """It ends with nothing more written, as a kill would."""
    run.crawl.loop.fail(ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        run.finish()


def crash_before_commit(run):
    """It ends with a page's records and lines on disk, but not acknowledged."""
    commit = Store.commit

    def fail(store, batch):
        if any(not it.outcome.uri.is_prerequisite for it in batch.finished):
            raise ZeroDivisionError
        commit(store, batch)

    with patch.object(Store, "commit", fail), pytest.raises(ZeroDivisionError):
        run.finish()


@contextmanager
def full_disk(ending):
    """Writes to files with that ending get halfway."""
    write = disk.AppendFile._write

    def fail(file, data):
        if not data or not file.path.name.endswith(ending):
            return write(file, data)
        write(file, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file.path))

    with patch.object(disk.AppendFile, "_write", fail):
        yield


def fail_to_write(run, ending=".warc.gz.open"):
    with full_disk(ending), pytest.raises(OSError, match="No space"):
        run.finish()


@contextmanager
def no_descriptors():
    """Meanwhile this process can open nothing."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The standard streams fill these three. With none, a server's thread could not poll either.
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
