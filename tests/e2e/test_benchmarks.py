"""The workloads check their own results, so at a tiny size they show that they still run."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.commands import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks pin processes to cores")
def test_the_crawldb_and_hostdb_workloads_run():
    command = [sys.executable, "-m", "benchmarks", "crawldb", "hostdb", "--rounds=1"]
    paths = os.pathsep.join([str(ROOT), str(ROOT / "tools")])
    settings = os.environ | {"BENCHMARK_URLS": "2500", "PYTHONPATH": paths}
    printed = subprocess.check_output(command, env=settings, text=True)
    rows = re.findall(r"^(.+?) +([\d.]+) s +([\d.]+) s of CPU +(\d+) MB of memory", printed, re.M)
    assert [step for step, *_ in rows] == [
        "inject, 2,500 URLs",
        "generate -topN 250",
        "updatedb, 250 pages into 250 URLs",
        "updatedb, 250 pages into 2,500 URLs",
        "updatedb, 25 pages into 2,500 URLs",
        "updatehostdb, 2,500 URLs on 100 hosts",
    ]
    for step, _, cpu_seconds, megabytes in rows:
        # Python alone takes this much, so less means that the command was not measured.
        assert float(cpu_seconds) > 0, step
        assert int(megabytes) > 10, step
