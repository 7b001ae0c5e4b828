"""`heritrixpy recovery-log-mapper`, with the output of Heritrix's RecoveryLogMapper."""

import json
import sys
from pathlib import Path

import click

from heritrixpy.cli.running import say
from heritrixpy.heritrix.mapper import RecoveryLogMapper
from heritrixpy.util.text import one_line


def _write(line: str) -> None:
    sys.stdout.write(one_line(line) + "\n")


@click.command("recovery-log-mapper")
@click.argument("journal", metavar="RECOVER.GZ", type=click.Path(path_type=Path))
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help='Print a {"url", "seed"} object a line.')
def command(journal: Path, urls: tuple[str, ...], as_json: bool) -> int:
    """List the URLs that were fetched from each seed. With URLs, print the seed of each instead.

    The journal may be Heritrix's, or given as its job's directory. Rotated files beside it are
    read too. The exit status is 1 if a URL has no seed there.
    """
    status = 0
    with RecoveryLogMapper(journal, warn=say) as mapper:
        for url in urls:
            found = mapper.seed_of(url)
            _write(json.dumps({"url": url, "seed": found}) if as_json else f"{url} {found or '-'}")
            if not found:
                say(f"The journal does not lead from a seed to {url}")
                status = 1
        for seed in () if urls else mapper.seeds():
            if not as_json:
                _write(f"URLs successfully crawled from seed URL {seed}")
            for url in mapper.urls_from(seed):
                _write(json.dumps({"url": url, "seed": seed}) if as_json else f"    -> {url}")
    return status
