import io
import sys

import pytest

from heritrixpy.util import progress
from heritrixpy.util.progress import TerminalProgress, show_reading


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _always_due(monkeypatch):
    monkeypatch.setattr(progress, "_PLAIN_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_log_gets_plain_lines(capsys):
    assert list(show_reading(iter("abc"), "page", every=2)) == ["a", "b", "c"]
    TerminalProgress().show("1 fetched", "waiting\x1b")
    out, err = capsys.readouterr()
    first, second = err.splitlines()
    assert (out, second) == ("", "1 fetched. waiting%1B")
    assert first.startswith("Read 2 pages, ")


def test_terminal_status_is_text_and_makes_way_for_messages(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with TerminalProgress() as shown:
        shown.show("[red]one\x1b[2J")
        drawn = terminal.getvalue()
        shown.say("done")
    assert "[red]one%1B[2J" in drawn
    assert drawn.rfind("\x1b[?25h") > drawn.rfind("\x1b[?25l")  # The cursor is visible.
    assert terminal.getvalue().endswith("\x1b[2Kdone\n")
    assert sys.stderr is terminal
