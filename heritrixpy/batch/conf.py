"""Nutch's conf directory: finding its files, and reading the properties in them."""

import os
import re
from collections.abc import Container
from pathlib import Path

from lxml import etree

from heritrixpy.util.errors import UsageError
from heritrixpy.util.progress import ProgressListener

_VARIABLE = re.compile(r"\$\{([^}$\s]+)\}")
_MOST_EXPANSIONS = 20


def conf_directory() -> Path:
    named = os.environ.get("NUTCH_CONF_DIR")
    if named and not Path(named).is_dir():
        raise UsageError(f"NUTCH_CONF_DIR is {named}, which is not a directory")
    return Path(named or "conf")


def find_file(name: str, stock_names: Container[str]) -> Path | None:
    """Returns the file's path. A missing file is an error unless it has one of the stock names."""
    for path in (Path(name), conf_directory() / name) if name else ():
        if path.exists():
            return path
    if not name or name in stock_names:
        return None
    raise UsageError(f"{name} is neither here nor in {conf_directory()}")


def parse_xml(content: bytes, name: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(content.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise UsageError(f"{name} is not valid XML: {error.msg}") from None


def properties_in(path: Path, listener: ProgressListener) -> dict[str, str]:
    """Returns the properties in a Hadoop configuration file, which need not exist."""
    if not path.exists():
        return {}
    root = parse_xml(path.read_bytes(), str(path))
    for it in root.iter("{*}include"):
        listener.say(f"Warning: {path}, line {it.sourceline}: an included file is not read")

    def part(element: etree._Element, name: str) -> str:
        return element.findtext("{*}" + name, element.get(name, "")).strip()

    return {part(it, "name"): part(it, "value") for it in root.iter("{*}property")}


def expanded(name: str, properties: dict[str, str]) -> str:
    """Returns a property's value, with each ${other} replaced as Hadoop does."""
    value = properties[name]
    for _ in range(_MOST_EXPANSIONS):
        if not (variable := _VARIABLE.search(value)):
            return value
        if variable[1] not in properties:
            break
        value = value.replace(variable[0], properties[variable[1]], 1)
    raise UsageError(f"{name} holds a ${{...}} that no property fills in; write the value itself")
