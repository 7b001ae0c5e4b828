"""Filling in a login form, as a browser would."""

from typing import NamedTuple
from urllib.parse import urlencode

from lxml import etree
from w3lib.encoding import html_to_unicode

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


def _kind(control: etree._Element) -> str:
    return control.get("type", "submit" if control.tag == "button" else "text").lower()


def _defaults(controls: list[etree._Element]) -> list[tuple[str, str]]:
    """The values that the form sends unchanged, such as a hidden CSRF token."""
    pairs = []
    pressed = next((it for it in controls if _kind(it) == "submit"), None)
    for control in controls:
        name, kind, value = control.get("name"), _kind(control), control.get("value")
        if not name or kind in _NOT_SENT or control.get("disabled") is not None:
            continue
        if control.tag == "select":
            options = control.findall(".//option[@selected]") or control.findall(".//option")
            pairs += [(name, it.get("value", (it.text or "").strip())) for it in options[:1]]
        elif kind in ("checkbox", "radio"):
            pairs += [(name, value or "on")] if control.get("checked") is not None else []
        elif kind != "submit" or control is pressed:
            pairs.append((name, (control.text if control.tag == "textarea" else value) or ""))
    return pairs


def fill(page: bytes, content_type: str, url: str, fields: dict[str, str]) -> Submission | None:
    """Fill in the password form that best fits `fields`, if there is one. Raises BadURL."""
    charset, text = html_to_unicode(content_type, page, url=url)
    root = etree.fromstring(f"<html>{text}".encode(), etree.HTMLParser(encoding="utf-8"))
    candidates = []
    for form in root.iter("form"):
        controls = list(form.iter("input", "button", "select", "textarea"))
        boxes = [it.get("name") for it in controls if _kind(it) == "password"]
        if fields.keys() & boxes:
            # A form to sign up has the same names, and one more password box.
            fit = len(fields.keys() & {it.get("name") for it in controls}), -len(boxes)
            candidates.append((fit, form, controls))
    if not candidates:
        return None
    _, form, controls = max(candidates, key=lambda candidate: candidate[0])
    pairs = [pair for pair in _defaults(controls) if pair[0] not in fields] + list(fields.items())
    base = next((it.get("href", "") for it in root.iterfind(".//base[@href]")), "")
    action = form.get("action", "").strip()
    target = normalize(action, normalize(base, url), charset) if action else url
    if not is_http(target):
        raise BadURL("not an HTTP URL")
    wants_utf8 = "utf-8" in form.get("accept-charset", "").lower()
    return Submission(target, encoded(pairs, "utf-8" if wants_utf8 else charset))
