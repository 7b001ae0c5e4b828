"""Pages that one node renders, with files that another node fetches."""

import sys
from collections import Counter

import pytest

from heritrixpy.browser.find import find_chromium
from heritrixpy.job.status import read_progress
from tests.support.commands import BIN, heritrixpy, until
from tests.support.output import check_sound, log_lines, records
from tests.support.released import redis_cli
from tests.support.web import page, response

SCRIPTED = (sys.executable, "-m", "tests.support.scripted_node")
WITH_BROWSER, WITHOUT_BROWSER = (*SCRIPTED, "with-browser"), (*SCRIPTED, "without")


def script(text, **headers):
    return response(text, mime="text/javascript", **headers)


def shell(source, *links):
    anchors = "".join(f'<a href="{it}"></a>' for it in links)
    return response(f'<link rel="icon" href="data:,"><script src="{source}"></script>{anchors}')


class Library:
    """A host that keeps the node that holds it busy until `end`."""

    def __init__(self, serve, files):
        self.files, self._has_ended = files, False
        self.site = serve(self._answer)
        self.url = self.site.url

    def _answer(self, request):
        name = request.target[1:]
        if not name:
            early = [it for it in self.files if it.startswith("early")]
            return page(*early, "/0")
        if name.isdigit():
            return page() if self._has_ended else page(*(f"/{int(name) + n}" for n in (1, 2, 3)))
        return self.files.get(name)

    def end(self):
        self._has_ended = True


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def await_render(gate):
    until(gate.with_suffix(".waiting").exists)


@pytest.fixture
def pair(serve, join):
    """pair(files, pages) starts one node on a library, and then another on a site.

    The first has room for one host, and takes the library's, whose name comes first. Both have the
    same seeds, since a new seed would have the hosts dealt out again.
    """

    def pair(files, pages, first=WITH_BROWSER, second=WITH_BROWSER, **settings):
        library = Library(serve, files)
        site = serve(pages(library.url), "127.0.0.2")
        settings = {"browser__mode": "always", "frontier__active_hosts": 1} | settings
        seeds = [library.url, site.url]
        holder = join(seeds=seeds, program=first, **settings)
        until(lambda: "/0" in library.site.targets)
        return library, site, holder, join(seeds=seeds, program=second, **settings)

    return pair


def texts(*nodes):
    """Each render's URL and text."""
    found = (it for node in nodes for it in records(node.job, "resource"))
    return [(it.url[9:], it.block.decode()) for it in found if it.url.startswith("urn:text:")]


def gaps(node):
    rows = map(str.split, heritrixpy("report", node.job, "quality").stdout.splitlines())
    return sorted(tuple(it[1:3]) for it in rows if it[:1] == ["not-rendered"])


def problems(node):
    return {it.cause: it for it in read_progress(node.job).problems}


def check_once(*nodes):
    for node in nodes:
        check_sound(node.job)
    logged = Counter(line.url for node in nodes for line in log_lines(node.job))
    assert {url for url in logged if logged[url] > 1} == set()


def stored_in(redis):
    return b"".join(it.read_bytes() for it in (redis.directory / "appendonlydir").iterdir())


def test_pages_get_what_another_node_has_fetched_or_holds(pair, redis):
    files = {
        "early.js": script("fetched-long-ago", Set_Cookie="visitor=1; Max-Age=0; Comment=crumb"),
        "early.mp4": response("0123456789", mime="video/mp4"),
        "new": response("no-link-leads-here", mime="text/plain"),
    }
    names = [f"/page{n}" for n in range(6)]

    def pages(library):
        steps = [f"get {library}{it}" for it in ("early.js", "new")]
        app = script("\n".join([*steps, f"part {library}early.mp4 2 4"]))
        return {"/": shell("/app.js", *names), "/app.js": app} | dict.fromkeys(
            names, shell("/app.js")
        )

    library, site, holder, renderer = pair(files, pages)
    until(lambda: "/new" in library.site.targets)
    library.end()
    nodes = holder.ends(), renderer.ends()
    assert sorted(url for url, _ in texts(*nodes)) == [site.origin + it for it in ("/", *names)]
    for _, text in texts(*nodes):
        assert "fetched-long-ago\nno-link-leads-here\n234" in text
    assert set(Counter(library.site.targets).values()) == set(Counter(site.targets).values()) == {1}
    check_once(*nodes)
    for node in nodes:
        assert "Rendered  7 pages" in node.output + node.errors
        assert gaps(node) == []
    assert stored_in(redis).count(b"fetched-long-ago") == 1
    assert b"crumb" not in stored_in(redis)
    assert not [it for it in redis_cli(redis.port, "KEYS", "*").split() if b":reply:" in it]


