from contextlib import closing

from heritrixpy.frontier import browse
from heritrixpy.frontier.counts import HOST
from heritrixpy.frontier.interface import Batch, UrlCount
from heritrixpy.frontier.store import Store
from heritrixpy.model import CrawlURI
from heritrixpy.urls.seen_keys import fingerprint


def test_a_host_counts_its_ports_and_not_its_namesakes(tmp_path):
    fetched = {"a.test": 1, "a.test:8080": 2, "a.test.invalid": 4, "a.test2:81": 8, "[::1]:81": 16}
    batch = Batch(now=0)
    for authority, urls in fetched.items():
        url = f"http://{authority}/"
        batch.discovered.append(CrawlURI(url, fingerprint(url)))
        batch.counts[HOST, authority] = UrlCount(urls, 0)
    with closing(Store(tmp_path / "frontier.sqlite", writable=True)) as store:
        store.commit(batch)
        total, page = browse.hosts(store, "", "urls", False, 0, 10)
    assert (total, [host.urls for host in page]) == (4, [16, 8, 4, 3])
