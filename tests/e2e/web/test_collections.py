"""Collections in the console, in Chromium."""

from datetime import datetime

from selenium.webdriver import Keys

from tests.support.commands import until
from tests.support.console import WebTwistd
from tests.support.web import page, response
from tests.support.workbooks import workbook

MARKUP = "<img src=x onerror=alert(1)>"
OVERFLOW = "const it = document.documentElement; return it.scrollWidth - it.clientWidth"


def test_a_spreadsheet_becomes_a_scheduled_collection(tmp_path, serve, browser, operator):
    pages = {"/town/": response("<title>Town</title>zebra"), "/news/": page(), "/park/": page()}
    site = serve(pages)
    town, news, park = (f"{site.url}{it}/" for it in ("town", "news", "park"))
    rows = [
        ["URL", "Title", "Frequency", "Depth", "Rights"],
        [town, MARKUP, "", "page only", "OGL"],
        [news, "News", "Once a year", "deep", ""],
        ["not a site", "Nothing"],
    ]
    (tmp_path / "sites.xlsx").write_bytes(workbook(*rows))
    operator.downloads_to(tmp_path)

    def chosen(*names):
        operator.waits(lambda: browser.one(f"[name={names[0]}]"))
        return [browser.one(f"[name={it}]").get_property("value") for it in names]

    def ticks(selector):
        operator.waits(lambda: browser.one(selector)).send_keys(Keys.SPACE)

    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.link())
        operator.sees("Collections", ".masthead")
        operator.presses("Collections")
        operator.sees("No collections yet")
        operator.presses("New collection")
        operator.types(title="Café sites", file=str(tmp_path / "sites.xlsx"))
        for text in (MARKUP, "Page only", "Yearly", '"deep" is not a whole number', "Skipped 1"):
            operator.sees(text, ".read")
        operator.chooses(often="As a cron line")
        operator.types(cron="every so often")
        operator.sees("is not a schedule", ".forecast")
        # Half a year away, so that no scheduled run falls within the test.
        month = datetime(2000, (datetime.now().month + 5) % 12 + 1, 1)
        operator.types(cron=f"30 4 L {month.month} *")
        operator.chooses(zone="Asia/Tokyo")
        operator.sees(f"At 04:30 on the last day of {month:%B} (Asia/Tokyo)", ".forecast")

        operator.presses("Jobs")
        operator.sees("No jobs yet")
        browser.back()
        operator.sees("Page only", ".read")
        operator.sees("(Asia/Tokyo)", ".forecast")
        shown = operator.waits(lambda: browser.texts(".times li"))
        operator.types(budget="1.5")
        ticks("[name=qa]")
        browser.all("summary")[0].send_keys(Keys.ENTER)
        operator.types(**{"metadata:creator": "Record Office", "fields": "dc:language: en"})
        browser.all("summary")[1].send_keys(Keys.ENTER)
        operator.types(delay="0")
        ticks("[name=first][value=test]")
        operator.presses("Create collection")

        operator.sees("Test run, to keep or discard")
        assert browser.texts(".times li") == shown
        made = twistd.call("collection", name="cafe-sites")
        assert (made.title, made.seeds, made.budget) == ("Café sites", 2, 1_500_000_000)
        assert made.metadata == {"creator": "Record Office", "dc:language": "en"}
        operator.presses("Keep")
        operator.sees("Finished", ".result.good")
        operator.sees("Stored in all")
        twistd.call("wait-collection", name="cafe-sites")
        del pages["/news/"]
        operator.presses("Run now")
        operator.sees("1 seed worse", ".result.warn")
        operator.sees("Seeds that got worse")
        operator.waits(lambda: len(browser.all(".plot circle")) == 6)

        browser.set_window_size(390, 800)

        def opens(label, *texts):
            operator.presses(label)
            for text in texts:
                operator.sees(text)
            assert browser.execute_script(OVERFLOW) == 0

        opens("Runs", "Test run, kept", "Archive files verified")
        opens("Checks", "Checks of this run", news)
        opens("Search", "Search the text")
        operator.types(query="zebra\n")
        operator.sees("Town", ".hits")

        opens("Seeds", MARKUP, "Missed in its last run")
        operator.presses("Edit")
        operator.chooses(frequency="Once")
        operator.types(title="Town hall", **{"metadata:Rights": "CC0"})
        operator.presses("Save")
        operator.sees("Town hall", "table")
        operator.presses("Export as CSV")
        until((tmp_path / "cafe-sites-seeds.csv").exists)
        assert '"Town hall","once",0,"CC0"' in (tmp_path / "cafe-sites-seeds.csv").read_text()
        opens("Add or replace seeds")
        operator.types(seeds=f"{town}\n{park}")
        ticks("[value=replace]")
        opens("Show what would change", "1 added, 1 removed, 1 changed")
        assert twistd.call("collection-seeds", name="cafe-sites", text="park").total == 0
        opens("Make these changes", "Not yet")
        operator.presses("Remove")
        operator.presses("Remove it")
        operator.waits(lambda: browser.texts("td.lead") == [park])

        opens("Schedule", "At 04:30")
        assert chosen("often", "day", "time", "budget") == ["yearly", "L", "04:30", "1.5"]
        operator.presses("Pause schedule")
        operator.sees("Schedule paused", ".title")
        operator.chooses(often="Every week", weekday="Friday")
        operator.presses("Save")
        operator.sees("Saved", "#notices")
        opens("Description", "Dc:language")
        operator.types(**{"metadata:creator": "", "metadata:rights": "CC0"})
        operator.presses("Save")
        until(lambda: "rights" in twistd.call("collection", name="cafe-sites").metadata)
        made = twistd.call("collection", name="cafe-sites")
        assert (made.schedule, made.budget, made.runs_qa) == ("30 4 * * fri", 1_500_000_000, False)
        assert made.metadata == {"dc:language": "en", "rights": "CC0"}
        opens("Settings", "scope.max-hops")
        operator.types(**{"scope.max-hops": "4"})
        operator.presses("Save")
        until(lambda: "scope.max-hops" in twistd.call("collection", name="cafe-sites").settings)

        opens("Collections", "At 04:30 on Friday", "1 seed worse")
        opens("cafe-sites", "Latest run")
        opens("Archive", "The latest run needs a look")
        operator.presses("Download WACZ")
        until((tmp_path / "cafe-sites.wacz").exists)
        archive = max(twistd.home.glob("jobs/*/warcs/*.warc.gz"))
        archive.write_bytes(archive.read_bytes()[:-40] + b"x" * 40)
        twistd.call("start", job=archive.parts[-3])
        twistd.ctl("wait-collection", "cafe-sites", status=1)
        operator.sees("verify failed")
        assert all("check-schedule" in it for it in browser.errors())

        twistd.call("change-collection", name="cafe-sites", delay=600.0)
        operator.presses("Run now")
        operator.sees("Running", ".title")
        operator.waits(lambda: not browser.all("[aria-busy]"))
        operator.presses("Run now")
        operator.answers("Run again after it")
        opens("Overview", "1 more run will start")
        operator.presses("Cancel it")
        operator.sees("Cancelled 1 waiting run", "#notices")
        assert twistd.call("collection", name="cafe-sites").requested == []
        operator.presses("Archive")
        operator.presses("Remove collection…")
        operator.sees("The run under way is stopped first", "dialog")
        operator.sees("3 runs", "dialog")
        ticks("[name=archives]")
        operator.presses("Remove")
        operator.sees("No collections yet")
        assert not [*twistd.home.glob("jobs/*"), *twistd.home.rglob("*.wacz")]
