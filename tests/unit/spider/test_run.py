from heritrixpy import Spider


def test_a_spider_takes_spaces_and_a_wildcard():
    assert Spider("http://town.test/Old Town/*").base_url == "http://town.test/Old%20Town/"
