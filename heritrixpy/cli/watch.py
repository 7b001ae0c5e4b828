"""`heritrixctl watch`: a live view on a terminal, and plain lines elsewhere."""

import time

import click
import msgspec
from rich.console import Console
from rich.live import Live
from rich.text import Text

from heritrixpy.cli.results import as_text, progress_line
from heritrixpy.control.client import ControlClient
from heritrixpy.job.status import JobState, Stats

_EVERY_SECONDS = 1
_ENDED = (JobState.STOPPED, JobState.FINISHED, JobState.FAILED)


def _screen(client: ControlClient, job: str, jobs: list[Stats]) -> Text:
    parts = [as_text(jobs[0] if job else jobs, {}) or "There are no jobs."]
    if job and jobs[0].queued:
        parts.append(as_text(client.call("queues", job=job, limit=8), {}))
    if job:
        rows = [line.split() for line in client.call("tail", job=job, lines=6).lines]
        parts.append("\n".join(f"{row[1]:>5} {row[3]}" for row in rows if len(row) > 3))
    screen = Text("\n\n".join(filter(None, parts)), no_wrap=True, overflow="ellipsis")
    screen.highlight_regex(r"\A.*|(?m:^HOST .*)", "bold")
    return screen


def watch_jobs(client: ControlClient, job: str, as_json: bool) -> None:
    console = Console()
    is_live = console.is_terminal and not as_json
    with Live(
        console=console if is_live else Console(quiet=True),
        auto_refresh=False,
        redirect_stdout=False,
    ) as live:
        while True:
            jobs = [client.call("stats", job=job)] if job else client.call("jobs")
            if is_live:
                live.update(_screen(client, job, jobs), refresh=True)
            for stats in () if is_live else jobs:
                line = f"{stats.name} {stats.state} {progress_line(stats)}"
                click.echo(msgspec.json.encode(stats) if as_json else line)
            if job and jobs[0].state in _ENDED:
                return
            time.sleep(_EVERY_SECONDS)
