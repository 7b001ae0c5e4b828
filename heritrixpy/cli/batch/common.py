"""What the batch commands share: Nutch-style flags, properties, progress and dumps."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from heritrixpy.batch.filters import UrlFilters, read_url_filters
from heritrixpy.batch.properties import read_properties
from heritrixpy.batch.run import BatchRun
from heritrixpy.seeds.parse import parse_seed
from heritrixpy.settings.parse import nearest
from heritrixpy.urls.parse import BadURL, is_fetchable, normalize
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import chunks, new_directory
from heritrixpy.util.progress import TerminalProgress
from heritrixpy.util.text import counted

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
PART = "part-00000"


def whole_number(least: int, most: int = 2**53) -> Callable[[str], object]:
    """An option type like `click.IntRange`, but which leaves its bounds out of --help."""
    return lambda text: click.IntRange(least, most)(text)


COUNT = whole_number(1)


class BatchContext(TerminalProgress, BatchRun):
    """One run of a batch command."""

    def __init__(self, definitions: Sequence[str], defaults: dict[str, Any]) -> None:
        super().__init__()
        self.rules = read_properties(definitions, self, **defaults)

    def url_filters(self, filters: bool, normalizes: bool) -> UrlFilters:
        return read_url_filters(self.rules, self, filters, normalizes)

    def write(self, out: Path, lines: Iterable[str], name: str = PART) -> None:
        """Writes the lines into the new directory `out`, or to standard output if that is -."""
        if str(out) == "-":
            return self.print(lines)
        with new_directory(out) as draft, open(draft / name, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        return self.say(f"Wrote {out / name}")

    def print(self, lines: Iterable[str]) -> None:
        for chunk in chunks(lines, 500):
            self.clear()
            sys.stdout.buffer.write("".join(f"{line}\n" for line in chunk).encode(errors="replace"))
            sys.stdout.buffer.flush()

    def print_segments(self, made: dict[Path, int]) -> None:
        for path, size in made.items():
            self.say(f"Made a segment of {counted(size, 'URL')}")
            click.echo(path)


class _Command(click.Command):
    """Accepts -Dname=value, and passes a BatchContext as its function's first argument."""

    defaults: Callable[[], dict[str, Any]] = dict

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            # click takes an unknown -word for a row of letters, and names only the first.
            flags = [flag for it in self.get_params(ctx) for flag in it.opts if flag[0] == "-"]
            unknown = (it for it in given if it.partition("=")[0] not in flags)
            word = next((it for it in unknown if it.startswith(error.option_name)), "")
            word = (word or error.option_name).partition("=")[0]
            close = nearest(word.lstrip("-"), [flag.lstrip("-").lower() for flag in flags])
            formatted = next(flag for flag in flags if flag.lstrip("-").lower() == close)
            ctx.fail(f"No such option {word}; the nearest is {formatted}.")

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        with BatchContext(ctx.params.pop("definitions"), self.defaults()) as run:
            return self.callback(run, **ctx.params)


def batch_command(
    function: Callable[..., Any], defaults: Callable[[], dict[str, Any]] = dict
) -> click.Command:
    define = click.option(
        "-D", "definitions", metavar="NAME=VALUE", multiple=True, help="Set a Nutch property."
    )
    command = click.command(cls=_Command)(define(function))
    command.defaults = defaults
    return command


def flag(spelling: str, name: str, text: str) -> Callable[[F], F]:
    return click.option(spelling, name, is_flag=True, help=text)


def accepted(spelling: str, text: str, metavar: str | None = None) -> Callable[[F], F]:
    """Declares a Nutch flag that is accepted and ignored."""
    return click.option(
        spelling, is_flag=not metavar, metavar=metavar, expose_value=False, help=text
    )


def path(name: str, many: bool = False, required: bool = True) -> Callable[[F], F]:
    return click.argument(name, type=PATH, nargs=-1 if many else 1, required=required)


def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and abs(value) < 1e9):
        raise click.BadParameter(f"{value} is out of range.")
    return value


def segment_arguments(function: F) -> F:
    text = "Take every segment in this directory."
    option = click.option("-dir", "directories", metavar="DIR", type=PATH, multiple=True, help=text)
    return path("segments", many=True, required=False)(option(function))


force = accepted("-force", "No effect: a lock ends with its process, so none is ever stale.")
filter_flag = flag("-filter", "filters", "Apply the URL filters.")
normalize_flag = flag("-normalize", "normalizes", "Apply the URL normalizers.")
no_filter = flag("-noFilter", "no_filter", "Do not apply the URL filters.")
no_normalize = flag("-noNormalize", "no_normalize", "Do not apply the URL normalizers.")


def one_of(modes: dict[str, object], required: bool = True) -> None:
    given = sum(value is not None and value is not False for value in modes.values())
    if given > 1 or (required and not given):
        raise UsageError(f"give {'' if required else 'only '}one of {', '.join(modes)}")


def typed_url(text: str) -> str:
    try:
        return normalize(text) if is_fetchable(text) else parse_seed(text).url
    except BadURL as error:
        raise UsageError(f"{text}: {error}") from None
