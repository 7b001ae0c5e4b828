import gzip
import shutil

import pytest

from tests.support.inline import command
from tests.support.output import records
from tests.support.recrawls import A, Changing, originals, tagged
from tests.support.replay import (
    in_chunks,
    listed_pages,
    packed_members,
)
from tests.support.web import page, response


def test_spelling_that_has_its_own_capture_keeps_it(tmp_path):
    urls = [A + "a%7Cb", A + "a|b"]
    Changing({it: response(it) for it in urls}).crawl(tmp_path / "job", *urls)
    command("wacz", tmp_path / "job")
    (lines,) = packed_members(tmp_path / "job/job.wacz").values()
    assert sorted(it["url"] for it in lines if it["url"].endswith("b")) == urls


def test_pages_have_their_titles(tmp_path):
    pages = {
        "plain": response("<title>\n Fish &amp;\tchips <b></title><title>second</title>"),
        "latin": response(b"<TITLE>Caf\xe9</TITLE>", mime="text/html; charset=iso-8859-1"),
        "meta": response("<meta charset=shift_jis><title>日本</title>".encode("shift_jis")),
        "zipped": response(gzip.compress(b"<title>Packed</title>"), Content_Encoding="gzip"),
        "chunked": in_chunks(b"<title>Pieces</title>").replace(b"image/png", b"text/html"),
        "late": response(f"<script>'<title>no</title>{' ' * 500_000}'</script><title>Late</title>"),
        "untitled": response("<!-- <title>no</title> --><svg><title>icon</title></svg>"),
        "tagged": tagged(response("<title>Unchanged</title>")),
        "": page(text="<title>Front</title>"),
    }
    titles = ["Fish & chips <b>", "Café", "日本", "Packed", "Pieces", "Late", A + "untitled"]
    web = Changing({A + name: it for name, it in pages.items()})
    web.crawl(tmp_path / "one", *web.pages)
    web.next_day().crawl(tmp_path / "two", *web.pages, "dedup.since=../one")
    assert len(originals(tmp_path / "two")) == len(pages)
    for job in (tmp_path / "one", tmp_path / "two"):
        command("wacz", job, "-o", tmp_path / "a.wacz")
        expected = dict(zip(pages, [*titles, "Unchanged", "Front"], strict=True))
        assert listed_pages(tmp_path / "a.wacz") == expected


@pytest.mark.parametrize("tool", ["cdxj", "wacz"])
def test_archive_that_was_moved_away_is_a_failure_unless_it_is_named(tmp_path, tool):
    job = tmp_path / "job"
    Changing({A: page("a"), A + "a": response("a")}).crawl(job, A, "archive.max-bytes=1500")
    moved = shutil.move(job / "warcs" / records(job)[-1].file, tmp_path)
    assert "1 archive file could not be found" in command(tool, job, status=1).stderr
    command(tool, job, moved, "-o", tmp_path / "out")
