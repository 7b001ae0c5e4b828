"""The examples of docs/python.md and the README, as they are written."""

import json

import pytest

from tests.support.examples import examples, run_line, run_python
from tests.support.output import responses
from tests.support.recrawls import image
from tests.support.web import page

PAGE = "docs/python.md"


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": page("news/", "team/", "mailto:a@a.test", text="<title>Home</title>"),
            "/news/": page(text="<title>News</title>"),
            "/team/": page(embeds=["ada"], text="<title>Team</title><h2>Ada</h2>"),
            "/team/ada": image("a"),
        }
    )


@pytest.mark.parametrize(
    ("code", "output"),
    list(
        zip(
            examples(PAGE, "python"),
            [
                "/ Home\n/news/ News\n/team/ Team\n",
                "['Ada']\n",
                "mailto:a@a.test\n",
                "3 pages\n0 left\n",
            ],
            strict=True,
        )
    ),
    ids=["callbacks", "iterator", "twisted", "job"],
)
def test_python(site, tmp_path, code, output):
    assert run_python(code, site.url, tmp_path).replace(site.origin, "") == output
    assert ("/news/" in site.targets) != ("should_follow" in code)
    assert (site.url + "team/ada" in responses(tmp_path / "site")) == ("job=" in code)


def test_commands(site, tmp_path):
    for line in "".join(examples(PAGE, "sh")).splitlines():
        run_line(line, site.url, tmp_path)
    assert f'<a href="{site.url}team/">Team</a>' in (tmp_path / "map.html").read_text()
    assert (tmp_path / "sitemap.xml").read_text().count("<loc>") == 3
    assert json.loads((tmp_path / "broken.json").read_text()) == []
