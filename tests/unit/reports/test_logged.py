import gzip
import json
import tracemalloc
from collections import Counter

import pytest

from heritrixpy.reports import logged
from heritrixpy.reports.registry import made_from_log
from tests.support.inline import command
from tests.support.samples import sample


@pytest.mark.parametrize("name", ["responsecode", "seeds", "source"])
def test_table_from_heritrixs_log_is_the_one_that_it_wrote(name):
    assert command("report", sample(), name).stdout == sample(f"{name}-report.txt").read_text()


def test_heritrixs_log_may_be_rotated_gzipped_and_cut_off(tmp_path):
    def line(second, status, url, notes="-"):
        return f"2027-01-04T09:30:0{second}.000Z {status} 10 {url} L http://a/ a/b #1 - - {notes}\n"

    rotated = line(1, 200, "ftp://me:secret@files.test/a") + line(2, -7, "mailto:a@b.test")
    (tmp_path / "crawl.log.00001.gz").write_bytes(gzip.compress(rotated.encode()))
    log = line(5, 200, "http://a.test/", "duplicate:digest") + line(6, 200, "http://a.test/2")[:45]
    (tmp_path / "crawl.log").write_text(log)
    assert command("report", tmp_path, "hosts").stdout.splitlines()[1:] == [
        "1 10 a.test 0 0 0 0 1 10 0 0 ",
        "1 10 files.test 0 0 1 10 0 0 0 0 ",
    ]
    totals = json.loads(command("report", tmp_path, "crawl", "--json").stdout)
    assert (totals["urls"], totals["succeeded"], totals["seconds"]) == (3, 2, 4)
    for name in (["frontier"], []):
        assert "crawl, hosts" in command("report", tmp_path, *name, status=2).stderr
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["hosts", "seeds", "source"])
def test_log_of_many_hosts_is_counted_in_flat_memory(tmp_path, monkeypatch, name):
    monkeypatch.setattr(logged, "_MOST_IN_MEMORY", 100)
    urls = [f"http://{'x' * 300}{number}.test/" for number in range(3000)] * 2
    (tmp_path / "crawl.log").write_text(
        "".join(f"2027-01-04T09:30:00.000Z 200 5 {it} - - a/b #1 - - {it} -\n" for it in urls)
    )
    tracemalloc.start()
    try:
        with made_from_log(tmp_path, name, print) as sheet:
            numbers = Counter(next(it for it in row if isinstance(it, int)) for row in sheet.rows)
        assert tracemalloc.get_traced_memory()[1] < 900_000
    finally:
        tracemalloc.stop()
    assert numbers == {200 if name == "seeds" else 2: 3000}
