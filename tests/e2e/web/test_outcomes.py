"""From a job's figures to their lines, hosts and reasons, and on to a patch."""

from tests.support.console import WebTwistd
from tests.support.web import Site, free_port, page, response
from tests.support.wiki import wiki


def test_failures_are_found_explained_and_fetched_again(tmp_path, browser, operator):
    pages = {"/": page("broken", "big"), "/broken": response("no", 500)}
    pages["/big"] = response("x" * 5000, mime="text/plain")
    with Site(pages) as site, WebTwistd(tmp_path / "home") as twistd:
        dead = f"http://127.0.0.2:{free_port()}/"
        settings = ["retry.attempts=1", "fetch.max-bytes=1000"]
        twistd.call("add", name="j", urls=[site.url, dead], delay=0.0, set=settings, start=True)
        twistd.call("wait", job="j")
        browser.get(twistd.link())
        operator.presses("j")
        operator.waits(lambda: browser.texts(".figures .value")[-2:] == ["3", "3"])
        operator.waits(lambda: browser.one(".figures [href$='status=failed']").click() or True)
        operator.waits(lambda: len(browser.all("td.lead")) == 3)

        operator.presses("Hosts")
        operator.presses("Failed")
        operator.waits(lambda: browser.one("[aria-sort=descending]").text == "Failed")
        operator.sees("Failed", "tbody tr:last-child .badge")
        operator.sees("refused the connection", "tbody tr:last-child")

        operator.presses("Why this URL?")
        operator.types(url=f"{site.url}broken\n")
        operator.waits(lambda: browser.texts(".padded .badge") == ["Failed", "Gap"])
        assert browser.all(".facts a.archived")
        operator.types(url=f"{site.url}big\n")
        operator.sees("fetch.max-bytes", ".facts a[href*='settings?text=fetch.max-bytes']")

        pages["/broken"] = page()
        operator.presses("Problems")
        operator.sees(f"{site.url}broken", ".gaps")
        operator.presses("Fetch them again")
        operator.sees("2 problems, of which 2 failed")
        operator.waits(lambda: "broken" not in browser.one(".gaps").text)
        operator.sees("raise it, and fetch the gaps again")
        assert "heritrixpy" not in browser.one("main").text

        def views(request):
            return (
                page("/", embeds=["a.css"]) if "/a/" in request.target else wiki(request.target, "")
            )

        with Site(views) as endless:
            settings = ["traps.facet-pages=5", "traps.repeat-pages=5", "scope.exclude=css$"]
            settings.append("robots.policy=ignore")
            twistd.call("add", name="w", urls=[endless.url], delay=0.0, set=settings, start=True)
            twistd.call("wait", job="w")
        browser.get(f"{twistd.origin}/#/jobs/w")
        operator.sees("You excluded 1 file that pages embed")
        operator.presses("See which")
        operator.sees(f"{endless.url}a/a.css")
        operator.sees("Pattern: *?title=login")
        assert browser.errors() == []
