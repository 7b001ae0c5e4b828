from tests.support.inline import command
from tests.support.output import statuses
from tests.support.plugins import RULE
from tests.support.plugins import faulty as faulty
from tests.support.plugins import target as target
from tests.support.recrawls import A
from tests.support.simulation import Web
from tests.support.web import page, redirect


def test_failing_rule_spares_robots_txt_and_why(tmp_path, faulty):
    web = Web({A + "robots.txt": redirect("rule"), A: page("a", "rule"), A + "a": page()})
    old = tmp_path / "old"
    web.crawl(old, A, RULE)
    assert (statuses(old)[A + "a"], statuses(old)[A + "rule"]) == (200, -5)
    assert "no page that was read" in command("why", old, A + "other-rule").stdout
