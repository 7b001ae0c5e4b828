"""tests/conftest.py keeps sockets and processes out of unit/ and simulation/."""

import os
import re
import shutil
import sys

from tests.support.commands import ROOT, run

TESTS = """
import contextlib, socket, subprocess, sys
import pytest

@pytest.fixture(scope="session", autouse=True)
def ends_after_the_last_test():
    yield
    socket.socket().close()

@pytest.fixture
def ends_with_its_test():
    yield
    socket.socket().close()

def test_socket():
    socket.socket().close()

def test_process():
    subprocess.run([sys.executable, "-c", ""])

def test_caught():
    with contextlib.suppress(BaseException):
        socket.socket().close()

def test_neither():
    pass

def test_fixture(ends_with_its_test):
    pass

def test_last():
    pass
"""


def test_a_socket_or_a_process_fails_only_a_quick_test(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    for folder in ("unit", "simulation", "e2e"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"test_{folder}.py").write_text(TESTS)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    said = run(sys.executable, "-m", "pytest", status=1, cwd=tmp_path, env=environment).stdout
    assert set(re.findall(r"^FAILED (\w+)/\S+::test_(\w+)", said, re.M)) == {
        (folder, name)
        for folder in ("unit", "simulation")
        for name in ("socket", "process", "caught")
    }
    errors = re.findall(r"^ERROR (\w+)/\S+::test_(\w+)", said, re.M)
    assert errors == [("simulation", "fixture"), ("unit", "fixture")]
    assert "6 failed, 12 passed, 2 errors" in said
