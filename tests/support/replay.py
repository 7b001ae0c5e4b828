"""pywb, replaying jobs and WACZ files, and a WACZ read as a viewer reads it."""

import gzip
import json
import os
import subprocess
import urllib.request
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from tests.support import inline
from tests.support.commands import BIN, program, run, until
from tests.support.console import request
from tests.support.nginx import listens
from tests.support.recrawls import A
from tests.support.web import free_port


@contextmanager
def _serving(directory, indexes, places):
    """For each index, gives a function from a URL to the response of its latest capture."""
    port = free_port()
    collections = {
        name: {"index_paths": str(directory / f"{name}.cdxj"), "archive_paths": places}
        for name in indexes
    }
    (directory / "config.yaml").write_text(json.dumps({"collections": collections}))
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

    def replay(collection, url, body=None, mime=None, time="2099"):
        address = f"http://127.0.0.1:{port}/{collection}/{time}id_/{url}"
        return fetch(urllib.request.Request(address, body, {"Content-Type": mime} if mime else {}))

    command = [program("wayback"), "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, cwd=directory) as server:
        try:
            until(lambda: listens(port))
            yield [partial(replay, name) for name in collections]
        finally:
            server.terminate()


def replaying(directory, *jobs):
    """From an index of pywb's own making, and from ours."""
    places = [f"{job}/warcs/" for job in jobs]
    run(program("cdx-indexer"), "-j", "-s", "-p", "-o", directory / "theirs.cdxj", *places)
    inline.command("cdxj", *jobs, "-o", directory / "ours.cdxj")
    return _serving(directory, ("theirs", "ours"), places)


@contextmanager
def replaying_wacz(path):
    """From nothing but what is in it."""
    directory = path.with_suffix(".unpacked")
    with zipfile.ZipFile(path) as package:
        package.extractall(directory)
    index = gzip.decompress((directory / "indexes/index.cdx.gz").read_bytes())
    (directory / "packed.cdxj").write_bytes(index)
    with _serving(directory, ["packed"], [f"{directory}/archive/"]) as (replay,):
        yield replay


def entries(text):
    return [
        (*line.split(" ", 2)[:2], json.loads(line.split(" ", 2)[2])) for line in text.splitlines()
    ]


def packed_members(path):
    """The entries of each member of the index, by the key and timestamp in its table."""
    with zipfile.ZipFile(path) as package:
        index = package.read("indexes/index.cdx.gz")
        table = entries(package.read("indexes/index.idx").decode())[1:]
    members = {}
    for key, time, place in table:
        lines = entries(gzip.decompress(index[place["offset"] :][: place["length"]]).decode())
        assert lines[0][:2] == (key, time)
        members[f"{key} {time}"] = [it for _, _, it in lines]
    return members


def packed_captures(path):
    """Each URL's record, reached as a viewer would: by the table, the index and an offset."""
    found = {}
    with zipfile.ZipFile(path) as package:
        assert {it.compress_type for it in package.infolist()} == {zipfile.ZIP_STORED}
        for it in (it for lines in packed_members(path).values() for it in lines):
            content = package.read(f"archive/{it['filename']}")
            found[it["url"]] = gzip.decompress(content[int(it["offset"]) :][: int(it["length"])])
    for url, record in found.items():
        target = record.partition(b"WARC-Target-URI: ")[2].partition(b"\r\n")[0]
        assert unquote(target.decode()) == unquote(url)
    return found


def warc_record(kind, url, block, mime="application/http", **fields):
    """As another program would write it, without gzip."""
    fields = {"WARC_Date": "2027-01-04T09:30:00Z", "Content_Length": len(block)} | fields
    lines = ["WARC/1.0", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", f"Content-Type: {mime}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in fields.items()]
    return "\r\n".join([*lines, "", ""]).encode() + block + b"\r\n\r\n"


def in_chunks(body, headers=b""):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nTransfer-Encoding: chunked\r\n"
    return head + headers + b"\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def listed_pages(path):
    with zipfile.ZipFile(path) as package:
        lists = [package.read(it) for it in package.namelist() if it.startswith("pages/")]
    pages = [json.loads(line) for it in lists for line in it.splitlines()[1:]]
    return {it["url"].removeprefix(A): it["title"] for it in pages}


class Replay:
    """A running `heritrixpy replay`."""

    def __init__(self, cache, *arguments, **environment):
        self.process = subprocess.Popen(
            [BIN / "heritrixpy", "replay", "--port=0", *arguments],
            env=with_pywb() | {"XDG_CACHE_HOME": str(cache)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.stderr.read()
        self.origin, self.name, _ = self.link.rsplit("/", 2)

    def get(self, path, **more):
        return request(self.origin, f"/{self.name}/{path}", **more)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert "Traceback" not in self.process.communicate()[1]


def with_pywb():
    path = f"{Path(program('wayback')).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path}


def descendants(pid):
    """The command line of each process below `pid`, by its id."""
    rows = [it.split(None, 2) for it in run("ps", "-Awwo", "pid=,ppid=,args=").stdout.splitlines()]
    found = {}
    while new := {int(a): c for a, b, c in rows if int(b) in {pid, *found} and int(a) not in found}:
        found |= new
    return found


def pywb_under(pid):
    """The process id and the port of the pywb below `pid`."""
    (found,) = [
        (it, int(command.split()[-1]))
        for it, command in descendants(pid).items()
        if "wayback -b" in command and not command.startswith("/bin/sh")
    ]
    return found
