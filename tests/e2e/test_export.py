"""export as a process: the manual's examples, wget's archives, and a kill."""

import shlex
import signal
import sys

from tests.support.commands import program, run, start
from tests.support.datasets import (
    ENGLISH,
    FRENCH,
    article,
    database,
    export,
    record,
    rows,
    table,
    wet_records,
    write_warc,
)
from tests.support.examples import EXAMPLE, examples, run_line, run_python
from tests.support.web import response

MANUAL, PAGE = "docs/handing-over.md", "docs/reference/datasets.md"
CITES = '<a href="http://museum.invalid/{}">the museum</a> <a href="/gone">more</a>'
SITE = {
    "/": response(article("Home", ENGLISH, CITES.format(1) + '<a href="a"></a><a href="fr"></a>')),
    "/a": response(article("Ferries", ENGLISH, CITES.format(2))),
    "/fr": response(article("Port", FRENCH, '<a href="http://port.invalid/">port</a>')),
}
KILLED_AFTER_THREE_PARTS = """
import os
from heritrixpy.cli import main
from heritrixpy.export.run import _Passes
def keep(passes, plan, done, keep=_Passes._keep):
    keep(passes, plan, done)
    if done.part.number == 2:
        os.kill(os.getpid(), 9)
_Passes._keep = keep
main.main()
"""


def test_duckdb_answers_the_manuals_questions(serve, tmp_path, monkeypatch):
    site = serve(SITE)
    monkeypatch.chdir(tmp_path)
    run_line(f"heritrixpy crawl {EXAMPLE} --job library", site.url, tmp_path)
    for line in examples(MANUAL, "sh")[-1].splitlines():
        _, _, kind, job, _, out = shlex.split(line, comments=True)
        export(kind, job, out=out)
    languages, cited, broken, types = (
        database().sql(it).fetchall() for it in examples(MANUAL, "sql") + examples(PAGE, "sql")
    )
    assert [it[:3] for it in languages] == [("127.0.0.1", "en", 2), ("127.0.0.1", "fr", 1)]
    assert cited == [("museum.invalid", 2, "the museum")]
    assert broken == [(f"{site.url}gone", 404, 2)]
    assert types == [("text/html", 3)]
    printed = run_python(examples(PAGE, "python")[0], site.url, tmp_path)
    assert printed.startswith(f"{site.url} b'<html><title>Home")
    assert len(wet_records(tmp_path / "data/wet")) == 3


def test_wgets_archive_and_its_revisits(serve, tmp_path):
    site = serve(SITE)
    wget = [program("wget"), "--no-config", "--no-proxy", "-qO/dev/null", f"{site.url}fr"]
    run(*wget, "--warc-file=first", "--warc-cdx", cwd=tmp_path)
    run(*wget, "--warc-file=again", "--warc-dedup=first.cdx", "--no-warc-compression", cwd=tmp_path)
    assert b"WARC-Type: revisit" in (tmp_path / "again.warc").read_bytes()
    export("pages", tmp_path, out=tmp_path / "out")
    assert rows(tmp_path / "out", "url, title") == [(f"{site.url}fr", "Port")] * 2


def test_a_killed_export_goes_on_to_the_same_rows(tmp_path):
    files = [
        write_warc(
            tmp_path / f"{n}.warc",
            record(f"http://a.test/{n}", response(f'<a href="to-{n}">x</a>' * 50)),
        )
        for n in range(6)
    ]
    arguments = "export", "links", *files, "-o", tmp_path / "out"
    path = f"import sys; sys.path[:0] = {sys.path!r}"
    with start(sys.executable, "-c", path + KILLED_AFTER_THREE_PARTS, *arguments) as process:
        assert process.wait() == -signal.SIGKILL
    assert not (tmp_path / "out/links").exists()
    assert "Took up 3 finished parts" in export("links", *files, out=tmp_path / "out").stderr
    export("links", *files, out=tmp_path / "whole")
    assert table(tmp_path / "out").num_rows == 300
    assert table(tmp_path / "out") == table(tmp_path / "whole")
