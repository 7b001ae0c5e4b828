"""What loading a spreadsheet changes in a collection's seeds."""

from collections import Counter

from msgspec.structs import replace

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.service.collections.records import SeedSheet
from heritrixpy.service.collections.results import SeedChange, SeedsLoaded
from heritrixpy.service.collections.sheets import SheetReader, depth_notices, url_of
from heritrixpy.util.text import counted


def _cells(seed: DescribedSeed) -> dict[str, str]:
    depth = "" if seed.depth is None else str(seed.depth)
    own = {"url": seed.url, "title": seed.title, "frequency": seed.frequency, "depth": depth}
    return {f"[{name}]" if name in own else name: it for name, it in seed.metadata.items()} | own


def _difference(old: DescribedSeed, new: DescribedSeed) -> str:
    before, after = _cells(old), _cells(new)
    pairs = ((name, before.get(name, ""), after.get(name, "")) for name in after | before)
    return "; ".join(f'{name}: "{a}" to "{b}"' for name, a, b in pairs if a != b)


def changes_between(old: SeedSheet, new: SeedSheet) -> list[SeedChange]:
    before, after = ({url_of(it): it for it in sheet.seeds} for sheet in (old, new))
    changes = [SeedChange(it.url, "removed") for url, it in before.items() if url not in after]
    for url, seed in after.items():
        if url not in before:
            changes.append(SeedChange(seed.url, "added"))
        elif detail := _difference(before[url], seed):
            changes.append(SeedChange(seed.url, "changed", detail))
    was, now = set(old.scope_lines), set(new.scope_lines)
    changes += [SeedChange(it, "removed", "scope") for it in sorted(was - now)]
    return changes + [SeedChange(it, "added", "scope") for it in sorted(now - was)]


def _joined(old: SeedSheet, more: SeedSheet) -> SeedSheet:
    """A seed that is given again by its URL alone keeps its row."""
    seeds = {url_of(it): it for it in old.seeds}
    for it in more.seeds:
        if url_of(it) not in seeds or it != DescribedSeed(it.url):
            seeds[url_of(it)] = it
    columns, lines = old.columns + more.columns, old.scope_lines + more.scope_lines
    return SeedSheet(list(seeds.values()), list(dict.fromkeys(columns)), list(dict.fromkeys(lines)))


def loaded(old: SeedSheet, read: SheetReader, adds: bool) -> tuple[SeedSheet, SeedsLoaded]:
    """Returns the seeds as they become, and a summary. Unless `adds`, the old ones are replaced."""
    new = _joined(old, read.sheet) if adds else read.sheet
    changes, skipped = changes_between(old, new), sum(not it.is_taken for it in read.lines)
    counts = Counter(it.change for it in changes if it.detail != "scope")
    counts["unchanged"] = len(new.seeds) - counts["added"] - counts["changed"]
    parts = [f"{counts[it]:,} {it}" for it in ("added", "removed", "changed", "unchanged")]
    message = f"{counted(len(new.seeds), 'seed')}: {', '.join(parts)}"
    message += f"; {counted(skipped, 'line')} skipped" if skipped else ""
    remarks = [
        f"{'Took' if it.is_taken else 'Skipped'} {it.place}: {it.why}"
        for it in read.lines
        if it.why
    ] + (deep := depth_notices(new))
    known = {it.url for it in old.seeds} | set(old.scope_lines)
    lines = [
        replace(it, outcome="known") if it.outcome == "new" and it.url in known else it
        for it in read.lines
    ]
    warnings, notices = read.notices + remarks, read.notices + deep
    return new, SeedsLoaded(
        message, len(new.seeds), warnings, changes, lines, notices, read.ignored
    )


def require_seeds(sheet: SeedSheet, read: SheetReader) -> None:
    if not sheet.seeds:
        raise read.nothing_usable()
