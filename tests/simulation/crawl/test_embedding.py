"""A file's type and encoding follow from how a page embeds it."""

import pytest

from tests.support.links import ORIGIN
from tests.support.simulation import Web
from tests.support.web import response

START = ORIGIN + "/"
CYRILLIC = "text/html; charset=windows-1251"


@pytest.mark.parametrize(
    "markup, last",
    [
        ("<link rel=stylesheet href=/first#x>", b"a { b: url(/\xe6.png) }"),
        ("<style>@import url(/first);</style>", b"a { b: url(/\xe6.png) }"),
        ("<link rel=stylesheet href=/outer>", b"a { b: url(/\xe6.png) }"),
        ("<iframe src=/first></iframe>", b"<img src=/\xe6.png>"),
    ],
)
def test_through_a_redirect_to_a_file_with_a_wrong_label(tmp_path, markup, last):
    web = Web(
        {
            START: response(markup, mime=CYRILLIC),
            START + "outer": response('@import "first";', mime="text/plain"),
            START + "first": response("", status=302, Location="/last"),
            START + "last": response(last, mime="text/html"),
        }
    )
    web.crawl(tmp_path, START)
    assert START + "%D0%B6.png" in web.urls
