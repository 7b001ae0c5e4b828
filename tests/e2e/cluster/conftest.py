import pytest

from tests.support.nodes import Node, Web
from tests.support.redis import Redis


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def web(serve):
    web = Web(serve)
    yield web
    web.answering.set()


@pytest.fixture
def join(tmp_path, redis, web):
    """join() starts one more node. Unless a test says otherwise, no lease can run out."""
    nodes = []

    def join(urls=None, seeds=None, more=(), **settings):
        number, seeds = len(nodes) + 1, web.seeds if seeds is None else seeds
        settings = {"cluster__lease_seconds": 300} | settings
        nodes.append(
            Node(tmp_path / f"node{number}", number, urls or [redis.url()], seeds, settings)
        )
        return nodes[-1].start(*more)

    yield join
    for node in nodes:
        if node.process.poll() is None:
            node.kill()
