"""Two real sites, against wget, an independent reader and pywb."""

import re
import shutil
import subprocess
import sys
import urllib.request
from urllib.parse import unquote, urljoin

import pytest

from tests.support.commands import BIN, ROOT, program, run, until
from tests.support.nginx import MANUALS, confined, listens, serving_manual
from tests.support.output import check_sound, log_lines, responses
from tests.support.web import free_port


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("package", MANUALS)
def test_has_every_file_that_wget_reaches(tmp_path, crawled_manual, package, scheme):
    crawled, mirror = crawled_manual(package, scheme), tmp_path / "mirror"
    job, url, requests = crawled.job, crawled.url, crawled.requests
    options = ["-q", "-r", "-l", "inf", "-p", "-nH", "--no-proxy", "--no-check-certificate"]
    subprocess.run([program("wget"), *options, "-P", mirror, url], check=False)

    ours = {unquote(it.removeprefix(url)): record.body for it, record in responses(job).items()}
    theirs = [path for path in mirror.rglob("*") if path.is_file()]
    assert len(theirs) > 500
    assert [it for it in theirs if ours.get(str(it.relative_to(mirror))) != it.read_bytes()] == []
    assert len([line for line in requests if line.startswith("404")]) <= 20
    assert len(requests) == len(set(requests))
    check_sound(job)
    run(BIN / "warcio", "check", *(job / "warcs").iterdir())
    if scheme == "https":
        assert {line.annotations for line in log_lines(job)} == {"tls:self-signed"}


@pytest.mark.parametrize(
    "package, name",
    [("python3.11-doc", "howto/logging.html"), ("postgresql-doc-15", "gin-implementation.html")],
)
def test_pywb_replays_pages_with_their_styles_and_images(tmp_path, crawled_manual, package, name):
    manager, wayback, port = program("wb-manager"), program("wayback"), free_port()
    crawled = crawled_manual(package, "https")
    url = crawled.url
    run(manager, "init", "c", cwd=tmp_path)
    run(manager, "add", "c", *(crawled.job / "warcs").iterdir(), cwd=tmp_path)
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    replay = f"http://127.0.0.1:{port}/c/2030"
    with subprocess.Popen([wayback, "-b", "127.0.0.1", "-p", str(port)], cwd=tmp_path) as server:
        try:
            until(lambda: listens(port))
            assert (
                fetch(f"{replay}id_/{url}{name}").read() == (MANUALS[package] / name).read_bytes()
            )
            rewritten = fetch(f"{replay}mp_/{url}{name}").read().decode()
            needed = re.findall(
                r'(?:href|src|data)="([^"]*\.(?:css|png|svg)(?:\?[^"]*)?)"', rewritten
            )
            needed = [
                urljoin(f"{replay}mp_/{url}{name}", it) for it in needed if "/static/" not in it
            ]
            assert any(".css" in it for it in needed)
            assert any(".css" not in it for it in needed)
            for address in needed:
                assert address.startswith(replay)
                assert fetch(address).read()
        finally:
            server.terminate()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_runs_that_crawl(tmp_path, source):
    git, copy, target = program("git"), tmp_path / "copy", tmp_path / "installed"
    for name in run(git, "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-index", "--no-deps", "--no-build-isolation"],
    )
    if source == "wheel":
        run(*pip, "wheel", *offline, "-w", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], [*identity, "commit", "-m", "copy"]):
            run(git, *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(*pip, "install", *offline, "--target", target, requirement)
    shutil.rmtree(copy)

    # -S leaves out the .pth files, through which the checkout would be found.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": ":".join([str(target), *libraries])}}
    where = run(sys.executable, "-S", "-c", "import heritrixpy as h; print(h.__file__)", **options)
    assert where.stdout.startswith(str(target))
    with serving_manual("postgresql-doc-15", "http", tmp_path) as url:
        run(
            sys.executable,
            "-S",
            target / "bin/heritrixpy",
            *confined(tmp_path / "job", url),
            **options,
        )
    assert len(responses(tmp_path / "job")) > 1100
