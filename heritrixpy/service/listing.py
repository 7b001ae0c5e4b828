"""Which directories of HOME/jobs a listing has. Years of collections leave too many to load."""

import os
import re
from heapq import nlargest
from pathlib import Path

from heritrixpy.job.collection import RUNS_LISTED
from heritrixpy.job.directory import is_job
from heritrixpy.service.collections.registry import Collections

JOB_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def may_be_job(path: Path) -> bool:
    """A directory that cannot be read is listed with its error, and hides no other job."""
    try:
        return is_job(path)
    except OSError:
        return True


class Listing:
    """The console asks every second, so the names are sorted out again only when they change."""

    def __init__(self, jobs: Path | None, collections: Collections) -> None:
        self.names: list[str] = []
        """Every job and every run."""
        self.listed: set[str] = set()
        """Those that are no collection's run, and the latest runs."""
        self._jobs, self._collections = jobs, collections
        self._made_from: object = None

    def refresh(self) -> None:
        try:
            found = os.listdir(self._jobs) if self._jobs else []
        except OSError:
            found = []
        if (made_from := (found, self._collections.names())) == self._made_from:
            return
        self._made_from, self.names = made_from, sorted(filter(JOB_NAME.fullmatch, found))
        runs = set(filter(self._collections.keeper_of, self.names))
        latest = nlargest(RUNS_LISTED, runs, key=lambda name: (name[-14:], name))
        self.listed = set(self.names).difference(runs).union(latest)
