"""What one more pattern in `scope.exclude` would do to a job. This blocks, and changes nothing.

The job's own rules judge each URL that matches, with and without the pattern. So what is counted
as dropped is what the crawl then drops, whatever its seeds and overrides.
"""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from heritrixpy.frontier.gaps import is_embed
from heritrixpy.frontier.interface import PREFIX_METADATA
from heritrixpy.job.config import JobConfig
from heritrixpy.job.directory import Changes, Job
from heritrixpy.model import CrawlURI
from heritrixpy.reports.patterns.records import ExclusionPreview, Matches
from heritrixpy.reports.snapshot import ReportSource, snapshot
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.slips import refuse_slips
from heritrixpy.util.errors import UsageError
from heritrixpy.util.patterns import Pattern


def exclusion_of(text: str) -> Pattern:
    """Raises UsageError unless `text` can join `scope.exclude`."""
    if not text.strip():
        raise UsageError("give a pattern; an empty one would match every URL")
    if letter := next((it for it in text if not it.isascii()), ""):
        escaped = quote(letter, errors="replace")
        raise UsageError(f"no URL holds {letter}; write {escaped}, or a host's xn-- name")
    refuse_slips({"scope": {"exclude": [text]}})
    try:
        return Pattern(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _with_pattern(job: Job, text: str, prefixes: list[str]) -> JobConfig:
    patterns = [*job.settings.base.scope.exclude, text]
    table = job.check(Changes([(("scope", "exclude"), patterns)]))
    return JobConfig(job.name, JobSettings(job.as_begun(table)), job.seeds, prefixes)


def _known(state: ReportSource) -> Iterator[tuple[CrawlURI, bool]]:
    """Each URL that is queued or has answered, and whether it is queued."""
    for queue in state.queues():
        yield from ((uri, True) for uri in state.queued(queue.host))
    yield from ((it.uri, False) for it in state.outcomes() if it.status > 0)


def preview_exclusion(path: Path, text: str, examples: int) -> ExclusionPreview:
    pattern, job, found = exclusion_of(text), Job(path), ExclusionPreview(text)

    def matches(url: str) -> bool:
        is_match = pattern.search(url)
        if pattern.has_timed_out:
            raise UsageError(f"that pattern takes too long on {url[:200]}; make it simpler")
        return is_match

    def note(kind: Matches, url: str) -> None:
        kind.urls += 1
        if len(kind.examples) < examples:
            kind.examples.append(url)

    for seed in job.seeds.seeds:
        if matches(seed.url):
            note(found.seeds, seed.url)
    with snapshot(path, "") as state:
        prefixes = list(state.store.metadata(PREFIX_METADATA)) if state.store else []
        before, after = job.config(prefixes), _with_pattern(job, text, prefixes)
        for uri, is_queued in _known(state):
            found.known += 1
            if not matches(uri.url) or uri.is_prerequisite or (uri.seed and not uri.hops):
                continue
            if not after.rejected_by(uri):
                note(found.spared, uri.url)
            elif before.rejected_by(uri):
                note(found.ruled_out, uri.url)
            else:
                note(found.queued if is_queued else found.captured, uri.url)
                if uri.seed or is_embed(uri.hops):
                    note(found.seed_redirects if uri.seed else found.embeds, uri.url)
    found.is_listed = text in before.base.scope.exclude
    return found
