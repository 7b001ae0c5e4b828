"""`heritrixpy why`."""

from contextlib import closing
from pathlib import Path

import click
import msgspec

from heritrixpy.cli.nodes import ask_job, ask_node
from heritrixpy.cli.results import why_text
from heritrixpy.job.directory import Job, in_use
from heritrixpy.job.observe import require_job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import Why
from heritrixpy.reports.why import why


def _ask_redis(job: Job, url: str) -> Why:
    from heritrixpy.cli.reacting import react
    from heritrixpy.cluster.why import why_in_cluster
    from heritrixpy.util.threads import Reactor, Threads

    async def ask(reactor: Reactor) -> Why:
        with closing(Threads(reactor, "why")) as thread:
            return await why_in_cluster(reactor, job, url, thread)

    return react(ask)


@click.command("why")
@click.argument("job", type=click.Path(path_type=Path))
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(job: Path, url: str, as_json: bool) -> None:
    """Say whether URL was captured, failed, is queued, was rejected or was never seen, and why."""
    require_job(job)
    if JobPaths(job).node_info.exists():  # A node that runs has Redis's password.
        answer = ask_node(job, "why", url=url) or _ask_redis(Job(job), url)
    else:
        answer = why(Job(job), url)
        if answer.waiting_for and in_use(job):
            answer = ask_job(job, "why", url=url) or answer
    click.echo(msgspec.json.encode(answer) if as_json else why_text(answer))
