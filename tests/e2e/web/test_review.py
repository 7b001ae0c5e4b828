"""The Review tab in Chromium."""

from selenium.webdriver import Keys

from tests.support.console import WebTwistd
from tests.support.web import page, response

TITLE = "<img src=x onerror=alert(1)>"
APP = """
const address = [..."TSIL"].reverse().join("").toLowerCase();
fetch(address).then((it) => it.json()).then((it) => document.body.append(it));
"""
PICTURES = "return [...document.images].filter((it) => it.matches('.picture') && it.naturalWidth)"


def test_a_run_is_checked_patched_narrowed_and_compared(tmp_path, serve, browser, operator):
    days = [f"/cal/{n}" for n in range(1, 9)]
    pages = {
        "/": response(f"<title>{TITLE}</title><body><script>{APP}</script>"),
        "/list": response('"The charts of the harbour"', mime="application/json"),
    }
    app = serve(pages)
    town = serve(
        {"/": page(*days, text="Town hall")} | dict.fromkeys(days, response("", mime="text/plain")),
        "127.0.0.2",
    )
    with WebTwistd(tmp_path / "home") as twistd:
        settings = ["browser.tabs=1", "scope.exclude=/private/"]
        given = {"delay": 0.0, "workers": 1, "browser": "never", "qa": "off", "set": settings}
        twistd.call("add-collection", name="c", urls=[app.url, town.url], **given)
        first = twistd.call("run-collection", name="c").job
        twistd.call("wait-collection", name="c")
        browser.get(twistd.link())
        operator.sees(first)
        browser.get(f"{twistd.origin}/#/jobs/{first}/review")
        operator.sees("Not checked", ".check-card")
        assert not browser.all(".review .good")

        operator.presses("Check a sample")
        operator.waits(lambda: browser.texts(".finding .badge") == ["Broken", "Good"])
        operator.waits(lambda: len(browser.execute_script(PICTURES)) == 2)
        operator.sees(TITLE, ".finding")
        browser.one("[name=verdict]").send_keys("Good")
        operator.waits(lambda: browser.texts(".finding h3 .url") == [town.url])

        operator.presses("Worst pages")
        operator.sees("Blank", ".finding")
        operator.presses("Crawl and replay")
        operator.sees("The crawl did not open this page in a browser", ".sides")
        operator.sees("SyntaxError", ".facts")
        operator.sees(f"{app.url}list", "table")
        operator.waits(lambda: len(browser.execute_script(PICTURES)) == 1)
        assert browser.all(".review a.archived")

        operator.presses("Verdicts")
        operator.sees("Broken", ".finding")
        operator.presses("Fetch what is missing")
        operator.sees("The patch fetched 1 URL", ".check-card")
        operator.waits(lambda: browser.texts(".finding .badge") == ["Good", "Good"])

        operator.presses("Comparison")
        operator.sees("Nothing to compare with")
        operator.presses("URL patterns")
        operator.presses("Exclude this")
        operator.sees("8 captured URLs would stay in the archive", "dialog")
        operator.types(pattern="/cal/(")
        operator.sees("is not a regular expression", "dialog")
        operator.types(pattern="/cal/[2-8]$")
        operator.sees("7 captured URLs", "dialog")
        operator.presses("Show more of them")
        operator.waits(lambda: len(browser.all(".examples li")) == 7)
        assert browser.one("[name=later]").is_selected()
        operator.presses("Exclude them")
        operator.waits(lambda: browser.texts(".exclusions li") == ["/private/", "/cal/[2-8]$"])

        pages["/"] = response("", 403)
        twistd.call("wait-collection", name="c")
        twistd.call("run-collection", name="c")
        second = twistd.call("wait-collection", name="c").name
        browser.get(f"{twistd.origin}/#/jobs/{second}/review/compare")
        operator.sees(f"Compared with {first}. 1 of 2 seeds and 1 of 2 hosts got worse")
        operator.waits(lambda: browser.texts("td .badge") == ["Failing", "Changed"] * 2)
        operator.sees("7 excluded")
        operator.sees("403 Forbidden", "td.prose")
        operator.presses("Show the URLs that differ")
        operator.sees(f"{town.url}cal/8", ".on-demand")
        assert f"{town.url}cal/1" not in browser.one(".on-demand").text
        assert browser.all("a[href*='/log?host=127.0.0.2']")
        operator.types(old=f"{second}{Keys.ENTER}")
        operator.sees("cannot be compared with itself")
        assert all(" 400 " in it for it in browser.errors())
