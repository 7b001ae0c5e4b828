import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritrixpy.seeds import parse_file, parse_lines, parse_near

CLEAN = "# Ours\nexample.org\n\nhttps://bücher.example/a # why\n+http://(org,other,\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\n\u00a0 ").encode(),
        CLEAN.replace("example.org", '"EXAMPLE.ORG"').replace("https", "HTTPS").encode(),
    ],
)
def test_file_reads_the_same_however_it_was_saved(content):
    found = parse_file(content, "seeds.txt")
    assert found.lines() == [
        "http://example.org",
        "https://xn--bcher-kva.example/a",
        "+http://(org,other,",
    ]
    assert found.problems == []


@pytest.mark.parametrize(
    "line, prefixes",
    [
        ("example.org", ["http://(org,example,"]),
        ("http://example.org/", ["http://(org,example,)/"]),
        ("https://www.example.org/a/b.html#x", ["http://(org,example,www,)/a/"]),
        ("http://example.org:8080/A/", ["http://(org,example,:8080)/a/"]),
        ("http://127.0.0.2/", ["http://(127.0.0.2)/"]),
        ("127.0.0.1:81", ["http://(127.0.0.1:81)"]),
    ],
)
def test_prefixes(line, prefixes):
    assert parse_lines([line], "").seeds[0].prefixes == prefixes


@pytest.mark.parametrize("line", ["http://h/2 Library site", "http://http://example.org/"])
def test_ambiguous_line_is_not_guessed_at(line):
    found = parse_lines([line], "line")
    assert (found.seeds, len(found.problems)) == ([], 1)


def test_every_bad_line_is_reported_and_the_rest_is_kept():
    lines = [
        "http://b...",
        "a.example",
        "URL",
        "ftp://c/",
        "d.example, http://e/",
        "http://u:secret@f/",
    ]
    found = parse_file("\n".join(lines).encode() + b"\nb\xfccher.example", "s.txt")
    assert found.lines() == ["http://a.example"]
    assert [it.split(":")[0] for it in found.problems] == [f"s.txt, line {n}" for n in "134567"]
    assert "secret" not in found.problems[4] and "UTF-8" in found.problems[5]


@given(
    st.sampled_from(["http://", "https://"]),
    st.sampled_from(
        [
            "a.org",
            "a.org.",
            "a..org",
            "a",
            "1.5",
            "010.0.0.1",
            "192.0.2.1",
            "192.0.2.256",
            "xn--a.org",
        ]
    ),
    st.sampled_from(["", ":", ":80", ":8080", ":0081", ":65536", "://b.org"]),
    st.sampled_from(["", "/", "/a/b.html", "/a/.", "/a/../b", "//", "/%2e", "/%zz"]),
)
def test_a_tidy_line_reads_as_it_does_with_a_remark(scheme, host, port, path):
    line = scheme + host + port + path
    assert parse_lines([line], "line") == parse_lines([f"{line} # why"], "line")


@pytest.mark.parametrize(
    "line, prefix",
    [
        ("-http://(test,town,)/calendar/", "http://(test,town,)/calendar/"),
        ("-http://town.test/calendar/", "http://(test,town,)/calendar/"),
        ("- https://town.test/Calendar", "http://(test,town,)/calendar"),
        ("-town.test", "http://(test,town,"),
    ],
)
def test_minus_line_is_an_exclusion(line, prefix):
    found = parse_file(line.encode(), "s.txt")
    assert (found.seeds, found.problems, found.exclusions) == ([], [], [prefix])
    assert parse_lines(found.lines(), "") == found == parse_near(line.encode(), "town.test")
