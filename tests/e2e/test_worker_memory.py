"""A document that takes too much memory is a gap, and nothing more."""

import gzip

from tests.support.commands import crawl, heritrixpy
from tests.support.inline import command
from tests.support.output import check_sound, log
from tests.support.web import page, response


def test_costly_page_is_archived_without_its_links(serve, tmp_path):
    markup = "<a href=inside></a>" + "<p a b c d>" * 150_000
    costly = response(gzip.compress(markup.encode()), Content_Encoding="gzip")
    site = serve(
        {"/": page("before", "costly", "after"), "/costly": costly, "/after": page("last")}
        | dict.fromkeys(["/before", "/last", "/inside"], page())
    )
    job = tmp_path / "job"
    crawl(job, site.url, engine__worker_memory_bytes=40_000_000)
    check_sound(job)
    notes = {url.removeprefix(site.url): it.annotations for url, it in log(job).items()}
    assert notes == {
        **dict.fromkeys(["robots.txt", "", "before", "after", "last"], "-"),
        "costly": "extract-out-of-memory",
    }
    assert "cut-short extract-out-of-memory" in command("report", job, "quality").stdout
    assert "engine.worker-memory-bytes" in command("why", job, site.url + "costly").stdout

    heritrixpy("patch", job, "--set", "engine.worker-memory-bytes=0")
    assert "/inside" in site.targets
