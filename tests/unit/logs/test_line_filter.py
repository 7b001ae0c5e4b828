"""Which lines of crawl.log a query finds, and how many it says there are."""

import pytest

from heritrixpy.logs import backwards, counting
from heritrixpy.logs.line_filter import LineFilter
from heritrixpy.service import log_search
from heritrixpy.service.log_search import LogQuery, search_log
from heritrixpy.util.errors import UsageError


def line(url, status=200, via="-", mime="text/html", hops="L"):
    return (
        f"2027-01-04T09:30:00.000Z {status:5d}        404 {url} {hops} {via} {mime} #001 - - - -\n"
    )


def found(lines, **query):
    lines = [it if it.endswith("\n") else line(it) for it in lines]
    return LineFilter(**query).matching("".join(lines).encode())


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("café", "http://a.test/caf%C3%A9"),
        ("café", "http://a.test/caf%c3%a9"),
        ("CAFÉ", "http://a.test/caf%C3%A9"),
        ("café", "http://a.test/CAF%C3%89"),
        ("café", "http://a.test/cafe%CC%81"),
        ("cafe\u0301", "http://a.test/caf%C3%A9"),
        ("café", "http://a.test/?q=caf%E9"),
        ("caf%c3%a9", "http://a.test/caf%C3%A9"),
        ("caf%C3%A9", "http://a.test/café"),
        ("caf%C3", "http://a.test/caf%C3%A9"),
        ("annual report", "http://a.test/Annual%20Report.pdf"),
        ("annual report", "http://a.test/?q=annual+report"),
        ("l'été", "http://a.test/?q=l%27%C3%A9t%C3%A9"),
        ("%20", "http://a.test/a%20b"),
        ("%2F", "http://a.test/?to=%2f"),
        ("100%", "http://a.test/100%25"),
        ("ЮГ", "http://a.test/%D1%8E%D0%B3"),
        ("東京", "http://a.test/%0A%zz\\%E6%9D%B1%E4%BA%AC"),
        ("Bücher", "http://xn--bcher-kva.test/"),
        ("bücher.test", "dns:xn--bcher-kva.test"),
        ("xn--bcher", "http://xn--bcher-kva.test/"),
        ("http://bücher.test:80/café#top", "http://xn--bcher-kva.test/caf%C3%A9"),
    ],
)
def test_a_url_is_found_as_people_write_it(text, url):
    others = ["http://a.test/cafe", "http://xn--999999999.test/%0a%C3%BC", "http://a.test/annual"]
    assert found([*others, url, *others], text=text) == [3]


HOSTS = [
    line("http://127.0.0.2/"),
    line("https://127.0.0.2:8443/"),
    line("http://127.0.0.20/", via="http://127.0.0.2/"),
    line("http://a.test/?to=http://127.0.0.2/"),
    line("dns:a.test", 1),
    line("https://a.test/"),
    line("http://www.a.test/"),
    line("dns:a.test.example", 1),
    line("ftp://xn--bcher-kva.test/"),
    line("http://[::1]:81/"),
]


@pytest.mark.parametrize(
    ("host", "numbers"),
    [
        ("127.0.0.2", [0, 1]),
        ("127.0.0.2:8443", [1]),
        ("127.0.0.2:80", [0]),
        ("A.test.", [3, 4, 5]),
        ("a.test:443", [4, 5]),
        ("https://a.test/page", [3, 4, 5]),
        ("bücher.test", [8]),
        ("::1", [9]),
        ("[::1]:81", [9]),
        ("dns:", [4, 7]),
        ("test", []),
    ],
)
def test_a_host_is_that_host_alone(host, numbers):
    assert found(HOSTS, host=host) == numbers


@pytest.mark.parametrize("host", ["a b", "a..test", "a.test:99999", "gopher://a.test", "\udc80"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(UsageError, match="is not a host"):
        LineFilter(host=host)


def test_a_type_is_sought_in_its_own_field():
    lines = [line("http://a.test/image/png"), line("http://a.test/", mime="image/png")]
    lines += [line("http://a.test/", mime="image/png2"), line("http://a.test/", mime="no-type")]
    assert found(lines, mime="IMAGE/PNG") == [1]
    assert found(lines, mime="image/*") == [1, 2]
    assert found(lines, mime="no-type") == [3]


def test_the_words_for_statuses():
    lines = [line("http://a.test/", it) for it in (200, 500, -2, -9998)]
    lines += [line("http://a.test/robots.txt", hops="LP")]
    assert found(lines, status="fetched") == [0, 1]
    assert found(lines, status="no-response") == [2]
    assert found(lines, status="disregarded") == [3]


def test_the_count_of_a_long_log_says_when_it_is_whole(tmp_path, monkeypatch):
    for module, name in ((counting, "_BLOCK"), (backwards, "_BLOCK")):
        monkeypatch.setattr(module, name, 300)
    for name in ("MOST_BYTES", "_BYTES_BESIDE_A_PAGE"):
        monkeypatch.setattr(log_search, name, 5000)
    (log := tmp_path / "logs/crawl.log").parent.mkdir()
    lines = [line(f"http://{'ab'[n % 2]}.test/{n}") for n in range(400)]

    def totals():
        query = LogQuery(tmp_path, host="a.test")
        pages = [search_log(query, None, 5)]
        while not pages[-1].is_counted:
            pages.append(search_log(query, 0, 5))
        return [it.total for it in pages]

    log.write_text("".join(lines) + lines[0][:-9])
    assert 5 < len(steps := totals()) == len(set(steps))
    assert steps[-1] == 200
    log.write_text("".join(lines + lines[:10]))
    assert totals() == [205]
    log.write_text("".join(lines[1::2] * 3 + lines[:20]))  # Cut back, and then grown again.
    assert totals()[-1] == 10


def test_problems_are_paged_and_counted_across_steps(tmp_path, monkeypatch):
    rows = [(n, line(f"http://{'ab'[n % 2]}.test/{n}")[:-1].encode()) for n in range(25, 0, -1)]

    def ten_at_a_time(job, only_failed, before):
        rest = [it for it in rows if before is None or it[0] < before]
        return rest[:10], rest[9][0] if rest[10:] else 0

    monkeypatch.setattr(log_search, "problem_lines", ten_at_a_time)
    query = LogQuery(tmp_path, status="failed", host="a.test")
    pages = [search_log(query, None, 3)]
    while pages[-1].cursor:
        pages.append(search_log(query, int(pages[-1].cursor), 3))
    assert [it for page in pages for it in page.lines] == [it.decode() for _, it in rows[1::2]]
    assert not any(it.is_counted for it in pages)
    for _ in range(2):
        counts = [search_log(query, 0, 3) for _ in range(3)]
        assert [(it.total, it.is_counted) for it in counts] == [(5, False), (10, False), (12, True)]
