"""Word's fields and spreadsheets' formulas, which read the same in every container."""

import re

from heritrixpy.extract.document import Links
from heritrixpy.extract.targets import add_file_name, add_target
from heritrixpy.model import Hop
from heritrixpy.util.regexes import lazy_regex

# The switches \l, \o, \t, \c and \* take an argument, which is not the target.
_FIELD = lazy_regex(
    r"\s*+(HYPERLINK|INCLUDEPICTURE|INCLUDETEXT)\b\s*+"
    r'(?:\\[lotc*]\s*+(?:"[^"]*+"|\S++)\s*+|\\[a-z!]\s++)*+(?:"([^"]*+)"|([^\s"\\]\S*+))',
    re.I,
)
_FORMULA = lazy_regex(r'\bHYPERLINK\(\s*+"((?:[^"]|"")*+)"\s*+[,;)]', re.I)


def add_field(instruction: str, links: Links) -> None:
    if field := _FIELD.match(instruction):
        name, target = field[1].upper(), (field[2] or field[3] or "").replace("\\\\", "\\")
        if name == "HYPERLINK":
            add_target(target, links, name)
        else:
            add_file_name(target, links, name, Hop.EMBED)


def add_formula_target(target: str, links: Links) -> None:
    if not target.startswith("["):  # [Book.xlsx]Sheet!A1 is a place in an open workbook.
        add_target(target, links, "HYPERLINK")


def add_formula(formula: str, result: str, links: Links) -> None:
    """Add the targets of HYPERLINK(). One that is computed is known only if the cell shows it."""
    targets = _FORMULA.findall(formula)
    for target in targets:
        add_formula_target(target.replace('""', '"'), links)
    if not targets and "HYPERLINK(" in formula.upper() and re.fullmatch(r"https?://\S++", result):
        add_target(result, links, "HYPERLINK")
