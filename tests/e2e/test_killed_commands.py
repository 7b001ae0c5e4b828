"""What a command leaves behind when a signal ends it."""

import os
import signal
import sys

import pytest

from tests.support.commands import crawl, heritrixpy, run
from tests.support.web import tree

# The real command, which gets a signal when its draft is about to be given its name.
DOOMED_COMMAND = """
import signal, sys
from heritrixpy.cli.main import main
from heritrixpy.util import disk
number = int(sys.argv.pop())
signal.signal(signal.SIGHUP, signal.SIG_DFL)
disk.rename = lambda old, new: signal.raise_signal(number)
main()
"""
SPIDER = """
import signal, sys
from heritrixpy import Spider
class Doomed(Spider):
    def handle_link(self, page):
        if sys.argv[2:]:
            signal.raise_signal(signal.SIGKILL)
Doomed(sys.argv[1]).traverse()
"""


def hidden(directory):
    return list(directory.rglob(".*"))


def end_with(number, *arguments, **options):
    run(sys.executable, "-c", DOOMED_COMMAND, *arguments, int(number), status=-number, **options)


def test_wacz_leaves_no_draft_for_good(tmp_path, serve):
    crawl(tmp_path, serve(tree(1)).url)
    for _ in range(2):
        end_with(signal.SIGKILL, "wacz", tmp_path)
        assert len(hidden(tmp_path)) == 1
    heritrixpy("wacz", tmp_path)
    assert hidden(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_command_that_is_terminated_removes_its_draft(tmp_path, number):
    (tmp_path / "seeds.txt").write_text("http://127.0.0.1/\n")
    end_with(number, "batch", "inject", "db", "seeds.txt", cwd=tmp_path)
    assert os.listdir(tmp_path) == ["seeds.txt"]


def test_spider_removes_the_state_of_one_that_was_killed(tmp_path, serve):
    command = [sys.executable, "-c", SPIDER, serve(tree(1)).url]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    run(*command, "doomed", status=-signal.SIGKILL, env=environment)
    assert len(os.listdir(tmp_path)) == 1
    run(*command, env=environment)
    assert os.listdir(tmp_path) == []
