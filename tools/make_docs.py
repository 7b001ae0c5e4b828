"""Writes the parts of docs/ that come from the code. With --check, names those that are stale."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args, get_origin

import msgspec

from heritrixpy.control.operations import OPERATIONS, result_type
from heritrixpy.control.session import READ_ONLY
from heritrixpy.job.status import Stats
from heritrixpy.policy.scope.chain import RULES
from heritrixpy.policy.scope.rule import Predicate
from heritrixpy.service.results import Done
from heritrixpy.settings.schema import OVERRIDABLE, Section, Settings
from heritrixpy.util.arguments import parameters

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.S)


def settings() -> Iterator[str]:
    for section in msgspec.structs.fields(Settings):
        if not (isinstance(section.type, type) and issubclass(section.type, Section)):
            continue
        yield f"## [{section.encode_name}]\n\n{inspect.getdoc(section.type)}\n"
        yield "| Key | Default | Meaning |\n|---|---|---|"
        defaults = section.type()
        for key in msgspec.structs.fields(section.type):
            value = getattr(defaults, key.name)
            shown = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
            meaning = key.type.__metadata__[-1].description
            names = {section.encode_name, f"{section.encode_name}.{key.encode_name}"}
            mark = " †" if names & set(OVERRIDABLE) else ""
            default = "" if value is None else f"`{shown}`"
            yield f"| `{key.encode_name}`{mark} | {default} | {meaning} |"
        yield ""


def rules() -> Iterator[str]:
    yield "| Rule | Options | Effect or test |\n|---|---|---|"
    for name, rule in RULES.items():
        options = [it.encode_name for it in msgspec.structs.fields(rule) if it.name != "decision"]
        mark = " ‡" if issubclass(rule, Predicate) else ""
        listed = ", ".join(f"`{option}`" for option in options)
        yield f"| `{name}`{mark} | {listed} | {inspect.getdoc(rule)} |"


def options(
    operation: str, given: list[tuple[str, str]], described: dict[tuple[str, str], str]
) -> Iterator[str]:
    """Options that an operation shares with an earlier one are only named, if they are many."""
    by_origin: dict[str, list[tuple[str, str]]] = {}
    for option in given:
        by_origin.setdefault(described.setdefault(option, operation), []).append(option)
    for origin, group in by_origin.items():
        if origin != operation and len(group) > 3:
            yield f"- As for `{origin}`: {', '.join(f'`{it.split()[0]}`' for it, _ in group)}."
        else:
            yield from (f"- `{usage}`: {text}" for usage, text in group)


def operations() -> Iterator[str]:
    described: dict[tuple[str, str], str] = {}
    for name, operation in OPERATIONS.items():
        given = parameters(operation)
        usage = " ".join([name, *(it.usage for it in given if it.positional)])
        yield f"### `{usage}`\n\n{inspect.getdoc(operation)}\n"
        if flags := [(it.usage, it.text) for it in given if not it.positional]:
            yield from options(name, flags, described)
            yield ""
        result = result_type(operation)
        if result is Done:
            continue
        item = get_args(result)[0] if get_origin(result) is list else result
        fields = ", ".join(f"`{it}`" for it in getattr(item, "__struct_fields__", ()))
        shape = "[stats](service.md#stats)" if item is Stats else fields or "values by name"
        yield f"Result: {'' if item is result else 'a list of '}{shape}.\n"


def read_only() -> Iterator[str]:
    yield ", ".join(f"`{name}`" for name in OPERATIONS if name in READ_ONLY) + "."


GENERATORS: dict[str, Callable[[], Iterator[str]]] = {
    "settings": settings,
    "rules": rules,
    "operations": operations,
    "read-only": read_only,
}


def fill(block: re.Match[str]) -> str:
    return block[1] + "".join(f"{line}\n" for line in GENERATORS[block[2]]()) + block[3]


def main() -> None:
    for page in sorted(DOCS.rglob("*.md")):
        current = BLOCK.sub(fill, page.read_text())
        if current != page.read_text() and "--check" in sys.argv:
            print(f"{page.relative_to(DOCS.parent)} is stale; run tools/make_docs.py")
        elif current != page.read_text():
            page.write_text(current)


if __name__ == "__main__":
    main()
