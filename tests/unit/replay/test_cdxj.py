import gzip
import json

import pytest

from tests.support.inline import command
from tests.support.recrawls import A
from tests.support.replay import (
    entries,
    warc_record,
)
from tests.support.web import response


@pytest.mark.parametrize("length", [5, 90, 9000, "many"])
@pytest.mark.parametrize("name", ["bad.warc", "bad.warc.gz"])
def test_record_with_a_wrong_length_costs_only_itself(tmp_path, name, length):
    pack = gzip.compress if name.endswith(".gz") else bytes
    first, last, beside = (warc_record("response", A + it, response(it)) for it in "abc")
    wrong = warc_record("response", A + "wrong", response("x"), Content_Length=length)
    (tmp_path / name).write_bytes(b"".join(map(pack, [first, wrong, last])))
    (tmp_path / "good.warc").write_bytes(beside)
    (tmp_path / "junk.warc.gz").write_bytes(b"junk")
    said = command("cdxj", tmp_path, status=1).stderr
    assert f"{name}, offset {len(pack(first))}: " in said
    assert "incomplete" in said
    index = (tmp_path / "index.cdxj").read_text()
    assert [it["url"] for _, _, it in entries(index)] == [A + it for it in "abc"]
    done = command("wacz", tmp_path, "--json", "-o", tmp_path / "a.wacz", status=1)
    assert json.loads(done.stdout)["captures"] == 3
    command("cdxj", tmp_path / "junk.warc.gz", "-o", tmp_path / "index.cdxj", status=1)
    assert (tmp_path / "index.cdxj").read_text() == index
