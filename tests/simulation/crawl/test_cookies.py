from tests.support.simulation import Web
from tests.support.web import page, response


def test_many_sites_keep_their_own_cookies_across_a_restart(tmp_path):
    sites = [f"http://s{n}.co.uk/" for n in range(200)]
    web = Web(lambda url: response(Set_Cookie=f"own={url[7:].partition('.')[0]}"))
    web.crawl(tmp_path, *sites)
    web = Web(lambda url: page())
    web.crawl(tmp_path, *(site + "again" for site in sites))
    for asked in web.asked:
        assert f"\r\nCookie: own={asked.url[7:].partition('.')[0]}\r\n".encode() in asked.wire
    assert len(web.asked) == 200
