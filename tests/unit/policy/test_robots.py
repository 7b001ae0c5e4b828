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


@pytest.mark.parametrize(
    "content",
    [
        *(
            (mark + "User-agent: *\r\nDisallow: /é\r\n").encode(encoding)
            for mark in ("", "\ufeff")
            for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
        ),
        "\ufeffUser-agent: *\nDisallow: /é\n#".encode("utf-16-le")[:-1],
        *(
            mark + "User-agent: *\nDisallow: /é".encode()
            for mark in (b"\xef", b"\xef\xbb", b"\xbb\xbf", b"\xef\xbb\xbf" * 2, "ï»¿".encode())
        ),
        b"\xff\xfeUser-agent: *\nDisallow: /\xc3\xa9",
        "\ufeffUser-agent: *\nDisallow: /é".encode("utf-16-le")[1:],
        "\ufeffUser-agent: *\nDisallow: /é".encode("utf-16-be")[1:],
        "User-agent: *\n\ufeffDisallow: /é".encode(),
        "User-agent: *\n\u00a0 Disallow: /é".encode(),
        *(
            f"{name} *\nDisallow: /é".encode()
            for name in ("useragent:", "User agent :", "User Agent", "user_agent:", "User-agents:")
        ),
        *(
            f"User-agent: *\n{name}: /é".encode()
            for name in ("Dissallow", "dissalow", "DISALOW", "diasllow", "disallaw", "Disallowed")
        ),
    ],
)
def test_imperfect_files(content):
    rules = robots.parse(content, "heritrixpy")
    assert rules.forbidding("/%C3%A9") == (2, "/é", False)
    assert not rules.forbidding("/e")


@pytest.mark.parametrize(
    "text, delay",
    [
        (ALL + "Crawl-delay: 2\n\nUser-agent: other\nCrawl-delay: 90", 2),
        (ALL + "Sitemap: /map.xml\nUser-agent: other\nCrawl-delay: 90", 0),
        (ALL + "Host: a.example\nUser-agent: other\nCrawl-delay: 90", 0),
        ("User-agent: other\nCrawl-delay: 90\n" + ALL + "Disallow: /a", 0),
        (ALL + "Crawl-delay: 90\nUser-agent: heritrixpy\nCrawl-delay: 3", 3),
        (ALL + "# and: this one\n\nUser-agent: other\nDisallow: /a\nCrawl delay: 4", 4),
    ],
)
def test_crawl_delay_is_for_the_agents_right_above_it(text, delay):
    assert robots.parse(text.encode(), "heritrixpy").crawl_delay == delay


def test_sitemap_lines():
    text = "Site-map: /a\nsitemaps : http://b.example/b.xml # c\nSitemap <a href=/c>\nSitemap:"
    assert robots.sitemaps(text.encode("utf-16")) == ["/a", "http://b.example/b.xml"]


def test_many_rules_take_the_room_of_their_file_and_keep_their_lines():
    lines = [f"Disallow: /shelf/{number}/*.pdf$" for number in range(4000)]
    text = "\n".join(["User-agent: *", *lines])
    rules = robots.parse(text.encode(), "heritrixpy")
    assert len(rules.rules) < 1.2 * len(text)
    for number in range(0, 4000, 37):
        assert rules.forbidding(f"/shelf/{number}/a.pdf")[:2] == (number + 2, lines[number][10:])
        assert not rules.forbidding(f"/shelf/{number}/a.pdf?b")


def test_hostile_robots_txt():
    def parse_delay(digits):
        return robots.parse(b"User-agent: *\nCrawl-delay: " + b"1" * digits + b"x", "a")

    assert in_linear_time(parse_delay, 10**6).crawl_delay == 0
    rules = robots.parse(b"User-agent: *\n" + b"Disallow: /*ab\n" * 2000, "a")
    assert rules.forbidding("/" + "a" * 2000) is None
    assert "too many wildcards" in rules.forbidding("/" + "a" * 8000).text
