"""Downloading, repeating, rewinding and deleting a job, in Chromium."""

import zipfile

from tests.support.commands import until
from tests.support.console import WebTwistd
from tests.support.output import log_lines
from tests.support.web import page


def test_a_job_from_its_checkpoint_to_its_deletion(tmp_path, serve, browser, operator):
    site = serve({"/": page("/a"), "/a": page(), "/late": page()})
    downloads = operator.downloads_to(tmp_path / "saved")
    with WebTwistd(tmp_path / "home") as twistd:
        jobs = twistd.home / "jobs"
        twistd.api("add", {"name": "news", "urls": [site.url], "delay": 0, "start": True})
        twistd.api("jobs/news/wait")
        twistd.api("jobs/news/checkpoint", {})
        twistd.api("jobs/news/import", {"urls": [f"{site.url}late"]})
        twistd.api("jobs/news/set", {"changes": ["limits.max-documents=2"]})
        twistd.api("jobs/news/start", {})
        twistd.api("jobs/news/wait")
        browser.get(twistd.link())
        operator.presses("Start")
        operator.sees("raise limits.max-documents", "#notices")
        operator.types(**{"limits.max-documents": "9\n"})
        operator.sees("Set limits.max-documents = 9", ".saving")
        operator.presses("Start")
        until(lambda: twistd.api("jobs/news/wait")["documents"] == 3)
        operator.presses("Archive")

        operator.presses("Go back")
        operator.answers("Go back and start")
        operator.sees("Went back to checkpoint 00001", "body")
        assert twistd.api("jobs/news/wait")["documents"] == 2

        operator.presses("Download WACZ")
        until((downloads / "news.wacz").exists)
        with zipfile.ZipFile(downloads / "news.wacz") as package:
            assert package.testzip() is None
            assert site.url in package.read("pages/pages.jsonl").decode()
        link = twistd.api("package?name=news")["link"]
        part = twistd.http(link, key=None, Range="bytes=0-1")
        assert (part.status, part.body) == (206, b"PK")
        assert twistd.http(link.replace("-", "-0"), key=None).status == 404
        assert twistd.http(link, key=None, Sec_Fetch_Site="same-site").status == 403

        operator.presses("Crawl again")
        operator.types(name="news")
        operator.answers("Start", closes=False)
        operator.sees("already a job called news", "dialog")
        operator.answers("Cancel")
        operator.presses("Crawl again")
        operator.answers("Start")
        operator.sees("news-2", "h1")
        operator.sees("Finished", ".badge")
        again = [it for it in log_lines(jobs / "news-2") if it.url == f"{site.url}a"]
        assert "duplicate" in str(again[0].annotations)

        browser.execute_script("location.hash = '#/jobs/news/archive'")
        operator.presses("Delete job…")
        operator.sees("news-2 stored only what has changed", "dialog")
        operator.ticks("force")
        operator.answers("Delete")
        operator.sees("Archives of deleted jobs")
        assert list(jobs.glob("news/warcs/*"))
        assert twistd.http(link, key=None).status == 404

        operator.presses("news-2")
        operator.presses("Archive")
        operator.presses("Delete job…")
        operator.ticks("archives")
        operator.answers("Delete")
        operator.presses("Delete…")
        operator.answers("Delete")
        operator.waits(lambda: "deleted jobs" not in browser.one("main").text)
        assert not list(jobs.iterdir())
