"""Crawled jobs to index and to pack."""

import pytest

from tests.support.simulation import Web
from tests.support.web import page, response

TARGETS = ["B/?z=1&a=2", "caf%C3%A9", "a%20b/c;d", "x?sid=" + "a" * 32 + "&k"]


def site(url):
    return page(*TARGETS, text=url) if url.endswith(".test/") else response(f"at {url}")


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """One in both formats, and one in ARC alone."""
    root = tmp_path_factory.mktemp("jobs")
    Web(site).crawl(
        root / "one", "https://www.a.test/", "archive.format=both", "archive.max-bytes=2000"
    )
    Web(site).crawl(root / "two", "http://b.test/", "archive.format=arc", "archive.prefix=TWO")
    return root / "one", root / "two"
