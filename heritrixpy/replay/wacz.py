"""A WACZ 1.1.1 package: WARC files, their index, a list of pages and logs, in one ZIP file."""

import json
import re
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import DecodeError, to_builtins

from heritrixpy.captures.records import read_bytes
from heritrixpy.job.collection import RunInfo, run_info
from heritrixpy.job.contents import Document, logs_of
from heritrixpy.job.files import JobFiles
from heritrixpy.job.status import read_progress
from heritrixpy.replay import members
from heritrixpy.replay.cdxj import CdxjIndex
from heritrixpy.replay.pages import has_text, pages
from heritrixpy.replay.supplement import Supplement
from heritrixpy.reports.quality import count_gaps
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import counted, iso_second
from heritrixpy.util.version import VERSION

_MOST_CRAWLS_NAMED = 3


class Packed(NamedTuple):
    files: int
    captures: int
    pages: int
    originals: int
    """The records copied from earlier crawls, which `captures` does not count."""


class _Package:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self.resources: list[dict[str, object]] = []
        self._file = file
        self._names: set[str] = set()

    def add(self, path: str, blocks: Iterable[bytes], may_be_large: bool = True) -> str:
        """Adds a file and returns its hash. It is not deflated, as readers fetch byte ranges."""
        entry, hasher, size = zipfile.ZipInfo(path, time.gmtime()[:6]), sha256(), 0
        entry.external_attr = 0o100644 << 16
        with self._file.open(entry, "w", force_zip64=may_be_large) as out:
            for block in blocks:
                hasher.update(block)
                size += out.write(block)
        digest = f"sha256:{hasher.hexdigest()}"
        self._names.add(name := _resource_name(path, self._names))
        self.resources.append({"name": name, "path": path, "hash": digest, "bytes": size})
        return digest


def _resource_name(path: str, taken: set[str]) -> str:
    """Returns a unique name in the few characters that a data package allows."""
    name = re.sub(r"[^a-z0-9._-]", "-", path.partition("/")[2].lower() or path)
    names = (f"{number}-{name}" if number > 1 else name for number in count(1))
    return next(it for it in names if it not in taken)


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def runs_among(jobs: Sequence[JobFiles]) -> list[RunInfo]:
    """The descriptions of the jobs that are runs of a collection, the oldest first."""
    directories = sorted((it.path.resolve() for it in jobs), key=lambda it: it.name[-14:])
    return list(filter(None, map(run_info, directories)))


def _logs(jobs: Sequence[JobFiles]) -> Iterator[Document]:
    """With several jobs, a log's name begins with its job's. Validators allow no subdirectory."""
    logged, taken = [it for it in jobs if it.log], set[str]()
    for job in logged:
        taken.add(name := _resource_name(f"/{job.path.resolve().name}", taken))
        for log in logs_of(job):
            flat = log.name.removeprefix("logs/").replace("/", "-")
            yield log._replace(name=f"logs/{name}-{flat}" if logged[1:] else f"logs/{flat}")


def _described(runs: list[RunInfo]) -> dict[str, object]:
    """What curators have said of a collection and its seeds. The latest run's word counts."""
    if not runs:
        return {}
    seeds = {seed.url: seed for run in runs for seed in run.seeds}
    about = {"metadata": runs[-1].metadata, "seeds": to_builtins(list(seeds.values()))}
    return {"collection": runs[-1].collection, **about}


def _gaps_of(job: Path) -> list[str]:
    try:
        with snapshot(job, "") as state:
            queued, gaps = read_progress(job).queued, count_gaps(state)
    except (CrawlError, DecodeError, OSError):
        return [f"the state of {job.name} cannot be read"]
    parts = (queued and f"{counted(queued, 'URL')} yet to fetch", gaps and counted(gaps, "gap"))
    told = " and ".join(it for it in parts if it)
    return [f"the crawl {job.name} has {told}"] if told else []


def gaps_in(jobs: Sequence[JobFiles]) -> list[str]:
    """What the crawls themselves did not capture. Of many, the latest are named."""
    directories = sorted({it.job.resolve() for it in jobs if it.job})
    told = [gap for it in reversed(directories) for gap in _gaps_of(it)]
    if more := told[_MOST_CRAWLS_NAMED:]:
        told[_MOST_CRAWLS_NAMED:] = [f"there are gaps in {counted(len(more), 'more crawl')}"]
    return told


def _page_list(index: CdxjIndex, id: str, seeds: bool, titles: dict[str, str]) -> Iterator[bytes]:
    head = {"format": "json-pages-1.0", "id": id, "title": "Seed Pages" if seeds else "Pages"}
    yield _line(head | ({"hasText": True} if has_text(index) else {}))
    for page in pages(index, seeds):
        page.title = titles.get(page.url.removesuffix("/"), page.title)
        yield _line(to_builtins(page))


def write_wacz(
    index: CdxjIndex, title: str, lacking: list[str], out: IO[bytes], jobs: Sequence[JobFiles] = ()
) -> Packed:
    """Writes the package. An open archive is packed as far as committed, under its final name.

    `lacking` says which archives are missing. It goes into the description that viewers show,
    and so do the gaps of the crawls.
    """
    lacking = lacking + gaps_in(jobs)
    index.sort_by_url()
    index.leave_out_superseded()
    runs = runs_among(jobs)
    titles = {it.url.removesuffix("/"): it.title for run in runs for it in run.seeds if it.title}
    with zipfile.ZipFile(out, "w") as file:
        package, warcs = _Package(file), [it for it in index.readable if not it.is_arc]
        for archive in warcs:
            size = archive.size
            size = min(size, archive.committed or size)
            is_large = size > zipfile.ZIP64_LIMIT
            blocks = read_bytes(str(archive.listed), 0, size)
            package.add(f"archive/{archive.name}", blocks, is_large)
        if (supplement := Supplement(index)).is_needed:
            package.add(f"archive/{supplement.name}", supplement, supplement.may_be_large)
        is_large, parts = out.tell() > zipfile.ZIP64_LIMIT, members.Members(index)
        package.add(f"indexes/{members.FILE}", parts, is_large)
        package.add("indexes/index.idx", map(str.encode, parts.table), is_large)

        # A viewer loads the main list whole, so it has the seeds alone, if any are known.
        has_seeds = any(it.url in index.seeds for it in index.select("WHERE is_page"))
        package.add("pages/pages.jsonl", _page_list(index, "pages", has_seeds, titles), is_large)
        if has_seeds:
            package.add(
                "pages/extraPages.jsonl", _page_list(index, "extra-pages", False, titles), is_large
            )
        for name, size, content in _logs(jobs):
            package.add(name, content, size > zipfile.ZIP64_LIMIT)
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title,
            **({"description": f"Incomplete: {'; '.join(lacking)}."} if lacking else {}),
            **_described(runs),
            "created": iso_second(time.time()),
            "software": f"heritrixpy {VERSION}",
            "resources": package.resources,
        }
        digest = package.add(
            "datapackage.json", [json.dumps(description, indent=2).encode()], False
        )
        seal = {"path": "datapackage.json", "hash": digest}
        package.add("datapackage-digest.json", [_line(seal)], False)
    counts = map(index.count, ("NOT is_borrowed", "is_page", "is_borrowed"))
    return Packed(len(index.readable), *counts)
