"""Captures that replay tools would misread or miss."""

import gzip
from pathlib import Path

import pytest

from heritrixpy.urls.replay_key import replay_key
from tests.support.browser import chromium
from tests.support.commands import program, run
from tests.support.inline import command
from tests.support.output import check_sound, responses
from tests.support.recrawls import A, Changing, originals
from tests.support.replay import (
    entries,
    in_chunks,
    listed_pages,
    packed_captures,
    packed_members,
    replaying,
    replaying_wacz,
    warc_record,
)
from tests.support.web import response

OLD = {
    A + "old": b"<html><title>Old</title>\n\n<p>HTTP/0.9</p></html>",
    A + "line": b"one line",
    A + "a.gif": b"GIF89a\r\n\r\n" + bytes(range(256)) * 4000,
}
FORM, JSON = "application/x-www-form-urlencoded", "application/json"
PART = b'--b\r\nContent-Disposition: form-data; name="q"\r\n\r\n%s\r\n--b--\r\n'
POSTS = [
    *(
        (FORM, b"q=" + it)
        for it in (b"1", b"2", b"a+b%26c%C3%A9", b"%0D%0A3", b"\xff", b"x" * 5000)
    ),
    *(
        (JSON, b'{"a": [1, {"b": null, "a": %s}]}' % it)
        for it in (b"2.0", b"true", b'""', b'"x y"')
    ),
    *(("text/plain", it) for it in (b'{"t": 1}', b"words")),
    *(("multipart/form-data; boundary=b", PART % it) for it in (b"one", b"two\r\nlines")),
    ("application/octet-stream", b"\0\xfb\xff"),
    (FORM, b""),
]


