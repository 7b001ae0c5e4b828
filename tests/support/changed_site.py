"""A site that has changed since it was crawled."""

import pytest

from tests.support.recrawls import A, Changing, image, tagged
from tests.support.web import page, response

SINCE = "dedup.since=../one"


@pytest.fixture
def web(tmp_path):
    web = Changing(
        {
            A: tagged(page("deep", "news", "deleted", "failing", "shy", embeds=["logo"])),
            A + "deep": tagged(page("untagged")),
            A + "untagged": response("no validator"),
            A + "news": tagged(page("unlinked")),
            A + "shy": tagged(page("private", text='<meta name="robots" content="nofollow">')),
            A + "logo": tagged(image("logo")),
            **{A + name: response(name) for name in ("deleted", "failing", "unlinked")},
        }
    )
    web.crawl(tmp_path / "one", A)
    return web.next_day(
        {
            A + "news": tagged(page("fresh", "copy"), '"2"'),
            A + "fresh": response("fresh"),
            A + "copy": tagged(response("logo" * 100, mime="image/x-copy")),
            A + "deleted": None,
            A + "failing": response("sorry", 500),
        }
    )
