"""URLs in a form for searching, in which the ways to spell the same characters are equal."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from heritrixpy.urls.parse import BadURL, is_fetchable, normalize

# Escapes of what has a meaning in a URL, such as / and &, stay, and so do those of controls.
_ESCAPE = re.compile(rb"%(?=[89a-f][0-9a-f]|2[02789]|3[ce]|5[bde]|60|7[b-e])")
_PUNYCODE = re.compile(r"xn--([a-z0-9-]{1,59})")


@lru_cache(maxsize=16384)
def _label(punycode: str) -> str:
    try:
        return punycode.encode().decode("punycode")
    except UnicodeError:
        return f"xn--{punycode}"


def folded(lowered: bytes) -> str:
    """Decodes escapes and host names, and drops case. `lowered` has been through `bytes.lower`.

    It takes many lines at once, so the work on each escape is left to the codecs.
    """
    if b"%" in lowered:
        literal = _ESCAPE.sub(rb"\\x", lowered.replace(b"\\", b"\\\\"))
        lowered = literal.decode("unicode_escape").encode("latin-1")
    text = lowered.decode(errors="surrogateescape")
    if "xn--" in text:
        text = _PUNYCODE.sub(lambda it: _label(it[1]), text)
    return text if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def spellings(text: str) -> set[str]:
    """What `folded` may give for a URL that holds `text`, as it was typed or pasted."""
    forms = {text}
    if is_fetchable(text.lower()):
        with suppress(BadURL):  # Without its fragment or its default port.
            forms.add(normalize(text).removesuffix("" if text.endswith("/") else "/"))
    encoded = {it.encode(errors="replace") for it in forms}
    composed = unicodedata.normalize("NFC", text)
    for it in (composed, composed.lower(), composed.capitalize(), composed.upper()):
        with suppress(UnicodeError):  # As the links of old Western pages have it.
            encoded.add(it.encode("cp1252"))
    found = {folded(it.lower()) for it in encoded}
    return found | {it.replace(" ", "+") for it in found}
