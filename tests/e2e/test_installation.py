import configparser
import shutil
import sys

import pytest

from tests.support.commands import BIN, ROOT, run


def test_the_package_data_names_every_file_that_is_not_python():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    packed = {
        path
        for package, patterns in setup["options.package_data"].items()
        for pattern in patterns.split()
        for path in (ROOT / package.replace(".", "/")).glob(pattern)
    }
    tracked = run("git", "ls-files", "heritrixpy", cwd=ROOT).stdout.splitlines()
    data = [it for it in tracked if not it.endswith(".py")]
    assert "heritrixpy/web/static/index.html" in data
    assert [it for it in data if ROOT / it not in packed] == []


def test_classic_name_runs_the_command(tmp_path):
    shutil.copy(ROOT / "tools/dedupdigest", tmp_path)
    (tmp_path / "run").symlink_to(BIN / "heritrixpy")  # The real one installs first.
    assert "dedupdigest [OPTIONS] SOURCE" in run(tmp_path / "dedupdigest", "-h").stdout


@pytest.mark.parametrize(
    "name, usage",
    [
        ("hoppath.pl", "URI_PREFIX"),
        ("manifest_bundle.pl", "MANIFEST_FILE"),
        ("RecoveryLogMapper", "RECOVER.GZ"),
    ],
)
def test_classic_names_lead_to_the_commands(tmp_path, name, usage):
    shutil.copy(ROOT / "tools" / name, tmp_path)
    (tmp_path / "run").symlink_to(BIN / "heritrixpy")  # The real one installs first.
    assert usage in run(tmp_path / name, "--help").stdout


def test_importing_the_package_loads_no_tool():
    program = "import heritrixpy, sys; assert 'sqlite3' not in sys.modules\n"
    program += "import heritrixpy.cli.crawl\n"
    program += "assert 'heritrixpy.heritrix.importer' not in sys.modules"
    run(sys.executable, "-c", program)


OLD = "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1); "
HERITRIXPY = "from heritrixpy.cli.main import main; main()"
TWISTD = "from twisted.scripts.twistd import run; run()"


@pytest.mark.parametrize(
    "program, arguments",
    [
        (HERITRIXPY, "crawl http://127.0.0.1:1/ --job j"),
        (HERITRIXPY, "batch inject db urls"),
        (TWISTD, "-n heritrixpy --home home"),
    ],
    ids=["crawl", "batch", "twistd"],
)
def test_old_sqlite_is_refused_before_anything_is_written(tmp_path, program, arguments):
    done = run(sys.executable, "-c", OLD + program, *arguments.split(), status=1, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert "SQLite 3.34.1" in line
    assert "3.35" in line
    assert not list(tmp_path.iterdir())
