from pathlib import Path

from tests.support.rounds import batch, records
from tests.support.workbooks import workbook


def test_inject_takes_spreadsheets():
    Path("urls").mkdir()
    Path("urls/a.csv").write_text("URL;Pairs\nhttp://a.test/x,y;nutch.score=2\n")
    Path("urls/b.xlsx").write_bytes(workbook(["URL", "Title"], ["http://b.test/", "B"]))
    assert "Skipped" not in batch("inject", "db", "urls").stderr
    scores = {url: it["score"] for url, it in records().items()}
    assert scores == {"http://a.test/x,y": 2, "http://b.test/": 1}
