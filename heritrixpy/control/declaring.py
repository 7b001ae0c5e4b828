"""How a control operation is declared.

An operation is a struct of typed arguments. Its docstring is its help, and the return type of `run`
is its result. The class name gives the operation's name: `DeleteQueuedCommand` is `delete-queued`.
A name that ends in `Query` marks an operation that changes nothing, which HTTP may call with GET.
"""

import re
from typing import Annotated, Any

from heritrixpy.util.arguments import Arguments, argument


class OnJob(Arguments, frozen=True, kw_only=True):
    job: Annotated[str, argument("JOB")]


def declared_in(module: dict[str, Any]) -> dict[str, Any]:
    """Returns the operations among a module's globals, by name and in order."""
    return {
        re.sub("(?<=.)(?=[A-Z])", "-", match[1]).lower(): value
        for name, value in module.items()
        if (match := re.fullmatch("(.+)(Command|Query)", name))
    }
