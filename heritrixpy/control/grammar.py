"""Parses an operation's command line, for heritrixctl and for the line protocol."""

import inspect
from collections.abc import Callable
from typing import Any

import click

from heritrixpy.control.declaring import OnJob
from heritrixpy.control.operations import OPERATIONS
from heritrixpy.service.config import SERVICE
from heritrixpy.util.arguments import click_parameters

ImpliedJob = Callable[[click.Context], str]


class Words(click.Command):
    """An operation as a click command. On a connection to one job, its name is optional."""

    def __init__(self, name: str, implied_job: ImpliedJob, **more: Any) -> None:
        self.operation = OPERATIONS[name]
        self._implied_job = implied_job
        text = inspect.getdoc(self.operation)
        super().__init__(name, params=click_parameters(self.operation), help=text, **more)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        job = self._implied_job(ctx) if issubclass(self.operation, OnJob) else ""
        # The job's own name always means the job, so `queued news news` looks for that word.
        if job and job not in args and args[:1] != [SERVICE]:
            args = [job, *args]
        return super().parse_args(ctx, args)
