"""Formats the results of the operations on collections as text."""

from collections.abc import Iterator

from heritrixpy.cli.tables import page, table
from heritrixpy.job.status import reason_in
from heritrixpy.service.collections.results import (
    CollectionDetail,
    CollectionRow,
    CollectionSeedPage,
    RunPage,
    RunRow,
    SchedulePreview,
    SeedsLoaded,
)
from heritrixpy.util.text import byte_size, counted, one_line

_CHANGES_SHOWN = 100


def collections_text(rows: list[CollectionRow]) -> str:
    return table(
        ("COLLECTION", "STATE", "SCHEDULE", "NEXT RUN", "SEEDS", "RUNS", "STORED", "LAST RUN"),
        [
            (
                *(it.name, it.state, it.schedule, it.next_run, it.seeds, it.runs),
                *(byte_size(it.stored_bytes), it.problem or it.last_result),
            )
            for it in rows
        ],
    )


def _kind(run: RunRow) -> str:
    return "test, kept" if run.kind == "test" and run.is_kept else run.kind


def _runs_table(runs: list[RunRow]) -> str:
    return table(
        ("RUN", "KIND", "SEEDS", "FETCHED", "NEW", "SAVED", "RESULT", "UPLOAD"),
        [
            (
                *(it.name, _kind(it), it.seeds, it.documents),
                *(byte_size(it.new_bytes), byte_size(it.saved_bytes), it.result),
                it.upload.state if it.upload else "",
            )
            for it in runs
        ],
    )


def runs_text(found: RunPage) -> str:
    return page(_runs_table(found.runs), len(found.runs), found.total)


def _labelled(label: str, *values: str) -> Iterator[str]:
    for number, value in enumerate(filter(None, values)):
        yield one_line(f"  {'' if number else label:<11}{value}")


def _flat(text: str) -> str:
    return " / ".join(text.splitlines())


def collection_text(it: CollectionDetail) -> str:
    paused = ", paused" if it.is_paused else ""
    lines = [
        f"{it.name}: {it.state}",
        *_labelled("Problem", it.problem),
        *_labelled("Title", _flat(it.title)),
        *_labelled("Metadata", *(f"{key}: {_flat(text)}" for key, text in it.metadata.items())),
        *_labelled("Seeds", f"{it.seeds:,}"),
        *_labelled("Schedule", f"{it.schedule}, in {it.time_zone}{paused}"),
        *_labelled("Next runs", *it.next_runs),
        *_labelled("Budget", f"{byte_size(it.budget)} of new bytes a run" * bool(it.budget)),
        *_labelled("Stored", f"{byte_size(it.stored_bytes)}, in {counted(it.runs, 'run')}"),
        *_labelled("Settings", *(f"{key} = {value}" for key, value in it.settings.items())),
        *_labelled("Directory", it.directory),
    ]
    return "\n".join(lines + (["", _runs_table(it.latest_runs)] if it.latest_runs else []))


def schedule_text(it: SchedulePreview) -> str:
    lines = _labelled("Next runs", *it.next_runs)
    return "\n".join([f"{it.schedule_in_words}, in {it.time_zone}", *lines])


def run_text(run: RunRow) -> str:
    sizes = f"{byte_size(run.new_bytes)} new, {byte_size(run.saved_bytes)} saved by revisits"
    lines = [
        f"{run.name}: {run.result}",
        *_labelled("Status", reason_in(run.status)),
        *_labelled("Kind", f"{_kind(run)}, for {run.due}"),
        *_labelled("Fetched", f"{run.documents:,} from {counted(run.seeds, 'seed')}: {sizes}"),
    ]
    if checks := run.checks:
        worse = [f"{it.seed}: {it.change}; {it.detail}" for it in checks.worse]
        lines += _labelled("Verify", checks.verify, *checks.findings)
        lines += [*_labelled("QA", checks.qa), *_labelled("Compared", checks.comparison, *worse)]
    lines += _labelled("Webhook", run.webhook)
    if upload := run.upload:
        lines += _labelled("Upload", f"{upload.state}: {upload.to}", upload.problem)
    return "\n".join(lines)


def seeds_text(found: CollectionSeedPage) -> str:
    rows = [
        (
            it.url,
            _flat(it.title),
            it.frequency,
            "" if it.depth is None else str(it.depth),
            ", ".join(filter(None, (it.last_captured, f"missed by {it.last_run}" * it.is_missed))),
        )
        for it in found.seeds
    ]
    text = table(("SEED", "TITLE", "FREQUENCY", "DEPTH", "CAPTURED"), rows)
    return page(text, len(rows), found.total)


def loaded_text(loaded: SeedsLoaded) -> str:
    lines = [
        f"  {it.change:<8} {it.url}  {_flat(it.detail)}".rstrip()
        for it in loaded.changes[:_CHANGES_SHOWN]
    ]
    if more := len(loaded.changes) - len(lines):
        lines.append(f"  and {more:,} more; --json lists them all")
    return "\n".join(map(one_line, [loaded.message, *lines]))
