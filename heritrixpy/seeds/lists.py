"""Finding the URLs or hosts in a list that someone saved: one a line, or a column of a table.

A URL may hold commas and semicolons, so a line is split only in two cases:

- The file is a table. It has a heading row, or is named .csv and has rows of one width, or most of
  its rows show the delimiter by themselves.
- The line shows by itself where its URL ends. A delimiter inside a query never shows that.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile, zip_longest

from msgspec import Struct
from msgspec.structs import replace

from heritrixpy.seeds.prefixes import is_top_level
from heritrixpy.seeds.workbooks import Sheet, is_workbook, read_sheets
from heritrixpy.urls.parse import DEFAULT_PORTS
from heritrixpy.util.text import decode, split_lines

_SAMPLE_ROWS = 200
_MOST_LINES_IN_A_ROW = 300
_MOST_DELIMITERS_IN_A_URL = 50
_LONGEST_ROW = 100_000
_DELIMITERS = "\t;,"

_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f]")
_COMMENT = re.compile(r"(?:^|\s)#.*", re.S)
_BULLET = re.compile(r"^(?:[*\u2022]|\d{1,6}[.)]) +")
_QUOTES = {'""', "''", "<>", "\u201c\u201d", "\u2018\u2019"}
_NEEDS_READING = re.compile(r"[^!$-&(-+\--:=?-~]")
_OPEN_CELL = re.compile(r'(?:^|[,;\t])"(?:[^"]|"")*+\Z')
_CLOSES_CELL = re.compile(r'(?:[^"]|"")*+"(?:[,;\t]|\Z)')

_COMMA_OR_SEMICOLON = re.compile(r"[,;]")
_SCHEME = f"(?:{'|'.join(DEFAULT_PORTS)}):"
_URL = re.compile(rf"[+-]?(?:{_SCHEME}/|\(\w+,)", re.I)
_HOST = re.compile(
    r"[+-]?(?:\*?\.)?(?:(?:[\w-]+\.)+(?P<last>[^\W\d][\w-]+)\.?|\d+(?:\.\d+){3}|localhost)"
    r"(?::\d+)?(?:[/?].*)?"
)
_LIKE_AN_ADDRESS = re.compile(r":/|\w\.[^\W\d]{2}|\d\.\d+\.\d+\.\d|localhost")
_SIGNED = re.compile(r"\s*(?:[+-]\s*[^\W\d]|[+-]?(?:(?:https?|ftp)://)?\(\w+,)", re.I)
# The commas of a SURT prefix's host are its own.
_AUTHORITY = re.compile(rf"[+-]?(?:{_SCHEME}/+)?(?:\([^)/;]*\)?|[^/?#,;]*)", re.I)
_FILE_NAME = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|cfm|pdf|xml|txt|docx?|jpe?g|png)\Z", re.I)
_PATH_PARAMETER = re.compile(r";[\w.-]*=")
_CSV_NAME = re.compile(r"\.csv(?:\.gz)?(?:\?|\Z)|[?&]\w+=csv\b", re.I)
_HASH_TITLE = re.compile(rf"#(?![\s#]*[+-]?{_SCHEME})[^,;\t]*[,;\t]", re.I)
_FORMULA_ERROR = re.compile(
    r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)(?=[,;\t]|\Z)"
)
"""What a spreadsheet shows for a formula that has failed. It looks like a comment."""
_DUBLIN_CORE = re.compile(
    r"dc(?:terms)?\.(?:title|creator|subject|description|publisher|contributor|date|type|format"
    r"|identifier|source|language|relation|coverage|rights\w*|license|accrual\w+)(?:\.\w+)?",
    re.I,
)
"""Such a heading looks like a host name."""

# Headings for the column of URLs, the surest first.
_HEADINGS = [
    re.compile(words, re.I)
    for words in (
        r"seeds?(?:[ _-]?(?:ur[li]s?|list))?",
        r"ur[li]s?",
        r"(?:\w+[ _-])?(?:ur[li]|(?:web ?)?(?:site|address?e?)|link|home ?page|domain|host)"
        r"(?:[ _-]?name)?s?",
    )
]


class ListEntry(Struct, gc=False):
    number: int
    """The number of its line or row."""
    text: str
    is_whole: bool = False
    """The entry was quoted or a whole cell, so any space in it belongs to the URL."""
    others: Sequence[str] = ()
    """The other cells of its row."""
    problem: str = ""
    is_split: bool = False
    """The line was split at a comma or semicolon, with no heading row to confirm that."""
    labelled: Sequence[tuple[str, str]] = ()
    """The heading and the text of each cell in its row. Both are empty for the URL's own cell."""


