"""A page whose gaps were patched is whole in each viewer, though its gaps are nearer in time."""

import json
import time

import pytest

from tests.support.browser import chromium
from tests.support.commands import crawl, heritrixpy, program, run, until
from tests.support.inline import command
from tests.support.replay import Replay, entries, replaying_wacz
from tests.support.viewer import viewing
from tests.support.web import Site, response

STATUSES = (403, 404, 410, 500)
NAMES = [*map(str, STATUSES), "long"]
PAGE = "<body>" + "".join(f'<script src="{it}.js"></script>' for it in NAMES)
WHOLE = " ".join(NAMES)
ESSAY = f"<title>Essay</title>Opening {'word ' * 1000} closing"


def script(name):
    padding = " " * 5000 * (name == "long")
    return response(f"{padding}document.body.append('{name} ')", mime="text/javascript")


@pytest.fixture(scope="module")
def patched(tmp_path_factory):
    """The job, its page's URL, and the first timestamp of each path."""
    job = tmp_path_factory.mktemp("patched") / "job"
    pages = {f"/{it}.js": response("no", it) for it in STATUSES}
    pages |= {"/": response(PAGE + '<a href="essay"></a>'), "/essay": response(ESSAY)}
    pages["/long.js"] = script("long")
    with Site(lambda request: pages.get(request.target)) as site:
        crawl(job, site.url, "--set=browser.mode=never", fetch__max_bytes=2000)
        ended = int(time.time())
        assert heritrixpy("search", job, "opening").stdout.count("Essay") == 1
        pages |= {f"/{it}.js": script(it) for it in NAMES}
        until(lambda: time.time() > ended + 1)
        heritrixpy("patch", job, "--set=fetch.max-bytes=0")
    command("wacz", job)
    lines = reversed(entries(command("cdxj", job, "-o", "-").stdout))
    return job, site.url, {it["url"].removeprefix(site.url): at for _, at, it in lines}


def test_replay_serves_the_patch_and_the_gap_only_to_who_names_it(patched, tmp_path):
    job, url, times = patched
    with Replay(tmp_path, job) as replay, chromium(tmp_path) as browser:

        def framed(path):
            browser.get(f"{replay.link}{times[path]}/{url}{path}")
            body = "document.querySelector('iframe')?.contentDocument?.body"
            return lambda: browser.execute_script(f"return {body}?.innerText ?? ''").strip()

        text = framed("")
        until(lambda: text() == WHOLE)
        essay = until(framed("essay"))
        assert (essay.startswith("Opening"), "closing" in essay) == (True, False)
        for status in STATUSES:
            at, path = times[f"{status}.js"], f"{url}{status}.js"
            assert replay.get(f"{at}id_/{path}").status == status
            from_page = replay.get(f"{at}mp_/{path}", Referer=f"{replay.link}{at}mp_/{url}")
            assert (from_page.status, replay.get(f"{at}js_/{path}").status) == (200, 200)
            assert len(replay.get(f"cdx?url={path}").body.splitlines()) == 2


def test_pywb_serves_the_patch_from_the_wacz(patched):
    job, url, times = patched
    assert "is valid" in run(program("wacz"), "validate", "-f", job / "job.wacz").stdout
    with replaying_wacz(job / "job.wacz") as replay:
        for name in NAMES:
            with replay(f"{url}{name}.js", time=times[""]) as got:
                assert got.read().endswith(f"append('{name} ')".encode())


def test_replayweb_page_serves_the_patch(patched):
    job, url, times = patched
    with viewing(job / "job.wacz", url, times[""]) as browser:
        until(lambda: browser.execute_script("return document.body?.innerText.trim()") == WHOLE)


def test_search_has_the_whole_page_once(patched):
    job, _, times = patched
    for word in ("opening", "closing"):
        (hit,) = json.loads(heritrixpy("search", job, word, "--json").stdout)["hits"]
        assert times["essay"] not in hit["replay"]
