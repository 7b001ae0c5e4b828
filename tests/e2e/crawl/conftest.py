from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import pytest

from tests.support.commands import heritrixpy
from tests.support.nginx import confined, serving_manual


@pytest.fixture(scope="session")
def crawled_manual(tmp_path_factory):
    """crawled_manual(package, scheme) is a crawl that tests share, and so must not change.

    It has the `job`, the `url` that is still served, and the `requests` that the crawl made.
    """

    @cache
    def crawled_manual(package, scheme):
        directory = tmp_path_factory.mktemp("manual")
        url = servers.enter_context(serving_manual(package, scheme, directory))
        heritrixpy(*confined(directory / "manual", url))
        requests = (directory / "access.log").read_text().splitlines()
        return SimpleNamespace(job=directory / "manual", url=url, requests=requests)

    with ExitStack() as servers:
        yield crawled_manual
