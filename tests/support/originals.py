"""A site whose recrawls hold revisits, and what a WACZ of them holds."""

import json

import pytest

from tests.support.inline import command
from tests.support.recrawls import A, Changing, chunked, image, tagged
from tests.support.web import page

NAMES = ("same", "tagged", "chunked", "news")


@pytest.fixture
def web(tmp_path):
    """`one` is crawled, and the site has changed since."""
    web = Changing(
        {
            A: tagged(page("dropped", embeds=NAMES)),
            A + "same": image("s"),
            A + "tagged": tagged(image("t")),
            A + "chunked": chunked("k"),
            A + "news": image("monday"),
            A + "dropped": image("p"),
        }
    )
    web.crawl(tmp_path / "one", A)
    return web.next_day({A: tagged(page(embeds=NAMES), '"2"'), A + "news": image("tuesday")})


def packed(*arguments, status=0):
    return json.loads(command("wacz", "--json", *arguments, status=status).stdout)
