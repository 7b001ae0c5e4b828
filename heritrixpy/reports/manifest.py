"""crawl-manifest.txt: a job's files other than its archives, and whether a bundle takes each."""

import os
from pathlib import Path

from heritrixpy.logs import crawl_log, journal, progress
from heritrixpy.util import disk

MANIFEST = "crawl-manifest.txt"

_FILES = [
    ("L+", f"logs/{crawl_log.CRAWL}"),
    ("L+", f"logs/{crawl_log.RUNTIME_ERRORS}"),
    ("L+", f"logs/{crawl_log.LOCAL_ERRORS}"),
    ("L+", f"logs/{crawl_log.URI_ERRORS}"),
    ("L+", f"logs/{progress.PROGRESS}"),
    ("L+", "logs/events.log"),
    ("L-", f"logs/{journal.JOURNAL}"),
    ("C+", "job.toml"),
    ("C+", "seeds.txt"),
]


def write_manifest(job: Path, reports: list[Path]) -> Path:
    entries = [(kind, job / name) for kind, name in _FILES] + [("R+", path) for path in reports]
    lines = [f"{kind} {os.path.abspath(path)}\n" for kind, path in entries if path.exists()]
    disk.replace_file(job / MANIFEST, os.fsencode("".join(lines)))
    return job / MANIFEST
