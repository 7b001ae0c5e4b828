"""crawl-manifest.txt: a job's files other than its archives, and whether a bundle takes each."""

import os
from pathlib import Path

from heritrixpy.job.events import EVENTS
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs import crawl_log, journal, progress
from heritrixpy.util import disk

_LOGS = [
    ("L+", crawl_log.CRAWL),
    ("L+", crawl_log.RUNTIME_ERRORS),
    ("L+", crawl_log.LOCAL_ERRORS),
    ("L+", crawl_log.URI_ERRORS),
    ("L+", progress.PROGRESS),
    ("L+", EVENTS),
    ("L-", journal.JOURNAL),
]


def write_manifest(job: Path, reports: list[Path]) -> Path:
    paths = JobPaths(job)
    entries = [(kind, paths.logs / name) for kind, name in _LOGS]
    entries += [("C+", paths.settings), ("C+", paths.seeds), *(("R+", path) for path in reports)]
    lines = [f"{kind} {os.path.abspath(path)}\n" for kind, path in entries if path.exists()]
    disk.replace_file(paths.manifest, os.fsencode("".join(lines)))
    return paths.manifest
