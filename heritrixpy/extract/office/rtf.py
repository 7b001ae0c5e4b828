"""Links in Rich Text Format files, which have them as Word's fields."""

import codecs
import re

from heritrixpy.extract.document import Links
from heritrixpy.extract.office.fields import add_field
from heritrixpy.util.regexes import lazy_regex

_CODE_PAGE = lazy_regex(rb"\\ansicpg(\d{1,5})")
_INSTRUCTION = lazy_regex(rb"\\fldinst\b((?:[^\\]++|\\(?!fldrslt|fldinst|datafield).)*+)", re.S)
# A Unicode character is followed by a stand-in for old readers.
_MARKUP = lazy_regex(
    r"(?P<bytes>(?:\\'[0-9a-fA-F]{2})++)|\\u(?P<unit>-?\d{1,5}) ?(?:\\'..|[^\\{}])?"
    r"|\\(?P<escaped>[\\{}])|\\[a-zA-Z]++-?\d*+ ?|\\.|[{}\r\n]",
    re.S,
)


def codec_of(content: bytes) -> str:
    declared = _CODE_PAGE.search(content, 0, 1000)
    try:
        return codecs.lookup(f"cp{int(declared[1]) if declared else 1252}").name
    except LookupError:
        return "cp1252"


def add_rtf_links(content: bytes, links: Links) -> bool:
    """Returns whether the file has its end."""
    codec = codec_of(content)

    def meaning(markup: re.Match[str]) -> str:
        if markup["bytes"]:
            return bytes.fromhex(markup["bytes"].replace("\\'", "")).decode(codec, "replace")
        return chr(int(markup["unit"]) % 2**16) if markup["unit"] else markup["escaped"] or ""

    for instruction in _INSTRUCTION.finditer(content):
        units = _MARKUP.sub(meaning, instruction[1].decode(codec, "replace"))
        add_field(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), links)
    opened = content.count(b"{") - content.count(b"\\{")
    # Braces in binary data do not pair up.
    return b"\\bin" in content or content.count(b"}") >= opened
