"""/api: the control operations over HTTP. One generic handler serves them all."""

import base64
import inspect as python_inspect
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct, inspect

from heritrixpy.control.collections import ChangeCollectionCommand, ChangeSeedCommand, OnCollection
from heritrixpy.control.delivery import OnArchives
from heritrixpy.control.editing import SetCommand
from heritrixpy.control.operations import OPERATIONS, QUERIES, GetQuery, result_type
from heritrixpy.control.session import ControlSession, NotAllowed
from heritrixpy.service.config import SERVICE
from heritrixpy.service.results import Text
from heritrixpy.settings.parse import nearest
from heritrixpy.util.arguments import File, Parameter, parameters
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import decode
from heritrixpy.web.replies import JSON, Refusal, Reply, allow_only, as_json

_SCALARS: dict[type, type] = {
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_READING = ["GET", "HEAD", "POST"]
_DOWNLOADS = {
    "text": ("txt", "text/plain; charset=utf-8"),
    "csv": ("csv", "text/csv; charset=utf-8"),
    "json": ("json", JSON),
}


class _Upload(Struct, forbid_unknown_fields=True):
    """A file, as JSON can carry it."""

    name: str = "upload"
    content: str = ""
    base64: str = ""

    def file(self) -> File:
        return File(self.name, base64.b64decode(self.base64, validate=True) + self.content.encode())


def _methods(operation: Any) -> list[str]:
    return _READING if operation in QUERIES else ["POST"]


def _index() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "methods": _methods(operation),
            "arguments": [it.name for it in parameters(operation)],
            "help": python_inspect.getdoc(operation),
        }
        for name, operation in OPERATIONS.items()
    ]


def _route(path: list[str]) -> tuple[str, dict[str, Any]]:
    match path:
        case [name]:
            return name, {}
        case ["jobs", job]:
            return "stats", {"job": job}
        case ["jobs", job, name]:
            return name, {"job": job}
    raise Refusal(404, "use /api/OPERATION or /api/jobs/JOB/OPERATION; /api lists the operations")


def _typed(parameter: Parameter, text: str) -> Any:
    """Converts a query value. One that does not convert stays text, and validation rejects it."""
    if isinstance(parameter.kind, inspect.BoolType) and not text:
        return True
    with suppress(msgspec.ValidationError):
        return msgspec.convert(text, _SCALARS.get(type(parameter.kind), str), strict=False)
    return text


def _from_query(known: dict[str, Parameter], query: bytes) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key, texts in parse_qs(query.decode(errors="replace"), keep_blank_values=True).items():
        name = key.replace("-", "_")
        if name not in known:
            raise UsageError(f"there is no argument {key[:50]}; there are: {', '.join(known)}")
        values = [_typed(known[name], text) for text in texts]
        given[name] = values if known[name].many else values[-1]
    return given


def _from_body(known: dict[str, Parameter], body: bytes) -> dict[str, Any]:
    try:
        given = msgspec.json.decode(decode(body).strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"the body must be a JSON object of arguments: {error}") from None
    for name, it in known.items():
        if isinstance(it.kind, inspect.StructType) and given.get(name) is not None:
            try:
                uploads = msgspec.convert(given[name] if it.many else [given[name]], list[_Upload])
                files = [upload.file() for upload in uploads]
            except ValueError as error:
                form = '{"name": …, "content": TEXT} or {"name": …, "base64": …}'
                raise UsageError(f"{name}: {error}; a file is {form}") from None
            given[name] = files if it.many else files[0]
    return given


def _download(result: Text, given: dict[str, Any]) -> Reply:
    """Sends a report as an attachment. It holds crawled text, so a browser must not render it."""
    extension, kind = _DOWNLOADS[result.format]
    stem = "-".join(given[it] for it in ("job", "name", "old", "new") if it in given)
    name = re.sub(r"[^\w.-]", "_", f"{stem}.{extension}", flags=re.A)
    disposition = f'attachment; filename="{name}"'
    return Reply(result.text.encode(), kind, headers={"Content-Disposition": disposition})


def _lacks_job(session: ControlSession, operation: Any, given: dict[str, Any]) -> bool:
    if issubclass(operation, OnCollection | ChangeCollectionCommand | ChangeSeedCommand):
        return not session.service.collections.has(given["name"])
    if issubclass(operation, OnArchives):
        service = session.service
        return not (service.collections.has(given["name"]) or service.loaded_job(given["name"]))
    if "job" not in given or (given["job"] == SERVICE and operation in (GetQuery, SetCommand)):
        return False
    return not session.service.loaded_job(given["job"])


async def answer(
    session: ControlSession, method: str, path: list[str], query: bytes, body: bytes
) -> Reply:
    if not path:
        allow_only(_READING, method)
        return as_json(_index())
    name, given = _route(path)
    if name not in OPERATIONS:
        hint = nearest(name[:50], OPERATIONS)
        raise Refusal(404, f"there is no operation {name[:50]}; the nearest is {hint}")
    operation = OPERATIONS[name]
    allow_only(_methods(operation), method)
    known = {it.name: it for it in parameters(operation)}
    if given and "job" not in known:
        raise Refusal(404, f"{name} is not an operation on a job; use /api/{name}")
    defaults = {"format": "json"} if result_type(operation) is Text and "format" in known else {}
    try:
        given = defaults | _from_query(known, query) | _from_body(known, body) | given
        result = await session.call(name, given)
    except NotAllowed as error:
        raise Refusal(403, str(error)) from None
    except UsageError as error:
        raise Refusal(400, str(error)) from None
    except CrawlError as error:
        raise Refusal(404 if _lacks_job(session, operation, given) else 409, str(error)) from None
    if isinstance(result, File):
        disposition = {"Content-Disposition": f'attachment; filename="{result.name}"'}
        return Reply(result.content, "application/octet-stream", headers=disposition)
    return _download(result, given) if isinstance(result, Text) else as_json(result)
