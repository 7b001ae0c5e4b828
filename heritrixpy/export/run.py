"""One export, from its arguments to the dataset. It takes up the parts that an earlier run left."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

from heritrixpy.archive.parts import (
    PART_BYTES,
    Done,
    Part,
    is_small,
    map_parts,
    parts_of,
    same_files,
    submit_part,
)
from heritrixpy.archive.places import Place
from heritrixpy.export.batches import read_batches
from heritrixpy.export.catalog import Catalog
from heritrixpy.export.datasets import Batches, write_dataset
from heritrixpy.export.directory import PROBLEMS, Directory, Summary
from heritrixpy.export.entries import Join
from heritrixpy.export.kinds import LIBRARIES, Recipe
from heritrixpy.export.scan import Plan, Scanned, first_pass, scan_part
from heritrixpy.export.sources import Found, find_inputs, stamp_of
from heritrixpy.util import disk
from heritrixpy.util.drafts import sweep
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import counted, one_line
from heritrixpy.util.version import VERSION
from heritrixpy.util.workers import Workers, require_modules, writable

_PARTS_VERSION = 1
"""Raised when a part's files or rows change, so that those of an unfinished export are not used."""
_MISSING_SHOWN = 5
_LARGER_FOR_INDEX = 4
"""Its parts take far less time, so each one's own cost would show."""

_Kept = tuple[int, int | None, Scanned]


def _key(*facts: object) -> str:
    return sha256(ascii((VERSION, _PARTS_VERSION, *facts)).encode()).hexdigest()[:32]


class _Problems:
    """Says what is left out, and lists it in a file."""

    def __init__(self, path: Path, say: Callable[[str], object]) -> None:
        self.path, self._say = path, say
        self.damaged = self.missing = 0
        path.unlink(missing_ok=True)

    def _note(self, lines: Sequence[str]) -> None:
        with open(self.path, "a", encoding="utf-8") as file:
            file.writelines(f"{one_line(it)}\n" for it in lines)

    def damage(self, line: str) -> None:
        self.damaged += 1
        self._say(line)
        self._note([line])

    def add(self, scanned: Scanned) -> None:
        for line in scanned.problems:
            self.damage(line)
        for line in scanned.missing[: max(_MISSING_SHOWN - self.missing, 0)]:
            self._say(line)
        if scanned.missing:
            self.missing += len(scanned.missing)
            self._note(scanned.missing)


