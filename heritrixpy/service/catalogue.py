"""A job's settings as a form shows them."""

from typing import Any

import msgspec
import tomlkit
from msgspec import inspect

from heritrixpy.policy.scope.chain import RULES
from heritrixpy.service.results import Setting, TableField
from heritrixpy.settings.effects import Note, delay_of, notes_of
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import KEYS, KeyPath, defaults, flatten, key_text, without_site
from heritrixpy.settings.schema import OVERRIDABLE, Settings
from heritrixpy.settings.secrets import masked


def _toml(value: Any) -> str:
    """Formats a value as one line of TOML, which tomlkit cannot do for a list of tables."""
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_toml(it)}" for key, it in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tomlkit.item(value).as_string())


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _toml(value)


def _choices(kind: inspect.Type) -> list[str]:
    match kind:
        case inspect.Metadata():
            return _choices(kind.type)
        case inspect.UnionType():
            return [choice for it in kind.types for choice in _choices(it)]
        case inspect.LiteralType():
            return list(map(str, kind.values))
        case inspect.BoolType():
            return ["true", "false"]
    return []


def _bare(kind: inspect.Type) -> inspect.Type:
    match kind:
        case inspect.Metadata():
            return _bare(kind.type)
        case inspect.UnionType():
            return _bare(kind.types[-1 if isinstance(kind.types[-1], inspect.DictType) else 0])
    return kind


def _kind(name: str, kind: inspect.Type) -> str:
    match _bare(kind):
        case inspect.ListType(item_type=item):
            has_tables = isinstance(_bare(item), inspect.DictType | inspect.StructType)
            return "tables" if has_tables else "list"
        case inspect.DictType():
            return "pairs"
        case inspect.IntType() | inspect.FloatType():
            return "bytes" if "bytes" in name.split("-") else "number"
    if choices := _choices(kind):
        return "boolean" if choices == ["true", "false"] else "choice"
    is_secret = isinstance(kind, inspect.Metadata) and "secret" in (kind.extra or ())
    return "secret" if is_secret else "text"


def _fields(path: KeyPath, kind: inspect.Type) -> tuple[list[TableField], bool]:
    """The keys of each table in a list, and whether it may have others."""
    if path[0] == "plugins":
        return [TableField("name", "text")], True
    if path[-1] == "rules":
        rule = TableField("rule", "text", sorted(RULES.names()))
        return [rule, TableField("decision", "text", ["accept", "reject"])], True
    match _bare(kind):
        case inspect.ListType(item_type=inspect.StructType(fields=fields)):
            return [TableField(it.encode_name, _kind("", it.type)) for it in fields], False
    return [], False


def _items(value: Any, kind: str) -> list[Any]:
    if kind == "tables":  # A plug-in with no options may be given by its name alone.
        return [it if isinstance(it, dict) else {"name": it} for it in value]
    return value if kind == "list" else []


def _without_unset(value: Any) -> Any:
    """TOML has no word for None."""
    if isinstance(value, dict):
        return {name: _without_unset(it) for name, it in value.items() if it is not None}
    return list(map(_without_unset, value)) if isinstance(value, list) else value


def catalogue(settings: Settings) -> list[Setting]:
    table = msgspec.to_builtins(settings)
    del table["format-version"]
    plain, notes, found = flatten(table), notes_of(JobSettings(table)), []
    for path, shown in flatten(masked(table)).items():
        key, value = without_site(path), _without_unset(shown)
        info, note = inspect.type_info(KEYS[key]), notes.get(path, Note("", ""))
        kind, (fields, takes_other_fields) = _kind(key[-1], info), _fields(key, info)
        found.append(
            Setting(
                key=key_text(path),
                value=_typed(value),
                default=_typed(defaults().get(path)),
                choices=_choices(info),
                is_masked=shown != plain[path],
                meaning=KEYS[key].__metadata__[-1].description,
                kind=kind,
                items=_items(value, kind),
                fields=fields,
                takes_other_fields=takes_other_fields,
                is_overridable=path[0] in OVERRIDABLE or ".".join(path) in OVERRIDABLE,
                note=note.text,
                overruled_by=note.by,
                delay=delay_of(path),
            )
        )
    return found
