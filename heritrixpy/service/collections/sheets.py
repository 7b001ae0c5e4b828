"""Reads a curator's spreadsheet: each seed with its title, frequency, depth and other columns."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from msgspec.structs import asdict, replace

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.policy.scope.depths import Depths
from heritrixpy.reports.table import unguarded
from heritrixpy.seeds.lists import ListEntry, file_entries, line_entry
from heritrixpy.seeds.parse import Seed, SeedList, parse_seed
from heritrixpy.seeds.reader import SeedReader
from heritrixpy.seeds.workbooks import Linked, is_workbook
from heritrixpy.service.collections.frequencies import parse_frequency
from heritrixpy.service.collections.records import SeedSheet
from heritrixpy.service.collections.results import SheetLine
from heritrixpy.settings.schema import SeedDepth
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import decode, one_line, split_lines

MOST_SEEDS = 100_000
UNREAD_DEPTH = "Depth (as written)"
_LONGEST_ROW, _MOST_BREAKS = 32_000, 250
"""What an export can hold, and give back."""

_OF_SITE = r"(?:(?:seed|site|web ?site|page|resource|dc|dcterms) )?"
_OF_CRAWL = (
    r"(?:(?:seed|crawl(?:ing)?|capture|harvest(?:ing)?|recrawl|archiving|link|max(?:imum)?) )*"
)
# For each field, its headings with the surest first.
_HEADINGS = {
    "title": (
        rf"{_OF_SITE}(?:title|titel|titre|título|titolo)",
        rf"{_OF_SITE}name|label|(?:web ?)?site",
    ),
    "frequency": (
        rf"{_OF_CRAWL}(?:frequency|freq|frequenz|fréquence|frecuencia|frekvens|häufigkeit)",
        rf"{_OF_CRAWL}(?:schedule|interval|periodicity|recurrence|cadence)|how often",
    ),
    "depth": (
        rf"{_OF_CRAWL}(?:depth|tiefe|profondeur|profundidad|dybde|diepte)",
        rf"{_OF_CRAWL}(?:hops?|levels|clicks)(?: limit)?|how deep",
    ),
}
_NO_VALUE = re.compile(r"|-+|[\u2013\u2014]|n/?a|default|standard", re.I)
_DEPTH = re.compile(r"(\d{1,6})(?:[.,]0+)?(?: ?(?:hop|link|click|level)s?)?", re.I | re.A)
_PAGE_ONLY = re.compile(r"(?:(?:one|single|this|home|seed) ?)?page(?: only)?|seed only", re.I)
_NO_LIMIT = re.compile(
    r"all|any|full|max|unlimited|no limit|infinite|\u221e|\*|-1|(?:(?:whole|entire|full) )?site",
    re.I,
)
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\ufffe\uffff]")


def clean(text: str) -> str:
    """Text as both CSV and .xlsx give it back: with its line breaks, and no control character."""
    lines = split_lines(_INVISIBLE.sub("", text).replace("_x000D_", "").replace("\t", " "))
    return normalize("NFC", "\n".join(one_line(it).rstrip() for it in lines).strip())


def parse_depth(text: str) -> int | None:
    """Returns None for no limit, and raises ValueError if it is not understood."""
    if number := _DEPTH.fullmatch(normalize("NFKC", text)):
        return int(number[1])
    if _PAGE_ONLY.fullmatch(text):
        return 0
    if _NO_VALUE.fullmatch(text) or _NO_LIMIT.fullmatch(text):
        return None
    raise ValueError(f'the depth "{text}" is not a whole number')


def require_exportable(cells: list[str], place: str) -> None:
    if len(row := "".join(cells)) > _LONGEST_ROW or row.count("\n") > _MOST_BREAKS:
        limits = f"{_LONGEST_ROW:,} characters or {_MOST_BREAKS} line breaks"
        raise UsageError(f"{place} has more than {limits}; shorten its text")


def _plain(heading: str) -> str:
    return " ".join(re.sub(r"\(.*?\)|[\W_]", " ", heading.lower()).split())


def _columns_of_fields(headings: Sequence[str]) -> dict[int, str]:
    plain, found = list(map(_plain, headings)), {}
    for field, patterns in _HEADINGS.items():
        columns = (n for it in patterns for n, text in enumerate(plain) if re.fullmatch(it, text))
        if (column := next(columns, None)) is not None:
            found[column] = field
    return found


def _distinct(headings: Sequence[str]) -> list[str]:
    names: list[str] = []
    for column, heading in enumerate(headings, 1):
        name = " ".join(clean(heading).split()) or f"Column {column}"
        names.append(f"{name} ({column})" if name in names else name)
    return names


class SheetReader:
    """Gathers seeds from arguments and files, and notes what became of each line."""

    def __init__(self, urls: list[str], files: list[File]) -> None:
        self._reader = reader = SeedReader()
        self._seeds: dict[str, DescribedSeed] = {}
        self._columns: dict[str, None] = {}
        self._layouts: dict[tuple[str, ...], tuple[list[str], dict[int, str]]] = {}
        for file in files:
            is_text = not is_workbook(file.content, file.name)
            if is_text:
                _require_unicode(file)
            for place, entries in file_entries(file.content, file.name, reader.ignore):
                self._read(map(_unguarded, entries) if is_text else entries, place)
        self._read((line_entry(*it) for it in enumerate(urls, 1)), "argument")
        self.lines = [SheetLine(**asdict(it)) for it in reader.lines]
        self.ignored, self.notices = reader.ignored, list(dict.fromkeys(reader.found.notices))
        self.logins = reader.found.logins
        """Those that were typed in FTP seeds. The sheet has the seeds without them."""

    @property
    def sheet(self) -> SeedSheet:
        found = self._reader.found
        wide = {it.url: it.line for it in found.seeds if it.whole_domain}
        seeds = [replace(it, url=wide.get(url, it.url)) for url, it in self._seeds.items()]
        used = {name for seed in seeds for name in seed.metadata}
        scope_lines = SeedList(prefixes=found.prefixes, exclusions=found.exclusions).lines()
        return SeedSheet(seeds, [it for it in self._columns if it in used], scope_lines)

    def nothing_usable(self) -> UsageError:
        return self._reader.nothing_usable("seed", "give a URL, or a file of seeds")

    def _read(self, entries: Iterable[ListEntry], label: str) -> None:
        lines = self._reader.lines
        for entry, seed in self._reader.take(entries, label):
            lines[-1] = self._add(seed, entry, lines[-1].place)

    def _add(self, seed: Seed, entry: ListEntry, place: str) -> SheetLine:
        if len(self._seeds) == MOST_SEEDS:
            raise UsageError(f"a collection takes up to {MOST_SEEDS:,} seeds; make several")
        fields, metadata = self._cells(entry)
        require_exportable([*fields.values(), *metadata.values()], place)
        doubts, frequency, depth = [], fields.get("frequency", ""), fields.get("depth", "")
        if _NO_VALUE.fullmatch(frequency):
            frequency = ""
        elif not parse_frequency(frequency):
            doubts.append(f'the frequency "{frequency}" is not known, so it is in every run')
        try:
            links = parse_depth(depth)
        except ValueError as error:
            links = None
            doubts.append(f"{error}, so it is ignored")
            metadata[UNREAD_DEPTH], self._columns[UNREAD_DEPTH] = depth, None
        title, frequency = fields.get("title", ""), parse_frequency(frequency) or frequency
        self._seeds[seed.url] = DescribedSeed(seed.line, title, frequency, links, metadata)
        why = one_line("; ".join(doubts))
        return SheetLine(place, seed.line, True, why, title=title, frequency=frequency, depth=links)

    def _cells(self, entry: ListEntry) -> tuple[dict[str, str], dict[str, str]]:
        """The row's title, frequency and depth, and its other cells by heading."""
        headings = tuple(heading for heading, _ in entry.labelled)
        if headings not in self._layouts:
            self._layouts[headings] = _distinct(headings), _columns_of_fields(headings)
            self._columns |= dict.fromkeys(self._layouts[headings][0])
        (names, columns), fields, metadata = self._layouts[headings], {}, {}
        for column, (_, cell) in enumerate(entry.labelled):
            shown = cell.shown if isinstance(cell, Linked) else cell
            if column in columns:
                fields[columns[column]] = clean(shown)
            elif text := clean(cell if shown in (cell, "") else f"{shown} <{cell}>"):
                metadata[names[column]] = text
        return fields, metadata