class _Table(Struct):
    delimiter: str = ""
    width: int = 0
    heading: list[str] = []
    column: int | None = None
    """The index of the column whose heading says that it holds the URLs."""
    start: int = 0
    """The rows before this number are titles and headings."""


Row = tuple[int, list[str]]
OnIgnored = Callable[[str, str, str], None]
"""Is told the place and the text of a line that is not empty but gives no entry, and why."""


def _why_ignored(number: int, text: str, table: _Table) -> str:
    has_comment = "#" in text if number >= table.start else text.lstrip().startswith("#")
    if has_comment and number != table.start - 1:
        return "it is a comment"
    return "it is a title above the headings" if number < table.start - 1 else "it is a heading"


def _sheet_entries(sheet: Sheet, place: str, on_ignored: OnIgnored | None) -> Iterator[ListEntry]:
    table = _with_heading(_Table(width=len(sheet.rows[0][1])), sheet.rows[:_SAMPLE_ROWS])
    for number, cells in sheet.rows:
        yield from (entries := list(_row_entries((number, cells), table)))
        if on_ignored and not entries:
            text = ", ".join(filter(None, cells))
            on_ignored(f"{place} {number}", text, _why_ignored(number, text, table))


def file_entries(
    content: bytes, name: str, on_ignored: OnIgnored | None = None
) -> Iterator[tuple[str, Iterator[ListEntry]]]:
    """Yield each text file or sheet as a label, such as "a.csv, line", and its entries."""
    if not is_workbook(content, name):
        yield f"{name}, line", text_entries(split_lines(decode(content)), name, on_ignored)
        return
    for sheet in read_sheets(content, name):
        filled = next((number for number, cells in sheet.rows if _addresses(cells)), 0)
        place = f"{name}, sheet {sheet.name}, row"
        if filled and sheet.is_hidden:
            yield (
                place,
                iter([ListEntry(filled, sheet.name, problem="the whole sheet is hidden")]),
            )
        elif filled:
            yield place, _sheet_entries(sheet, place, on_ignored)
        elif on_ignored:
            for number, cells in sheet.rows:
                text = ", ".join(filter(None, cells))
                on_ignored(f"{place} {number}", text, "no row of this sheet has a URL")


def line_entry(number: int, line: str) -> ListEntry:
    """Read a line as one entry, without its comment and quotes."""
    if not _NEEDS_READING.search(line):
        return ListEntry(number, line)
    text = _BULLET.sub("", _COMMENT.sub("", _INVISIBLE.sub("", line)).strip())
    is_quoted = len(text) > 1 and text[0] + text[-1] in _QUOTES
    return ListEntry(number, text[1:-1].strip() if is_quoted else text, is_quoted)


def text_entries(
    lines: Iterable[str], name: str = "", on_ignored: OnIgnored | None = None
) -> Iterator[ListEntry]:
    """The entries of a text file. Its `name` may show that it is CSV."""
    records = _records(lines)
    first = list(islice(records, _SAMPLE_ROWS))
    table, needs_reading = _find_table(first, bool(_CSV_NAME.search(name))), _NEEDS_READING.search
    for number, line in chain(first, records):
        if number >= table.start and not needs_reading(line):
            yield ListEntry(number, line)
        elif len(line) > _LONGEST_ROW:
            yield ListEntry(number, line, problem="the line is too long; give one URL a line")
        else:
            yield from (entries := list(_line_entries(number, _trimmed(line), table)))
            if on_ignored and not entries and _INVISIBLE.sub("", line).strip(',;"\t \u00a0'):
                on_ignored(f"{name}, line {number}", line, _why_ignored(number, line, table))


