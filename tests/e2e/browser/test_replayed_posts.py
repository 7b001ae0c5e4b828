"""The POSTs of a real page, each replayed with its own answer while the server is off."""

import json
import re
import zipfile
from hashlib import sha256

import pytest

from tests.support.browser import chromium
from tests.support.commands import crawl, program, until
from tests.support.inline import command
from tests.support.replay import replaying_wacz
from tests.support.viewer import viewing
from tests.support.web import Site, response

PAGE = """<!doctype html><meta charset="utf-8"><body><script>
const typed = (type, body) => ({headers: {"content-type": type}, body})
const parts = n => { const form = new FormData(); form.set("shelf", n); return {body: form} }
const kinds = {
  json: n => typed("application/json", JSON.stringify({q: "café & 100%", in: {n}, x: null})),
  graphql: n => typed("application/json; charset=utf-8",
    JSON.stringify({query: "query($n: Int) {\\n  a(n: $n) { id }\\n}", variables: {n, all: true}})),
  list: n => typed("application/json", JSON.stringify({q: "{ a(b) }", ids: [7, n]})),
  form: n => ({body: new URLSearchParams({q: "a b+c/é", "ids[]": n})}),
  plain: n => ({body: JSON.stringify({page: n})}),
  text: n => ({body: `page ${n}`}),
  bytes: n => typed("application/octet-stream", new Uint8Array([0, 127, 8, n])),
  parts,
  empty: n => ({}),
}
Promise.all(Object.entries(kinds).flatMap(([kind, init]) => [1, 2].map(async n => {
  // ReplayWeb.page cannot tell two plain texts apart.
  const url = ["empty", "text"].includes(kind) ? `/api?${kind}=${n}` : "/api"
  const answer = await fetch(url, {method: "POST", ...init(n)})
  return `${kind} ${n} ${(await answer.text()).slice(0, 12)}`
}))).then(lines => document.body.innerText = lines.join("\\n"))
</script>"""


def answer(request):
    if not request.target.startswith("/api"):
        return response(PAGE) if request.target == "/" else None
    body = request.wire.partition(b"\r\n\r\n")[2]
    mime = "application/json" if "json" in request.headers.get("content-type", "") else "text/plain"
    return response(sha256(request.target.encode() + body).hexdigest(), mime=mime)


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """The package, the page's URL, and the lines that the page showed in the crawl."""
    program("chromium")
    job = tmp_path_factory.mktemp("posts") / "job"
    with Site(answer) as site:
        crawl(job, site.url)
    command("verify", job)
    command("wacz", job)
    with zipfile.ZipFile(job / "job.wacz") as package:
        text = json.loads(package.read("pages/pages.jsonl").splitlines()[1])["text"]
    lines = re.findall(r"\w+ [12] [0-9a-f]{12}", text)
    assert len({it.split()[2] for it in lines}) == 18
    return job / "job.wacz", site.url, lines


def shown(browser):
    def text():
        return browser.execute_script("return document.body?.innerText")

    until(text)
    return text().splitlines()


def test_pywb_replays_each_post(crawled):
    wacz, url, lines = crawled
    with replaying_wacz(wacz) as replay, chromium(wacz.parent / "pywb") as browser:
        with replay(url) as page:
            browser.get(page.url.replace("id_/", "mp_/"))
        until(lambda: browser.all("iframe"))
        browser.switch_to.frame(0)
        assert shown(browser) == lines


def test_replayweb_page_replays_each_post(crawled):
    wacz, url, lines = crawled
    with viewing(wacz, url) as browser:
        assert shown(browser) == lines
