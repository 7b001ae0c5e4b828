import gzip
import random
import re

import pytest
from lxml import etree
from warcio.archiveiterator import ArchiveIterator

from tests.support.inline import command
from tests.support.mishaps import chain, crash_before_commit, fail_to_write
from tests.support.output import check_sound, log_lines, records
from tests.support.samples import crawl_sample, sample
from tests.support.simulation import Web
from tests.support.web import response


def arc_records(*paths):
    found = []
    for path in paths:
        with open(path, "rb") as file:
            found += [
                (it.rec_headers["uri"], it.rec_headers["content-type"], it.raw_stream.read())
                for it in ArchiveIterator(file, no_record_parse=True)
                if it.rec_type == "response"
            ]
    return found


def metadata(path):
    line, rest = gzip.decompress(path.read_bytes()).split(b"\n", 1)
    block = rest[: int(line.split()[-1])]
    assert rest[len(block) :].startswith(b"\n")
    version, legend, xml = block.split(b"\n", 2)
    return line, (version, legend), {it.tag: it.text for it in etree.fromstring(xml)}


def test_on_the_same_site_the_arc_has_what_heritrixs_has(tmp_path):
    job = crawl_sample(tmp_path / "sample", "archive.format=arc", "operator.name=A <&> B")
    (ours,), theirs = job.glob("arcs/*"), sample("*.arc.gz")
    assert re.fullmatch(r"IAH-\d{14}-00000-.+\.arc\.gz", ours.name)
    assert not (job / "warcs").exists()
    assert sorted(arc_records(ours)) == sorted(arc_records(theirs))
    assert ours.read_bytes()[:20] == theirs.read_bytes()[:20]

    (line, legend, fields), (_, their_legend, their_fields) = metadata(ours), metadata(theirs)
    pattern = rf"filedesc://{re.escape(ours.stem)} 0\.0\.0\.0 \d{{14}} text/plain \d+"
    assert re.fullmatch(pattern, line.decode())
    assert legend == their_legend
    assert set(fields) <= set(their_fields)
    assert "A <&> B" in fields.values()


def test_both_formats_hold_each_capture_once_after_a_crash(tmp_path):
    large = response(random.Random(1).randbytes(700_000), mime="")
    web = Web(lambda url: large if url.endswith("/39") else chain(url))
    settings = "archive.format=both", "archive.max-bytes=3000"
    crash_before_commit(web.start(tmp_path, "http://a.test/", *settings).advance(20))
    web.crawl(tmp_path)
    check_sound(tmp_path)
    arcs = sorted(tmp_path.glob("arcs/*"), key=lambda path: path.name.split("-")[2])
    assert len(arcs) > 2
    assert all(path.name.endswith(".arc.gz") for path in arcs)
    held = arc_records(*arcs)
    in_warcs = sorted((it.url, it.block) for it in records(tmp_path, "response"))
    assert sorted((url, block) for url, _, block in held) == in_warcs
    assert ("http://a.test/39", "no-type", large) in held
    command("verify", tmp_path)


@pytest.mark.parametrize("directory", ["warc", "arc"])
def test_write_error_loses_and_repeats_nothing(tmp_path, directory):
    web = Web(chain)
    run = web.start(tmp_path, "http://a.test/", "archive.format=both").advance(20)
    fail_to_write(run, f".{directory}.gz.open")
    (invalid,) = tmp_path.glob("*/*.invalid")
    assert invalid.parent.name == f"{directory}s"
    committed, asked = {line.url for line in log_lines(tmp_path)}, len(web.urls)
    assert len(committed) > 10
    assert web.urls[-1] not in committed

    web.crawl(tmp_path)
    check_sound(tmp_path)
    assert web.urls[asked - 1] in web.urls[asked:]
    assert not committed & set(web.urls[asked:])
    first, second = sorted(invalid.parent.iterdir())
    assert first == invalid.with_suffix("")
    assert second.suffix == ".gz"
    assert len(arc_records(*tmp_path.glob("arcs/*"))) == len(log_lines(tmp_path)) == 42


def test_invalid_file_that_no_commit_knew_is_removed(tmp_path):
    web = Web(chain)
    fail_to_write(web.start(tmp_path, "http://a.test/"))
    assert list(tmp_path.glob("warcs/*.invalid"))
    web.crawl(tmp_path)
    check_sound(tmp_path)


def test_invalid_file_that_does_not_read_back_stays_invalid(tmp_path):
    web = Web(chain)
    fail_to_write(web.start(tmp_path, "http://a.test/").advance(20))
    (invalid,) = tmp_path.glob("warcs/*")
    with open(invalid, "r+b") as file:
        file.seek(3000)
        file.write(bytes(100))
    web.crawl(tmp_path)
    assert invalid.exists()
    assert len(log_lines(tmp_path)) == 42
    assert "a write to it failed" in command("verify", tmp_path, status=1).stdout