def _records(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Number the lines that are not empty, and join those that a quoted cell spans."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    while record := ahead.popleft() if ahead else next(numbered, None):
        number, line = record
        if '"' in line and _is_open(line):
            ahead.extend(islice(numbered, _MOST_LINES_IN_A_ROW - len(ahead)))
            for _ in range(_lines_to_close(it for _, it in ahead)):
                line += "\n" + ahead.popleft()[1]
        if line:
            yield number, line


def _is_open(line: str) -> bool:
    return line.count('"') % 2 == 1 and not line.startswith("#") and bool(_OPEN_CELL.search(line))


def _lines_to_close(lines: Iterable[str]) -> int:
    """The number of lines up to the one that closes a quoted cell, or 0 for a stray quote."""
    for count, line in enumerate(lines, 1):
        if '"' in line.replace('""', ""):
            if not _CLOSES_CELL.match(line):
                break
            if line.count('"') % 2:
                return count
    return 0


def _trimmed(line: str) -> str:
    """The line, or "" for a comment. A # may also start a row's number, title or heading."""
    line = _INVISIBLE.sub("", line).strip(" \u00a0")
    if not line.lstrip().startswith("#") or re.match(r"#\d+[,;\t]", line):
        return line
    if _FORMULA_ERROR.match(line):
        return line
    if re.match(r"#[,;\t]", line):
        return "" if _LIKE_AN_ADDRESS.search(line) else line
    title = _HASH_TITLE.match(line)
    return line if title and _LIKE_AN_ADDRESS.search(line, title.end()) else ""


def _without_remark(line: str) -> str:
    """Remove a trailing comment. A # before the URL is part of a title, and stays."""
    kept = re.split(r"[^\S\t]#", line)[0]
    return kept if _LIKE_AN_ADDRESS.search(kept) else line


def _split(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[:_LONGEST_ROW]], delimiter=delimiter, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error:  # A quoted cell has a line break, and this is not its delimiter.
        return [line]


def _line_entries(number: int, line: str, table: _Table) -> Iterator[ListEntry]:
    if line.startswith("# ") and not table.delimiter:
        return
    delimiter = "" if _SIGNED.match(line) else table.delimiter
    cells = _split(line, delimiter) if delimiter else [line]
    if not delimiter or len(cells) != table.width:
        own_delimiter, own_cells = _own_cells(_without_remark(line))
        is_unclear = len(own_cells) == 1 < len(cells) and not _FILE_NAME.search(own_cells[0])
        if not is_unclear or not _addresses(own_cells):
            delimiter, cells = own_delimiter, own_cells
        elif len(cells) > table.width:
            problem = "the row has more cells than the others; put its URL in double quotes"
            yield ListEntry(number, line, problem=problem)
            return
    for entry in _row_entries((number, cells), table, is_text=True):
        entry.is_split = bool(entry.others) and delimiter != "\t" and not table.heading
        yield entry


def _own_cells(line: str) -> tuple[str, list[str]]:
    """The delimiter that a line shows by itself, if any, and its cells."""
    if "\t" in line.strip():
        return "\t", _split(line, "\t")
    line = line.strip()
    if not line.strip(',;" '):
        return "", []
    start = _AUTHORITY.match(line)
    assert start
    if _URL.match(line) or (_HOST.fullmatch(start[0].strip()) and "://" not in line):
        for mark in islice(
            _COMMA_OR_SEMICOLON.finditer(line, start.end()), _MOST_DELIMITERS_IN_A_URL
        ):
            url, rest = line[: mark.start()], line[mark.end() :]
            if _ends_url(url, rest, mark.start() == start.end()):
                return mark[0], [url.strip(), *_split(rest, mark[0])]
        return "", [line]
    splits = [(it, cells) for it in ";," if len(cells := _split(line, it)) > 1]
    # With both in the line, the delimiter is the one that stands before the URL.
    before = re.search(rf"""([,;])[\s"]*[+-]?{_SCHEME}/|"([,;])""", line, re.I)
    splits.sort(key=lambda it: not (before and it[0] in before.groups()))
    return next((it for it in splits if _addresses(it[1])), ("", [line]))


def _ends_url(url: str, rest: str, is_host: bool) -> bool:
    """Whether the comma or semicolon between `url` and `rest` parts two cells."""
    if is_host:
        return bool(_HOST.fullmatch(url.strip().rpartition("/")[2])) or "(" in url or "]" in url
    if "?" in url:
        return False
    if not rest.strip(",; ") or rest.startswith('"') or url.endswith(" "):
        return True
    if _URL.match(rest.lstrip()):
        return True
    if " " in _COMMA_OR_SEMICOLON.split(rest, 1)[0]:
        return url.endswith("/") or not (rest.endswith("/") or _FILE_NAME.search(rest))
    if url.endswith(("/", "/*")) or (_FILE_NAME.search(url) and rest[0].isalpha()):
        return not re.match(r"[\w.-]*=|[\d,]*\.\w+[./]", rest) and not _FILE_NAME.search(rest)
    return False


def _find_table(records: list[tuple[int, str]], is_csv: bool) -> _Table:
    """The layout that a file's first lines show. For a plain list, it has no delimiter."""
    lines = [(number, _trimmed(line[:_LONGEST_ROW])) for number, line in records]
    lines = [it for it in lines if it[1].strip(',;"\t ') and not _SIGNED.match(it[1])]
    lines = [it for it in lines if not it[1].startswith("# ")]
    if not any(_NEEDS_READING.search(line) for _, line in lines):
        lines = lines[:2]  # A plain list, with a heading at most.
    shown = Counter(_own_cells(_without_remark(line))[0] for _, line in lines)
    for delimiter in sorted(_DELIMITERS, key=lambda it: -shown[it]):
        rows = [(number, _split(line, delimiter)) for number, line in lines]
        widths = Counter(len(cells) for _, cells in rows if _addresses(cells))
        first_width = len(rows[0][1]) if rows else 0  # It breaks a tie, since it may be a heading.
        width = max(widths, key=lambda it: (widths[it], it == first_width), default=0)
        if width < 2:
            continue
        table, half = _with_heading(_Table(delimiter, width), rows), widths.total() / 2
        # A title such as "Seeds, 2024" is no heading, unless the rows are written the same way.
        spaced = {number for number, line in lines if f"{delimiter} " in line}
        if table.heading and (spaced != {table.start - 1} or shown[delimiter]):
            return table
        if shown[delimiter] > half and min(widths) > 1:
            return table
        has_parameters = delimiter == ";" and all(_PATH_PARAMETER.search(it) for _, it in lines)
        if is_csv and widths[width] > half and not has_parameters:
            return table
    table = _with_heading(_Table(width=1), [(number, [line]) for number, line in lines])
    return table if table.heading and _rank(table.heading[0]) is not None else _Table()


def _rank(heading: str) -> int | None:
    heading = heading.strip('":* \t')
    return next((n for n, words in enumerate(_HEADINGS) if words.fullmatch(heading)), None)


def _with_heading(table: _Table, rows: list[Row]) -> _Table:
    above = list(takewhile(lambda row: not _addresses(row[1]), rows))
    body = [cells for _, cells in rows[len(above) :] if len(cells) == table.width]
    headings = [row for row in above if len(row[1]) == table.width]
    if not (headings and body):
        return table
    filled = {column for cells in body for column in _addresses_by_column(cells)}
    for number, cells in reversed(headings):
        ranked = sorted((rank, it) for it in filled if (rank := _rank(cells[it])) is not None)
        if ranked:
            is_tie = len(ranked) > 1 and ranked[0][0] == ranked[1][0]
            column = None if is_tie else ranked[0][1]
            return _Table(table.delimiter, table.width, cells, column, number + 1)
    # With no heading that is known, a row with a mistyped URL must not pass for one.
    titles = list(takewhile(lambda row: not _LIKE_AN_ADDRESS.search(" ".join(row[1])), above))
    if not titles or len(titles[-1][1]) != table.width:
        return table
    return _Table(table.delimiter, table.width, titles[-1][1], None, titles[-1][0] + 1)


def _addresses_by_column(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if _addresses([cell])]


def _columns_with(cells: list[str], address: str) -> list[int]:
    return [column for column, cell in enumerate(cells) if line_entry(0, cell).text == address]


def _addresses(cells: list[str]) -> list[str]:
    """The cells that are URLs or hosts. A host beside a URL may be just the site's name."""
    texts = [line_entry(0, cell).text for cell in cells if not _DUBLIN_CORE.fullmatch(cell)]
    urls = [text for text in texts if _URL.match(text)]
    hosts = [host for text in texts if (host := _HOST.fullmatch(text))]
    if len(urls) + len(hosts) > 1:
        known = [it for it in hosts if not it["last"] or is_top_level(it["last"].lower())]
        hosts = known if known or urls else hosts
    names = [it[0] for it in hosts]
    if urls:
        names = [it for it in names if it.islower() and it not in urls[0].lower()]
    return list(dict.fromkeys(urls + names))


def _row_entries(row: Row, table: _Table, is_text: bool = False) -> Iterator[ListEntry]:
    number, cells = row
    if not any(cells) or cells == table.heading:
        return
    if number < table.start and not _addresses(cells):
        return
    in_url_column = cells[table.column : table.column + 1] if table.column is not None else []
    suspects = in_url_column if _addresses(cells) else cells
    if any(map(_FORMULA_ERROR.match, suspects)):
        problem = "a formula gave an error in place of the URL"
        yield ListEntry(number, ", ".join(filter(None, cells)), problem=problem)
        return
    if is_text and len(cells) == 1:
        entry = line_entry(number, cells[0])
        yield from _cell_entries(entry, entry.text)
        return
    if cells[0].startswith("#") and not cells[0][1:].isdigit():
        if _URL.match(cells[0].lstrip("# ")) or not _addresses(cells[1:]):
            return  # A comment, or a URL that was commented out.
        if cells[0].startswith("# ") or table.width < 2:
            problem = "the row starts with #, as a comment does; remove the # to use it"
            yield ListEntry(number, ", ".join(filter(None, cells)), problem=problem)
            return
    is_named = table.column is not None and len(cells) == table.width
    named = cells[table.column or 0] if is_named else ""
    found = [named] if named else [] if is_named else _addresses(cells)
    if len(found) == 1:
        others = [cell for cell in cells if cell and cell != found[0]]
        own = table.column if is_named else next(iter(_columns_with(cells, found[0])), None)
        labelled = [
            ("", "") if column == own else pair
            for column, pair in enumerate(zip_longest(table.heading, cells, fillvalue=""))
        ]
        yield from _cell_entries(ListEntry(number, "", True, others, labelled=labelled), found[0])
        return
    problem = "there is no URL in the row" + (" under the heading" if is_named else "")
    if found:
        problem = "more than one entry; give one URL a line, or head the column to use with URL"
    yield ListEntry(number, ", ".join(filter(None, cells)), problem=problem)


def _cell_entries(entry: ListEntry, cell: str) -> Iterator[ListEntry]:
    """Yield an entry for each line of a cell."""
    for line in split_lines(cell):
        if text := line_entry(0, line).text:
            yield replace(entry, text=text)
