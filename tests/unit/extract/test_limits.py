"""Below the limits, no link is lost, and time and memory are linear."""

import gzip
import tracemalloc

import pytest
import tinycss2
from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.extract.css import add_css_links
from heritrixpy.extract.document import Links
from tests.support.growth import in_linear_time
from tests.support.links import found


def test_long_urls_are_whole_and_data_urls_are_no_links():
    long = "/" + "x" * 3000
    assert found(f'<img src="data:,{"A" * 11_000_000}" data-src="{long}.png">') == f"E:{long}.png"


def test_sitemap_of_the_largest_size():
    entries = b"".join(b"<url><loc>\n /%d </loc></url>" % n for n in range(50_000))
    assert (
        found(gzip.compress(b"<urlset>" + entries, 1), "application/x-gzip").count("M:") == 50_000
    )


def test_large_style_sheet_takes_little_memory():
    sheet = ".a { color: red; margin: 0 1px }\n" * 30_000 + "b { c: url(/d) }"
    tracemalloc.start()
    try:
        assert found(sheet, "text/css") == "E:/d"
        assert tracemalloc.get_traced_memory()[1] < 5 * len(sheet)
    finally:
        tracemalloc.stop()


CSS = [
    *(*"{}\\;\n ", "/*", "*/", '"}N"', "'\\'}'", '@import "N";', "'url(N)'", "rgb(0)", " x"),
    *("url(N)", "URL( N} )", "url(/*N)", "url(N\\))", 'url("N}")', 'image-set("N" 1x)'),
    *(" \\75 rl(N)", "url(N\\2f\\61)", "url(N N)", ' src("N")'),
    ' image-set("N" type("a/b"), url(Nb) 2x, "Nc" 3x)',
]


def urls_among(tokens, strings_are_urls=False):
    """What a complete tokenizer finds."""
    is_import = False
    for token in tokens:
        if token.type == "url" or (token.type == "string" and (strings_are_urls or is_import)):
            yield token.value
        elif token.type == "function":
            yield from urls_among(token.arguments, token.lower_name in ("url", "src", "image-set"))
        elif token.type.endswith(" block"):
            yield from urls_among(token.content)
        if token.type != "whitespace":
            is_import = token.type == "at-keyword" and token.lower_value == "import"


@settings(max_examples=5 * settings.default.max_examples)
@given(st.lists(st.sampled_from(CSS), max_size=12))
def test_scanning_css_loses_no_link_that_a_tokenizer_finds(pieces):
    sheet = "".join(piece.replace("N", f"n{number}") for number, piece in enumerate(pieces))
    links = Links("", 100)
    add_css_links(sheet, links, "")
    expected = set(urls_among(tinycss2.parse_component_value_list(sheet, skip_comments=True)))
    scanned = {reference for reference, _ in links.found}
    assert expected <= scanned
    assert scanned == expected or "\\" in pieces or "*/" in pieces or " x" in pieces


@pytest.mark.parametrize(
    "mime, start, unit, end",
    [
        ("text/html", "<i data-src='", ".", "{'>"),
        ("text/html", "<i srcset='a", ", ", "'>"),
        ("text/html", "<meta http-equiv=refresh content='1", " ", "'>"),
        *(
            ("text/html", "", unit, "")
            for unit in ("<", "<a ", "<!--", '<a x="', "<script>", "<svg ")
        ),
        *(
            ("text/css", "\\a", unit, "")
            for unit in ("url(", "/* ", "image-set(", "@import ", "@namespace '", "(", "\\75")
        ),
        *(("text/html", "<i data-x='", unit, "'>") for unit in ("a.", "/ ", "a 1")),
        ("application/xhtml+xml", "", "<a x='", ""),
        *(("text/xml", "<urlset>", unit, "") for unit in ("<![CDATA[", "&#a")),
    ],
)
def test_hostile_document(mime, start, unit, end):
    in_linear_time(lambda count: found(start + unit * count + end, mime), 2_000_000 // len(unit))
    assert found("<a href=/next>") == "L:/next"
