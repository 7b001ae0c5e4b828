"""Below the limits, no link is lost, and time and memory are linear."""

import gzip
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.extract import css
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
    *(*"{}\\;\n ", "/*", "*/", '"}N"', "'\\'}'", '@import "N";'),
    *("url(N)", "URL( N} )", "url(/*N)", "url(N\\))", 'url("N}")', 'image-set("N" 1x)'),
]


@settings(max_examples=5 * settings.default.max_examples)
@given(st.lists(st.sampled_from(CSS), max_size=12))
def test_reading_css_by_rules_loses_no_link(pieces):
    sheet = "".join(piece.replace("N", f"n{number}") for number, piece in enumerate(pieces))
    with patch.object(css, "add_css_links", css._add_links):
        whole = found(sheet, "text/css")
    assert set(whole.split()) <= set(found(sheet, "text/css").split())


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
        *(("text/css", "\\a", unit, "") for unit in ("url(", "/* ")),
        *(("text/xml", "<urlset>", unit, "") for unit in ("<![CDATA[", "&#a")),
    ],
)
def test_hostile_document(mime, start, unit, end):
    in_linear_time(lambda count: found(start + unit * count + end, mime), 2_000_000 // len(unit))
    assert found("<a href=/next>") == "L:/next"
