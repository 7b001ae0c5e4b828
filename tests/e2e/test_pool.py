import os
import signal
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from heritrixpy.util.errors import CrawlError
from heritrixpy.util.pool import Pool
from tests.support import child


@pytest.fixture
def pool():
    with closing(Pool(child.__name__, str, "hello", 1)) as pool:
        yield pool


def test_one_child_answers_requests_of_any_size(pool):
    requests = ["pid", "", "é" * 3_000_000, "pid"]
    first, empty, large, last = [it.result() for it in map(pool.submit, requests)]
    assert (first, empty, large) == (last, "", "É" * 3_000_000)


@pytest.mark.parametrize(("mishap", "seconds"), [("crash", None), ("hang", 0.05)])
def test_child_that_is_lost_costs_one_request(pool, mishap, seconds):
    pid = int(pool.submit("pid").result())
    lost, after = pool.submit(mishap, seconds), pool.submit("next")
    assert (lost.result(), after.result()) == (None, "NEXT")
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_child_that_cannot_start_is_an_error():
    with (
        closing(Pool(child.__name__, str, "crash")) as pool,
        pytest.raises(CrawlError, match="could not start"),
    ):
        pool.submit("a").result()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_hung_child_ends_when_its_parent_is_killed():
    program = f"""
from heritrixpy.util.pool import Pool
pool = Pool({child.__name__!r}, str, "hello", 1)
print(pool.submit("pid").result(), flush=True)
pool.submit("hang").result()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert parent.stderr.readline() == b"hanging\n"
        parent.kill()
        try:
            parent.communicate(timeout=20)  # The child holds stderr open for as long as it lives.
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise


def test_crawl_worker_starts_without_importing_twisted():
    program = "import sys, heritrixpy.process.worker; sys.exit('twisted.internet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
