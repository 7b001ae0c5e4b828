"""Each way by which a list of seeds comes in."""

from pathlib import Path

import pytest

from tests.support.commands import crawl, heritrixpy
from tests.support.proxy import proxy
from tests.support.rounds import batch
from tests.support.service import Twistd, heritrixctl
from tests.support.web import page, response
from tests.support.workbooks import workbook


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(job):
    return Path(job, "seeds.txt").read_text().splitlines()[1:]


def test_crawl_takes_a_workbook_a_download_and_standard_input(serve):
    site = serve(lambda request: page())
    lists = serve({"/": response(f"Title;{site.url}b/;weekly")})
    Path("a.xlsx").write_bytes(workbook(["Title", "URL"], ["A", f"{site.url}Old Town/"]))
    seeds = ["--seeds=a.xlsx", f"--seeds={lists.url}", "--seeds=-"]
    done = heritrixpy("crawl", "--job=j", "--delay=0", *seeds, input=f"{site.url}c/*,C")
    assert "Skipped" not in done.stderr
    assert done.stderr.count("split into cells") == 2
    assert {"/Old%20Town/", "/b/", "/c/"} <= {it.target for it in site.requests}


def test_a_file_of_another_kind_gets_one_line():
    Path("a.pdf").write_bytes(b"%PDF-1.7\n" + bytes(range(256)) * 99)
    for done in crawl("j", "--seeds=a.pdf", status=2), batch("inject", "db", "a.pdf", status=2):
        (line,) = done.stderr.splitlines()
        assert "a.pdf is a PDF" in line


def test_crawl_downloads_a_list_through_the_proxy(serve):
    site = serve({"/": page()})
    address = serve({"/list": response(site.url)}).url + "list"
    with proxy() as (url, heads):
        Path("c.toml").write_text(f"network.proxy = '{url}'")
        for more in [f"--set=network.proxy={url}"], [], ["--config=c.toml", "--job=other"]:
            heads.clear()
            heritrixpy("crawl", "--delay=0", f"--seeds={address}", *more)
            assert heads[0].startswith(f"GET {address} ".encode())


def test_heritrixctl_downloads_a_workbook_through_the_proxy(tmp_path, serve):
    lists = serve(lambda request: response(workbook(["A", f"http://a.test{request.target}/"])))
    with proxy() as (url, heads), Twistd(tmp_path / "home") as twistd:
        twistd.ctl("add", "j", f"--seeds={lists.url}1", f"--set=network.proxy={url}")
        twistd.ctl("import", "j", f"--file={lists.url}2", "--as-seeds")
        socket = f"unix:{twistd.home}/control.sock"
        heritrixctl(socket, "import", "j", f"--file={lists.url}3", "--as-seeds")
        twistd.ctl("add", "k", "--based-on=j", f"--seeds={lists.url}4")
        assert [it.split()[1].decode() for it in heads] == [f"{lists.url}{n}" for n in "1234"]
        assert stored(twistd.home / "jobs/j") == [f"http://a.test/{n}/" for n in "123"]
