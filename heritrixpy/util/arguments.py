"""Typed arguments, declared once as a struct, and the command line that fills it."""

from collections.abc import Callable
from typing import Any

import click
import msgspec
from msgspec import Meta, Struct, inspect

from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class File(Struct, frozen=True):
    """A file's content. The client reads it, so the server is never given a path to open."""

    name: str
    content: bytes


ReadFile = Callable[[str], File]


def argument(metavar: str, text: str = "") -> Meta:
    return Meta(description=text, extra={"metavar": metavar, "positional": True})


def option(metavar: str, text: str) -> Meta:
    return Meta(description=text, extra={"metavar": metavar})


def flag(text: str) -> Meta:
    return option("", text)


class Parameter(Struct, frozen=True):
    name: str
    metavar: str
    text: str
    positional: bool
    required: bool
    many: bool
    kind: inspect.Type

    @property
    def usage(self) -> str:
        if not self.positional:
            return f"--{self.name.replace('_', '-')} {self.metavar}".rstrip()
        usage = self.metavar if self.required else f"[{self.metavar}]"
        return f"{usage}..." if self.many else usage


def parameters(arguments: type[Arguments]) -> list[Parameter]:
    found = []
    for field in msgspec.structs.fields(arguments):
        meta, kind = field.type.__metadata__[-1], inspect.type_info(field.type.__origin__)
        many = isinstance(kind, inspect.ListType)
        if isinstance(kind, inspect.ListType | inspect.UnionType):
            kind = kind.item_type if isinstance(kind, inspect.ListType) else kind.types[0]
        is_positional = "positional" in meta.extra
        metavar, text = meta.extra["metavar"], meta.description
        found.append(
            Parameter(field.name, metavar, text, is_positional, field.required, many, kind)
        )
    return sorted(found, key=lambda it: (not it.positional, it.positional and it.many))


def _click_type(kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.LiteralType):
        return click.Choice(kind.values)
    return {inspect.IntType: int, inspect.FloatType: float}.get(type(kind), str)


def click_parameters(arguments: type[Arguments]) -> list[click.Parameter]:
    made: list[click.Parameter] = []
    for it in parameters(arguments):
        kind, name = _click_type(it.kind), "--" + it.name.replace("_", "-")
        if it.positional:
            count = -1 if it.many else 1
            made.append(
                click.Argument([it.name], it.required, type=kind, nargs=count, metavar=it.usage)
            )
        elif isinstance(it.kind, inspect.BoolType):
            made.append(click.Option([name], is_flag=True, help=it.text))
        else:
            made.append(
                click.Option([name], type=kind, multiple=it.many, metavar=it.metavar, help=it.text)
            )
    return made


def from_click(
    arguments: type[Arguments], values: dict[str, Any], read: ReadFile
) -> dict[str, Any]:
    """Returns the arguments that were given, with each file read in."""
    given = {}
    for it in parameters(arguments):
        value = values.get(it.name)
        if value is None or value == ():
            continue
        if isinstance(it.kind, inspect.StructType):
            value = list(map(read, value)) if it.many else read(value)
        given[it.name] = value
    return given


def checked(arguments: type[Any], given: object) -> Any:
    try:
        return msgspec.convert(given, arguments, builtin_types=[bytes])
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        problem = problem.replace("`float`", "a number").replace("`int`", "a whole number")
        shown = [it.usage.split()[0] for it in parameters(arguments) if it.name == name[:-1]]
        raise UsageError(one_line(": ".join([*shown, problem]))) from None
