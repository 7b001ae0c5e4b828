"""`heritrixctl`: a client of the control plane. Its commands come from the command table."""

import os
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec
from click.shell_completion import get_completion_class

from heritrixpy.cli.files import read_arguments, read_file, refuse_files_as_urls, stored_settings
from heritrixpy.cli.results import as_text
from heritrixpy.cli.running import run_command, say
from heritrixpy.control.client import ControlClient, job_at
from heritrixpy.control.grammar import Words
from heritrixpy.control.operations import OPERATIONS, TOPICS, result_type
from heritrixpy.job.collection import RUNS_LISTED
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState, Stats
from heritrixpy.service.results import Done, HitPage, LogPage, Text
from heritrixpy.util import disk
from heritrixpy.util.arguments import File, checked
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted, decode
from heritrixpy.util.version import VERSION

_FOLLOW_SECONDS = 0.5
_JSON = partial(click.Option, ["--json", "as_json"], is_flag=True, help="Print the result as JSON.")


@dataclass
class Target:
    connect: str
    token_file: str | None
    ca: str | None
    as_json: bool

    @classmethod
    def of(cls, context: click.Context) -> "Target":
        return cls(**context.find_root().params)

    def client(self) -> closing[ControlClient]:
        token = decode(read_file(self.token_file).content).strip() if self.token_file else None
        return closing(ControlClient(self.connect, token, self.ca))


def _implied_job(context: click.Context) -> str:
    return job_at(Target.of(context).connect)


def _job_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        with Target.of(context).client() as client:
            return [job.name for job in client.call("jobs") if job.name.startswith(start)]
    except CrawlError:
        return []


def _job_settings(target: Target, values: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings that a download needs, from the job to be changed or copied."""
    if not (job := values.get("job") or values.get("based_on")):
        return {}
    place = Path(target.connect)
    directory = place if job_at(target.connect) == job else place / "jobs" / job
    if os.access(JobPaths(directory).settings, os.R_OK):
        return stored_settings(directory)
    # A service reveals no password, and its bind address may be another machine's.
    with target.client() as client:
        proxy = client.call("get", job=job, keys=["network.proxy"])["network.proxy"]
    return {"network": {"proxy": proxy}}


def _show(result: Any, as_json: bool, values: dict[str, Any]) -> None:
    for warning in result.warnings if isinstance(result, Done | HitPage) else ():
        say(warning)
    if as_json and not (isinstance(result, Text) and result.format == "json"):
        click.echo(msgspec.json.encode(result))
    elif text := as_text(result, values):
        click.echo(text, nl=not text.endswith("\n"))
    if isinstance(result, LogPage) and not as_json:
        lines = counted(result.total, "matching line")
        say(lines if result.is_counted else f"At least {lines}; ask again to count on")


def _say_if_runs_are_left_out(jobs: list[Stats]) -> None:
    if sum(bool(it.collection) for it in jobs) >= RUNS_LISTED:
        say(f"Of collections' past runs, it lists the latest {RUNS_LISTED}; --all lists every one")


def _file_format(given: str | None, output: str | None) -> str:
    named = Path(output or "").suffix.lower().removeprefix(".")
    if named in ("xls", "ods") or (given and named in ("csv", "xlsx") and given != named):
        raise UsageError(f"{output} would not be what its name says; end it in .{given or 'xlsx'}")
    format = given or (named if named == "xlsx" else "csv")
    if format == "xlsx" and not output and sys.stdout.isatty():
        raise UsageError("a workbook cannot be shown; give -o FILE")
    return format


def _save(file: File, output: str | None) -> None:
    if output in (None, "-"):
        click.echo(file.content, nl=False)
    else:
        disk.replace_file(Path(output).absolute(), file.content)
        say(f"Wrote {output}")


def _call(
    name: str, /, as_json: bool, follow: bool = False, output: str | None = None, **values: Any
) -> int:
    target, operation = Target.of(click.get_current_context()), OPERATIONS[name]
    as_json |= target.as_json
    if result_type(operation) is File:
        values["format"] = _file_format(values["format"], output)
    elif as_json and "format" in values:
        values["format"] = values["format"] or "json"
    refuse_files_as_urls(values.get("urls", []), "--seeds" if "seeds" in values else "--file")
    given = read_arguments(operation, values, partial(_job_settings, target, values))
    checked(operation, given)
    with target.client() as client:
        result = client.call(name, **given)
        if isinstance(result, File) and (output or not as_json):
            _save(result, output)
        else:
            _show(result, as_json, values)
        if name == "jobs" and not values["all"]:
            _say_if_runs_are_left_out(result)
        while follow:
            time.sleep(_FOLLOW_SECONDS)
            result = client.call(name, **given | {"after": result.offset})
            if result.lines:
                _show(result, as_json, values)
    if name == "wait-collection":
        return int(result.health == "bad")
    return int(name == "wait" and result.state == JobState.FAILED)


def _command(name: str) -> click.Command:
    command = Words(name, _implied_job, callback=partial(_call, name))
    command.params.append(_JSON())
    for parameter in command.params:
        if parameter.name in ("job", "based_on"):
            parameter._custom_shell_complete = _job_names
    if result_type(command.operation) is File:
        command.params.append(
            click.Option(["--output", "-o"], metavar="FILE", help="Write it here.")
        )
    if name == "tail":
        command.params.append(
            click.Option(["--follow", "-f"], is_flag=True, help="Go on as it grows.")
        )
    return command


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [name for name in self.commands if name not in OPERATIONS]
        for topic, names in [*TOPICS.items(), ("In a terminal", others)]:
            with formatter.section(topic):
                formatter.write_dl(
                    [(it, self.commands[it].get_short_help_str(999)) for it in names]
                )


@click.group(
    cls=_Commands,
    commands=list(map(_command, OPERATIONS)),
    params=[_JSON()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--connect",
    metavar="DIR|ENDPOINT",
    envvar="HERITRIXCTL_CONNECT",
    show_envvar=True,
    default=".",
    help="A service's home, a job directory, tcp:127.0.0.1:PORT or tls:HOST:PORT.",
)
@click.option(
    "--token-file",
    metavar="FILE",
    envvar="HERITRIXCTL_TOKEN_FILE",
    show_envvar=True,
    help="A copy of the service's HOME/token, for an endpoint.",
)
@click.option(
    "--ca",
    metavar="FILE",
    envvar="HERITRIXCTL_CA",
    show_envvar=True,
    help="The certificate to trust for TLS.",
)
@click.version_option(VERSION, prog_name="heritrixctl", expose_value=False)
def heritrixctl(**_: Any) -> None:
    """Drive a heritrixpy service, or a running crawl. With a job directory, JOB can be left out."""


@heritrixctl.command()
@click.argument("job", required=False, shell_complete=_job_names)
@click.pass_context
def watch(context: click.Context, job: str | None) -> None:
    """Show a job, or all of them, live, until it ends."""
    from heritrixpy.cli.watch import watch_jobs

    target = Target.of(context)
    with target.client() as client:
        watch_jobs(client, job or _implied_job(context), target.as_json)


@heritrixctl.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and job names in a shell."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(heritrixctl, {}, "heritrixctl", "_HERITRIXCTL_COMPLETE").source())


def main() -> None:
    sys.exit(run_command(heritrixctl, "heritrixctl"))
