"""The line protocol: a heritrixctl command a line, answered by `OK` and JSON, or `ERR` and why."""

import shlex
from typing import Any, NoReturn

import click
import msgspec

from heritrixpy.control.grammar import Words
from heritrixpy.control.operations import OPERATIONS
from heritrixpy.control.session import ControlSession
from heritrixpy.settings.parse import nearest
from heritrixpy.util.arguments import from_click, parameters
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import one_line


def error_line(message: str) -> bytes:
    return f"ERR {one_line(message)}\n".encode()


async def answer(session: ControlSession, line: bytes) -> bytes:
    word, _, rest = line.strip().partition(b" ")
    if word == b"login":
        return b"OK {}\n" if session.log_in(rest.strip()) else error_line("wrong token")
    if not session.is_trusted:
        return error_line("log in first: login TOKEN")
    try:
        result = await _carry_out(session, line)
    except CrawlError as error:
        return error_line(str(error))
    return b"OK " + msgspec.json.encode(result) + b"\n"


async def _carry_out(session: ControlSession, line: bytes) -> Any:
    try:
        name, *words = shlex.split(line.decode()) or ["help"]
    except ValueError as error:
        raise UsageError(f"unreadable line: {error}") from None
    if name == "help":
        return {
            word: " ".join(it.usage for it in parameters(kind)) for word, kind in OPERATIONS.items()
        }
    if name not in OPERATIONS:
        raise UsageError(f"no command {name[:50]}; the nearest is {nearest(name[:50], OPERATIONS)}")
    command = Words(name, lambda _: session.service.only_job, add_help_option=False)
    try:
        values = command.make_context(name, words).params
    except click.ClickException as error:
        raise UsageError(error.format_message()) from None
    return await session.call(name, from_click(command.operation, values, _no_files))


def _no_files(name: str) -> NoReturn:
    raise UsageError("a line cannot name a file; give its content as arguments, or use heritrixctl")
