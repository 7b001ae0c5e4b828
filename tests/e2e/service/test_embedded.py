"""A spider and `batch fetch` obey the settings that a crawl's service sees to."""

import json
import shutil

import pytest

from heritrixpy import CrawlError, Spider
from tests.support.commands import heritrixpy, until
from tests.support.inline import command
from tests.support.web import page, response


def spider(path, url, settings):
    Spider(url, delay=0, job=path / "job", settings=settings).traverse()
    return path / "job"


def batch_fetch(path, url, settings):
    (path / "seeds.txt").write_text(url)
    command("batch", "freegen", path / "seeds.txt", path / "segments")
    (segment,) = (path / "segments").iterdir()
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    heritrixpy("batch", "fetch", segment, "--delay=0", "--allow-network=127.0.0.0/8", *sets)
    return segment


@pytest.mark.parametrize("run", [spider, batch_fetch])
def test_checkpoints_and_webhook(tmp_path, serve, run):
    def after_a_checkpoint(request):
        until(lambda: list(tmp_path.glob("**/checkpoints/0*")))
        return page()

    site, hook = serve({"/": after_a_checkpoint}), serve({"/": response()})
    settings = {"checkpoint.interval-seconds": 0.1, "notify.webhook": hook.url}
    job = run(tmp_path, site.url, settings)
    assert (job / "checkpoints/00001/checkpoint.json").exists()
    (call,) = hook.requests
    said = json.loads(call.wire.partition(b"\r\n\r\n")[2])
    assert (said["event"], said["documents"]) == ("finished", 1)


def test_disk_that_is_nearly_full_ends_a_traversal(tmp_path, serve, monkeypatch):
    site, usage = serve({"/": page()}), shutil.disk_usage(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(CrawlError, match="nearly full"):
        patch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1000))
        spider(tmp_path, site.url, {})
    assert not site.requests
    spider(tmp_path, site.url, {})
    assert "/" in site.targets


def crawl(path, url, settings):
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    heritrixpy("crawl", url, "--job", path / "job", "--delay=0", *sets)


@pytest.mark.parametrize("run", [crawl, spider])
def test_finished_job_that_is_run_again_calls_no_webhook(tmp_path, serve, run):
    site, hook = serve({"/": page(), "/more/": page()}), serve({"/": response()})
    settings = {"notify.webhook": hook.url}
    run(tmp_path, site.url, settings)
    run(tmp_path, site.url, settings)
    assert len(hook.requests) == 1
    run(tmp_path, f"{site.url}more/", settings)
    assert len(hook.requests) == 2
