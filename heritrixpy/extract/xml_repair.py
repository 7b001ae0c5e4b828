"""Makes well-formed XML of a feed or sitemap that a template has pasted together.

libxml2's own recovery drops text, which makes wrong URLs, and stops at a stray end tag.
"""

import html
import re
from collections import Counter
from html.entities import html5

from heritrixpy.util.regexes import lazy_regex

_CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"
_NAME = r"[A-Za-z_][\w.:-]*+"
_CONTROLS = lazy_regex(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PIECE = lazy_regex(
    rf"(?P<cdata>{_CDATA})|(?P<style><\?xml-stylesheet\s[^<>]*+>)|<!--.*?(?:-->|\Z)|<[?!][^<>]*+>"
    rf"""|<(?P<slash>/?)(?P<name>{_NAME})(?P<rest>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>=]++|=){{0,99}}+)>"""
    r"|(?P<text>.[^<]*+)",
    re.S | re.A,
)
_ATTRIBUTE = lazy_regex(rf"""({_NAME})(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""", re.A)
_AMPERSAND = lazy_regex(r"&(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w++;)?")
_NEVER_CLOSED = frozenset({"br", "hr", "img", "input", "wbr"})


def _character(reference: re.Match[str]) -> str:
    name = reference[1] or ""
    return html.unescape(reference[0]) if name[:1] == "#" else html5.get(name, reference[0])


def _escaped(text: str) -> str:
    """Escapes text anew. It may have HTML's entities, and an & that starts none."""
    return html.escape(_CONTROLS.sub("", _AMPERSAND.sub(_character, text)))


def _start_tag(name: str, rest: str) -> str:
    attributes = {key: "".join(value) for key, *value in reversed(_ATTRIBUTE.findall(rest))}
    written = (f' {key}="{_escaped(value)}"' for key, value in reversed(attributes.items()))
    return f"<{name}{''.join(written)}>"


def repaired(text: str) -> tuple[str, list[str]]:
    """Returns the XML under a new root, and the names of the elements that were never closed.

    The new root lets notices, and further documents, stand before and after the real one.
    """
    pieces, open_names = ["<repaired>"], []
    counts: Counter[str] = Counter()
    last_tag = 1
    for piece in _PIECE.finditer(_CONTROLS.sub("", text)):
        name = piece["name"]
        if piece["text"]:
            pieces.append(_escaped(piece["text"]))
        elif piece["cdata"]:
            pieces.append(html.escape(piece["cdata"][9:].removesuffix("]]>")))
        elif piece["style"]:
            pieces.append(piece["style"].rstrip("?>") + "?>")
        elif name and not piece["slash"]:
            is_empty = piece["rest"].endswith("/")
            pieces.append(_start_tag(name, piece["rest"].removesuffix("/")))
            if is_empty or name.lower() in _NEVER_CLOSED:
                pieces.append(f"</{name}>")
            else:
                open_names.append(name)
                counts[name] += 1
        elif name:
            while counts[name]:
                closed = open_names.pop()
                counts[closed] -= 1
                pieces.append(f"</{closed}>")
                if closed == name:
                    break
        if name:
            last_tag = len(pieces)
    # Text after the last tag may be half a URL.
    pieces[last_tag:] = [f"</{name}>" for name in reversed(open_names)]
    return "".join(pieces) + "</repaired>", open_names
