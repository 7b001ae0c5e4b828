"""Reads lists of seeds, and notes what became of every line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import starmap

from msgspec.structs import replace

from heritrixpy.seeds.lines import LineCounts, SeedLine
from heritrixpy.seeds.lists import ListEntry, file_entries, line_entry
from heritrixpy.seeds.parse import STORED_HEADER, Seed, SeedList, add_entry, without_password
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted, decode, split_lines

_PROBLEMS_IN_AN_ERROR = 10
_ONLY_AS_SEEDS = "+ and - lines change the scope only with --as-seeds"


def _is_bare_host_in(line: str, urls: set[str]) -> bool:
    return line.count("/") == 2 and f"{line}/" in urls


class SeedReader:
    """`known` is what the job has already. Unless it `takes_scope`, + and - lines are skipped."""

    def __init__(self, known: SeedList | None = None, takes_scope: bool = True) -> None:
        known = known or SeedList()
        self.found = SeedList()
        self.lines: list[SeedLine] = []
        self.ignored: list[SeedLine] = []
        self.new_seeds = 0
        self._takes_scope = takes_scope
        self._known = {it.url for it in known.seeds} | set(known.lines())
        self._first_places: dict[str, str] = {}
        self._with_subdomains = {it.url for it in known.seeds if it.whole_domain}

    def read(self, urls: list[str], files: list[File]) -> SeedList:
        self._take_all(starmap(line_entry, enumerate(urls, 1)), "argument")
        for file in files:
            if file.content.startswith(STORED_HEADER.rstrip()):
                self.read_exact(split_lines(decode(file.content)), f"{file.name}, line")
                continue
            for label, entries in file_entries(file.content, file.name, self.ignore):
                self._take_all(entries, label)
        return self.found

    def read_exact(self, lines: Iterable[str], label: str) -> None:
        """Reads lines that a crawl wrote, in which * is no wildcard."""
        self._take_all(starmap(line_entry, enumerate(lines, 1)), label, exact=True)

    def _take_all(self, entries: Iterable[ListEntry], label: str, exact: bool = False) -> None:
        for _ in self.take(entries, label, exact):
            pass

    def take(
        self, entries: Iterable[ListEntry], label: str, exact: bool = False
    ) -> Iterator[tuple[ListEntry, Seed]]:
        """Notes each entry. Yields those that give a seed for the first time, each once noted."""
        found = self.found
        for entry in entries:
            place = f"{label} {entry.number}"
            seeds, prefixes = len(found.seeds), len(found.prefixes)
            exclusions = len(found.exclusions)
            if not self._takes_scope and entry.text.startswith(("+", "-")):
                entry = replace(entry, problem=entry.problem or _ONLY_AS_SEEDS)
            if why := add_entry(found, entry, label, exact):
                text = without_password(entry.text)
                self.lines.append(SeedLine(place, "", False, why, "skipped", text))
            elif len(found.seeds) > seeds:
                seed = found.seeds[-1]
                self.lines.append(line := self._seed_line(place, seed))
                if self._first_places[seed.url] is place:
                    self.new_seeds += line.outcome == "new"
                    yield entry, seed
            elif entry.text:
                signed = [f"+{it}" for it in found.prefixes[prefixes:]]
                signed += [f"-{it}" for it in found.exclusions[exclusions:]]
                # A host gives several prefixes, and its line is as new as the newest of them.
                noted = [self._line(place, it, it) for it in signed]
                self.lines.append(next((it for it in noted if it.is_taken), noted[0]))

    def _line(self, place: str, key: str, shown: str) -> SeedLine:
        if (first := self._first_places.setdefault(key, place)) is not place:
            return SeedLine(place, shown, False, f"it repeats {first}: {shown}", "repeated")
        if key in self._known:
            return SeedLine(place, shown, False, "the job has it already", "known")
        return SeedLine(place, shown, True)

    def _seed_line(self, place: str, seed: Seed) -> SeedLine:
        line = self._line(place, seed.url, seed.line)
        if seed.whole_domain and seed.url not in self._with_subdomains:
            self._with_subdomains.add(seed.url)
            if not line.is_taken:
                why = "the seed is not new, but without the slash it takes in its subdomains too"
                return replace(line, is_taken=True, why=why)
        return line

    def remark(self, why: str) -> None:
        """Says what was not understood in the latest line."""
        self.lines[-1] = replace(self.lines[-1], why=why)

    def mark_known(self, urls: set[str], why: str) -> None:
        """For URLs that turn out not to be new."""
        for number, line in enumerate(self.lines):
            if line.outcome == "new" and (line.url in urls or _is_bare_host_in(line.url, urls)):
                self.lines[number] = replace(line, is_taken=False, why=why, outcome="known")
                self.new_seeds -= 1

    def ignore(self, place: str, text: str, why: str) -> None:
        self.ignored.append(SeedLine(place, "", False, why, "ignored", without_password(text)))

    @property
    def counts(self) -> LineCounts:
        return LineCounts(**Counter[str](it.outcome for it in self.lines))

    @property
    def summary(self) -> str:
        """The counts of the lines that were not new, or "" if all were."""
        counts = self.counts
        parts = (
            counts.known and f"{counts.known:,} already in the job",
            counts.repeated and f"{counts.repeated:,} repeated",
            counts.skipped and f"{counted(counts.skipped, 'line')} skipped",
        )
        return ", ".join(it for it in parts if it)

    @property
    def warnings(self) -> list[str]:
        return self.found.notices + [f"Skipped {it}" for it in self.found.problems]

    def nothing_usable(self, noun: str, advice: str = "") -> UsageError:
        problems = self.found.problems
        told = problems[:_PROBLEMS_IN_AN_ERROR] or list(filter(None, [advice]))
        if len(problems) > len(told):
            told.append(f"a preview lists all {len(problems):,} lines that were skipped")
        return UsageError("; ".join([f"there is no usable {noun}", *told]))
