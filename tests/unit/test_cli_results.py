"""A result with no text of its own is still printed."""

from msgspec import Struct

from heritrixpy.cli.results import as_text


class Size(Struct):
    types: int
    name: str


def test_new_type_of_result_prints_its_fields():
    assert as_text(Size(1, "a"), {}).splitlines() == ["types = 1", "name = a"]
    assert as_text([Size(1, "a")], {}).split() == ["TYPES", "NAME", "1", "a"]
