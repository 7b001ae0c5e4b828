import sqlite3
from contextlib import closing

import pytest

from heritrixpy.util.errors import DamagedState
from tests.support.inline import command
from tests.support.simulation import Web
from tests.support.web import page


@pytest.mark.parametrize(
    "table, column", [("queue", "entry"), ("finished", "entry"), ("hosts", "state")]
)
def test_damage_within_a_row_of_the_state_is_refused_with_the_way_back(tmp_path, table, column):
    start = "http://a.example/"
    Web({start: page("1", "2")}).crawl(tmp_path, start, "limits.max-documents=2")
    with closing(sqlite3.connect(tmp_path / "state/frontier.sqlite")) as state, state:
        state.execute(f"UPDATE {table} SET {column} = CAST(x'c1' || {column} AS BLOB)")
    assert "--checkpoint latest" in command("why", tmp_path, start + "2", status=1).stderr
    with pytest.raises(DamagedState):
        Web({}).crawl(tmp_path, "limits.max-documents=0")


def test_clock_set_back_between_runs(tmp_path):
    pages = {"http://a.example/": page("1", "2")}
    web = Web(pages)
    web.clock.advance(86400)
    web.crawl(tmp_path, "http://a.example/", "limits.max-documents=1", "limits.max-seconds=0")
    web = Web(pages)
    began = web.clock.seconds()
    web.crawl(tmp_path, "limits.max-documents=0")
    assert web.clock.seconds() - began < 5
    assert web.urls[-2:] == ["http://a.example/1", "http://a.example/2"]
