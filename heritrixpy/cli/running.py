"""How every command ends: an exit status, and for an expected error, one line."""

import os
import sys

import click

from heritrixpy.util.errors import CrawlError, UsageError, explain
from heritrixpy.util.text import one_line

INTERRUPTED = 130


def say(message: str) -> None:
    click.echo(one_line(message), err=True)


def _advice(error: Exception) -> str:
    denied = str(error.filename) if isinstance(error, PermissionError) else ""
    if {"state", "checkpoints"} & set(denied.split(os.sep)[-3:]):
        return "; a job's state and checkpoints are private, so run this as the job's owner"
    return ""


def run_command(command: click.Command, name: str) -> int:
    try:
        status = command.main(prog_name=name, standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        hint = f" Try '{error.ctx.command_path} --help'." if error.ctx else ""
        say(f"{name}: {error.format_message()}{hint}")
        return 2
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough, as with `| head`. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (CrawlError, OSError) as error:
        say(f"{name}: {explain(error)}{_advice(error)}")
        return 2 if isinstance(error, UsageError) else 1
    return status or 0
