import gzip
import zipfile

from tests.support.originals import packed
from tests.support.recrawls import A
from tests.support.replay import warc_record
from tests.support.web import response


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
