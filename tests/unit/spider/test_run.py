import pytest

from heritrixpy import Spider


def test_a_spider_takes_spaces_and_a_wildcard():
    assert Spider("http://town.test/Old Town/*").base_url == "http://town.test/Old%20Town/"


@pytest.mark.parametrize(
    ("url", "settings", "message"),
    [
        ("http://[bad", {}, "cannot start"),
        ("ftp://a.test/", {}, "cannot start"),
        ("", {}, "cannot start"),
        ("http://a.test/", {"scope.max-hop": 1}, "max-hops"),
        ("http://a.test/", {"scope": {"max-hops": "many"}}, "max-hops"),
    ],
)
def test_wrong_arguments_are_refused_at_once(url, settings, message):
    with pytest.raises(ValueError, match=message):
        Spider(url, settings=settings)
