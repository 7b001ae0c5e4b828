"""How a control operation is declared.

An operation is a struct of typed arguments. Its docstring is its help, and the return type of `run`
is its result. The class name gives the operation's name: `DeleteQueuedCommand` is `delete-queued`.
A name that ends in `Query` marks an operation that changes nothing, which HTTP may call with GET.
"""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from heritrixpy.util.arguments import Arguments, argument, option

Text = Annotated[str, Meta(max_length=2000)]
Limit = Annotated[Annotated[int, Meta(ge=1, le=1000)], option("N", "At most so many. Default: 50.")]
Skipped = Annotated[Annotated[int, Meta(ge=0, le=10**12)], option("N", "Skip so many.")]
GO_ON = option("CURSOR", "Go on where the last answer ended.")
Format = Annotated[Literal["text", "json", "csv"], option("FORMAT", "text, json or csv.")]


class OnJob(Arguments, frozen=True, kw_only=True):
    job: Annotated[str, argument("JOB")]


def declared_in(module: dict[str, Any]) -> dict[str, Any]:
    """Returns the operations among a module's globals, by name and in order."""
    return {
        re.sub("(?<=.)(?=[A-Z])", "-", match[1]).lower(): value
        for name, value in module.items()
        if (match := re.fullmatch("(.+)(Command|Query)", name))
    }
