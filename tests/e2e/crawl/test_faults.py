"""Real processes, on a machine that lets them down, against a site that means harm."""

import csv
import io
import random
import re
import resource
import sys
import time
from itertools import pairwise

from tests.support.commands import crawl, crawl_arguments, heritrixpy, run
from tests.support.output import check_sound, log_lines, records, statuses
from tests.support.web import response, tree


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


def test_few_file_descriptors(tmp_path, serve):
    answer = tree(3)
    sites = [serve(lambda it: time.sleep(0.05) or answer(it), f"127.0.0.{n}") for n in range(1, 71)]
    arguments = crawl_arguments(tmp_path, *(site.url for site in sites))
    heritrixpy(*arguments, **limited(resource.RLIMIT_NOFILE, 64))
    assert list(statuses(tmp_path).values()).count(200) == 210
    assert (tmp_path / "logs/local-errors.log").read_text() == ""


STARVED = """
import errno, itertools, os
from twisted.internet.tcp import Client
real, calls = Client.createInternetSocket, itertools.count()
def create(client):
    if next(calls) == 0:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    return real(client)
Client.createInternetSocket = create
from heritrixpy.cli.main import main
main()
"""


def test_no_descriptor_for_a_connection_pauses_the_job_and_costs_no_try(tmp_path, serve):
    site = serve(tree(3))
    run(sys.executable, "-c", STARVED, *crawl_arguments(tmp_path, site.url, retry__attempts=1))
    assert "Paused: Too many open files" in (tmp_path / "logs/events.log").read_text()
    assert list(statuses(tmp_path).values()).count(200) == 3
    assert (tmp_path / "logs/local-errors.log").read_text() == ""


def test_write_that_the_system_refuses_is_fetched_again_into_a_new_file(tmp_path, serve):
    answer = tree(40)
    site = serve(
        lambda it: (
            answer(it)
            and response(answer(it).partition(b"\r\n\r\n")[2] + random.randbytes(100_000))
        )
    )
    arguments = crawl_arguments(tmp_path, site.url, engine__commit_seconds=0.05)
    heritrixpy(*arguments, "--delay", 0.05, **limited(resource.RLIMIT_FSIZE, 2_500_000))
    assert "File too large" in (tmp_path / "logs/events.log").read_text()
    assert list(statuses(tmp_path).values()).count(200) == 40
    check_sound(tmp_path)


JUMPING = """
import itertools, sys, time
real, steps = time.time, itertools.cycle([0] * 7 + [86400] * 7 + [-86400] * 7)
time.time = lambda: real() + next(steps)
from heritrixpy.cli.main import main
main()
"""


def test_clock_that_jumps(tmp_path, serve):
    site = serve(tree(8))
    run(sys.executable, "-c", JUMPING, *crawl_arguments(tmp_path, site.url), "--delay", 0.2)
    assert len(site.requests) == 9
    assert {line.annotations for line in log_lines(tmp_path)} == {"-"}
    assert all(b.time - a.time >= 0.2 for a, b in pairwise(site.requests))


def test_crawled_text_stays_text(tmp_path, serve):
    evil = "\x1b[2J\x07\x9b\r\nWARC-Type: forged\r\n2026 200 forged"
    links = [evil, "http://" + evil, "mailto:" + evil, "//=cmd|x/", "/r", "/t", "/s", "/c"]
    html = "".join(f'<a href="{link}"><p on{evil}="location=\'/x\'">' for link in links)
    flat = evil.replace("\n", "")
    site = serve(
        {
            "/robots.txt": response(f"User-agent: *\nDisallow: /no#\nDisallow: /n{flat[:6]}*"),
            "/": response(html + f'<a href="/n{flat[:6]}">', Set_Cookie="a=b\rInjected: 1"),
            "/r": response(status=302, Location=f"/{flat}"),
            "/t": response(mime=f"=cmd/x {flat}"),
            "/s": b"HTTP/1.1 " + evil.encode("latin-1") + b"\r\n\r\n",
            "/c": b"HTTP/1.1 103 x\r\nA: "
            + flat.encode("latin-1")
            + b"\r\n\r\n"
            + response(mime="-x/y"),
        }
    )
    shown = [crawl(tmp_path, site.url).stdout, heritrixpy("status", tmp_path).stdout]
    shown += [heritrixpy("why", tmp_path, site.url + name).stdout for name in ("r", "s")]
    shown += [
        path.read_text() for path in [*tmp_path.glob("logs/*.log"), *tmp_path.glob("reports/*")]
    ]
    fields = [it.block.decode().replace("\r\n", "\n") for it in records(tmp_path, "metadata")]
    for text in shown + fields:
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|^\s*(WARC-Type|2026 200)", text, re.M)
    check_sound(tmp_path)
    assert not any(re.search(rb"\r(?!\n)|Injected|\x1b", it.wire) for it in site.requests)
    rows = csv.reader(io.StringIO(heritrixpy("report", tmp_path, "mimetype", "--csv").stdout))
    assert [cell for row in rows for cell in row if "x/y" in cell] == ["'-x/y"]
