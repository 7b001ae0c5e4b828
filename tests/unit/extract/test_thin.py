from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.extract.thin import thinned
from tests.support.links import found

RAW = ["script", "STYLE", "iframe", "title", "textarea", "xmp", "noembed", "noscript", "plaintext"]
PIECES = [
    *(
        f"<{slash}{name}{end}"
        for name in RAW
        for slash in ("", "/")
        for end in (">", ">", " ", "/>")
    ),
    *("<p>", "</p>", '<p class="', "<a ", "<img ", "<br/>", "<svg>", "<body ", "</html>", "</a "),
    *("<!--", "-->", "--!>", "<!-->", "<!doctype ", "<?x ", "<![CDATA[", "]]>", "</", "<3"),
    *("<", ">", ">", '"', "'", "=", "/", " ", "\n", "\v", "\0", "x", "&amp;", "é"),
    *("href=", "src=N", 'href="N"', "<a href=N>", "<a href='N>'>", '"/N.png"', "url(N)"),
    *('<a href="', '<a class="c" href="N', '">', '" id="i">', "#", "&#35;"),
    *('<a href="N">', '<a href="#N">', "<span>", "</span>", "<title>N</title>", "<td class="),
    *('<p style="', '<meta name="keywords" content="', '<meta http-equiv="refresh" content="0;N'),
    *("javascript:", "'/N.js'"),
]


@settings(max_examples=30 * settings.default.max_examples)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_parser_finds_the_same_links_in_what_is_left(pieces):
    page = "<body>" + "".join(it.replace("N", str(n)) for n, it in enumerate(pieces)) + "<a href=z>"
    with patch("heritrixpy.extract.html.thinned", str):
        expected = found(page)
    assert found(page) == expected


def test_only_tags_that_may_hold_links_are_left():
    page = '<p class="a">text <!-- <a href=no> --><A href=x>y</A><script>a<b</script></p>'
    assert thinned(page) == "<A href=x /><script>a<b</script>"


def test_anchors_to_one_page_are_left_once():
    page = '<a class="c" href="x#1">1</a><a href="y">2</a><a href="x#2" title="t">3</a>'
    assert thinned(page) == '<a heritrixpy-hrefs="x y" />'
