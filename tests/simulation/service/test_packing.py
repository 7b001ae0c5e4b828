"""Packing a WACZ in the service, and the tasks that do it."""

import os
import shutil
import zipfile
from collections import namedtuple
from pathlib import Path

import pytest
from twisted.internet import task

from heritrixpy.cli import child
from heritrixpy.service.packing import KEPT_SECONDS, LINK_SECONDS
from heritrixpy.util.errors import CrawlError
from tests.support.curating import Curating
from tests.support.driver import A, B, fan
from tests.support.simulation import Web
from tests.support.web import page


@pytest.fixture
def ctl(tmp_path, monkeypatch):
    """Its commands run in this process, and take a minute of the fake clock."""
    ctl = Curating(tmp_path, Web(fan(3)))
    ask, ctl.commands = ctl.outside.ask, 0

    async def ask_inline(module, request, answer_type):
        if module != child.__name__ or request[1][0] != b"wacz":
            return await ask(module, request, answer_type)
        await task.deferLater(ctl.web.clock, 60)
        ctl.commands += 1
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr("sys.argv", ["heritrixpy"])
            return child.answer(request)

    ctl.outside.ask = ask_inline
    ctl.run("j", A)
    ctl("wait", "j")
    return ctl


def warcs_in(package):
    with zipfile.ZipFile(package.file) as file:
        return [it for it in file.namelist() if it.startswith("archive/")]


def test_job_is_packed_again_only_once_it_has_more(ctl):
    assert ctl("package", name="j").state == "none"
    assert ctl("pack", name="j").state == "packing"
    first = ctl("pack", name="j", wait=True)
    assert (first.state, first.problem, first.is_current) == ("ready", "", True)
    assert (first.bytes, len(warcs_in(first))) == (os.path.getsize(first.file), 1)
    assert (ctl("pack", name="j").state, ctl.commands) == ("ready", 1)

    ctl("import", "j", urls=[A], force=True)
    ctl("start", "j")
    ctl("wait", "j")
    assert not ctl("package", name="j").is_current
    assert len(warcs_in(ctl("pack", name="j", wait=True))) == 2


def test_collection_is_packed_with_all_its_runs(ctl):
    ctl.add(A)
    with pytest.raises(CrawlError, match="c has archived nothing yet"):
        ctl("pack", name="c")
    for _ in range(2):
        ctl.run_now()
    assert len(warcs_in(ctl("pack", name="c", wait=True))) >= 2
    assert ctl("archives", name="c").files == 2
    assert ctl("stats", ctl.runs()[0].name).collection == "c"


def test_package_says_what_it_lacks(ctl):
    ctl("import", "j", urls=[A], force=True)
    ctl("start", "j")
    ctl("wait", "j")
    min(ctl.home.glob("jobs/j/warcs/*")).unlink()
    assert "1 archive file could not be found" in ctl("pack", name="j", wait=True).problem


def test_failure_is_reported_and_leaves_nothing(ctl, monkeypatch):
    with monkeypatch.context() as patch:
        usage = namedtuple("usage", "total used free")(10**12, 10**12, 100)
        patch.setattr(shutil, "disk_usage", lambda path: usage)
        with pytest.raises(CrawlError, match="the disk can spare 0"):
            ctl("pack", name="j", wait=True)
    next(ctl.home.glob("jobs/j/warcs/*")).write_bytes(b"nothing")
    with pytest.raises(CrawlError, match=r"^there is no record to pack"):
        ctl("pack", name="j", wait=True)
    assert ctl("package", name="j").state == "failed"
    assert not list(ctl.home.glob(".packages/*"))


def test_link_lasts_an_hour_and_the_package_a_day(ctl):
    package = ctl("pack", name="j", wait=True)
    link, file_for = package.link[1:], ctl.service.packer.file_for
    assert file_for(link) == (Path(package.file), package.bytes)
    assert not file_for(link.replace("download/", "download/9"))
    assert not file_for(link.replace("j.wacz", "é.wacz"))
    ctl.advance(LINK_SECONDS)
    assert not file_for(link)
    assert file_for(ctl("package", name="j").link[1:])
    ctl.advance(KEPT_SECONDS - LINK_SECONDS)
    assert ctl("package", name="j").state == "none"
    assert not os.path.exists(package.file)


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("ending", ["delete", "shutdown", "crash"])
def test_no_package_outlasts_its_job_or_the_service(ctl, ending, waits):
    ctl("pack", name="j", wait=waits)
    assert list(ctl.home.glob(".packages/*"))
    if ending == "delete":
        ctl("delete", "j")
    elif ending == "shutdown":
        ctl.finish(ctl.service.end())
    else:
        ctl.boot()
    assert not list(ctl.home.glob(".packages/*"))


def test_package_of_a_crawl_with_gaps_says_so_until_they_are_filled(ctl):
    ctl.run("cut", A, set=["limits.max-documents=2"])
    ctl("wait", "cut")
    said = ctl("pack", name="cut", wait=True).problem
    assert said == "Incomplete: the crawl cut has 2 URLs yet to fetch."
    ctl("set", "cut", changes=[r"scope.exclude=/\d$"])
    assert ctl("pack", name="cut", wait=True).problem == ""


@pytest.mark.parametrize(
    ("links", "embeds", "said"),
    [(["gone"], [], ""), (["gone"], ["lost.png"], "Incomplete: the crawl b has 1 gap.")],
)
def test_dead_link_leaves_a_package_complete(ctl, links, embeds, said):
    ctl.web.pages[B] = page(*links, embeds=embeds)
    ctl.run("b", B)
    assert ctl("wait", "b").problems
    assert ctl("pack", name="b", wait=True).problem == said


def test_recrawl_is_told_that_the_first_crawl_is_gone(ctl):
    assert not ctl("add", name="j-2", since="j", start=True).warnings
    ctl("wait", "j-2")
    ctl("delete", "j", force=True)
    assert ctl("archives", name="j-2").lost_base == ""
    ctl("delete", "j", archives=True, force=True)
    assert ctl("archives", name="j-2").lost_base == "j"
    assert ctl("add", name="j-3", since="j-2").warnings[0].startswith("j is gone")
    assert not ctl("add", name="whole", based_on="j-2", set=["dedup.since="], start=True).warnings
    ctl("wait", "whole")
    assert ctl("pack", name="whole", wait=True).problem == ""
