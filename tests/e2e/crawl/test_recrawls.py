"""Deduplication with real processes, sockets and kills."""

import json
import shutil
import zipfile

from tests.support.commands import crawl, heritrixpy, start_crawl, until
from tests.support.examples import examples, run_line
from tests.support.inline import command
from tests.support.output import check_sound, log, records, statuses
from tests.support.recrawls import block, dated, image, originals, tagged
from tests.support.web import CLOSE, page, tree


def test_unchanged_recrawl_of_the_python_manual_stores_under_a_fifth(tmp_path, crawled_manual):
    old, new = tmp_path / "manual", tmp_path / "manual-recrawl"
    shutil.copytree(crawled_manual("python3.11-doc", "http").job, old)
    said = heritrixpy("crawl", "--since", "manual", cwd=tmp_path).stdout
    assert f"MB, in {len(originals(new))} duplicates" in said
    assert "manual-recrawl changes" in said
    before, after = (sum(it.stat().st_size for it in job.glob("warcs/*")) for job in (old, new))
    print(f"{after:,} of {before:,} bytes")
    assert after < before / 5
    assert statuses(new).keys() == statuses(old).keys()
    assert list(statuses(new).values()).count(304) > 500
    rows = json.loads(command("report", new, "changes", "--json").stdout)
    assert {row["change"] for row in rows} == {"unchanged"}
    assert "not followed" not in command("verify", new, old).stdout


def test_documented_commands(tmp_path, serve):
    def front(request):
        is_known = request.headers.get("if-none-match") == '"1"'
        return b"HTTP/1.1 304 Same\r\n\r\n" if is_known else tagged(page(embeds=["a", "b"]))

    site = serve({"/": front, "/a": image("x"), "/b": image("x")})
    blocks = [examples("docs/collections.md", "sh")[0], *examples("docs/reference/dedup.md", "sh")]
    lines = "".join(blocks).splitlines()
    said = "".join(run_line(line, site.url, tmp_path) for line in lines)
    revisited = {
        job: sorted(url.removeprefix(site.url) for url in originals(tmp_path / job))
        for job in ("january", "july", "december")
    }
    assert revisited == {"january": ["b"], "july": ["", "a", "b"], "december": ["a", "b"]}
    assert f"unchanged 304 {site.url}\n" in said
    assert "followed 6 revisits: all is well" in said
    assert (tmp_path / "all.cdxj").read_text().count('"warc/revisit"') == 6
    with zipfile.ZipFile(tmp_path / "all.wacz") as package:
        assert package.read("pages/pages.jsonl").count(b'"url"') == 3
    why = command("why", tmp_path / "july", site.url + "b").stdout
    assert "captured" in why
    assert "duplicate" in why
    assert site.url + "a" in why


def test_recrawl_by_several_workers_outlasts_a_kill(tmp_path, serve):
    def answer(request):
        if "if-none-match" in request.headers:
            if request.target == "/30" and process.poll() is None:
                process.kill()
            return b"HTTP/1.1 304 Same\r\n\r\n"
        found = tree(60)(request)
        return found and tagged(found)

    site, old, new = serve(answer), tmp_path / "old", tmp_path / "new"
    crawl(old, site.url)
    with start_crawl(new, "--since", old, "--workers", 3, engine__commit_seconds=0.01) as process:
        assert process.wait() == -9
    crawl(new)
    check_sound(new)
    assert originals(new) == {url: dated(old, url) for url in statuses(old) if "robots" not in url}
    assert {"Total handled: 60", "Not modified: 60"} < set(block(new))


def test_payload_is_stored_once_by_several_workers_and_through_kills(tmp_path, serve):
    def answer(request):
        name = request.target[1:]
        if name == "cut":
            return [image("0" * 2000).replace(b"Length: ", b"Length: 1"), CLOSE]
        if name.isdigit():
            return image(str(int(name) % 7) * 2000)
        return None if name else page("cut", *range(150), text=request.headers["host"])

    sites = [serve(answer, f"127.0.0.{number}") for number in (1, 2)]
    arguments = (*(site.url for site in sites), "--dedup", "--workers", 3)
    for requests in (20, 70):
        with start_crawl(tmp_path, *arguments, engine__commit_seconds=0.05) as process:
            until(lambda: len(sites[0].requests) > requests)  # noqa: B023
            process.kill()
    crawl(tmp_path)
    check_sound(tmp_path)
    stored = [it for it in records(tmp_path, "response") if it.url[-1].isdigit()]
    assert len(stored) == 7
    assert len(originals(tmp_path)) == 293
    assert {url for url, _ in originals(tmp_path).values()} == {it.url for it in stored}
    assert log(tmp_path)[sites[0].url + "cut"].digest in {
        log(tmp_path)[it.url].digest for it in stored
    }
    assert "followed 293 revisits: all is well" in command("verify", tmp_path).stdout
