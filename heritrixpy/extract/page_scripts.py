"""Which scripts a page has, and whether they seem to build it."""

import re
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from heritrixpy.extract.document import Document
from heritrixpy.extract.dom import Tree, attribute
from heritrixpy.extract.js.reader import fingerprinted
from heritrixpy.extract.js.shapes import Kind, kind_of
from heritrixpy.extract.links import Link
from heritrixpy.model import SCRIPT_FILE, Outlink, PageScripts
from heritrixpy.urls.parse import path_of
from heritrixpy.util.regexes import lazy_regex

SHELL = "-shell"
"""Ends the name of a group of shells."""

_DATA_TYPE = lazy_regex(r"json|template|html|importmap|speculationrules", re.I)
_IMAGE_OR_FONT = lazy_regex(
    r"\.(?:a?png|jpe?g|gif|svg|webp|avif|ico|woff2?|[ot]tf|eot|wasm)$", re.I
)
_FILLED_BY_SCRIPTS = "div[id]:empty, canvas, video, audio"
_DIGITS = lazy_regex(r"\d[\w-]*")
_UNSHOWN = "body :is(script, style, noscript, template)"
_SHELL_LETTERS = 100
_SHELL_LINKS = 200
"""A page with more links than this is taken to be no shell, which saves reading its text."""


def group_of(names: Iterable[str], is_shell: bool = False) -> PageScripts:
    digest = blake2b("\n".join(sorted(set(names))).encode(errors="replace"), digest_size=8)
    return PageScripts(digest.hexdigest() + SHELL * is_shell, is_shell)


def file_name(reference: str) -> str:
    """Pages at different depths spell one script's path differently, and queries hold versions."""
    return reference.partition("?")[0].rpartition("/")[2]


def _is_shell(tree: Tree) -> bool:
    shown = len("".join(tree.body.text().split())) if tree.body else 0
    hidden = sum(len("".join(it.text().split())) for it in tree.css(_UNSHOWN))
    return shown - hidden < _SHELL_LETTERS


def page_scripts(page: Document, links: Mapping[str, Link]) -> PageScripts | None:
    """Pages with the same scripts differ if their markup gives those scripts other things to do.

    Returns None for a page that has no script.
    """
    if not page.may_have_scripts:
        return None
    tree, names = page.tree, []
    for script in tree.css("script"):
        if source := attribute(script, "src"):
            names.append(file_name(source))
        elif not _DATA_TYPE.search(attribute(script, "type")) and (text := script.text()).strip():
            names.append(fingerprinted(text))
    if not names and not tree.css_first("[onload], [onclick]"):
        return None
    names += page.data_attributes
    for element in tree.css(_FILLED_BY_SCRIPTS):
        names.append(f"{element.tag}#{_DIGITS.sub('', attribute(element, 'id'))}")
    return group_of(names, len(links) <= _SHELL_LINKS and _is_shell(tree))


def is_held(link: Outlink) -> bool:
    """Whether a link is a script's guess at something that the browser would ask for by itself.

    A document or a film may be behind a click that no render makes, and so may a page that an
    inline script names. The pages that a library names are mostly its examples.
    """
    if not link.guessed_in.startswith(SCRIPT_FILE):
        return False
    path = path_of(link.url)
    most = Kind.PAGE if link.guessed_in == SCRIPT_FILE else Kind.CODE
    return kind_of(path) <= most or bool(_IMAGE_OR_FONT.search(path))
