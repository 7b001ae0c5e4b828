"""A WACZ holds the originals of its revisits."""

import gzip
import json
import shutil
import zipfile

import pytest

from tests.support.commands import program, run
from tests.support.inline import command
from tests.support.recrawls import A, Changing, chunked, image, originals, tagged
from tests.support.replay import packed_captures, replaying_wacz, warc_record
from tests.support.web import page, response

NAMES = ("same", "tagged", "chunked", "news")


@pytest.fixture
def web(tmp_path):
    """`one` is crawled, and the site has changed since."""
    web = Changing(
        {
            A: tagged(page("dropped", embeds=NAMES)),
            A + "same": image("s"),
            A + "tagged": tagged(image("t")),
            A + "chunked": chunked("k"),
            A + "news": image("monday"),
            A + "dropped": image("p"),
        }
    )
    web.crawl(tmp_path / "one", A)
    return web.next_day({A: tagged(page(embeds=NAMES), '"2"'), A + "news": image("tuesday")})


def packed(*arguments, status=0):
    return json.loads(command("wacz", "--json", *arguments, status=status).stdout)


def check_replay(path):
    with replaying_wacz(path) as replay:
        bodies = [replay(A + name).read() for name in NAMES]
    assert bodies == [it * 100 for it in (b"s", b"t", b"k", b"tuesday")]


def test_chain_of_recrawls_replays_from_the_last_wacz_alone(web, tmp_path):
    web.crawl(tmp_path / "two", A, "dedup.since=../one")
    web.next_day().crawl(tmp_path / "three", A, "dedup.since=../two")
    result = packed(tmp_path / "three")
    assert len(originals(tmp_path / "three")) == result["originals"] == 5
    assert (result["pages"], result["complete"]) == (1, True)
    path = tmp_path / "three/three.wacz"
    assert A + "dropped" not in packed_captures(path)
    assert "is valid" in run(program("wacz"), "validate", "-f", path).stdout
    check_replay(path)
    said = command("verify", path.with_suffix(".unpacked") / "archive").stdout
    assert "followed 5 revisits: all is well" in said


def test_original_at_another_url_is_packed_though_the_payload_is_here_too(web, tmp_path):
    web.pages |= {A + "copy": image("p"), A + "error": response("p" * 100, 403)}
    web.crawl(tmp_path / "two", A + "copy", A + "error", "dedup.since=../one")
    assert packed(tmp_path / "two")["originals"] == 1
    assert packed_captures(tmp_path / "two/two.wacz")[A + "dropped"].endswith(b"ppp\r\n\r\n")


@pytest.mark.parametrize("source", ["one", "one/logs/crawl.log", "one/warcs", "plain", "arc"])
def test_originals_are_found_through_an_index_even_after_it_is_replaced(web, tmp_path, source):
    if source == "plain":
        (tmp_path / "plain/deep").mkdir(parents=True)
        content = gzip.decompress(next(tmp_path.glob("one/warcs/*")).read_bytes())
        (tmp_path / "plain/deep/a.warc").write_bytes(content)
    elif source == "arc":
        web.crawl(tmp_path / "arc", A, "archive.format=arc")
    command("dedupdigest", tmp_path / source, tmp_path / "index")
    web.next_day().crawl(tmp_path / "two", A, "dedup.index-location=../index")
    command("dedupdigest", tmp_path / "two", tmp_path / "index")
    assert packed(tmp_path / "two")["originals"] == len(originals(tmp_path / "two")) >= 3
    if source in ("plain", "arc"):
        check_replay(tmp_path / "two/two.wacz")


def test_missing_originals_are_a_failure_and_can_be_pointed_to(web, tmp_path):
    two = tmp_path / "two"
    web.crawl(two, A, "dedup.since=../one")
    (tmp_path / "one").rename(tmp_path / "vault")
    said = command("wacz", two, status=1).stderr
    assert "no original was found for 3 revisits" in said and "--originals" in said
    with zipfile.ZipFile(two / "two.wacz") as package:
        assert json.loads(package.read("datapackage.json"))["description"].startswith("Incomplete")
    assert packed(two, "--originals", tmp_path / "vault")["complete"]
    whole = (two / "two.wacz").read_bytes()
    result = packed(two, status=1)
    assert (result["wacz"], result["complete"]) == (f"{two}/two.incomplete.wacz", False)
    assert (two / "two.wacz").read_bytes() == whole
    assert "3 revisits" in command("cdxj", two).stderr


def test_jobs_that_are_moved_together_or_named_together(web, tmp_path):
    web.crawl(tmp_path / "two", A, f"dedup.since={tmp_path / 'one'}", "archive.prefix=two")
    (tmp_path / "shelf").mkdir()
    one, two = (shutil.move(tmp_path / it, tmp_path / "shelf") for it in ("one", "two"))
    assert packed(two)["originals"] == 3
    assert packed(one, two, "-o", tmp_path / "both.wacz")["originals"] == 0


def test_original_of_the_named_date_is_preferred_to_any_other(tmp_path):
    def record(kind, day, **fields):
        block = response("" if kind == "revisit" else "x", X_Day=day)
        date = f"2027-01-0{day}T00:00:00Z"
        return warc_record(kind, A, block, WARC_Date=date, WARC_Payload_Digest="sha1:X", **fields)

    (tmp_path / "old.warc").write_bytes(record("response", 1) + record("response", 2))
    for named, day in [(2, 2), (3, 1)]:
        revisit = record("revisit", 5, WARC_Refers_To_Date=f"2027-01-0{named}T00:00:00Z")
        (tmp_path / "new.warc").write_bytes(revisit)
        options = "--originals", tmp_path / "old.warc", "-o", tmp_path / "a.wacz"
        assert packed(tmp_path / "new.warc", *options)["originals"] == 1
        with zipfile.ZipFile(tmp_path / "a.wacz") as package:
            (name,) = [it for it in package.namelist() if "supplement" in it]
            assert b"X-Day: %d" % day in gzip.decompress(package.read(name))
