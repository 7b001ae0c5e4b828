"""The text of the binary formats of Office 97 to 2003: doc, xls and ppt."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise

from heritrixpy.extract.office.binary import read_streams
from heritrixpy.util.regexes import lazy_regex

_STREAMS = ("WordDocument", "0Table", "1Table", "Workbook", "Book", "PowerPoint Document")
_FIELD_INSTRUCTION = lazy_regex("\x13[^\x13-\x15]*+[\x14\x15]")
_MARKS = lazy_regex("[\x00-\x1d]")
_WORD_97 = 0xC1
# MS-PPT 2.13.24: records of text in UTF-16 and in Latin-1, and the containers of the masters.
_SLIDE_CODECS = {0x0FA0: "utf-16-le", 0x0FA8: "latin-1"}
_MASTERS = (0x03F8, 0x0FC9)


def _word(streams: dict[str, bytes]) -> Iterator[str]:
    """MS-DOC 2.4.1: a table of pieces says where the text is, and in which encoding."""
    main = streams["WordDocument"]
    version, flags, first, last = struct.unpack_from("<2xH6xH12xII", main)
    if version < _WORD_97:  # Word 6 and 95 have it in one piece.
        yield main[first:last].decode("cp1252", "replace")
        return
    table = streams["1Table" if flags & 0x200 else "0Table"]
    (at,) = struct.unpack_from("<I", main, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for number, (start, end) in enumerate(pairwise(bounds)):
        (place,) = struct.unpack_from("<2xI", table, at + 9 + 4 * count + 8 * number)
        if place & 0x40000000:
            place = (place & 0x3FFFFFFF) // 2
            yield main[place : place + max(0, end - start)].decode("cp1252", "replace")
        else:
            yield main[place : place + 2 * max(0, end - start)].decode("utf-16-le", "replace")


def _slides(stream: bytes) -> Iterator[str]:
    at = 0
    while at + 8 <= len(stream):
        version, kind, size = struct.unpack_from("<HHI", stream, at)
        at += 8
        if kind in _SLIDE_CODECS:
            text = stream[at : at + size].decode(_SLIDE_CODECS[kind], "replace")
            yield "" if text == "*" else f"{text} "  # A star holds the place of a date or a number.
        if version & 0xF != 0xF or kind in _MASTERS:  # A container's records follow its header.
            at += size


def _cells(stream: bytes) -> Iterator[str]:
    import xlrd  # Slow to load, and many crawls meet no such file.

    try:
        book = xlrd.open_workbook(
            file_contents=stream, logfile=io.StringIO(), on_demand=True, ragged_rows=True
        )
        for number in range(book.nsheets):
            sheet = book.sheet_by_index(number)
            yield f"{sheet.name} "
            for row in range(sheet.nrows):
                values = (it for it in sheet.row_values(row) if it != "")
                yield "".join(f"{it:.15g} " if isinstance(it, float) else f"{it} " for it in values)
            book.unload_sheet(number)
    except (xlrd.XLRDError, AssertionError) as error:
        raise ValueError(error) from None


def _pieces(content: bytes) -> Iterator[str]:
    streams = dict(read_streams(content, _STREAMS))
    if "WordDocument" in streams:
        yield from _word(streams)
    elif "PowerPoint Document" in streams:
        yield from _slides(streams["PowerPoint Document"])
    elif book := streams.get("Workbook") or streams.get("Book"):
        yield from _cells(book)


def binary_text(content: bytes, most: int) -> tuple[str, bool]:
    """Returns the text, and whether the file could be read in full."""
    pieces, is_whole = [], True
    try:
        for piece in _pieces(content):
            pieces.append(piece[:most])
            if (most := most - len(piece)) <= 0:
                break
    except (OSError, ValueError, LookupError, OverflowError, RecursionError, struct.error):
        is_whole = False
    text = _FIELD_INSTRUCTION.sub("", "".join(pieces))
    return _MARKS.sub(" ", text.replace("\x1e", "-").replace("\x1f", "")), is_whole
