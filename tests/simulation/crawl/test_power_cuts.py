"""Cuts the power at a seeded step of the commit, again and again, and checks what is left.

The files are real. Each call that `disk` makes is a step, and so is each side of the frontier's
transaction, which SQLite makes atomic and durable. At the cut a write is torn, and whatever was
not synced may be dropped, garbled or undone.
"""

import errno
import os
import random
from pathlib import Path
from unittest.mock import patch

import pytest

from heritrixpy.frontier.store import Store
from heritrixpy.logs.journal import read_journal
from heritrixpy.util import disk
from tests.support.output import check_sound, records, statuses
from tests.support.simulation import REFUSED, Web
from tests.support.web import page

CUTS_PER_CRAWL = 5
CRASH_POINTS = int(os.environ.get("CRASH_POINTS", 60))
SEEDS = ["http://a.example/", "http://b.example/", "http://dead.example/"]
SETTINGS = ["politeness.delay-seconds=0.2", "archive.max-bytes=4000"]


class PowerCut(Exception):
    pass


class Disk:
    """Stands in for the os module in `disk`."""

    def __init__(self, chance, steps):
        self._chance, self._steps = chance, steps
        self._paths, self._synced, self._undo = {}, {}, {}
        # An error leaves the machine running, and the power may fail before the next run.
        self._is_error = chance.random() < 0.3

    def __getattr__(self, name):
        return getattr(os, name)

    def step(self):
        self._steps -= 1
        if self._steps == 0 and self._is_error:
            raise OSError(errno.EIO, "Input/output error")
        if self._steps <= 0 and not self._is_error:
            raise PowerCut

    def open(self, path, flags, *mode):
        is_new = not path.exists()
        descriptor = os.open(path, flags, *mode)
        self._paths[descriptor] = path
        if path.is_file():
            self._synced.setdefault(path, path.stat().st_size)
        if is_new:
            self._undo.setdefault(path.parent, []).append(lambda: path.unlink(missing_ok=True))
        return descriptor

    def write(self, descriptor, data):
        if self._steps == 1:
            os.write(descriptor, data[: self._chance.randrange(len(data))])
        self.step()
        return os.write(descriptor, data)

    def ftruncate(self, descriptor, length):
        self.step()
        os.ftruncate(descriptor, length)
        self._synced[self._paths[descriptor]] = length

    def fsync(self, descriptor):
        self.step()
        path = self._paths[descriptor]
        self._undo.pop(path, None)
        if path.is_file():
            self._synced[path] = path.stat().st_size

    def replace(self, old, new):
        self.step()
        if not new.exists():
            self._undo.setdefault(new.parent, []).append(lambda: os.replace(new, old))
        os.replace(old, new)
        if old in self._synced:
            self._synced[new] = self._synced.pop(old)

    def lose_what_was_not_synced(self):
        chance = self._chance
        for path, length in self._synced.items():
            if path.exists() and (surplus := path.stat().st_size - length) > 0:
                kept = path.read_bytes()[: length + chance.randint(0, surplus)]
                garbled = kept[:length].ljust(len(kept), b"\0")
                path.write_bytes(chance.choice([kept, garbled]))
        for undos in self._undo.values():
            for undo in reversed(undos[chance.randint(0, len(undos)) :]):
                undo()


def site(url):
    if "dead" in url:
        return REFUSED
    number = url.rpartition("/")[2] or "0"
    if number.isdigit():
        return page(
            *(f"/{n}" for n in (2 * int(number) + 1, 2 * int(number) + 2) if n < 60), "http://no:x/"
        )
    return None


@pytest.mark.parametrize("seed", range(CRASH_POINTS // CUTS_PER_CRAWL))
def test_nothing_is_lost_and_nothing_is_archived_twice(tmp_path, seed):
    chance, closed, commit = random.Random(seed), {}, Store.commit
    for _ in range(CUTS_PER_CRAWL):
        fake = Disk(chance, steps=chance.randint(1, 60))

        def cut_commit(store, batch, fake=fake):
            fake.step()
            commit(store, batch)
            fake.step()

        with (
            patch.object(disk, "os", fake),
            patch.object(Store, "commit", cut_commit),
            pytest.raises((PowerCut, OSError)) as raised,
        ):
            Web(site).crawl(tmp_path, *SEEDS, *SETTINGS)
        assert isinstance(raised.value, PowerCut) or raised.value.errno == errno.EIO
        fake.lose_what_was_not_synced()
        for path in tmp_path.glob("warcs/*.gz"):
            closed.setdefault(path, path.read_bytes())
    progress = Web(site).crawl(tmp_path, *SEEDS, *SETTINGS).progress

    check_sound(tmp_path)
    pages = {root + name for root in SEEDS[:2] for name in ["", *map(str, range(1, 60))]}
    assert {url for url, status in statuses(tmp_path).items() if status == 200} == pages
    assert all(Path(path).read_bytes() == content for path, content in closed.items())
    assert (progress.documents, progress.succeeded, progress.failed, progress.queued) == (
        120,
        125,
        2,
        0,
    )
    assert progress.bytes == sum(len(it.block) for it in records(tmp_path, "response"))
    assert len((tmp_path / "logs/uri-errors.log").read_text().splitlines()) == 120
    assert len([event for event in read_journal(tmp_path) if event.tag == "Fs"]) == 125
