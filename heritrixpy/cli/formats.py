"""The options that choose a result's format."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from heritrixpy.reports.table import Format
from heritrixpy.util.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])


def format_options(command: F) -> F:
    command = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")(command)
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)


def chosen_format(as_json: bool, as_csv: bool) -> Format:
    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")
    return "json" if as_json else "csv" if as_csv else "text"
