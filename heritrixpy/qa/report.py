"""The results of `qa` as one HTML page that needs no server, and as JSON."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from msgspec.structs import asdict

from heritrixpy.qa.looks import thumbnail
from heritrixpy.qa.results import open_results
from heritrixpy.util.text import counted, one_line

_SEEDS_SHOWN = _PAGES_SHOWN = 100
_MISSING_SHOWN, _MISSING_FOR_A_PAGE = 500, 8
_LONGEST_SHOWN = 300
MOST_IN_JSON = 10_000


def percent(share: float) -> str:
    """Rounds down, so that only a whole is 100%."""
    return f"{int(share * 1000 + 1e-6) / 10:g}%"


def _short(text: str) -> str:
    return one_line(text[:_LONGEST_SHOWN]) + "…" * (len(text) > _LONGEST_SHOWN)


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(thumbnail(jpeg)).decode()}"


def html_report(jobs: list[Path]) -> Iterator[bytes]:
    """It shows the worst of each list, so a job adds a few megabytes at most."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": percent, "short": _short, "data_url": _data_url}
    environment.filters |= {"counted": counted, "number": "{:,}".format}
    template = environment.from_string((files(__package__) / "report.html").read_text("utf-8"))
    with ExitStack() as stack:
        opened = [stack.enter_context(open_results(job)) for job in jobs]
        pieces = template.generate(
            jobs=[(it.summary(), it) for it in opened],
            seeds_shown=_SEEDS_SHOWN,
            pages_shown=_PAGES_SHOWN,
            missing_shown=_MISSING_SHOWN,
            missing_for_a_page=_MISSING_FOR_A_PAGE,
        )
        yield from (it.encode(errors="replace") for it in pieces)


def json_report(job: Path) -> dict[str, Any]:
    with open_results(job) as results:
        return {
            "job": one_line(str(job.absolute())),
            **asdict(results.summary()),
            "seeds": results.seeds(MOST_IN_JSON),
            "page_results": results.pages(MOST_IN_JSON),
            "missing": results.missing(MOST_IN_JSON),
        }
