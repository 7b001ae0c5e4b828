"""A curator's whole job, in the browser alone."""

import zipfile
from datetime import datetime

from tests.support.commands import heritrixpy, until
from tests.support.console import WebTwistd
from tests.support.replay import with_pywb
from tests.support.web import page, response
from tests.support.workbooks import workbook

APP = "fetch('charts.json').then((it) => it.json()).then((it) => document.body.append(it))"


def test_a_spreadsheet_is_crawled_reviewed_patched_viewed_and_downloaded(
    tmp_path, serve, browser, operator, monkeypatch
):
    monkeypatch.setenv("PATH", with_pywb()["PATH"])
    pages = {"/": response(f"<body><script>{APP}</script>"), "/charts.json": response("", 403)}
    harbour, town = serve(pages), serve({"/": page(text="Town hall")}, "127.0.0.2")
    sheet = tmp_path / "sites.xlsx"
    sheet.write_bytes(workbook(["URL", "Title"], [harbour.url, "Harbour"], [town.url, "Town"]))
    saved = operator.downloads_to(tmp_path) / "coast.wacz"

    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.link())
        operator.presses("Collections")
        operator.presses("New collection")
        operator.types(title="Coast", file=str(sheet))
        operator.sees("Harbour", ".read")
        operator.chooses(often="As a cron line")
        # Half a year away, so that no scheduled run falls within the test.
        operator.types(cron=f"0 2 1 {(datetime.now().month + 5) % 12 + 1} *")
        operator.waits(lambda: browser.texts(".times li"))
        operator.waits(lambda: browser.one("[name=first][value=all]")).click()
        operator.presses("Create collection")
        operator.sees("1 seed broken", ".result.warn")

        operator.presses("Review")
        operator.waits(lambda: browser.texts(".finding .badge") == ["Broken", "Good"])
        pages["/charts.json"] = response('"The charts of the harbour"', mime="application/json")
        operator.presses("Fetch what is missing")
        operator.waits(lambda: browser.texts(".finding .badge") == ["Good", "Good"])

        operator.presses("coast")
        operator.sees("Finished", ".result.good")
        operator.presses("Seeds")
        operator.sees("Last captured")
        operator.waits(lambda: browser.one("a.archived").click() or True)
        operator.answers("Start replay", closes=False)
        # Whether the page opens at once depends on how long pywb took.
        operator.waits(lambda: browser.window_handles[1:] or "has started" in browser.page_source)
        if not browser.window_handles[1:]:
            operator.answers("Open the page")
        with operator.in_new_tab():
            asked = len(harbour.requests)
            operator.waits(lambda: "The charts of the harbour" in operator.framed_text())
            assert not browser.current_url.startswith(twistd.origin)
            assert len(harbour.requests) == asked

        operator.presses("Archive")
        operator.presses("Download WACZ")
        until(saved.exists)
    assert "all is well" in heritrixpy("verify", saved).stdout
    with zipfile.ZipFile(saved) as package:
        assert '"Harbour"' in package.read("pages/pages.jsonl").decode()
