import pytest

from heritrixpy.engine.runtime import Runtime
from heritrixpy.http.request import build_request
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import FetchSettings, NetworkSettings, Settings
from heritrixpy.urls.parse import host_of


@pytest.fixture
def client(reactor, wait, tmp_path):
    client = Runtime(reactor).network(NetworkSettings(), str(tmp_path))
    yield client
    wait(client.close)


@pytest.fixture
def fetch(wait, client):
    def fetch(url, address=None, secrets=None, proxy="", **options):
        settings = Settings(fetch=FetchSettings(**options), network=NetworkSettings(proxy=proxy))
        request = build_request(CrawlURI(url, b""), settings, "", secrets)
        return wait(client.fetch, request, address or host_of(url).strip("[]"))

    return fetch
