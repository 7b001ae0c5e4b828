"""Whole crawls of a site that a script builds, in the real Chromium."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from heritrixpy import Spider
from heritrixpy.browser.find import find_chromium
from tests.support.commands import crawl, heritrixpy, start_crawl, until
from tests.support.output import check_sound, gaps, log, records
from tests.support.web import response

pytestmark = pytest.mark.skipif(not find_chromium(""), reason="chromium is not installed")

ITEMS = range(5)
SHELL = response('<link rel="icon" href="data:,"><body><script src="/app.js"></script>')
APP = """
const name = location.pathname.slice(1) || "list";
fetch(`/data/${name}.json?_=${Date.now()}`).then((it) => it.json()).then((data) => {
  document.body.innerHTML = `<p>${data.text}</p>` +
    data.items.map((id) => `<a href="/item-${id}">More</a>`).join("");
});
"""


def catalogue(request):
    path = request.target.partition("?")[0]
    if path.startswith("/data/"):
        name = path.removeprefix("/data/").removesuffix(".json")
        data = {"text": f"marmalade-{name}", "items": list(ITEMS)}
        return response(json.dumps(data), mime="application/json")
    if path == "/robots.txt":
        return response("", 404)
    return response(APP, mime="text/javascript") if path == "/app.js" else SHELL


def assert_is_whole(job, site):
    check_sound(job)
    assert gaps(job) == []
    made = Counter(it.url for it in records(job, "resource"))
    pages = [site.url, *(f"{site.url}item-{it}" for it in ITEMS)]
    wanted = [f"urn:{kind}:{url}" for kind in ("pageinfo", "text") for url in pages]
    assert made == Counter([*wanted, f"urn:view:{site.url}"])
    assert sum("/data/" in url for url in log(job)) == len(pages)


def descendants(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in path.read_text().split():
            found += [child, *descendants(child)]
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_default_settings_capture_what_the_script_loads(serve, tmp_path):
    site, job = serve(catalogue), tmp_path / "job"
    assert "Rendered  6 pages" in crawl(job, site.url).stdout
    assert_is_whole(job, site)
    assert len(site.targets) == len(set(site.targets)) == 14
    texts = {it.url: it.block for it in records(job, "resource")}
    assert b"marmalade-item-3" in texts[f"urn:text:{site.url}item-3"]
    assert "Browser  rendered, since" in heritrixpy("why", job, f"{site.url}item-3").stdout


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it needs /proc")
def test_a_kill_leaves_no_chromium_and_the_job_goes_on(serve, tmp_path):
    site, job = serve(catalogue), tmp_path / "job"
    with start_crawl(job, site.url) as process:
        until(lambda: any("/data/item" in it for it in site.targets))
        process.send_signal(signal.SIGSTOP)
        family = until(lambda: _listed(process.pid))
        process.kill()
    assert len(family) > 3
    until(lambda: not any(map(is_alive, family)))
    crawl(job)
    assert_is_whole(job, site)


def _listed(pid):
    try:
        return descendants(pid)
    except OSError:  # One of them has just ended.
        return None


def test_without_chromium_the_summary_says_what_to_install(serve, tmp_path):
    site, job = serve(catalogue), tmp_path / "job"
    done = heritrixpy(
        "crawl", site.url, "--job", job, "--delay=0", env=os.environ | {"PATH": str(tmp_path)}
    )
    assert "install Chromium" in done.stdout
    assert gaps(job) == [("not-rendered", "no-browser", site.url)]


@pytest.mark.parametrize("setting", ["browser.path", "browser.behaviour"])
def test_a_file_that_is_not_there_is_refused_before_anything_is_written(tmp_path, setting):
    job = tmp_path / "job"
    done = crawl(job, "http://127.0.0.1:1/", f"--set={setting}={tmp_path}/none", status=2)
    assert f"{setting}: {tmp_path}/none is not a" in done.stderr
    assert not job.exists()


@pytest.mark.parametrize("settings, count", [({}, 1), ({"browser.mode": "auto"}, 5)])
def test_a_spider_renders_only_if_asked_and_chooses_among_the_links(serve, settings, count):
    class Choosy(Spider):
        def should_follow(self, url, parent_url):
            return not url.endswith("item-2")

    site = serve(catalogue)
    assert len(list(Choosy(site.url, delay=0, settings=settings).pages())) == count


def test_check_links_reports_a_broken_link_that_a_script_makes(serve):
    site = serve({"/": response("<script>document.write('<a hr' + 'ef=' + 'gone>x</a>')</script>")})
    done = heritrixpy("check-links", site.url, "--delay=0", "--set=browser.mode=auto", status=1)
    assert f"{site.url}gone" in done.stdout
