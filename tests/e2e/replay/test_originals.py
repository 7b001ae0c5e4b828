import gzip

import pytest

from tests.support.commands import program, run
from tests.support.inline import command
from tests.support.originals import NAMES, packed
from tests.support.originals import web as web
from tests.support.recrawls import A, originals
from tests.support.replay import packed_captures, replaying_wacz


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
