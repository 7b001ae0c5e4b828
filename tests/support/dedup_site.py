"""A site that was crawled once and indexed."""

import pytest

from tests.support.inline import command
from tests.support.recrawls import A, Changing, image
from tests.support.web import page

WWW = "http://www.a.test/"


@pytest.fixture
def web(tmp_path):
    """The first crawl is done and indexed, and the site has changed since."""
    names = ("same", "moved?v=1", "changed", "mirrored")
    web = Changing({A: page(*names, "text"), A + "text": page("leaf")}, latency=1.5)
    web.pages |= {A + name: image(name) for name in names}
    web.crawl(tmp_path / "one", A)
    command("dedupdigest", "-s", tmp_path / "one/logs/crawl.log", tmp_path / "index")
    return web.next_day(
        {
            A: page("same", "changed", "mirror", "text", embeds=[WWW + "moved/?v=2"]),
            A + "same": image("same", X_Day="2"),
            A + "changed": image("different"),
            A + "mirror": image("mirrored"),
            WWW + "moved/?v=2": image("moved?v=1"),
        }
    )
