"""Text into a page's encoding, for queries and forms, as the WHATWG Encoding standard has it.

Python's codecs differ from it in hundreds of characters. So each table is made by turning round
the decoder that pages are read with, which does follow the standard.
"""

from functools import cache
from unicodedata import normalize

from w3lib.encoding import to_unicode

# The first bytes of the pairs that may be written. Others are only ever read.
_LEADS = {
    "cp932": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
    "euc_jp": [0x8E, *range(0xA1, 0xFF)],
    "big5hkscs": [*range(0xA1, 0xFF)],
    **dict.fromkeys(("gbk", "gb18030", "cp949"), range(0x81, 0xFF)),
}
_ROMAN = {"\xa5": b"\\", "\u203e": b"~"}
_FULL_WIDTH = {code: normalize("NFKC", chr(code)) for code in range(0xFF61, 0xFF9E)}
_FULL_WIDTH |= {0xFF9E: "\u309b", 0xFF9F: "\u309c"}
# Where a character has two codes the first is written, except for these.
_BIG5_LAST = "\u2550\u255e\u2561\u256a\u5341\u5345"


@cache
def _table(charset: str) -> dict[str, bytes]:
    singles = [bytes([byte]) for byte in range(0x80, 0x100) if charset != "gb18030"]
    pairs = [bytes([lead, byte]) for lead in _LEADS.get(charset, ()) for byte in range(0x40, 0xFF)]
    table: dict[str, bytes] = {}
    for code in singles + pairs:
        character = to_unicode(code, charset)
        is_first = character not in table or (charset == "big5hkscs" and character in _BIG5_LAST)
        if is_first and len(character) == 1 and character != "\ufffd":
            table[character] = code
    if charset in ("cp932", "euc_jp"):
        table |= _ROMAN | {"\u2212": table["\uff0d"]}
    return table


def _encoded(character: str, charset: str) -> bytes | None:
    if character.isascii():
        return character.encode()
    rest = character.encode(charset, "ignore") if charset == "gb18030" else None
    return _table(charset).get(character) or rest


def _iso_2022_jp(text: str) -> list[bytes | str]:
    pieces: list[bytes | str] = []
    mode = b"(B"
    for character in text.translate(_FULL_WIDTH):
        code, wanted = _encoded(character, "euc_jp"), b"(J" if mode == b"(J" else b"(B"
        if code and code[0] > 0xA0:
            code, wanted = bytes(byte & 0x7F for byte in code), b"$B"
        elif character in _ROMAN or character in "\\~":
            wanted = b"(J" if character in _ROMAN else b"(B"
        elif not character.isascii():
            code = None
        pieces += [b"\x1b" + wanted if wanted != mode else b"", code or character]
        mode = wanted
    return pieces if mode == b"(B" else [*pieces, b"\x1b(B"]


def encode(text: str, charset: str, missing: bytes = b"&#%d;") -> bytes:
    """Encode text in a charset as w3lib names it. `missing` formats a character that it lacks."""
    if charset.startswith("utf") or charset == "replacement":
        return text.encode(errors="replace")
    if charset == "iso2022_jp":
        pieces = _iso_2022_jp(text)
    else:
        pieces = [_encoded(character, charset) or character for character in text]
    return b"".join(missing % ord(it) if isinstance(it, str) else it for it in pieces)
