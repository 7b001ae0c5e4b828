import sys

from tests.support.commands import run
from tests.support.curated import IMAGE, scenario


def test_three_runs_reach_the_repository_through_a_kill_and_an_outage(tmp_path):
    runs = scenario(tmp_path, is_quick=True)
    assert [it.new_bytes > len(IMAGE) for it in runs] == [True, False, False]


def test_the_client_starts_without_the_crawler():
    loaded = run(sys.executable, "-c", "import sys, heritrixpy.cli.ctl; print(*sys.modules)").stdout
    assert not {"twisted", "lxml", "cronsim", "heritrixpy.engine"} & set(loaded.split())


def test_a_single_crawl_does_not_load_what_keeps_collections():
    code = "import sys, heritrixpy.service.home, heritrixpy.control.session; print(*sys.modules)"
    loaded = run(sys.executable, "-c", code).stdout.split()
    assert not {"cronsim", "heritrixpy.service.collections.keeper"} & set(loaded)
