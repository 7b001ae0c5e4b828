"""From TOML and KEY=VALUE text to checked settings, with errors that name the key."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import inspect

from heritrixpy.settings.edits import Edit, ListEdit, Masked, holds_mask
from heritrixpy.settings.schema import FORMAT_VERSION, Section, Settings, Table
from heritrixpy.settings.secrets import holds_secret, masked
from heritrixpy.settings.slips import is_broken_list, is_several, refuse_slips
from heritrixpy.util.errors import UsageError
from heritrixpy.util.stores import FieldsStep, StoreFormat, migrated
from heritrixpy.util.text import MASK, decode, one_line

S = TypeVar("S", bound=Section)
FORMAT = StoreFormat[FieldsStep]("job.toml", FORMAT_VERSION, refusal=UsageError)

KeyPath = tuple[str, ...]

_ERROR = re.compile(r"(.*?)(?: - at `\$\.?(.*)`)?", re.S)


@cache
def _leaves(section: type[Section], above: KeyPath = ()) -> dict[KeyPath, Any]:
    leaves: dict[KeyPath, Any] = {}
    for entry in msgspec.structs.fields(section):
        path = (*above, entry.encode_name)
        if isinstance(entry.type, type) and issubclass(entry.type, Section):
            leaves |= _leaves(entry.type, path)
        else:
            leaves[path] = entry.type
    return leaves


KEYS = _leaves(Settings)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that `word` most likely stands for. A dotted one also goes by its last part."""

    def likeness(choice: str) -> float:
        forms = [(word, choice), (word.rpartition(".")[2], choice.rpartition(".")[2])]
        return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in forms)

    return max(choices, key=likeness)


def _unknown(key: str, section: type[Section], place: str) -> UsageError:
    known = [".".join(path) for path in _leaves(section)]
    hint = f"; the nearest is {nearest(key, known)}" if known else ""
    return UsageError(f"{place}unknown setting {one_line(key)}{hint}")


