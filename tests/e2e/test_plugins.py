"""Plug-ins that are really installed: the package in the docs, and one that goes wrong."""

import os
import re
import sys

import pytest

from tests.support.commands import crawl, run
from tests.support.examples import examples, run_line, write_files
from tests.support.inline import command
from tests.support.output import check_sound, log
from tests.support.plugins import RULE
from tests.support.plugins import faulty as faulty
from tests.support.plugins import target as target
from tests.support.recrawls import block
from tests.support.web import page, response

PAGE = "docs/reference/python.md"


def test_documented_package_is_installed_and_works(serve, tmp_path, target):
    site = serve(
        {
            "/": page("list", "x" * 100, text="election budget election"),
            "/list": response("#EXTM3U\r\nsong\r\n", mime="audio/x-mpegurl"),
            "/song": response("election" * 1000, mime="audio/mpeg"),
        }
    )
    write_files(PAGE, tmp_path)
    install, *lines = "".join(examples(PAGE, "sh")).splitlines()
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--target", target)
    run(sys.executable, "-m", *install.split(), *offline, cwd=tmp_path)
    _, processors, large = (run_line(line, site.url, tmp_path) for line in lines)
    job = tmp_path / "council"
    assert site.targets == ["/robots.txt", "/", "/list", "/song"]
    assert log(job)[site.url + "song"].hops == "LE"
    assert log(job)[site.url].annotations == "mentions:election,mentions:budget"
    assert re.search(
        r"Processor: mentions\n.*\n.*handled: 3\n +budget: +1\n +election: +1002", processors
    )
    assert processors == (job / "reports/processors-report.txt").read_text()
    assert large == f"bytes,url\n8000,{site.url}song\n"
    assert (job / "reports/large-report.txt").read_text() == f"[bytes] [url]\n8000 {site.url}song\n"


def test_failure_costs_one_url_and_is_logged(serve, tmp_path, faulty):
    names = ("extractor", "rule", "processor", "fatal", "before", "last")
    site = serve({"/": page(*(set(names) - {"before"}))} | {f"/{it}": page() for it in names})
    job = tmp_path / "job"
    kinds = {f"plugins__{it}": '["faulty"]' for it in ("extractors", "processors", "reports")}
    crawl(job, site.url, f"--set={RULE}", **kinds)
    check_sound(job)
    assert {
        url.removeprefix(site.url): (it.status, it.annotations) for url, it in log(job).items()
    } == {
        **dict.fromkeys(["", "before", "last"], ("200", "-")),
        "robots.txt": ("404", "-"),
        "extractor": ("200", "extract-error"),
        "processor": ("200", "processor-error"),
        "fatal": ("200", "worker-died"),
        "rule": ("-5", "runtime-error"),
    }
    errors = (job / "logs/runtime-errors.log").read_text()
    assert all(it in errors for it in ("a link is text", "no rule", "no processor", "faulty.py"))
    # A worker's parent is the crawl, whose own parent is this process.
    parents = re.findall(r"child of (\d+): (\d+)", "\n".join(block(job, "faulty")))
    assert [(int(pid) != os.getpid(), count) for pid, count in parents] == [(True, "4")]
    assert "faulty report has failed" in (job / "reports/faulty-report.txt").read_text()
    assert "faulty report has failed" in command("report", job, "faulty", status=1).stderr


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ('plugins.processors=["fauly"]', "the nearest is faulty"),
        ('plugins.reports=["lost"]', "cannot be loaded"),
        ('plugins.extractors=["alien"]', "no subclass of heritrixpy.Extractor"),
        ('plugins.extractors=["html"]', "built in"),
        ('plugins.reports=["faulty", "faulty"]', "listed twice"),
        ('plugins.processors=[{mode="a"}]', "needs a name"),
        ('plugins.processors=[{name="faulty", mod="a"}]', "the nearest is mode"),
        ('plugins.processors=[{name="faulty", mode="c"}]', "mode: must be"),
        ('plugins.processors=[{name="faulty", mode="b"}]', "not ready"),
        ('plugins.processors=[{name="faulty", place="x"}]', "place: "),
        ('scope.rules=[{rule="fauly"}]', 'rule = "faulty"'),
        ('scope.rules=[{rule="faulty", x=1}]', "unknown setting x"),
    ],
)
def test_wrong_plug_in_is_refused_before_anything_is_written(
    serve, tmp_path, faulty, setting, advice
):
    job = tmp_path / "job"
    said = command("crawl", "--job", job, f"--set={setting}", serve({}).url, status=2).stderr
    assert advice in said
    assert said.count("\n") == 1
    assert not job.exists()
