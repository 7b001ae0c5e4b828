"""The service's periodic update."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import BIN, until
from tests.support.rounds import batch
from tests.support.service import Twistd
from tests.support.web import page


def logged(home):
    return (home / "heritrix_out.log").read_text()


def test_the_service_keeps_a_hostdb_of_all_its_jobs(here, serve, crawler, name_server):
    home, asking = here / "home", f"dns.servers={name_server.endpoint}"
    site = serve({"/": page(embeds=["http://dead.test/i"])})
    crawler.job(home / "jobs/one", site.url, settings=(asking,))
    crawler.job("two", serve({"/": page()}, address="127.0.0.2").url)

    def names(expression):
        flags = ["-dumpHostnames", "-expr", expression]
        return batch("readhostdb", home / "hostdb", "-", *flags).stdout.split()

    with Twistd(home, "--hostdb-every=0.2", f"--hostdb-args=-checkAll --set {asking}"):
        until(lambda: "HostDB updated: hostdb has 2 hosts; 2 checked, 1 failed" in logged(home))
        assert names("dnsFailures == 1") == ["dead.test"]
        Path("two").rename(home / "jobs/two")
        until(lambda: "hostdb has 3 hosts" in logged(home))
    assert names("ok > 0") == ["127.0.0.1", "127.0.0.2"]

    for file in home.glob("hostdb/*.sqlite"):  # An overdue update is made at the start.
        os.utime(file, (0, 0))
    with Twistd(home, "--hostdb-every=86400", "--hostdb-args=-checkall") as service:
        until(lambda: "HostDB not updated: " in logged(home))
        assert "the nearest is -checkAll" in logged(home)
        assert len(service.call("jobs")) == 2


@pytest.mark.parametrize("option", ["--hostdb-every=0", "--hostdb-args=-force"])
def test_a_wrong_option_is_refused(option):
    command = [BIN / "twistd", "-n", "heritrixpy", "--home", "home", option]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.startswith("twistd heritrixpy: --hostdb-")