def flatten(table: Table, above: KeyPath = ()) -> dict[KeyPath, Any]:
    flat: dict[KeyPath, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= flatten(value, (*above, name))
        else:
            flat[(*above, name)] = value
    return flat


def convert(table: Table, section: type[S], place: str = "") -> S:
    """`place` starts any error message."""
    known = _leaves(section)
    for path in flatten(table):
        if not any(path[:length] in known for length in range(1, len(path) + 1)):
            raise _unknown(".".join(path), section, place)
    try:
        return msgspec.convert(table, section)
    except msgspec.ValidationError as error:
        parts = _ERROR.fullmatch(str(error))
        assert parts
        problem, key = parts.groups()
        annotation = known.get(tuple(re.sub(r"\[.*", "", key or "").split(".")))
        # Inside one table of a list, the message names the key that is wrong.
        if annotation and not ("]." in key or problem.startswith("Object")):
            problem = f"must be {describe(inspect.type_info(annotation))}"
        raise UsageError(f"{place}{key + ': ' if key else ''}{one_line(problem)}") from None


def describe(kind: inspect.Type) -> str:
    """Describes a setting's type for an error message."""
    match kind:
        case inspect.Metadata():
            return describe(kind.type)
        case inspect.UnionType():
            return describe(kind.types[0])
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            if kind.gt is not None:
                return f"{noun} above {kind.gt:g}"
            if kind.ge is not None and kind.le is not None and kind.le < 1e9:
                return f"{noun} from {kind.ge:g} to {kind.le:g}"
            return noun if kind.ge is None else f"{noun}, {kind.ge:g} or more"
        case inspect.ListType():
            return f"a list, each item {describe(kind.item_type)}"
        case inspect.StrType():
            if kind.pattern and not kind.pattern.startswith(r"\A[^"):
                return f"text that matches {kind.pattern[2:-2]}"
            return "a line of text"
        case _:
            return "a table"


def _toml_hint(text: str, error: Exception) -> str:
    """The usual cause, if the line that TOML stopped at shows one. The line may hold a secret."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    if re.search(r"[\u2018\u2019\u201c\u201d]", line):
        return "; write straight quotes, not curly ones"
    if re.search(r'"[^"]*\\', line):
        return "; put text with a backslash in single quotes"
    if re.search(r"[\u00a0\u200b\ufeff]", line):
        return "; the line holds a no-break or invisible space"
    return "; end lines with LF or CRLF" if "\r" in line.removesuffix("\r") else ""


def parse_toml(content: bytes, name: str) -> Table:
    text = decode(content)
    if "\ufffd" in text:
        raise UsageError(f"{name} is not readable as text; save it as UTF-8")
    if text.lstrip().startswith("<"):
        raise UsageError(f"{name} is not TOML; heritrixpy import-job converts Heritrix's XML")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{name} is not valid TOML: {error}{_toml_hint(text, error)}") from None
    return migrated(table, FORMAT, name)


def masked_file(content: bytes, name: str) -> bytes:
    """Returns job.toml without its secrets. If it had any, its comments go too."""
    import tomlkit  # Slow to load, and workers need none.

    table = parse_toml(content, name)
    return tomlkit.dumps(masked(table)).encode() if holds_secret(table) else content


def key_text(path: KeyPath) -> str:
    """A key as it is typed."""
    import tomlkit  # Slow to load, and workers need none.

    return ".".join(tomlkit.key(name).as_string() for name in path)


def without_site(path: KeyPath) -> KeyPath:
    """The key that an override stands in for. Any other stands for itself."""
    return path[2:] if path[0] == "overrides" else path


def parse_key(text: str) -> KeyPath:
    try:
        (path,) = flatten(tomllib.loads(f"{text} = 0"))
    except ValueError:
        raise _unknown(text, Settings, "") from None
    if path[0] == "overrides" and len(path) > 2 and path[2:] not in KEYS:
        raise UsageError(
            f'unknown setting {one_line(text)}; write overrides."HOST".SECTION.KEY, with the quotes'
        )
    if path not in KEYS and path[0] != "overrides":
        raise _unknown(text, Settings, "")
    return path


def _plain(annotation: Any) -> Any:
    """The type under any Annotated."""
    return get_args(annotation)[0] if hasattr(annotation, "__metadata__") else annotation


def parse_assignment(text: str) -> tuple[KeyPath, Any]:
    """Read KEY=VALUE. Text needs no quotes, nor one item brackets; no value means the default.

    KEY+=ITEM adds to a list, and KEY-=ITEM takes from it. Those give an Edit, which `assign` makes.
    """
    parts = re.fullmatch(r"""((?:"[^"]*"|'[^']*'|[^="'])+)=(.*)""", text, re.S)
    if not parts:
        key = re.split(r"[\s:]", text.strip())[0]  # What follows may be a password.
        raise UsageError(f"{one_line(key)!r} is not KEY=VALUE, such as scope.max-hops=3")
    key, typed = parts[1].strip(), parts[2].strip()
    sign = key[-1] if key.endswith(("+", "-")) else ""
    path = parse_key(key.removesuffix(sign).strip())
    if sign and get_origin(_plain(KEYS.get(without_site(path)))) is not list:
        raise UsageError(f"{one_line(key_text(path))} is not a list, so it takes = and not {sign}=")
    if sign and not typed:
        raise UsageError(f"{one_line(key_text(path))}{sign}= needs an item after it")
    if not typed:
        return path, None
    if sign == "-":  # An item with a slip in it must be removable.
        return path, ListEdit(sign, _value(without_site(path), typed, is_checked=False))
    value = _value(without_site(path), typed)
    refuse_slips(assign({}, [(path, value)]))
    if sign:
        return path, ListEdit(sign, value)
    return path, Masked(value) if MASK in typed and holds_mask(path, value) else value


def _value(key: KeyPath, typed: str, is_checked: bool = True) -> Any:
    kind = _plain(KEYS.get(key))
    is_list = get_origin(kind) is list
    try:
        (value,) = tomllib.loads(f"value = {typed}").values()
    except ValueError as error:
        if is_list and is_checked and (is_broken_list(typed) or is_several(key, typed)):
            name = ".".join(key)
            raise UsageError(
                f"{name}: the value looks like a list, but is not valid TOML"
                f"{_toml_hint(typed, error)}; write \"{name}=['one', 'two']\", with all the quotes"
                f", or add each item with {name}+=ITEM"
            ) from None
        value = typed
    if is_list and not isinstance(value, list):
        return [value if isinstance(value, str | dict) else typed]
    return typed if kind is str and not isinstance(value, str) else value


@cache
def defaults() -> dict[KeyPath, Any]:
    return flatten(msgspec.to_builtins(Settings()))


def present(flat: dict[KeyPath, Any], path: KeyPath) -> Any:
    """A key's value in a flat table: its own, for an override the job's, or else the default."""
    values = flat.get(path), flat.get(without_site(path)), defaults().get(without_site(path))
    return next((it for it in values if it is not None), None)


def assign(table: Table, changes: Sequence[tuple[KeyPath, Any]]) -> Table:
    """A copy of `table` with the changes made. A value of None removes its key."""
    flat = flatten(table)
    for path, value in changes:
        flat[path] = value.applied(path, present(flat, path)) if isinstance(value, Edit) else value
    result: Table = {}
    for path, value in flat.items():
        if value is not None:
            inner = result
            for name in path[:-1]:
                inner = inner.setdefault(name, {})
                if not isinstance(inner, dict):
                    raise UsageError(f"{one_line(name)} is given both as a value and as a section")
            inner[path[-1]] = value
    return result


def merge(table: Table, above: Table) -> Table:
    return assign(table, list(flatten(above).items()))
