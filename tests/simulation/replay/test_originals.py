"""A WACZ holds the originals of its revisits."""

import json
import shutil
import zipfile

from tests.support.inline import command
from tests.support.originals import packed
from tests.support.originals import web as web
from tests.support.recrawls import A, image
from tests.support.replay import packed_captures
from tests.support.web import response


def test_original_at_another_url_is_packed_though_the_payload_is_here_too(web, tmp_path):
    web.pages |= {A + "copy": image("p"), A + "error": response("p" * 100, 403)}
    web.crawl(tmp_path / "two", A + "copy", A + "error", "dedup.since=../one")
    assert packed(tmp_path / "two")["originals"] == 1
    assert packed_captures(tmp_path / "two/two.wacz")[A + "dropped"].endswith(b"ppp\r\n\r\n")


def test_missing_originals_are_a_failure_and_can_be_pointed_to(web, tmp_path):
    two = tmp_path / "two"
    web.crawl(two, A, "dedup.since=../one")
    (tmp_path / "one").rename(tmp_path / "vault")
    said = command("wacz", two, status=1).stderr
    assert "no original was found for 3 revisits" in said
    assert "--originals" in said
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
