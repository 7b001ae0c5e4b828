import pytest

from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.urls.seen_keys import SeenKeys
from heritrixpy.urls.surt import Prefixes, surt

BASE = "http://a.example/d/p"


@pytest.mark.parametrize(
    "text, url",
    [
        ("HTTP://B.Example.:80/a/../b#f", "http://b.example/b"),
        ("\n  x\ty\n ", "http://a.example/d/xy"),
        ("a b\\c?d e", "http://a.example/d/a%20b/c?d%20e"),
        ("//faß.example", "http://xn--fa-hia.example/"),
        ("//a_b.example/%7e//x", "http://a_b.example/%7e//x"),
        ("//user:secret@[::1]:8080", "http://[::1]:8080/"),
        ("http://[email=%22x@a.example/", "http://a.example/"),
        ("mailto:a b", "mailto:a%20b"),
    ],
)
def test_normalize(text, url):
    assert normalize(text, BASE) == url


def test_query_is_in_the_page_s_encoding():
    assert normalize("/é?q=é€中", BASE, "cp1252").endswith("/%C3%A9?q=%E9%80%26%2320013%3B")


@pytest.mark.parametrize("text", ["http://one two/", "//b..example/", "//b:port/", "x" * 9000])
def test_bad_urls(text):
    with pytest.raises(BadURL):
        normalize(text, BASE)


@pytest.mark.parametrize(
    "rule, one, other",
    [
        ("strip-session-ids", "a/p;jsessionid=AB12?x=1", "a/p?x=1"),
        ("strip-session-ids", f"a/p?x=1&sid={'0' * 32}&y=2", "a/p?x=1&y=2"),
        ("strip-session-ids", "a/p?CFID=1&CFTOKEN=2", "a/p"),
        ("lowercase", "a/About", "a/about"),
        ("strip-www", "www2.a/p", "a/p"),
        ("fix-query", "a/p?&x=1", "a/p?x=1"),
    ],
)
def test_each_rule_makes_two_urls_one(rule, one, other):
    urls = f"http://{one}", f"http://{other}"
    assert len(set(map(SeenKeys([rule]), urls))) == 1
    assert len(set(map(SeenKeys([]), urls))) == 2


def test_short_sid_and_www_root_stay_apart():
    key = SeenKeys(["strip-session-ids", "strip-www"])
    assert key("http://a/?sid=1") != key("http://a/?sid=2")
    assert key("http://www.a/") != key("http://a/")


def test_longest_prefix():
    prefixes = Prefixes(["http://(org,", "http://(org,example,)/a/", "http://(org,example,)/a/b/"])
    assert prefixes.longest(surt("https://example.org/A/c")) == "http://(org,example,)/a/"
    assert prefixes.longest(surt("http://z.org/")) == "http://(org,"
    assert prefixes.longest(surt("http://example.com/")) is None
