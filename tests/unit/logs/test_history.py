"""Reading a log from its end, and a crawl's course from its progress log."""

import pytest

from heritrixpy.logs import backwards, progress
from heritrixpy.logs.history import read_history
from heritrixpy.logs.line_filter import LineFilter

STATUSES = (200, 404, -2, 503, 410)
LINES = [
    f"2027-01-04T09:30:00.000Z {STATUSES[n % 5]:5d} 404 "
    f"http://a.invalid/Z{n}{'y' * (n % 97) * 3} - - no-type"
    for n in range(600)
]


@pytest.mark.parametrize(
    ("text", "status", "wanted"),
    [
        ("", "", lambda line: True),
        ("", "404", lambda line: line.split()[1] == "404"),
        ("", "4xx", lambda line: line.split()[1] in ("404", "410")),
        ("z1", "no-response", lambda line: "Z1" in line and " -2 " in line),
        ("/z0 ", "", lambda line: line is LINES[0]),
        (".*", "", lambda line: False),
    ],
)
def test_pages_hold_each_matching_line_once(tmp_path, monkeypatch, text, status, wanted):
    monkeypatch.setattr(backwards, "_BLOCK", 200)
    monkeypatch.setattr(backwards, "MOST_BYTES", 5000)
    log = tmp_path / "crawl.log"
    log.write_text("\n".join([*LINES, "2027-01-04T09:30:00.000Z   404 half a li"]))
    found, before, calls = [], None, 0
    while before != 0:
        lines, before = backwards.last_lines(log, LineFilter(text, status), 7, before)
        found, calls = found + [it.decode() for it in lines], calls + 1
    assert found == list(filter(wanted, reversed(LINES)))
    assert calls > log.stat().st_size / 6000


def test_long_history_is_thinned_from_start_to_end(tmp_path):
    log = tmp_path / progress.PROGRESS
    rows = [
        progress.row_line(progress.Row(n, 9000 - n, n, (5, 1), (2048, 1), *[0] * 7), 20 * n)
        for n in range(9000)
    ]
    ending = progress.event_line("ENDED - Finished", 20 * 9000)
    log.write_text("".join([progress.LEGEND, *rows, "junk\n", ending, rows[0][:30]]))
    history = read_history(log, 100)
    assert len(history) == 100
    assert history[0].succeeded < 100
    assert (history[50].urls_per_second, history[50].bytes_per_second) == (5, 2048)
    assert (history[-1].time, history[-1].queued) == ("1970-01-03T02:00:00Z", 1)
    assert [it.time for it in history] == sorted({it.time for it in history})