def test_http_09_answers_replay_and_are_archived_as_they_came(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    web = Changing(OLD | {A + "twin": response("one line")})
    web.crawl(one, *OLD, A + "twin", "dedup.within-crawl=true")
    check_sound(one)
    assert {url: responses(one)[url].block for url in OLD} == OLD
    web.next_day().crawl(two, *OLD, "dedup.since=../one", "archive.prefix=two")
    assert originals(one) == originals(two) == {}
    command("verify", one, two)
    with replaying(tmp_path, one) as replayers:
        for replay in replayers:
            assert {url: replay(url).read() for url in OLD} == OLD
            types = [replay(url).headers.get_content_type() for url in OLD]
            assert types == ["text/html", "text/plain", "image/gif"]
    indexed = [it["url"] for _, _, it in entries((tmp_path / "ours.cdxj").read_text())]
    assert sorted(indexed) == sorted(url for url in responses(one) if url.startswith(A))


def test_http_09_response_without_a_resource_record_replays_from_the_wacz(tmp_path):
    (tmp_path / "a.warc").write_bytes(b"".join(warc_record("response", *it) for it in OLD.items()))
    assert "3 HTTP/0.9 responses" in command("cdxj", tmp_path).stderr
    command("wacz", tmp_path, "-o", tmp_path / "a.wacz")
    with replaying_wacz(tmp_path / "a.wacz") as replay:
        assert {url: replay(url).read() for url in OLD} == OLD
    assert listed_pages(tmp_path / "a.wacz") == {"old": "Old"}


def test_irregular_responses_are_packed_in_the_syntax_that_viewers_need(tmp_path):
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    regular = head + b"2\r\nhi\r\n0\r\n\r\n"
    typed = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nhi"
    wires = {
        A + "lf": (typed.replace(b"\r", b""), typed),
        A + "bare": (b"HTTP/1.0 200 OK\r\n\r\nhi", typed),
        A + "extension": (head + b"2;a=b\r\nhi\r\n0\r\n\r\n", regular),
        A + "space": (head + b"2 \nhi\n0\n\n", regular),
        A + "capital": (regular.replace(b"chunked", b"Chunked"), regular),
    }
    web = Changing({url: it[0] for url, it in wires.items()})
    web.crawl(tmp_path / "one", *wires)
    command("wacz", tmp_path / "one")
    found = packed_captures(tmp_path / "one/one.wacz")
    for url, (_, expected) in wires.items():
        assert found[url].partition(b"\r\n\r\n")[2] == expected + b"\r\n\r\n"
    web.next_day().crawl(tmp_path / "two", *wires, "dedup.since=../one")
    assert set(originals(tmp_path / "two")) == set(wires) - {A + "bare"}
    command("wacz", tmp_path / "two")
    with replaying_wacz(tmp_path / "two/two.wacz") as replay:
        assert {replay(url).read() for url in wires} == {b"hi"}
    command("verify", tmp_path / "two/two.unpacked/archive")


@pytest.mark.parametrize("way", ["within-crawl=true", "since=../one", "index-location=../index"])
def test_duplicate_replays_whatever_the_framing_and_coding_of_its_original(tmp_path, way):
    texts = [b"3\r\nabc\r\n0\r\n\r\nrest", b"2;x\r\nab\r\n", b" 0x1 \r\nz\r\n", b"0\r\n", b"words"]
    pairs = {}
    for number, text in enumerate(texts):
        plain, framed = response(text, mime="image/png"), in_chunks(text)
        pairs[f"{A}{number}/up"] = (plain, framed, text)
        text += b"!"
        pairs[f"{A}{number}/down"] = (in_chunks(text), response(text, mime="image/png"), text)
    zipped, other = (gzip.compress(it, mtime=0) for it in (b"first", b"second"))
    coded = response(other, mime="image/png", Content_Encoding="gzip")
    pairs[A + "coded"] = (
        response(zipped, mime="image/png"),
        in_chunks(zipped, b"Content-Encoding: gzip\r\n"),
        b"first",
    )
    pairs[A + "file"] = (coded, response(other, mime="image/png"), other)
    web = Changing({url: it[0] for url, it in pairs.items()})
    web.crawl(tmp_path / "one", *pairs)
    command("dedupdigest", tmp_path / "one", tmp_path / "index")
    ending = "2" * ("within" in way)
    later = {url + ending: it[1] for url, it in pairs.items()}
    seeds = dict.fromkeys([*pairs, *later])
    web.next_day(later).crawl(tmp_path / "two", *seeds, f"dedup.{way}", "archive.prefix=two")
    assert {A + it + ending for it in ("4/up", "coded", "file")} <= set(originals(tmp_path / "two"))
    with replaying(tmp_path, tmp_path / "one", tmp_path / "two") as (_, replay):
        assert {url: replay(url + ending).read() for url in pairs} == {
            url: it[2] for url, it in pairs.items()
        }


def test_revisit_that_was_written_with_the_wrong_framing_replays_from_the_wacz(tmp_path):
    text = b"3\r\nabc\r\n0\r\n\r\nrest"
    plain, framed, content = response(text), in_chunks(text), b""
    for url, first, second in [(A + "up", plain, framed), (A + "down", framed, plain)]:
        fields = {"WARC_Payload_Digest": "sha1:X"}
        content += warc_record("response", url, first, **fields)
        fields |= {"WARC_Refers_To_Target_URI": url, "WARC_Refers_To_Date": "2027-01-04T09:30:00Z"}
        head = second[: second.index(b"\r\n\r\n") + 4]
        content += warc_record("revisit", url + "2", head, **fields)
    (tmp_path / "a.warc").write_bytes(content)
    command("wacz", tmp_path / "a.warc", "-o", tmp_path / "a.wacz")
    with replaying_wacz(tmp_path / "a.wacz") as replay:
        assert [replay(A + it).read() for it in ("up2", "down2")] == [text, text]


def test_viewer_finds_each_url_as_a_browser_spells_it(tmp_path, monkeypatch):
    monkeypatch.setattr("heritrixpy.replay.members._LINES_IN_A_MEMBER", 2)
    marks = [it for it in map(chr, range(0x21, 0x7F)) if not it.isalnum() and it not in "#%\\"]
    targets = [form.format(it) for it in marks for form in ("p{}q", "r?s{}t")]
    targets += ["d/", "d-1", "d-2", "d-3", "d.4", "d.5", "e%2Cf", "e%7Bf", "e-1", "e-2", "e-3"]
    urls = [A + it for it in targets]
    content = b"".join(gzip.compress(warc_record("response", it, response(it))) for it in urls)
    (tmp_path / "a.warc.gz").write_bytes(content)
    command("wacz", tmp_path / "a.warc.gz", "-o", tmp_path / "a.wacz")
    script = """return arguments[0].map(text => {
        const url = new URL(text).href, lower = new URL(url.toLowerCase());
        return [url, "test,a)" + lower.pathname + lower.search.split("&").sort().join("&")];
    })"""
    with chromium(tmp_path) as browser:
        asked = browser.execute_script(script, urls)
    members, found = packed_members(tmp_path / "a.wacz"), packed_captures(tmp_path / "a.wacz")
    for recorded, (url, key) in zip(urls, asked, strict=True):
        start = max((it for it in members if it < f"{key} 9999"), default=min(members))
        assert url in [it["url"] for it in members[start]]
        assert found[url].endswith(f"{recorded}\r\n\r\n".encode())
    assert A + "p%7Cq" in found
    assert A + "p|q" in found


def exchanges(order):
    """A GET and all the POSTs, to one URL."""
    pairs = []
    for number, (mime, body) in enumerate([*POSTS, ("", None)]):
        start = "GET /api HTTP/1.1" if body is None else "POST /api HTTP/1.1"
        head = f"{start}\r\nContent-Type: {mime}\r\nContent-Length: {len(body or b'')}\r\n\r\n"
        asked, answered = {"WARC_Record_ID": f"<q{number}>"}, {"WARC_Record_ID": f"<r{number}>"}
        if order == "request first":
            answered["WARC_Concurrent_To"] = asked["WARC_Record_ID"]
        elif order != "unlinked":
            asked["WARC_Concurrent_To"] = answered["WARC_Record_ID"]
        request = warc_record("request", A + "api", head.encode() + (body or b""), **asked)
        answer = warc_record("response", A + "api", response(f"answer {number}"), **answered)
        pairs.append([request, answer] if order == "request first" else [answer, request])
    return b"".join(it for row in (zip(*pairs) if order == "apart" else pairs) for it in row)  # noqa: B905


def test_each_post_has_its_own_key_wherever_its_request_record_is(tmp_path):
    keys = []
    for order in ("request first", "unlinked", "apart", "request last"):
        (tmp_path / "a.warc").write_bytes(exchanges(order))
        lines = entries(command("cdxj", tmp_path / "a.warc", "-o", "-").stdout)
        keys.append([key for key, _, _ in sorted(lines, key=lambda it: int(it[2]["offset"]))])
    assert all(it == keys[0] for it in keys)
    assert len(set(keys[0])) == len(POSTS) + 1
    bodies = {it.get("requestBody"): it.get("method") for _, _, it in lines}
    assert bodies["q=a+b%26c%C3%A9"] == bodies["a=1&b=null&a.2_=x+y"] == "POST"
    command("wacz", tmp_path / "a.warc", "-o", tmp_path / "a.wacz")
    with replaying_wacz(tmp_path / "a.wacz") as replay:
        answers = [replay(A + "api", body, mime).read() for mime, body in [*POSTS, (None, None)]]
    assert answers == [b"answer %d" % number for number in range(len(POSTS) + 1)]
    run(program("cdx-indexer"), "-j", "-p", "-o", tmp_path / "theirs", tmp_path / "a.warc")
    assert keys[0] == [it[0] for it in entries((tmp_path / "theirs").read_text())]


def test_resource_records_are_indexed_and_replay(tmp_path):
    urls = [A + "file.html", f"urn:view:{A}", "urn:text:https://www.A.test/B/?z=1&a=%41"]
    urls += ["ftp://www.a.test:21/A/", "file:///A/b.txt", "metadata://a.test/wget.log"]
    content = [warc_record("resource", it, b"<title>T</title>", "text/html") for it in urls]
    content.append(warc_record("resource", "urn:x:crawl", b"a: b", "application/warc-fields"))
    (tmp_path / "a.warc").write_bytes(b"".join(content))
    lines = entries(command("cdxj", tmp_path / "a.warc", "-o", "-").stdout)
    assert {(it["url"], it["mime"]) for _, _, it in lines} == {(it, "text/html") for it in urls}
    python = Path(program("wayback")).with_name("python")
    script = "import sys, surt\nfor url in sys.argv[1:]: print(surt.surt(url))"
    assert list(map(replay_key, urls)) == run(python, "-c", script, *urls).stdout.split()
    command("wacz", tmp_path / "a.warc", "-o", tmp_path / "a.wacz")
    assert listed_pages(tmp_path / "a.wacz") == {"file.html": "T"}
    with replaying_wacz(tmp_path / "a.wacz") as replay:
        assert [replay(it).read() for it in urls[:2]] == [b"<title>T</title>"] * 2
