import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from heritrixpy.extract.document import Links
from heritrixpy.extract.links import Extraction
from heritrixpy.urls.parse import MAX_LENGTH, BadURL, normalize

BASES = ["http://a.test/", "https://a.test:81/b/c.html?d=/e", "http://[::1]//b;c/%7e/"]
PIECES = st.sampled_from(
    [*"aB9_-~.//?\\é: ", "..", "%2e", "//b.test/", "https://b.test/", "http://xn--a.", "//1."]
)


@given(st.sampled_from(BASES), st.lists(PIECES, max_size=6).map("".join))
@example(BASES[1], "/a/b.c/")
@example(BASES[1], "a/../b")
@example(BASES[1], "a//b")
@example(BASES[1], "//b")
@example(BASES[0] + "x" * (MAX_LENGTH - 20) + "/", "too-long.html")
def test_shortcuts_resolve_a_link_as_the_parser_does(base, reference):
    links, extraction = Links(base, 10), Extraction()
    links.add(reference)
    extraction.resolve(links, 10)
    try:
        expected = [normalize(reference, base)]
    except BadURL:
        expected = []
    assert list(extraction.links) == expected


@pytest.mark.parametrize("form", ["/a%sb", "a%sb", "%s", "a?b%s", "//a%sb.test/", "http://a.b/%s"])
def test_shortcuts_spell_each_character_as_the_parser_does(form):
    for code in range(0x100):
        test_shortcuts_resolve_a_link_as_the_parser_does.hypothesis.inner_test(
            BASES[1], form % chr(code)
        )
