import pytest

from heritrixpy.http.cookie_file import parse_cookie_file
from heritrixpy.http.cookies import MAX_COOKIES, Jar
from heritrixpy.util.errors import UsageError

NOW = 1_800_000_000
URLS = {
    "same": "http://www.a.co.uk/d/p",
    "port": "http://www.a.co.uk:81/d/",
    "secure": "https://www.a.co.uk/d",
    "root": "http://www.a.co.uk/dd",
    "below": "http://x.www.a.co.uk/d/",
    "above": "http://a.co.uk/d/",
}


@pytest.mark.parametrize(
    "line, sent_to",
    [
        ("a=1", "same port secure"),
        ("a=1; Path=/; Secure", "secure"),
        ("a=1; DOMAIN=.A.co.uk", "same port secure below above"),
        ("a=1; Domain=; Path=x; Expires=never; Max-Age=x", "same port secure"),
        ("a=1; Expires=Thu, 01-Jan-70 00:00:01 GMT; Max-Age=" + "9" * 400, "same port secure"),
        ("a=1; Expires=Thu, 01-Jan-70 00:00:01 GMT", ""),
        ("a=1\na=; Max-Age=0", ""),
        *(
            (line, "")
            for line in ("a=1; Domain=co.uk", "a=1; Domain=b.co.uk", "a=1; Domain=w.a.co.uk")
        ),
        *((line, "") for line in ("a", "=1", "", "a=1\rB: c", "a=\0", "a=" + "1" * 5000)),
    ],
    ids=lambda value: value[:30],
)
def test_where_a_cookie_goes(line, sent_to):
    jar = Jar("a.co.uk")
    jar.store(URLS["same"], line, NOW)
    assert [name for name, url in URLS.items() if jar.header(url, NOW)] == sent_to.split()


def test_jar_and_header_are_capped():
    jar = Jar("a.co.uk")
    jar.store(URLS["same"], "\n".join(f"n{n}={'v' * 100}" for n in range(5000)), NOW)
    assert len(jar.cookies) == MAX_COOKIES
    assert jar.cookies[-1].name == "n4999"
    assert 7000 < len(jar.header(URLS["same"], NOW)) <= 8000


FILE = """# Netscape HTTP Cookie File

.Example.com\tTRUE\t/\tFALSE\t0\twide\t1
#HttpOnly_www.example.com\tFALSE\t/a b\tTRUE\t1900000000.5\tnarrow\tx y=é
example.com:8080\tfalse\t/\tfalse\t\tempty\t
"""


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        FILE.replace("\t", "    ").encode("utf-8-sig"),
    ],
)
def test_cookie_file(content):
    cookies = parse_cookie_file(content, "f")
    assert [(it.name, it.value, it.domain, it.host_only, it.path, it.secure) for it in cookies] == [
        ("wide", "1", "example.com", False, "/", False),
        ("narrow", "x y=\xc3\xa9", "www.example.com", True, "/a b", True),
        ("empty", "", "example.com", True, "/", False),
    ]
    assert [it.expires for it in cookies] == [float("inf"), 1900000000.5, float("inf")]


@pytest.mark.parametrize(
    "line",
    [
        '[{"name": "s3cret"}]',
        "id=s3cret",
        "a.example\tTRUE\t/\tTRUE\t0\tid\ts3cret\0",
        "a.example\tTRUE\t/\tTRUE\t0",
    ],
)
def test_what_is_no_cookie_file_is_refused_unquoted(line):
    with pytest.raises(UsageError, match="f, line 2: not a cookie") as caught:
        parse_cookie_file(f"#\n{line}".encode(), "f")
    assert "s3cret" not in str(caught.value)
