"""The extractors, rules, processors and reports that are installed: ours, and other packages'."""

import sys
from collections.abc import Iterator
from typing import Any

from heritrixpy.extract.links import EXTRACTORS
from heritrixpy.plugins.registry import Registry
from heritrixpy.policy.scope.chain import RULES
from heritrixpy.process.parts import PROCESSORS
from heritrixpy.reports.registry import REPORTS
from heritrixpy.settings.parse import nearest
from heritrixpy.util.errors import UsageError

_REGISTRIES: list[Registry[Any]] = [EXTRACTORS, RULES, PROCESSORS, REPORTS]


def installed() -> Iterator[tuple[str, str, str]]:
    """Yields each plug-in's group, name and source. None is loaded, so broken ones show too."""
    for registry in _REGISTRIES:
        for name, package in registry.packages().items():
            yield registry.group, name, package or "built in"


def run_plugin(name: str, arguments: list[str]) -> int:
    """Calls `main` of the plug-in's class or module. As in Nutch, a class may be named first."""
    found = [it.find(name) for it in _REGISTRIES if it.packages().get(name)]
    if not found:
        names = [it for _, it, _ in installed()]
        if name in names:
            raise UsageError(f"{name} is built in, and has no main to run")
        raise UsageError(f"no plug-in is called {name}; the nearest is {nearest(name, names)}")
    module = sys.modules[found[0].__module__]
    owners = [*found, module]
    if arguments and isinstance(named := vars(module).get(arguments[0].rpartition(".")[2]), type):
        owners, arguments = [named, *owners], arguments[1:]
    for owner in owners:
        if callable(main := getattr(owner, "main", None)):
            status = main(arguments)
            return status if isinstance(status, int) else 0
    raise UsageError(f"the plug-in {name} has no main(args) to run")
