"""The console in Chromium."""

import re

from selenium.webdriver import Keys

from tests.support.commands import start_crawl, until
from tests.support.console import WebTwistd
from tests.support.proxy import raw_server
from tests.support.redis import Redis
from tests.support.web import free_port, page, response, tree
from tests.support.workbooks import workbook

TITLE = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def test_a_job_from_login_to_search(tmp_path, serve, browser, operator):
    rest = tree(50_000)
    pages = {"/": page("/odd", "/1"), "/odd": response(f"<title>{TITLE}</title>zebra &lt;b&gt;")}
    site = serve(lambda request: pages.get(request.target) or rest(request))
    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.origin)
        operator.types(token="wrong\n")
        operator.sees("That is not the token")
        assert all("401" in it for it in browser.errors())
        operator.types(token=f" {twistd.token} \n")
        operator.sees("No jobs yet")

        operator.presses("New job")
        operator.types(name="zoo", seeds=f"{site.url}\n<b> x", delay="0.2", exclude=r"/\d+9$")
        operator.sees(f"all of 127.0.0.1:{site.port}", "aside")
        operator.sees("<b> x", "aside")
        operator.types(check=f"{site.url}19")
        operator.sees("scope.exclude", "aside")
        operator.presses("Create job")
        operator.sees("Running", ".page-head .badge")
        for _ in range(2):
            before = operator.fetched()
            operator.waits(lambda before=before: operator.fetched() > before + 1)
        operator.waits(lambda: len(browser.all(".plot .line")) == 3)
        operator.sees("text/html")

        operator.presses("Pause")
        operator.sees("Paused", ".page-head .badge")
        assert operator.fetched() == len(site.requests) - 1  # All but robots.txt.
        operator.presses("Checkpoint")
        operator.sees("checkpoint 00001", "#notices")
        assert (twistd.home / "jobs/zoo/checkpoints/00001").is_dir()
        paused_at = operator.fetched()
        operator.presses("Resume")
        operator.sees("Running", ".page-head .badge")
        operator.waits(lambda: operator.fetched() > paused_at)
        operator.presses("Stop")
        operator.sees("Stopped", ".page-head .badge")

        operator.presses("Search")
        operator.types(query="zebra\n")
        operator.sees("1 page")
        assert browser.one(".hits h3").text == TITLE
        assert "zebra <b>" in browser.one(".hits p").text
        assert not browser.all("main script, main img, main b")
        assert browser.title != "ran"
        browser.one(".hits h3 a").click()
        operator.sees("Captured")
        assert browser.errors() == []


def test_seeds_from_a_file(tmp_path, browser, operator):
    (tmp_path / "a.xlsx").write_bytes(workbook(["Title", "URL"], ["Town", "http://town.test/"]))
    (tmp_path / "b.csv").write_text("Library;http://library.test/;weekly")
    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.link())
        operator.presses("New job")
        operator.types(name="j", file=str(tmp_path / "a.xlsx"))
        operator.sees("all of town.test", "aside")
        browser.one("[name=start]").send_keys(Keys.SPACE)
        operator.presses("Create job")
        operator.presses("Seeds")
        operator.types(file=str(tmp_path / "b.csv"))
        operator.presses("Add")
        operator.sees("Imported 1 seed", "#notices")
        stored = (twistd.home / "jobs/j/seeds.txt").read_text().splitlines()
        assert stored[1:] == ["http://town.test/", "http://library.test/"]
        assert browser.errors() == []


def test_every_page_on_a_phone_and_through_an_outage(tmp_path, serve, browser, operator):
    long = "/" + "long" * 60
    links = [long, "/a/a/a/a/", *(f"/{n}" for n in range(60))]
    site = serve({"/": page(*links, embeds=["/lost.png"]), long: page()})
    other = serve({"/": page()}, "127.0.0.2")
    with WebTwistd(tmp_path / "home", f"tcp:{free_port()}:interface=127.0.0.1") as twistd:
        twistd.call("add", name="j", urls=[site.url, other.url], delay=0, start=True)
        twistd.call("wait", job="j")
        twistd.call("log", job="j", words=["<i>Look</i>"], alert=True)
        browser.set_window_size(390, 800)
        operator.downloads_to(tmp_path)
        browser.get(twistd.link())
        operator.sees("Finished")
        assert "code" not in browser.current_url

        def opens(label, *texts):
            operator.presses(label)
            for text in texts:
                operator.sees(text)
            overflow = "const it = document.documentElement; return it.scrollWidth - it.clientWidth"
            assert browser.execute_script(overflow) == 0

        opens("j", "<i>Look</i>", "Not found", "peak")
        opens("Hosts", "127.0.0.2")
        operator.presses("Fetched")
        operator.waits(lambda: browser.one("[aria-sort=descending]").text == "Fetched")
        operator.presses("Fetched")
        operator.sees("127.0.0.2", "tbody tr")
        opens("Seeds", site.url)
        opens("Problems", "<i>Look</i>", "http-404", "scope.max-repetitions", "missing embed")
        opens("Log", "/59")
        opens("Older", long)
        operator.types(status="2xx", text="127.0.0.2")
        operator.waits(lambda: browser.texts("td.lead") == [other.url])
        opens("Why this URL?", "Ask about any URL")
        operator.types(url=f"{site.url}a/a/a/a/\n")
        operator.sees("Rejected")
        browser.one(".facts a code").click()
        operator.sees("How often a run of path segments")
        opens("Review", "Not checked")
        opens("Archive", "No checkpoints", "Download WACZ")
        opens("Reports", "Every gap")
        browser.one("[aria-label='seeds report as CSV']").send_keys(Keys.ENTER)
        until(lambda: [it for it in tmp_path.glob("j-seeds.csv") if site.url in it.read_text()])
        opens("Settings", "scope.max-hops")
        operator.types(**{"scope.max-hops": "7\n"})
        operator.sees("Set scope.max-hops = 7", ".saving")
        assert twistd.call("get", job="j", keys=["scope.max-hops"]) == {"scope.max-hops": 7}
        assert browser.errors() == []

        opens("Overview", "peak")
        twistd.kill()
        operator.sees("does not answer", "#offline")
        twistd.start()
        operator.waits(lambda: not browser.one("#offline").is_displayed())
        browser.refresh()
        operator.waits(lambda: len(browser.all(".plot .line")) == 3)
        browser.get(f"{twistd.origin}/#/jobs/jj")
        operator.sees("There is no job jj")
        operator.presses("Log out")
        operator.sees("Log in")
        browser.refresh()
        operator.sees("Log in")


