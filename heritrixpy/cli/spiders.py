"""What the commands that are spiders have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from heritrixpy.settings.parse import assign, parse_assignment
from heritrixpy.spider.visitor import Spider
from heritrixpy.util.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound=Spider)

_PARAMETERS = [
    click.argument("url"),
    click.option(
        "--delay",
        metavar="SECONDS",
        type=click.FloatRange(min=0),
        help="A fixed pause between requests; 0 means none. Default: 1 s or more.",
    ),
    click.option(
        "--allow-network",
        "networks",
        metavar="CIDR",
        multiple=True,
        help="Also fetch from this network that is not public, such as 10.0.0.0/8.",
    ),
    click.option(
        "--set",
        "changes",
        metavar="KEY=VALUE",
        multiple=True,
        help="Change a setting of the crawl.",
    ),
]


def spider_parameters(command: F) -> F:
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


def make_spider(kind: type[S], given: dict[str, Any], embeds: bool = False) -> S:
    changes = [parse_assignment(text) for text in given["changes"]]
    if given["networks"]:
        changes.append((("network", "allow"), list(given["networks"])))
    try:
        return kind(given["url"], given["delay"], embeds=embeds, settings=assign({}, changes))
    except ValueError as error:
        raise UsageError(str(error)) from None
