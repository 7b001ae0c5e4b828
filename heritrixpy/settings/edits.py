"""Changes whose result depends on the value that a setting has now."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from heritrixpy.settings.secrets import masked_value
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import MASK, one_line


class Edit(ABC):
    @abstractmethod
    def applied(self, path: tuple[str, ...], present: Any) -> Any:
        """Returns the setting's new value."""


def _filled(value: Any) -> Any:
    """A table of a list means the same with or without its empty keys."""
    return {name: it for name, it in value.items() if it} if isinstance(value, dict) else value


def _shown(path: tuple[str, ...], item: Any) -> Any:
    return masked_value(path, [_filled(item)])[0]


def _with_stand_ins(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_stand_ins(it) for name, it in value.items()}
    if isinstance(value, list):
        return list(map(_with_stand_ins, value))
    return value.replace(MASK, "secret") if isinstance(value, str) else value


def _masks(given: Any, hidden: Any) -> bool:
    if isinstance(given, dict):
        return any(_masks(it, hidden[name]) for name, it in given.items())
    if isinstance(given, list):
        return any(map(_masks, given, hidden))
    return isinstance(given, str) and MASK in given and given == hidden


def holds_mask(path: tuple[str, ...], value: Any) -> bool:
    """Whether the value has the mask in a place where the schema has a secret."""
    return _masks(value, masked_value(path, _with_stand_ins(value)))


def _unmasked(given: Any, hidden: Any, present: Any) -> Any:
    if isinstance(given, dict):
        return {
            name: _unmasked(it, hidden[name], present[name]) if it else it
            for name, it in given.items()
        }
    if isinstance(given, list):
        return list(map(_unmasked, given, hidden, present))
    return present if given == hidden else given


def _unknown_secret(path: tuple[str, ...]) -> UsageError:
    return UsageError(
        f"{one_line('.'.join(path))}: {MASK} keeps a stored secret only while all that goes with "
        "it stays the same; type the secret again"
    )


@dataclass(frozen=True)
class Masked(Edit):
    """A value as `settings` shows it, in which each mask stands for the stored secret.

    What goes with a secret must be unchanged, or the secret could be sent to another site.
    """

    value: Any

    def applied(self, path: tuple[str, ...], present: Any) -> Any:
        if not isinstance(self.value, list):
            if masked_value(path, present) != self.value:
                raise _unknown_secret(path)
            return present
        left, items = list(present or ()), []
        for item in self.value:
            if holds_mask(path, [item]):
                hidden = _shown(path, item)
                stored = next((it for it in left if _shown(path, it) == hidden), None)
                if stored is None:
                    raise _unknown_secret(path)
                left.remove(stored)
                item = _unmasked(item, hidden, stored)
            items.append(item)
        return items


@dataclass(frozen=True)
class ListEdit(Edit):
    """KEY+=ITEMS or KEY-=ITEMS. A second time, either changes nothing."""

    sign: str
    items: list[Any]

    def applied(self, path: tuple[str, ...], present: Any) -> Any:
        if not isinstance(present, list):
            raise UsageError(f"{one_line('.'.join(path))} holds no list now; give a whole one")
        if self.sign == "+":
            if holds_mask(path, self.items):
                raise _unknown_secret(path)
            known = {repr(_filled(it)) for it in present}
            given = {repr(_filled(it)): it for it in self.items}
            return present + [it for name, it in given.items() if name not in known]
        # An item with a secret can be named as it is shown.
        hidden = [_filled(it) for it in self.items if holds_mask(path, [it])]
        gone = list(map(_filled, self.items))
        return [
            it
            for it in present
            if _filled(it) not in gone and not (hidden and _shown(path, it) in hidden)
        ]
