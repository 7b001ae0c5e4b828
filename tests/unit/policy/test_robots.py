import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.policy import robots
from tests.support.growth import in_linear_time

ALL = "User-agent: *\n"


@pytest.mark.parametrize(
    "text, forbidden, allowed",
    [
        ("\ufeff" + ALL + "Disallow: /", "/", "/robots.txt"),
        (ALL + "Disallow: /*?*", "/a?b", "/a"),
        (ALL + "Disallow: /\nAllow: /$", "/a", "/"),
        (ALL + "Disallow: /a/\nDisallow: /a/b", "/a/c", "/a"),
        (ALL + "Disallow: /a\nAllow: /a\nDisallow: /ab", "/ab", "/a"),
        (ALL + "Disallow: /*.gif$", "/a.gif.gif", "/a.gif?x"),
        (ALL + "Disallow: /%7Ex/é", "/~x/%c3%a9", "/~x%2F%C3%A9"),
        (ALL + "Disallow: /a|b\nAllow: /a%7cb/c", "/a%7Cb", "/a|b/c"),
        (ALL + "Disallow: /" + "*a" * 20 + "*b", "/" + "a" * 99 + "b", "/" + "a" * 5000),
        (ALL + "Disallow: /a\nUser-agent: HeritrixPy/1.0\nDisallow: /b", "/b", "/a"),
        ("User-agent: heritrix\nDisallow: /a\n" + ALL + "Disallow: /b", "/b", "/a"),
        (ALL + "Disallow: /a\nUser-agent: x\nDisallow: /c\n" + ALL + "Disallow: /b", "/b", "/c"),
        ("Disallow: /a\r" + ALL + "Crawl-delay: 1\rUser-agent: x\rdisallow : /b # no", "/b", "/a"),
    ],
)
def test_matching(text, forbidden, allowed):
    rules = robots.parse(text.encode(), "heritrixpy")
    assert rules.forbidding(forbidden)
    assert not rules.forbidding(allowed)


PATH = st.text("/ab.?", max_size=6).map("/".__add__)
RULES = st.lists(st.tuples(st.booleans(), st.from_regex(r"/[/ab.?*]{0,4}\$?", fullmatch=True)))


@settings(max_examples=3 * settings.default.max_examples)
@given(RULES, st.lists(PATH, min_size=5), st.sampled_from(["\n", "\r", "\r\n", " # c\n\n"]))
def test_agrees_with_a_literal_reading_of_rfc_9309(rules, paths, line_end):
    lines = [f"{'Allow' if allow else 'disallow'}: {pattern}" for allow, pattern in rules]
    parsed = robots.parse(line_end.join(["User-agent: *", *lines]).encode(), "heritrixpy")
    for path in paths:
        matching = [
            (len(re.sub(r"\*+", "*", pattern)), allow)
            for allow, pattern in rules
            if re.match(re.escape(pattern).replace(r"\*", ".*").replace(r"\$", "$"), path)
        ]
        assert (parsed.forbidding(path) is None) == max(matching, default=(0, True))[1]


NOISE = [
    b"Allow",
    b"Disallow",
    b"Crawl-delay",
    b"Sitemap",
    b"User-agent",
    *(bytes([it]) for it in b":*$%/#\n\r 1.\0\xff"),
]


@given(st.lists(st.sampled_from(NOISE)).map(b"".join), PATH)
def test_no_bytes_can_undo_a_group_that_names_us(noise, path):
    content = noise + b"\nDisallow:\nUser-agent: heritrixpy\nDisallow: /"
    parsed = robots.parse(content, "heritrixpy")
    assert parsed.forbidding(path)
    assert parsed.crawl_delay == 0
    assert robots.parse(noise, "heritrixpy").crawl_delay >= 0


def test_hostile_robots_txt():
    def parse_delay(digits):
        return robots.parse(b"User-agent: *\nCrawl-delay: " + b"1" * digits + b"x", "a")

    assert in_linear_time(parse_delay, 10**6).crawl_delay == 0
    rules = robots.parse(b"User-agent: *\n" + b"Disallow: /*ab\n" * 2000, "a")
    assert rules.forbidding("/" + "a" * 2000) is None
    assert "too many wildcards" in rules.forbidding("/" + "a" * 8000).text
