from tests.support.beans_xml import job as job
from tests.support.simulation import Web
from tests.support.web import page


def test_it_crawls(job):
    web = Web({"http://a.example/": page("/private/x", "//b.example/", "//c.example/")})
    web.crawl(job.path)
    assert {url for url in web.urls if "robots" not in url} == {
        "http://a.example/",
        "http://b.example/",
    }
    assert (web.gaps("a.example")[0], web.gaps("b.example")[0]) == (3, 10)
