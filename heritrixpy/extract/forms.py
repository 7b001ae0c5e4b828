"""Filling in a login form, as a browser would."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from w3lib.encoding import html_to_unicode

from heritrixpy.extract.dom import Node, Tree, attribute, base_of, parse_start
from heritrixpy.urls.charsets import encode
from heritrixpy.urls.parse import BadURL, is_http, normalize

_NOT_SENT = ("button", "reset", "file", "image")


class Submission(NamedTuple):
    action: str
    body: bytes


def encoded(pairs: list[tuple[str, str]], charset: str = "utf-8") -> bytes:
    return urlencode(
        [(encode(it, charset), encode(value, charset)) for it, value in pairs]
    ).encode()


def _kind(control: Node) -> str:
    return attribute(control, "type", "submit" if control.tag == "button" else "text").lower()


def _defaults(controls: list[Node]) -> list[tuple[str, str]]:
    """The values that the form sends unchanged, such as a hidden CSRF token."""
    pairs = []
    pressed = next((it for it in controls if _kind(it) == "submit"), None)
    for control in controls:
        name, kind, value = attribute(control, "name"), _kind(control), attribute(control, "value")
        if not name or kind in _NOT_SENT or "disabled" in control.attrs:
            continue
        if control.tag == "select":
            options = control.css("option[selected]") or control.css("option")
            pairs += [(name, attribute(it, "value", it.text().strip())) for it in options[:1]]
        elif kind in ("checkbox", "radio"):
            pairs += [(name, value or "on")] if "checked" in control.attrs else []
        elif kind != "submit" or control is pressed:
            pairs.append((name, control.text() if control.tag == "textarea" else value))
    return pairs


def _forms(tree: Tree) -> Iterator[tuple[Node, list[Node]]]:
    """Each form with its controls.

    The parser leaves a form empty if it stands between a table's rows. As in a browser, it
    then has the controls that follow it.
    """
    found: list[tuple[Node, list[Node]]] = []
    for element in tree.css("form, input, button, select, textarea"):
        if element.tag == "form":
            found.append((element, []))
        elif found:
            found[-1][1].append(element)
    for form, following in found:
        is_emptied = form.parent and form.parent.tag in ("table", "tbody", "tfoot", "thead", "tr")
        yield form, following if is_emptied else form.css("input, button, select, textarea")


def fill(page: bytes, content_type: str, url: str, fields: dict[str, str]) -> Submission | None:
    """Fill in the password form that best fits `fields`, if there is one. Raises BadURL."""
    charset, text = html_to_unicode(content_type, page, url=url)
    tree = parse_start(text)
    candidates = []
    for form, controls in _forms(tree):
        boxes = [attribute(it, "name") for it in controls if _kind(it) == "password"]
        if fields.keys() & boxes:
            # A form to sign up has the same names, and one more password box.
            fit = len(fields.keys() & {attribute(it, "name") for it in controls}), -len(boxes)
            candidates.append((fit, form, controls))
    if not candidates:
        return None
    _, form, controls = max(candidates, key=lambda candidate: candidate[0])
    pairs = [pair for pair in _defaults(controls) if pair[0] not in fields] + list(fields.items())
    action = attribute(form, "action").strip()
    target = normalize(action, base_of(tree, url, charset), charset) if action else url
    if not is_http(target):
        raise BadURL("not an HTTP URL")
    wants_utf8 = "utf-8" in attribute(form, "accept-charset").lower()
    return Submission(target, encoded(pairs, "utf-8" if wants_utf8 else charset))
