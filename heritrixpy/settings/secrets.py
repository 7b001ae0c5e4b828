"""Showing settings without their secrets, which the schema marks with SECRET."""

from functools import cache
from typing import Any

from msgspec import inspect

from heritrixpy.settings.proxy import without_password
from heritrixpy.settings.schema import Settings, Table, is_public_header
from heritrixpy.util.text import MASK


@cache
def _schema() -> inspect.Type:
    return inspect.type_info(Settings)


def _hidden(value: Any) -> Any:
    """The keys of a table and the length of a list are no secret."""
    if isinstance(value, dict):
        return {name: _hidden(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_hidden(item) for item in value]
    return value if value in ("", None) else MASK


def _masked_header(line: Any) -> Any:
    if not isinstance(line, str) or ":" not in line:
        return _hidden(line)
    return line if is_public_header(line) else f"{line.partition(':')[0]}: {MASK}"


def _masked(value: Any, kind: inspect.Type | None) -> Any:
    match kind, value:
        case inspect.Metadata(extra={"secret": True}), _:
            return _hidden(value)
        case inspect.Metadata(extra={"secret-headers": True}), list():
            return [_masked_header(line) for line in value]
        case inspect.Metadata(extra={"secret-headers": True}), _:
            return _masked_header(value)
        case inspect.Metadata(extra={"secret-in-url": True}), _:
            return without_password(value) if isinstance(value, str) else _hidden(value)
        case inspect.Metadata(type=inner), _:
            return _masked(value, inner)
        case inspect.ListType(item_type=inner), list():
            return [_masked(item, inner) for item in value]
        case inspect.ListType(item_type=inner), _:
            return _masked(value, inner)
        case inspect.StructType(fields=fields), dict():
            kinds = {field.encode_name: field.type for field in fields}
            return {name: _masked(inner, kinds.get(name)) for name, inner in value.items()}
    # A key that the schema does not know may be a secret one, misspelt.
    return _hidden(value) if kind is None else value


def masked(table: Table) -> Table:
    """Returns a copy of some or all of a job's settings, without their secrets."""
    shown: Table = _masked(table, _schema())
    if isinstance(overrides := table.get("overrides"), dict):
        shown["overrides"] = {name: _masked(it, _schema()) for name, it in overrides.items()}
    return shown


def masked_value(path: tuple[str, ...], value: Any) -> Any:
    """Returns the value of one key or section without its secrets."""
    for name in reversed(path):
        value = {name: value}
    value = masked(value)
    for name in path:
        value = value[name]
    return value


def holds_secret(table: Table) -> bool:
    return masked(table) != table