def test_the_holder_of_a_host_moves_a_link_that_is_awaited_to_the_front(serve, join):
    links = [f"/{n}" for n in range(3000)]
    files = {"/": page(*links, "/late"), "/late": script("arrived")}
    library = serve(files)
    pages = {"/": shell("/app.js"), "/app.js": script(f"get {library.url}late")}
    site = serve(pages, "127.0.0.2")
    options = {"program": WITH_BROWSER, "frontier__active_hosts": 1}
    holder = join(seeds=[library.url, site.url], **options)
    until(lambda: "/0" in library.targets)
    renderer = join(seeds=[library.url, site.url], **options)
    until(lambda: renderer.state and renderer.call("stats").rendered)
    renderer.call("stop")
    assert "arrived" in dict(texts(renderer.ends()))[site.url]
    assert library.targets.count("/late") == 1
    assert f"{library.url}late" in [it.url for it in log_lines(holder.ends().job)]
    assert len(library.targets) < 1000


def gated(gate, *names):
    def pages(library):
        app = script(f"wait {gate}\nget {library}early.js")
        return {"/": shell("/app.js", *names), "/app.js": app} | dict.fromkeys(
            names, shell("/app.js")
        )

    return pages


EARLY = {"early.js": script("fetched-long-ago")}


def test_a_page_is_a_gap_until_the_node_with_its_script_is_back(pair, gate, redis):
    library, site, holder, renderer = pair(EARLY, gated(gate), cluster__lease_seconds=8)
    await_render(gate)
    holder.process.terminate()
    holder.process.communicate()
    library.end()
    gate.touch()
    renderer.ends()
    assert "render-node-missing" in renderer.output + renderer.errors
    holder.start().ends()
    for node in (holder, renderer):
        assert gaps(node) == [("render-node-missing", site.url)]
        assert "render-node-missing" in heritrixpy("why", node.job, site.url).stdout
        assert "render-node-missing" in problems(node)

    gate.unlink()
    gate.with_suffix(".waiting").unlink()
    renderer.patch()
    await_render(gate)
    holder.patch()
    until(lambda: holder.state == "running")
    gate.touch()
    assert "fetched-long-ago" in texts(renderer.ends())[-1][1]
    assert gaps(holder.ends()) == gaps(renderer) == []
    assert "render-node-missing" not in problems(holder)
    assert library.site.targets.count("/early.js") == 1


def test_each_page_is_rendered_once_across_a_pause_and_kills(pair, gate):
    names = [f"/page{n}" for n in range(5)]
    library, site, holder, renderer = pair(EARLY, gated(gate, *names))
    await_render(gate)
    holder.call("pause")
    holder.call("resume")
    library.end()
    until(lambda: holder.state == "running" and not holder.call("stats").queued)
    for node in (renderer, holder):
        node.kill()
        node.start()
        until(lambda node=node: node.state == "running")
    gate.touch()
    nodes = holder.ends(), renderer.ends()
    assert sorted(url for url, _ in texts(*nodes)) == [site.origin + it for it in ("/", *names)]
    assert all("fetched-long-ago" in text for _, text in texts(*nodes))
    check_once(*nodes)
    assert gaps(holder) == []


