"""`heritrixpy search`."""

from pathlib import Path

import click
import msgspec

from heritrixpy.search.find import MAX_HITS, Results, search
from heritrixpy.search.upkeep import is_searchable
from heritrixpy.util.errors import UsageError
from heritrixpy.util.progress import TerminalProgress
from heritrixpy.util.text import counted, one_line


# A query may start with a word to leave out, which looks like a flag.
@click.command(
    "search", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("arguments", metavar="PATH... QUERY", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, MAX_HITS), default=10, help="Default: 10."
)
@click.option("--start", metavar="N", type=click.IntRange(0), default=0, help="Skip N hits.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(arguments: tuple[str, ...], limit: int, start: int, as_json: bool) -> None:
    """Search the text of crawl jobs, batch crawls or indexes.

    A job, even a running one, is indexed first as far as it has come.

    Every word is required. Also: '"a phrase"', -without, site:example.org, url:word.
    """
    for word in arguments:
        if word.startswith("--"):
            raise UsageError(f"there is no option {word}; there are --limit, --start and --json")
    if len(arguments) < 2:
        raise UsageError("give a path and a query, as in: heritrixpy search crawl-example.org word")
    count = 1
    while count < len(arguments) - 1 and _is_searchable(arguments[count]):
        count += 1
    paths, query = list(map(Path, arguments[:count])), " ".join(arguments[count:])
    with TerminalProgress() as terminal:
        results = search(paths, query, start, limit, terminal)
    if as_json:
        click.echo(msgspec.json.encode(results))
    else:
        _show(results)
        terminal.say(counted(results.total, "hit"))


def _is_searchable(word: str) -> bool:
    """After the first path, a word belongs to the query unless it is plainly another."""
    return is_searchable(Path(word)) or word.startswith(("/", "./", "../"))


def _show(results: Results) -> None:
    for number, hit in enumerate(results.hits, results.start + 1):
        passage = "".join(
            click.style(one_line(it.text), bold=True) if it.highlighted else one_line(it.text)
            for it in hit.snippet
        )
        click.echo(f"{number}. {one_line(hit.title or hit.url)}\n   {hit.url}\n   {passage}\n")
