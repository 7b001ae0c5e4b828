import pytest

from heritrixpy.http.cookie_file import parse_cookie_file, unreadable_lines
from heritrixpy.util.errors import UsageError

GOOD = "town.test\tFALSE\t/\tFALSE\t0\tsession\tabc\n"


def only_cookie(line):
    assert unreadable_lines(line.encode()) == []
    (cookie,) = parse_cookie_file(line.encode(), "f")
    return cookie


@pytest.mark.parametrize(
    "line, host",
    [
        (".ads.test\tTRUE\t/\tFALSE\t0\tid\ta;b", "ads.test"),
        (".ads.test\tTRUE\t/\tFALSE\t0\tid\t" + "x" * 9000, "ads.test"),
        ("#HttpOnly_.ads.test\tTRUE\t/\tFALSE\tsoon\tid\t1", "ads.test"),
        (".ads.test\tTRUE\t/\tFALSE\t0\tid\t\x01", "ads.test"),
        (".ads.test\tTRUE\t/\tFALSE\t0\t\t", "ads.test"),
        (".ads.test\tTRUE\t/\tFALSE\t0\tid\tcaf\xe9", "ads.test"),
        ("\tFALSE\t/home/me/\tFALSE\t0\tlocal\t1", ""),
        ("end.of.a.token", ""),
    ],
)
def test_an_odd_line_is_skipped_and_named(line, host):
    content = f"# Netscape HTTP Cookie File\n{line}\n{GOOD}".encode("latin-1")
    assert [it.value for it in parse_cookie_file(content, "f")] == ["abc"]
    assert unreadable_lines(content) == [(2, host)]


@pytest.mark.parametrize(
    "fields, name, value",
    [
        ("\tnameless", "", "nameless"),
        ("my name\tmy value", "my name", "my value"),
        ('prefs\t{"a": 1, "b": "c"}', "prefs", '{"a": 1, "b": "c"}'),
        ('quoted\t"a b"', "quoted", '"a b"'),
        ("cart[0]\ta=b", "cart[0]", "a=b"),
        ("empty", "empty", ""),
        ("extra\t1\t\t", "extra", "1"),
    ],
)
def test_odd_names_and_values_are_kept(fields, name, value):
    cookie = only_cookie(f"town.test\tFALSE\t/\tFALSE\t0\t{fields}")
    assert (cookie.name, cookie.value) == (name, value)


@pytest.mark.parametrize(
    "typed, expires",
    [
        ("1700000000", 1.7e9),
        ("1700000000000", 1.7e9),
        ("1700000000000000", 1.7e9),
        ("13344473600000000", 1.7e9),
        ("1.7E+09", 1.7e9),
        ("253402300799", 253402300799),
        ("-1", float("inf")),
        ("Session", float("inf")),
    ],
)
def test_expiry_in_any_exporters_unit(typed, expires):
    assert only_cookie(f"town.test\tFALSE\t/\tFALSE\t{typed}\tid\t1").expires == expires


@pytest.mark.parametrize(
    "line",
    [
        '"town.test"\t"FALSE"\t"/"\t"FALSE"\t"0"\t"session"\t"abc"',
        "town.test\t0\t\t0\t0\tsession\tabc",
        "https://Town.test/\tFALSE\t/\tFALSE\t0\tsession\tabc",
    ],
)
def test_other_spellings_of_a_line(line):
    assert only_cookie(line) == only_cookie(GOOD)


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'[\n {"domain": "town.test", "name": "id", "value": "s3cret"}]', "is JSON"),
        (b'{"cookies": [{"value": "s3cret"}]}', "is JSON"),
        (b"SQLite format 3\0s3cret", "browser's database"),
    ],
)
def test_another_format_is_named(content, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        parse_cookie_file(content, "f")
    assert "s3cret" not in str(caught.value)