def test_pages_left_with_a_node_that_never_returns_are_gaps(pair, gate):
    names = [f"/page{n}" for n in range(110)]
    library, site, holder, renderer = pair(EARLY, gated(gate, *names), cluster__lease_seconds=8)
    await_render(gate)
    library.end()
    holder.call("set", changes=["politeness.delay-seconds=0"])
    until(lambda: not holder.call("stats").queued and len(site.targets) > len(names))
    renderer.kill()
    assert holder.process.poll() is None
    gate.touch()
    holder.ends()
    problem = problems(holder)["not-rendered"]
    assert problem.urls + len(texts(holder)) == len(names) + 1
    assert "in the render queue of node" in problem.detail
    listed = [url for cause, url in gaps(holder) if cause == "still-queued"]
    assert len(listed) == min(problem.urls, 100)
    assert (("more-not-listed", "-") in gaps(holder)) == (problem.urls > 100)
    assert "not rendered yet" in heritrixpy("why", holder.job, listed[0]).stdout


def test_a_limit_ends_every_node_and_leaves_the_open_page_as_a_gap(pair, gate):
    _, site, holder, renderer = pair(EARLY, gated(gate))
    await_render(gate)
    most = holder.call("stats").documents + 20
    holder.call("set", changes=[f"limits.max-documents={most}"])
    for node in (holder.ends(), renderer.ends()):
        assert gaps(node) == [("limits.max-documents", site.url)]


def test_a_node_without_a_browser_leaves_gaps_that_all_nodes_show(pair, gate):
    library, site, holder, other = pair(EARLY, gated(gate), second=WITHOUT_BROWSER)
    until(lambda: site.url in [it.url for it in holder.call("gaps").gaps])
    library.end()
    for node in (holder.ends(), other.ends()):
        assert gaps(node) == [("no-browser", site.url)]
        assert "no-browser" in node.output + node.errors


def test_a_response_that_is_too_large_for_redis_makes_a_gap(pair, redis):
    files = {"early.bin": response(bytes(20_000_001), mime="application/octet-stream")}

    def pages(library):
        return {"/": shell("/app.js"), "/app.js": script(f"get {library}early.bin")}

    library, site, holder, renderer = pair(files, pages)
    until(lambda: "/app.js" in site.targets)
    library.end()
    assert gaps(holder.ends()) == gaps(renderer.ends()) == [("render-too-large-to-share", site.url)]
    assert len(stored_in(redis)) < 5_000_000


def test_a_token_that_a_script_sends_stays_out_of_redis(serve, join, redis, tmp_path):
    site = serve({"/": shell("/app.js"), "/app.js": script("get /api authorization t0ken")})
    cookies = tmp_path / "cookies.txt"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tmade-up-session\n")
    join(seeds=[site.url], more=["--cookies", cookies], program=WITH_BROWSER).ends()
    assert [it.headers["authorization"] for it in site.requests if it.target == "/api"] == ["t0ken"]
    assert b"/api" in stored_in(redis)
    assert b"t0ken" not in stored_in(redis)


def test_chromium_builds_a_page_from_another_nodes_files(pair):
    if not find_chromium(""):
        pytest.skip("chromium is not installed")
    code = """fetch(new URL("da" + "ta", document.currentScript.src)).then(it => it.text())
        .then(it => { document.documentElement.append(it) })"""
    files = {
        "early.js": script(code),
        "data": response("The tide tables", mime="text/plain", Access_Control_Allow_Origin="*"),
    }
    real = (BIN / "heritrixpy",)
    library, site, holder, renderer = pair(
        files, lambda library: {"/": shell(f"{library}early.js")}, real, real
    )
    until(lambda: "/data" in library.site.targets)
    library.end()
    assert "The tide tables" in dict(texts(renderer.ends()))[site.url]
    assert gaps(holder.ends()) == []
    assert library.site.targets.count("/early.js") == library.site.targets.count("/data") == 1