def _require_unicode(file: File) -> None:
    """Titles and rights go into the archive, so no character of them may be guessed or lost."""
    try:
        decode(file.content, "strict")
    except UnicodeDecodeError as error:
        line = len(split_lines(error.object[: error.start].decode(error.encoding)))
        raise UsageError(
            f"{file.name}, line {line} is not {error.encoding.upper()}; "
            'save the file as "CSV UTF-8" or .xlsx'
        ) from None


def _unguarded(entry: ListEntry) -> ListEntry:
    """Takes away the apostrophes that an exported CSV has before what looks like a formula."""

    def plain(text: str) -> str:
        return "\n".join(map(unguarded, text.split("\n")))

    labelled = [(plain(heading), plain(cell)) for heading, cell in entry.labelled]
    return replace(entry, text=plain(entry.text), labelled=labelled)


def url_of(seed: DescribedSeed) -> str:
    return parse_seed(seed.url, is_whole=True).url


def depth_notices(sheet: SeedSheet) -> list[str]:
    """Names the seeds whose depth does not hold, since another seed takes in the same pages."""
    limited = [(url_of(it), it.depth) for it in sheet.seeds if it.depth is not None]
    depths = Depths([SeedDepth(seed=it.url, depth=it.depth) for it in sheet.seeds if limited])
    return [
        f"{url} lies within another seed that goes deeper, so in a run with both, "
        f"its depth of {depth} does not hold"
        for url, depth in limited
        if depths.allowed(url, url) > depth
    ]
