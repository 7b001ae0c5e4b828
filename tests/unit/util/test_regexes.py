import re
from importlib import import_module
from pathlib import Path

import pytest

import heritrixpy
from heritrixpy.util.regexes import lazy_regex


def test_it_matches_as_a_compiled_pattern_does():
    pattern = lazy_regex(rb"(a)+", re.I)
    for _ in range(2):
        assert pattern.search(b"a bAa", 1).span() == (3, 5)
    assert (pattern.pattern, pattern.groups, pattern.sub(b"", b"bAd")) == (b"(a)+", 1, b"bd")


def test_it_is_not_compiled_until_it_is_used():
    pattern = lazy_regex("(")
    assert pattern.pattern == "("
    with pytest.raises(re.error):
        pattern.match("")


def test_every_one_of_ours_compiles():
    root, kind, found = Path(heritrixpy.__file__).parent, type(lazy_regex("")), []
    for path in root.rglob("*.py"):
        if "lazy_regex(" in path.read_text():
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            found += _leaves(it for key, it in vars(import_module(name)).items() if key.isupper())
    assert len([re.compile(it.pattern, it.flags) for it in found if isinstance(it, kind)]) > 150


def _leaves(values):
    for it in values:
        if isinstance(it, list | tuple | dict):
            yield from _leaves([*it.items()] if isinstance(it, dict) else it)
        else:
            yield it
