"""A job's settings as a form shows them."""

from typing import Any

import msgspec
import tomlkit
from msgspec import inspect

from heritrixpy.service.results import Setting
from heritrixpy.settings.parse import KEYS, KeyPath, flatten
from heritrixpy.settings.schema import Settings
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


def _key(path: KeyPath) -> str:
    return ".".join(tomlkit.key(name).as_string() for name in path)


def catalogue(settings: Settings) -> list[Setting]:
    table = msgspec.to_builtins(settings)
    del table["format-version"]
    plain, defaults = flatten(table), flatten(msgspec.to_builtins(Settings()))
    found = []
    for path, value in flatten(masked(table)).items():
        annotation = KEYS[path[2:] if path[0] == "overrides" else path]
        found.append(
            Setting(
                key=_key(path),
                value=_typed(value),
                default=_typed(defaults.get(path)),
                choices=_choices(inspect.type_info(annotation)),
                is_masked=value != plain[path],
                meaning=annotation.__metadata__[-1].description,
            )
        )
    return found