STORED = """
const done = arguments[0];
const texts = [localStorage, sessionStorage].flatMap(Object.values).concat(document.cookie, name);
indexedDB.databases().then((found) => done([texts.filter(Boolean), found.length]));
"""


def test_a_later_page_on_the_port_gets_no_access(tmp_path, browser, operator):
    port, heads = free_port(), []

    def later_server(connection):
        heads.append(connection.recv(9999).decode())
        connection.sendall(response("<main>archived</main>", Connection="close"))

    with WebTwistd(tmp_path / "home", f"tcp:{port}:interface=127.0.0.1") as twistd:
        browser.get(f"{twistd.origin}/static/icon.svg")
        browser.execute_script("localStorage.setItem('heritrixpy.pass', 'old')")
        browser.get(twistd.link())
        operator.sees("No jobs yet")
        browser.refresh()
        operator.sees("No jobs yet")
        assert browser.execute_async_script(STORED) == [[], 0]
        assert not browser.get_cookies()
        twistd.kill()
        with raw_server(later_server, port):
            until(lambda: "Bearer" in "".join(heads))  # The open page goes on asking.
            browser.get(f"{twistd.origin}/replay")
            operator.sees("archived")
            stored, _ = browser.execute_async_script(STORED)
        twistd.start()
        for secret in {*stored, *re.findall(r"Bearer (\S+)", "".join(heads))}:
            for path in ("/api/jobs", "/login"):
                assert twistd.http(path, "", key=secret).status == 401


def test_log_out_ends_the_pass_on_the_server(tmp_path, browser, operator):
    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.link())
        operator.sees("No jobs yet")
        script = "import('/static/lib/login.js').then((it) => arguments[0](it.currentTicket()))"
        issued = browser.execute_async_script(script)
        assert twistd.http("/api/jobs", key=issued).status == 200
        operator.presses("Log out")
        operator.sees("Log in")
        assert twistd.http("/api/jobs", key=issued).status == 401


def test_a_single_crawl_says_that_its_console_has_ended(tmp_path, serve, browser, operator):
    with start_crawl(tmp_path / "j", serve(tree(5000)).url, "--web", 0, "--delay", 1) as process:
        try:
            browser.get(next(line for line in process.stderr if "console" in line).split()[-1])
            operator.sees("Running", ".page-head .badge")
            browser.refresh()
            operator.waits(lambda: not browser.one(".back").is_displayed())
            operator.presses("Stop")
            operator.sees("has probably ended", "#offline")
            assert "once it is back" not in browser.one("#offline").text
        finally:
            process.kill()


def test_the_nodes_of_a_cluster_job_and_the_loss_of_its_redis(tmp_path, serve, browser, operator):
    site = serve(tree(50_000))
    with Redis(tmp_path / "redis") as redis, WebTwistd(tmp_path / "home") as twistd:
        twistd.call("add", name="alone", urls=[site.url])
        twistd.call("add", name="wide", urls=[site.url], redis=[redis.url()], delay=1, start=True)
        until(lambda: site.requests)  # It has joined.
        browser.get(twistd.link())
        operator.presses("alone")
        operator.sees("No responses yet")
        assert not browser.all("table, .failure")
        operator.presses("Jobs")
        operator.presses("wide")
        operator.sees(str(twistd.home / "jobs/wide"), "td.lead")
        operator.sees("Running", "td .badge")
        operator.sees("text/html")
        assert browser.errors() == []
        redis.kill()
        operator.waits(lambda: not browser.all("table"))
        browser.refresh()
        operator.sees(str(redis.port), ".padded .failure")
        operator.waits(lambda: len(browser.all(".ranking")) == 2)
        assert browser.texts("section:has(.failure) h2") == ["Nodes"]