class _Passes:
    def __init__(
        self, recipe: Recipe, found: Found, work: Path, workers: Workers, problems: _Problems
    ) -> None:
        self._recipe, self._found, self._work = recipe, found, work
        self._workers, self._problems = workers, problems
        has_warcs = not all(it.may_be_copy for it in found.inputs)
        self._plans = [
            Plan(recipe, it.segment, work / _key(recipe, it), has_warcs and it.may_be_copy)
            for it in found.inputs
        ]
        self.taken_up = 0

    def _kept(self, plan: Plan, part: Part) -> Done | None:
        """A part with problems is done again, since they may have passed."""
        with suppress(OSError, msgspec.DecodeError):
            kept = plan.file(part, "done").read_bytes()
            begin, next, scanned = msgspec.json.decode(kept, type=_Kept)
            if all((self._work / it).exists() for it in (scanned.entries, scanned.rows)):
                self.taken_up += 1
                return Done(part, begin, next, scanned)
        return None

    def _keep(self, plan: Plan, done: Done) -> None:
        path = plan.file(done.part, "done")
        if not (done.value.problems or done.value.missing):
            kept = msgspec.json.encode((done.begin, done.next, done.value))
            if not (path.exists() and path.read_bytes() == kept):
                disk.replace_file(path, kept)

    def _lose(self, done: Done) -> None:
        self._problems.damage(f"{done.part.source.place}, offset {done.begin}: {done.loss}")

    def first(self, part_bytes: int) -> list[Done]:
        plans, results = self._plans, []
        pairs = zip(self._found.inputs, plans, strict=True)
        parts = parts_of((it.source._replace(about=plan) for it, plan in pairs), part_bytes)
        for done in map_parts(
            self._workers,
            first_pass,
            parts,
            lambda part: self._kept(plans[part.number], part),
        ):
            if done.is_lost:
                self._lose(done)
            elif done.value:
                self._keep(plans[done.part.number], done)
                results.append(done)
        return results

    def second(self, firsts: list[Done]) -> Iterator[Done]:
        """Yields every part with its rows."""
        workers, with_renders = self._workers, self._recipe.reads_content
        with closing(Catalog(self._found.inputs, self._found.jobs, self._work)) as catalog:
            for number, done in enumerate(firsts):
                workers.tick("parts listed", number)
                catalog.add(number, done.part.number, self._work / done.value.entries)
            catalog.match()
            if self._recipe.is_of_pages:
                catalog.leave_out_superseded()

            def submit(number: int, done: Done) -> tuple[Done, Plan | None, Callable[[], object]]:
                joins, plan = catalog.joins(number, with_renders), self._plans[done.part.number]
                if done.value.rows and not joins:
                    return done, None, lambda: done
                stamps = sorted(map(stamp_of, _places_in(joins)))
                plan = plan._replace(stem=self._work / _key(plan.stem.name, joins, stamps))
                if (kept := self._kept(plan, done.part)) and kept.begin == done.begin:
                    return done, None, lambda: kept
                scan = partial(scan_part, plan, joins=joins)
                return done, plan, submit_part(workers, scan, done.part, done.begin)

            submitted = workers.ahead(submit(*it) for it in enumerate(firsts))
            for number, (first, plan, result) in enumerate(submitted):
                workers.tick(f"{number:,} of {counted(len(firsts), 'part')} completed", 0)
                if isinstance(again := result(), Done):
                    if plan:
                        self._keep(plan, again)
                    self._problems.add(again.value)
                    yield again._replace(value=again.value._replace(problems=[], missing=[]))
                else:
                    self._lose(first._replace(is_lost=True))

    def batches(self, parts: list[Done]) -> Batches:
        crawls, count = [it.crawl for it in self._found.inputs], 0
        for done in sorted(parts, key=lambda it: crawls[it.part.number]):
            for rows in read_batches(self._work / done.value.rows):
                self._workers.tick("rows written", count := count + len(rows))
                yield crawls[done.part.number], rows


def _places_in(joins: dict[int, Join]) -> set[Place]:
    return {at.place for it in joins.values() for at in (it.original, *it.renders) if at}


def export(
    recipe: Recipe,
    arguments: Sequence[str],
    root: Path,
    format: str,
    workers: Workers,
    part_bytes: int = PART_BYTES,
) -> Summary:
    """Writes `root`/KIND. `workers` must not have been started."""
    directory, say, early = Directory(root, recipe.kind), workers.listener.say, list[str]()
    directory.refuse_others_files()
    found = find_inputs(arguments, early.append)
    if not found.inputs:
        raise CrawlError(early[0] if early else "nothing has been archived there yet")
    sources = [it.source for it in found.inputs]
    with directory.working(), writable(directory.work) as can_write:
        sweep(directory.work)
        problems = _Problems(directory.work / "problems", say)
        for line in early:
            problems.damage(line)
        has_libraries = partial(require_modules, "export", *LIBRARIES)
        workers.start(
            lambda: [has_libraries, same_files(sources), can_write],
            inline=not recipe.reads_content and is_small(sources),
        )
        passes = _Passes(recipe, found, directory.work, workers, problems)
        firsts = passes.first(part_bytes * (1 if recipe.reads_content else _LARGER_FOR_INDEX))
        if passes.taken_up:
            say(f"Took up {counted(passes.taken_up, 'finished part')} of an earlier run")
        parts = list(passes.second(firsts))
        workers.close()
        batches, crawl = passes.batches(parts), found.inputs[0].crawl
        rows = write_dataset(directory.new_file, recipe.kind, format, batches, crawl, say)
        if problems.path.exists():
            problems.path.rename(directory.new_file(PROBLEMS))
        summary = Summary(
            kind=recipe.kind,
            format="wet" if recipe.kind == "wet" else format,
            rows=rows,
            complete=not (problems.damaged or problems.missing),
            problems=problems.damaged,
            missing_originals=problems.missing,
            version=VERSION,
            filters=recipe.selection._asdict(),
        )
        directory.publish(summary)
    return summary
