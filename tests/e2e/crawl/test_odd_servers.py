"""Odd responses, from the socket to other people's readers."""

from warcio.archiveiterator import ArchiveIterator

from heritrixpy.http.response import MAX_HEAD_BYTES
from tests.support.commands import crawl, heritrixpy
from tests.support.output import check_sound, log, responses, statuses
from tests.support.responses import CHUNKED, CUT, FRAMED, OK, TO_THE_CLOSE
from tests.support.web import CLOSE, drip, page


def test_each_is_archived_as_it_came(tmp_path, serve):
    wires = FRAMED | TO_THE_CLOSE | CUT
    targets = {name: f"/{number}" for number, name in enumerate(wires)}
    pages = {targets[name]: [wires[name], *[CLOSE] * (name not in FRAMED)] for name in wires}
    pages["/cut"] = [CHUNKED + b"99\r\n<html><a href=/found>", CLOSE]
    site = serve(pages | {"/": page(*pages)})
    crawl(tmp_path, site.url)
    check_sound(tmp_path)
    archived, lines = responses(tmp_path), log(tmp_path)
    for name, target in targets.items():
        record = archived[site.origin + target]
        assert record.block.strip(), name
        assert wires[name].endswith(record.block), name
        assert record.block == wires[name] or name.endswith(("first", "blank line")), name
        assert record.fields.get("WARC-Truncated") == ("disconnect" if name in CUT else None)
    assert len({lines[site.origin + target].digest for target in targets.values()}) == 1
    assert "/found" in site.targets

    with open(next((tmp_path / "warcs").iterdir()), "rb") as file:
        codes = [
            record.http_headers.get_statuscode()
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
            and record.rec_headers["WARC-Target-URI"] == site.origin + targets["103 first"]
        ]
    assert codes == ["200"]


def test_robots_txt_that_never_ends(tmp_path, serve):
    site = serve({"/robots.txt": drip(OK + b"Content-Length: 9999999\r\n\r\n", b"#" * 999, 0.01)})
    crawl(tmp_path, site.url, status=1, robots__timeout_seconds=3, retry__attempts=1)
    assert statuses(tmp_path)[site.url] == -61
    assert site.targets == ["/robots.txt"]


def test_headers_past_the_limit_are_archived_as_far_as_it(tmp_path, serve):
    wire = OK + b"X: y\r\n" * 200_000 + b"\r\n"
    site, closed = (
        serve({"/": page("big"), "/big": wire}),
        serve({"/robots.txt": wire}, "127.0.0.2"),
    )
    summary = crawl(tmp_path, site.url, closed.url, retry__attempts=1).stdout
    record = responses(tmp_path)[site.url + "big"]
    assert (record.block, record.fields["WARC-Truncated"]) == (wire[:MAX_HEAD_BYTES], "length")
    assert log(tmp_path)[site.url + "big"].annotations == "headers-too-large,lenTrunc"
    assert f"1  cut-short-length     {site.url}big" in summary
    assert closed.targets == ["/robots.txt"], "rules that never came do not permit everything"
    heritrixpy("verify", tmp_path)
