"""The crawl loop's own options, for the batch commands that use the network."""

from typing import Any

import click

from heritrixpy.batch.properties import Properties
from heritrixpy.cli.files import read_arguments
from heritrixpy.job.directory import Changes
from heritrixpy.service.options import JobOptions
from heritrixpy.util.arguments import checked, click_parameters

_SHARED = ("config", "set", "delay", "workers", "allow_network")


def settings_options(command: click.Command) -> click.Command:
    command.params += [it for it in click_parameters(JobOptions) if it.name in _SHARED]
    return command


def changes_in(given: dict[str, Any], rules: Properties) -> Changes:
    """Returns the job settings for a command. Its options win over Nutch's properties."""
    values = dict.fromkeys(JobOptions.__struct_fields__) | given
    changes: Changes = checked(JobOptions, read_arguments(JobOptions, values)).changes()
    changes.settings[:0] = rules.settings()
    return changes
