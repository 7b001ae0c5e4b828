"""`updatehostdb` and `readhostdb`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from heritrixpy.batch.expressions import Expression
from heritrixpy.batch.hostdb import read
from heritrixpy.batch.hostdb.store import HostDb
from heritrixpy.batch.hostdb.update import Options, update
from heritrixpy.batch.spelling import fields
from heritrixpy.cli.batch import common
from heritrixpy.cli.batch.common import PATH, BatchContext, batch_command, flag, path, whole_number
from heritrixpy.cli.batch.settings import changes_in, settings_options
from heritrixpy.cli.nodes import ask_node
from heritrixpy.cli.signals import until_interrupted
from heritrixpy.policy.scope.denylist import host_name
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import assign
from heritrixpy.urls.parse import BadURL
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted

_CHECKS = ("check_new", "check_known", "check_failed")
_SWITCHES = (*_CHECKS, "force_check", "filter_hosts", "normalize_hosts")


@settings_options
@batch_command
@click.option("-hostdb", metavar="H", type=PATH, required=True, help="What to create or update.")
@click.option(
    "-crawldb",
    "crawldbs",
    metavar="C...",
    type=PATH,
    multiple=True,
    help="Count anew from these crawldbs or crawl jobs, taken together.",
)
@click.argument("more", metavar="", type=PATH, nargs=-1)
@click.option("-tophosts", metavar="F", type=PATH, help="Add hosts from lines of host and score.")
@flag("-checkNew", "check_new", "Look up the hosts that never were.")
@flag("-checkKnown", "check_known", "Look up those that resolved, if they are due.")
@flag("-checkFailed", "check_failed", "Look up those that failed, if they are due.")
@flag("-checkAll", "check_all", "All three.")
@flag("-force", "force_check", "Check and probe hosts that are not due yet.")
@flag("-probeHomepages", "probe", "Ask for the root of each host that has not had it fetched.")
@flag("-filter", "filter_hosts", "Drop hosts whose http://HOST/ the URL filters reject.")
@flag("-normalize", "normalize_hosts", "Name hosts as the URL normalizers do.")
@click.option(
    "-urlLimit",
    "url_limit",
    metavar="N",
    type=whole_number(-1),
    help="Drop hosts with fewer than N records.",
)
def updatehostdb(
    run: BatchContext,
    hostdb: Path,
    crawldbs: tuple[Path, ...],
    more: tuple[Path, ...],
    tophosts: Path | None,
    check_all: bool,
    probe: bool,
    url_limit: int | None,
    **given: Any,
) -> None:
    """Create or update a HostDB. No name is looked up unless a check or a probe is asked for."""
    if more and not crawldbs:
        raise UsageError(f"put -crawldb before {more[0]}")
    on = {name: True for name in _SWITCHES if given.pop(name) or (check_all and "check_" in name)}
    rules = replace(run.rules, url_limit=url_limit or run.rules.url_limit, **on)
    changes = changes_in(given, rules)
    table = assign({}, changes.settings)
    allowed = JobSettings(table).base.network.allow + changes.networks
    options = Options(
        rules=rules,
        settings=JobSettings(assign(table, [(("network", "allow"), allowed)])),
        url_filters=run.url_filters(rules.filter_hosts, rules.normalize_hosts),
        tophosts=tophosts,
        probe=probe,
    )
    for source in crawldbs + more:
        ask_node(source, "report")  # This makes a running node refresh its overview.
    done = until_interrupted(lambda reactor: update(reactor, hostdb, crawldbs + more, options, run))
    line = f"{hostdb} has {counted(done.hosts, 'host')}"
    if rules.check_new or rules.check_known or rules.check_failed:
        line += f"; {done.checked:,} checked, {done.failed:,} failed, {done.purged:,} purged"
    if probe:
        line += f"; {done.probed:,} probed, {counted(done.homepages_found, 'home page')} found"
    run.say(line)


@batch_command
@path("hostdb")
@path("out", required=False)
@flag("-dumpHostnames", "names", "Only the hosts' names.")
@flag("-dumpHomepages", "homes", "Only their home pages, as a seed list.")
@click.option(
    "-fetchInterval",
    "interval",
    metavar="SECONDS",
    type=whole_number(1, 2**31),
    help="Give each home page this fixed interval, for inject.",
)
@flag("-dumpDenylist", "denies", "A domain deny list of the failing hosts, or of -expr's.")
@click.option("-format", type=click.Choice(list(read.FORMATS)), help="Default: tsv.")
@click.option("-expr", "text", metavar="E", help="Only the hosts that E selects.")
@click.option("-get", "name", metavar="HOST", help="Print one host.")
def readhostdb(
    run: BatchContext,
    hostdb: Path,
    out: Path | None,
    names: bool,
    homes: bool,
    interval: int | None,
    denies: bool,
    format: str | None,
    text: str | None,
    name: str | None,
) -> None:
    """Dump a HostDB into the new directory OUT, or with -, to standard output."""
    common.one_of({"OUT": out, "-get": name})
    modes = {"-dumpHostnames": names, "-dumpHomepages": homes, "-dumpDenylist": denies}
    common.one_of({**modes, "-format": format}, required=False)
    if name is not None and (text is not None or any(modes.values())):
        raise UsageError("-get goes with nothing but -format")
    if interval and not homes:
        raise UsageError("-fetchInterval goes with -dumpHomepages")
    with HostDb.reading(hostdb) as db:
        if not out:
            return run.print(_one_host(db, name or "", format, run.rules.dump_header))
        everyone = read.FAILING if denies else "true"
        selects = Expression(everyone if text is None else text, db.variables()).selects
        hosts = filter(selects, run.counting(db.select(), "hosts read"))
        if denies:
            return run.write(out, read.denylist(db, selects))
        if names or homes:
            return run.write(
                out, read.homepages(hosts, interval) if homes else (it.name for it in hosts)
            )
        return run.write(out, read.FORMATS[format or "tsv"](hosts, run.rules.dump_header))


def _one_host(db: HostDb, name: str, format: str | None, header: bool) -> Iterable[str]:
    try:
        host = db.get(host_name(name))
    except BadURL:
        raise UsageError(f"-get: {name} is not a host name; leave out any port or path") from None
    if not host:
        raise CrawlError(f"the HostDB has no host {name}")
    return read.FORMATS[format]([host], header) if format else [fields(*read.cells(host)[1:])]
