"""The scope that seeds and settings would give, in words."""

from heritrixpy.job.config import JobConfig
from heritrixpy.model import CrawlURI, Hop
from heritrixpy.policy.scope.places import prefixes_of
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.seeds.reader import SeedReader
from heritrixpy.service.options import JobOptions
from heritrixpy.service.results import Reach, ScopePreview, Verdict
from heritrixpy.settings.effects import replaced_lists, warnings_for
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import assign
from heritrixpy.urls.parse import is_ftp
from heritrixpy.urls.surt import authority_in
from heritrixpy.util.errors import UsageError


def covers(prefix: str) -> str:
    """http://(org,example,)/a/ covers everything under example.org/a/."""
    authority, is_closed, path = prefix.partition("(")[2].partition(")")
    host = "ftp://" * is_ftp(prefix) + authority_in(prefix)
    if is_closed:
        return f"everything under {host}{path}" if path.strip("/") else f"all of {host}"
    if authority.endswith(","):
        return f"all of {host} and its subdomains"
    return f"every port of {host[:-1]}" if host.endswith(":") else f"whatever starts with {prefix}"


def _widest(prefixes: set[str]) -> list[str]:
    """Drops each prefix that lies within another."""
    kept: list[str] = []
    for prefix in sorted(prefixes):
        if not (kept and prefix.startswith(kept[-1])):
            kept.append(prefix)
    return kept


def preview(options: JobOptions, urls: list[str]) -> ScopePreview:
    """Describes the scope, and judges each of `urls` as a link on the first seed."""
    reader = SeedReader()
    changes, asked = options.changes(reader), parse_lines(urls, "URL")
    if asked.problems:
        raise UsageError(asked.problems[0])
    seeds = changes.seeds.seeds
    config = JobConfig("", JobSettings(assign({}, changes.settings)), changes.seeds)
    prefixes = _widest({*config.scope.prefixes, *prefixes_of(config.base.scope.include)})
    via = seeds[0].url if seeds else ""
    remarks = replaced_lists(changes.settings)
    remarks += warnings_for(config.settings, dict(changes.settings))
    return ScopePreview(
        seeds=len({seed.url for seed in seeds}),
        prefixes=len(prefixes),
        scope=[Reach(prefix, covers(prefix)) for prefix in prefixes],
        verdicts=[
            Verdict(it.url, config.rejected_by(CrawlURI(it.url, b"", Hop.LINK, via)))
            for it in asked.seeds
        ],
        warnings=reader.warnings + remarks,
        counts=reader.counts,
        lines=reader.lines,
        ignored=reader.ignored,
    )
