"""The child process that replays a service's jobs. Indexing would take the GIL from the crawls."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from heritrixpy.replay.cache import index_directory
from heritrixpy.replay.views import CACHE, HomeViews, OneView, View, Views
from heritrixpy.urls.replay_address import replay_name
from heritrixpy.util import disk
from heritrixpy.util.child import serve
from heritrixpy.util.drafts import draft_of, temporary_directory
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.web.replay.server import starting

_Request = tuple[bytes, bytes, bytes, int]
"""A home or a single crawl's directory, that crawl's name, pywb's command, and the socket."""


def _views(stack: ExitStack, root: Path, only_job: str) -> tuple[Views, Path]:
    """Also returns an empty directory for pywb."""
    if only_job:
        view = View(replay_name(only_job), [root], stack.enter_context(index_directory([root])))
        return OneView(view), stack.enter_context(temporary_directory("pywb"))
    disk.make_directory(root / CACHE, private=True)
    return HomeViews(root), stack.enter_context(draft_of(root / CACHE / "pywb", is_directory=True))


@cache
def _stages(request: _Request) -> Iterator[str]:
    """Yields an empty string once replay is ready, and then why it has ended."""
    root, only_job, wayback = map(os.fsdecode, request[:3])
    try:
        with ExitStack() as stack:
            listener = stack.enter_context(socket.socket(fileno=request[3]))
            server = stack.enter_context(starting(wayback, *_views(stack, Path(root), only_job)))
            server.wait_until_ready()
            yield ""
            why = server.serve(listener)
    except (CrawlError, OSError) as error:
        why = explain(error).encode(errors="replace").decode()
    yield why


def answer(request: _Request) -> str:
    """The same request comes once for each stage."""
    return next(_stages(request))


if __name__ == "__main__":
    serve(answer, _Request)
