"""Links in the binary formats of Office 97 to 2003: doc, xls and ppt.

Each link is a record with a signature of its own, so the streams are searched and not parsed.
"""

import io
import re
import struct
from collections.abc import Iterator

from heritrixpy.extract.document import Links
from heritrixpy.extract.office.fields import add_field, add_formula_target
from heritrixpy.extract.targets import add_file_name, add_target
from heritrixpy.urls.parse import MAX_LENGTH
from heritrixpy.util.regexes import lazy_regex

_STREAMS = ("WordDocument", "Data", "Workbook", "PowerPoint Document")
_ENCRYPTED_STREAMS = ("EncryptedPackage", "EncryptedSummary")

# MS-OSHARED 2.3.7: a hyperlink's target is a moniker, which starts with its class id.
_URL_MONIKER = lazy_regex(re.escape(bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")))
_FILE_MONIKER = lazy_regex(
    re.escape(bytes.fromhex("0303000000000000c000000000000046"))
    + rb"(.)\0..\0\0([^\0]{1,2000}+)\0\xff\xff\xad\xde\0{20}(?:.{4}(..)\0\0\x03\0)?",
    re.S,
)
# MS-PPT 2.10: an ExHyperlinkAtom, perhaps the link's name, and then its target.
_SLIDE_LINK = lazy_regex(rb"\0\0\xd3\x0f\x04\0\0\0.{4}", re.S)
_SLIDE_NAME, _SLIDE_TARGET = b"\0\0\xba\x0f", b"\x10\0\xba\x0f"
# MS-XLS 2.5.198: in a formula, the arguments of HYPERLINK come before its call, which has their
# count. The second may be a string, a cell or a whole number. Spaces are tokens too.
_FORMULA_STRING = lazy_regex(rb"(?:\x19\x40..)?\x17(.)([\0\x01])", re.S)
_FORMULA_VALUE = lazy_regex(rb"(?:\x19\x40..)?(?:[\x24\x44\x64].{4}|\x1e..)", re.S)
_FORMULA_CALL = lazy_regex(rb"(?:\x19\x40..){0,3}[\x22\x42\x62]([\x01\x02])\x67\x01", re.S)
# MS-DOC 2.8.25: a field's instruction stands between two marks, in Windows-1252 or UTF-16.
_FIELDS = {
    "cp1252": lazy_regex(rb"\x13([^\0\x01\x13-\x15]++)[\x01\x14\x15]"),
    "utf-16-le": lazy_regex(
        rb"\x13\0((?: \0)*+[HI]\0(?:(?![\0\x01\x13-\x15]\0)..){1,9000}+)", re.S
    ),
}


def _utf16(stream: bytes, start: int, size: int) -> str:
    text = stream[start : start + min(size, 2 * MAX_LENGTH + 2)].decode("utf-16-le", "replace")
    return text.partition("\0")[0]


def _number(stream: bytes, start: int) -> int:
    return int.from_bytes(stream[start : start + 4], "little")


def _slide_targets(stream: bytes) -> Iterator[str]:
    for link in _SLIDE_LINK.finditer(stream):
        at = link.end()
        if stream.startswith(_SLIDE_NAME, at):
            at += 8 + _number(stream, at + 4)
        if stream.startswith(_SLIDE_TARGET, at):
            yield _utf16(stream, at + 8, _number(stream, at + 4))


def _end_of(string: re.Match[bytes]) -> int:
    return string.end() + string[1][0] * (1 + string[2][0])


def _formula_targets(stream: bytes) -> Iterator[str]:
    for string in _FORMULA_STRING.finditer(stream):
        end = after = _end_of(string)
        if label := _FORMULA_STRING.match(stream, end):
            after = _end_of(label)
        elif value := _FORMULA_VALUE.match(stream, end):
            after = value.end()
        call = _FORMULA_CALL.match(stream, after)
        if call and call[1][0] == 1 + (after > end):
            codec = "utf-16-le" if string[2][0] else "latin-1"
            yield stream[string.end() : end].decode(codec, "replace")


def _add_links(name: str, stream: bytes, links: Links) -> None:
    if name == "WordDocument":
        for codec, pattern in _FIELDS.items():
            for field in pattern.finditer(stream):
                add_field(field[1].decode(codec, "replace"), links)
        return
    if name == "PowerPoint Document":
        for target in _slide_targets(stream):
            add_target(target, links, "hyperlink")
        return
    for url in _URL_MONIKER.finditer(stream):
        add_target(_utf16(stream, url.end() + 4, _number(stream, url.end())), links, "hyperlink")
    if name == "Workbook":
        for target in _formula_targets(stream):
            add_formula_target(target, links)
        for file in _FILE_MONIKER.finditer(stream):
            long_name = _utf16(stream, file.end(), int.from_bytes(file[3] or b"", "little"))
            path = long_name or file[2].decode("cp1252", "replace")
            add_file_name("../" * file[1][0] + path, links, "hyperlink")


def _is_encrypted(name: str, stream: bytes) -> bool:
    if name == "WordDocument":
        return bool(_number(stream, 11) & 1)
    # A FilePass record follows the first one, perhaps after a WriteProtect record.
    return name == "Workbook" and stream[20:26].removeprefix(b"\x86\0\0\0").startswith(b"\x2f\0")


def read_streams(content: bytes, names: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    """Raises OSError if the file is damaged or encrypted."""
    import olefile  # Slow to load, and many crawls meet no such file.

    # olefile trusts these sizes, and would follow a loop of sectors until it had that much.
    fat_sectors, mini_fat_sectors = struct.unpack_from("<I16xI", content, 44)
    if fat_sectors > 109 + len(content) // 2**15 or mini_fat_sectors > len(content) // 512:
        raise OSError("the tables are larger than the file")
    with olefile.OleFileIO(io.BytesIO(content)) as file:
        if any(map(file.exists, _ENCRYPTED_STREAMS)):
            raise OSError("the file is encrypted")
        for name in filter(file.exists, names):
            if max(file.root.size, file.get_size(name)) > len(content):
                raise OSError("a stream is larger than the file")
            stream = file.openstream(name).read()
            if _is_encrypted(name, stream):
                raise OSError("the stream is encrypted")
            yield name, stream
            if len(stream) < file.get_size(name):
                raise OSError("a stream is cut short")
        entries = {it.lower() for it in names} & set(file.root.kids_dict)
        if file.parsing_issues and not entries:
            raise OSError("the directory is damaged")


def add_binary_links(content: bytes, links: Links) -> bool:
    """Returns whether the file could be read in full."""
    try:
        for name, stream in read_streams(content, _STREAMS):
            _add_links(name, stream, links)
    except (OSError, ValueError, IndexError, OverflowError, RecursionError, struct.error):
        return False
    return True
