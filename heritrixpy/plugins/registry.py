"""Finds components by name: built-in ones, and those that packages add through entry points."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from heritrixpy.settings.parse import convert, nearest
from heritrixpy.settings.schema import Section, Table
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

T = TypeVar("T")


@cache
def _installed(group: str) -> dict[str, Any]:
    from importlib.metadata import entry_points  # Slow to import, and few jobs need it.

    return {point.name: point for point in entry_points(group=group)}


class Registry(dict[str, T]):
    """A dict of the built-in components of one kind. No plug-in can take one of their names.

    A plug-in is a subclass of `base`, and its fields are its settings.
    """

    def __init__(self, kind: str, base: type[Section], own: Mapping[str, T]) -> None:
        super().__init__(own)
        self._kind = kind
        self._base = base

    @property
    def group(self) -> str:
        return f"heritrixpy.{self._kind}s"

    def names(self) -> list[str]:
        return [*self, *_installed(self.group)]

    def packages(self) -> dict[str, str]:
        """Returns the package of each component by name, which is empty for a built-in one."""
        theirs = {
            it.name: f"{it.dist.name} {it.dist.version}" for it in _installed(self.group).values()
        }
        return {name: "" if name in self else theirs[name] for name in self.names()}

    def find(self, name: str) -> Any:
        """Returns the component called `name`, or None."""
        if name in self:
            return self[name]
        if not (point := _installed(self.group).get(name)):
            return None
        try:
            found = point.load()
        except Exception as error:
            raise UsageError(
                one_line(f"the {self._kind} {name} cannot be loaded ({error!r}); reinstall it")
            ) from error
        if not (isinstance(found, type) and issubclass(found, self._base)):
            raise UsageError(
                f"the {self._kind} {name} is no subclass of heritrixpy.{self._base.__name__}"
            )
        return found

    def plug_ins(self, entries: list[str | Table]) -> dict[str, Any]:
        """Creates the plug-ins that a list in the `plugins` section names, with their settings."""
        made = {}
        for number, entry in enumerate(entries):
            place = f"plugins.{self._kind}s[{number}]: "
            options = dict(entry) if isinstance(entry, dict) else {"name": entry}
            name = str(options.pop("name", ""))
            if name in self or name in made:
                problem = "is listed twice" if name in made else "is built in, and no plug-in"
                raise UsageError(f"{place}{name} {problem}")
            if not (kind := self.find(name)):
                raise UsageError(place + self._unknown(name))
            made[name] = convert(options, kind, place)
        return made

    def _unknown(self, name: str) -> str:
        if not name:
            return 'it needs a name, as in name = "..."'
        others = _installed(self.group)
        hint = f"the nearest is {nearest(name, others)}" if others else "install its package"
        return f"no {self._kind} called {name!r} is installed; {hint}"
