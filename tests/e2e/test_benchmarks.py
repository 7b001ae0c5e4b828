"""The workloads check their own results, so at a tiny size they show that they still run."""

import os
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
    assert printed.count("MB of memory") == 6 and "2,500 URLs on 100 hosts" in printed
