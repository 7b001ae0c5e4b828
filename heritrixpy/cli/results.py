"""Formats the results of control operations as text."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from heritrixpy.cli import collections, review
from heritrixpy.cli.tables import page, table
from heritrixpy.frontier.progress import Problem, Progress
from heritrixpy.job.status import (
    Checkpoint,
    Event,
    HostQueue,
    NodeRow,
    Stats,
    Upload,
    Why,
    reason_in,
)
from heritrixpy.seeds.lines import SeedLine
from heritrixpy.service import query_results, results
from heritrixpy.service.collections import results as of_collections
from heritrixpy.service.results import Done, Lines, LogPage, ManagedObject, Text
from heritrixpy.util.text import byte_size, counted, duration, one_line

_PROBLEMS_SHOWN = 12


def progress_line(now: Progress) -> str:
    return (
        f"{duration(now.seconds)}: {now.documents:,} fetched, {now.queued:,} queued, "
        f"{counted(sum(problem.urls for problem in now.problems), 'problem')}, "
        f"{byte_size(now.bytes)}, {now.urls_per_second:,.1f} URLs/s, "
        f"{byte_size(now.bytes_per_second)}/s"
    )


def problem_lines(problems: list[Problem], heading: str = "Problems") -> list[str]:
    lines = ["", f"{heading}, each with an example:"] if problems else []
    for problem in problems[:_PROBLEMS_SHOWN]:
        lines.append(f"{problem.urls:>9,}  {problem.cause:<20} {problem.example}")
        lines += [f"{'':32}{one_line(it)}" for it in (problem.detail, problem.advice) if it]
    if rest := problems[_PROBLEMS_SHOWN:]:
        lines.append(f"{sum(it.urls for it in rest):>9,}  of other kinds; --json lists them all")
    return lines


def trouble_lines(now: Progress) -> list[str]:
    """Lists problems and dead-end seeds. Advice that applies to both is given with the seed."""
    explained = {it.cause for it in now.dead_ends}
    problems = [replace(it, advice="") if it.cause in explained else it for it in now.problems]
    lines = problem_lines(problems) + problem_lines(now.dead_ends, "Seeds that led nowhere")
    if now.sign_out_links:
        lines += ["", "Not followed, since they seem to sign out (add a real page as a seed):"]
        lines += [f"  {one_line(url)}" for url in now.sign_out_links]
    return lines


def upload_text(upload: Upload) -> str:
    if upload.state == "done":
        return one_line(f"done, to {upload.to}")
    left = f"{counted(upload.archives_left, 'archive')} ({byte_size(upload.bytes_left)}) and "
    why = {"held": " until this test run is kept", "failing": f" ({upload.problem})"}
    return one_line(
        f"{upload.state}{why.get(upload.state, '')}: "
        f"{left if upload.archives_left else ''}the logs are not yet in {upload.to}"
    )


def _status(stats: Stats) -> str:
    upload = f"upload {stats.upload.state}" if stats.upload and stats.upload.is_owed else ""
    return "; ".join(filter(None, (reason_in(stats.status), upload)))


def stats_text(stats: Stats) -> str:
    why = reason_in(stats.status)
    why = why and f" ({one_line(why)})"
    lines = [f"{one_line(stats.name)}: {stats.state}{why}", progress_line(stats)]
    if stats.active_hosts:
        lines.append(
            f"{counted(stats.active_hosts, 'active host')}, {stats.fetching:,} being fetched"
        )
    if stats.trapped:
        lines.append(f"{counted(stats.trapped, 'link')} cut off as traps or too deep")
    if stats.upload:
        lines.append(f"Upload {upload_text(stats.upload)}")
    return "\n".join(lines + trouble_lines(stats))


def why_text(why: Why) -> str:
    lines = [f"{why.url}: {why.verdict.replace('-', ' ')}", f"  Why      {why.reason}"]
    if why.time:
        lines.append(f"  When     {why.time}")
    if why.browser:
        lines.append(f"  Browser  {why.browser}")
    if why.file:
        lines.append(f"  File     {why.file}, offset {why.offset}")
    lines += [f"  {'' if n else 'Path':9}{step}" for n, step in enumerate(why.path)]
    if why.setting:
        lines.append(f"  Setting  {why.setting}")
    if why.is_gap:
        lines.append(f"  Remedy   {why.remedy or 'heritrixpy patch tries it again'}")
    return "\n".join(map(one_line, lines))


def _value(value: object) -> str:
    return one_line(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def _described(it: ManagedObject) -> str:
    rows = [
        (each.name, "yes" if each.writable else "", _value(each.value)) for each in it.attributes
    ]
    attributes = table(("ATTRIBUTE", "WRITABLE", "VALUE"), rows)
    return f"{attributes}\n\nOperations: {' '.join(it.operations)}"


def _rows(rows: Sequence[Any]) -> str:
    """Makes a table of structs of one type, with their fields as the columns."""
    if not rows:
        return ""
    heading = [name.replace("_", " ").upper() for name in rows[0].__struct_fields__]
    return table(heading, list(map(msgspec.structs.astuple, rows)))


def _continued(text: str, cursor: str) -> str:
    return f"{text}\n--cursor {cursor} goes on".lstrip() if cursor else text


def _hit_text(hit: results.HitRow) -> str:
    passage = "".join(piece.text for piece in hit.snippet)
    lines = [hit.title or hit.url, hit.url, passage]
    if hit.versions[1:]:
        lines.append(f"Versions: {', '.join(it.label for it in hit.dates)}")
    if hit.replay:
        lines.append(f"Archived {hit.tstamp[:10]}: {hit.replay}")
    return "\n  ".join(map(one_line, lines))


def _lines_not_new(lines: list[SeedLine]) -> list[str]:
    """The lines that were skipped are among the warnings."""
    return [f"  {it.place}: {it.why}" for it in lines if it.outcome in ("known", "repeated")]


def _setting_text(it: results.Setting) -> str:
    return one_line(f"{it.key} = {it.value}  # {it.meaning}" + f" It {it.note}." * bool(it.note))


def _preview_text(preview: results.ScopePreview) -> str:
    lines = [*preview.warnings, *_lines_not_new(preview.lines)]
    lines.append(f"{counted(preview.seeds, 'seed')}. In scope, with its embeds:")
    lines += [f"  {it.covers}" for it in preview.scope]
    lines += [
        f"{it.url}: {f'rejected by {it.rejected_by}' if it.rejected_by else 'in scope'}"
        for it in preview.verdicts
    ]
    return "\n".join(map(one_line, lines))


def as_text(result: Any, given: dict[str, Any]) -> str:
    if (text := review.text_of(result)) is not None:
        return text
    match result:
        case of_collections.SchedulePreview():
            return collections.schedule_text(result)
        case of_collections.SeedsLoaded():
            return collections.loaded_text(result)
        case of_collections.CollectionDetail():
            return collections.collection_text(result)
        case [of_collections.CollectionRow(), *_]:
            return collections.collections_text(result)
        case of_collections.RunRow():
            return collections.run_text(result)
        case of_collections.RunPage():
            return collections.runs_text(result)
        case of_collections.CollectionSeedPage():
            return collections.seeds_text(result)
        case results.SeedsTaken():
            return "\n".join(map(one_line, [result.message, *_lines_not_new(result.lines)]))
        case Done():
            return one_line(result.message)
        case Text():
            return result.text
        case Lines():
            return "\n".join(result.lines)
        case Stats():
            return stats_text(result)
        case Why():
            return why_text(result)
        case Checkpoint():
            return result.name
        case results.NewToken():
            return result.token
        case results.ConsoleLink():
            return result.url
        case query_results.HostPage(total, rows) | query_results.SeedPage(total, rows):
            return page(_rows(rows), len(rows), total)
        case results.HitPage(total, hits):
            return page("\n".join(map(_hit_text, hits)), len(hits), total)
        case query_results.GapPage(gaps, cursor):
            return _continued(_rows(gaps), cursor)
        case LogPage(lines, cursor):
            return _continued("\n".join(lines), cursor)
        case results.ScopePreview():
            return _preview_text(result)
        case [results.Setting(), *_]:
            return "\n".join(map(_setting_text, result))
        case dict() if list(result) == list(given.get("keys", ())) and len(result) == 1:
            return _value(*result.values())
        case dict():
            return "\n".join(f"{one_line(key)} = {_value(value)}" for key, value in result.items())
        case [Stats(), *_]:
            heading = ("JOB", "STATE", "FETCHED", "QUEUED", "SIZE", "STATUS")
            return table(
                heading,
                [
                    (it.name, it.state, it.documents, it.queued, byte_size(it.bytes), _status(it))
                    for it in result
                ],
            )
        case [HostQueue(), *_]:
            return table(
                ("HOST", "QUEUED", "WAITING FOR", "UNTIL", "URL"),
                list(map(msgspec.structs.astuple, result)),
            )
        case [NodeRow(), *_]:
            return table(
                ("NODE", "STATE", "FETCHED", "URLS/S", "HOSTS", "HEARD", "PLACE"),
                [
                    (
                        it.node,
                        it.state,
                        it.documents,
                        round(it.urls_per_second),
                        it.active_hosts,
                        f"{duration(it.silent_seconds)} ago",
                        it.place,
                    )
                    for it in result
                ],
            )
        case [Checkpoint(), *_]:
            return table(
                ("CHECKPOINT", "TIME", "FETCHED", "QUEUED"),
                [(it.name, it.time, it.documents, it.queued) for it in result],
            )
        case [query_results.QueuedURL(), *_]:
            return "\n".join(f"{it.url} {it.hops or '-'} {it.via or '-'}" for it in result)
        case [Event(), *_]:
            return "\n".join(f"{it.number} {it.time} {one_line(it.text)}" for it in result)
        case [ManagedObject()] if given["name"]:
            return _described(result[0])
        case [ManagedObject(), *_]:
            return table(
                ("OBJECT", "KIND", "ATTRIBUTES", "OPERATIONS"),
                [(it.name, it.kind, len(it.attributes), " ".join(it.operations)) for it in result],
            )
        case msgspec.Struct():
            return as_text(msgspec.to_builtins(result), {})
        case [msgspec.Struct(), *_]:
            return _rows(result)
    return ""
