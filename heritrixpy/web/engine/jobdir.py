"""JOB/jobdir: listings, downloads and uploads."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from html import escape
from io import BytesIO
from pathlib import Path
from typing import IO
from urllib.parse import quote

from heritrixpy.archive.places import open_archive, size_of
from heritrixpy.control.session import ControlSession
from heritrixpy.heritrix.passwords import Passwords
from heritrixpy.job.contents import without_passwords
from heritrixpy.service.launches.making import NotWritable
from heritrixpy.settings.parse import masked_file
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import byte_size
from heritrixpy.util.threads import Offload
from heritrixpy.web.downloads import download
from heritrixpy.web.engine.marshal import XML, preferred
from heritrixpy.web.engine.tree import Directory, Entries, Leaf, look_up
from heritrixpy.web.replies import JSON, Refusal, Reply, as_json
from heritrixpy.web.site import WebRequest

MOST_UPLOAD_BYTES = 10_000_000_000
_TEXT = "text/plain; charset=utf-8"
_URI_LIST = "text/uri-list"
_MOST_HOSTS = 1000


def listing(names: list[str], url: str, accept: str) -> Reply:
    """A directory's name ends in a slash."""
    links = {name: f"{url}/{quote(name)}" for name in sorted(names)}
    kind = preferred(accept, "text/html", _URI_LIST, JSON)
    if kind == JSON:
        return as_json(list(links.values()))
    if kind == _URI_LIST:
        return Reply("".join(f"{it}\r\n" for it in links.values()).encode(), _URI_LIST)
    rows = "".join(f'<a href="{escape(it)}">{escape(name)}</a><br>\n' for name, it in links.items())
    page = f"<!doctype html>\n<title>{escape(url)}/</title>\n{rows}"
    return Reply(page.encode(), "text/html; charset=utf-8")


def _type_of(name: str) -> str:
    if name.endswith((".gz", ".warc", ".arc", ".open", ".invalid")):
        return "application/octet-stream"
    return f"{XML}; charset=utf-8" if name.endswith((".cxml", ".xml")) else _TEXT


def _names(entries: Entries) -> list[str]:
    return [name + "/" * isinstance(it, Directory) for name, it in entries.items()]


class JobDirectory:
    def __init__(self, pool: Offload, passwords: Passwords) -> None:
        self._pool, self._passwords = pool, passwords

    async def get(
        self,
        request: WebRequest,
        session: ControlSession,
        name: str,
        parts: list[str],
        url: str,
        is_allowed: Callable[[], bool],
    ) -> Reply:
        job = session.service.job(name)
        is_active = not job.has_ended() and job.state != "created"
        found = await self._pool(look_up, job.path, parts, is_active)
        if found is None:
            raise Refusal(404, f"{name} has no such file to show; {url}/ lists its files")
        if not isinstance(found, Leaf):
            here = "/".join([url, *map(quote, parts)])
            return listing(_names(found), here, request.header("Accept"))
        if found.kind in ("config", "settings") and session.is_read_only:
            raise Refusal(403, "this token is read-only, and cannot read settings")
        if found.kind == "config" and parts[-1].lower().endswith(".gz"):
            raise Refusal(403, "a gzipped action file is not served, since it may hold passwords")
        if found.kind in ("output", "archive"):
            size = await self._pool(size_of, found.path)
            size = size if found.most is None else min(size, found.most)
            path = found.path
            reply = await download(
                request, parts[-1], size, lambda: open_archive(path), self._pool, is_allowed
            )
            return reply._replace(type=_type_of(parts[-1]))
        with ExitStack() as stack:
            if found.kind == "report":
                made: IO[bytes] = BytesIO((await _report(session, name, found.path.name)).encode())
            else:
                made = stack.enter_context(await self._pool(self._shown, name, found))
            size = made.seek(0, 2)
            reply = await download(request, parts[-1], size, lambda: made, self._pool, is_allowed)
            if reply.stream:
                stack.pop_all()
        return reply._replace(type=_type_of(parts[-1]))

    def _shown(self, job: str, leaf: Leaf) -> IO[bytes]:
        """A copy of the file, without what is not to be shown."""
        with ExitStack() as stack, open(leaf.path, "rb") as source:
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(1_000_000))
            if leaf.kind == "alerts":
                copy.writelines(it for it in source if it.split(b" ", 2)[1:2] == [b"ALERT"])
            elif leaf.kind == "settings":
                text = masked_file(source.read(), leaf.path.name).decode(errors="replace")
                lines = (it for it in text.splitlines(True) if not it.lstrip().startswith("#"))
                copy.write(without_passwords("".join(lines)).encode())
            else:
                self._passwords.hide(job, source, copy, leaf.path.name)
            stack.pop_all()
        return copy

    async def put(
        self, request: WebRequest, session: ControlSession, name: str, parts: list[str]
    ) -> Reply:
        if request.is_too_long or not request.upload:
            raise Refusal(413, f"a file holds at most {byte_size(MOST_UPLOAD_BYTES)}; split it")
        if request.header("Content-Range") or request.header("Content-Encoding"):
            raise Refusal(400, "send the whole file as it is, with no range and no encoding")
        with await request.upload.take() as body:

            def write(target: IO[bytes]) -> None:
                if Path(parts[-1]).suffix == ".gz":
                    shutil.copyfileobj(body, target)
                else:
                    self._passwords.restore(body, target, parts[-1])

            try:
                is_new = await session.service.launcher.put_file(name, tuple(parts), write)
            except NotWritable as error:
                raise Refusal(403, str(error)) from None
            except CrawlError as error:
                raise Refusal(400 if isinstance(error, UsageError) else 409, str(error)) from None
        return Reply(b"", _TEXT, 201 if is_new else 200)


async def _report(session: ControlSession, job: str, name: str) -> str:
    if name != "threads":
        return str((await session.call("report", {"job": job, "name": name})).text)
    stats = await session.call("stats", {"job": job})
    lines = [f"{stats.fetching} requests under way, and {stats.active_hosts} hosts being visited"]
    if stats.active_hosts:
        queues = await session.call("queues", {"job": job, "limit": _MOST_HOSTS})
        lines += [f"{it.host} {it.url} {it.waiting_for}" for it in queues if it.url]
    return "".join(f"{line}\n" for line in lines)
