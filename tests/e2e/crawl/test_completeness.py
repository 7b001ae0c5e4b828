"""What the commands say of a crawl that is not complete, or has nothing to do."""

import json
import time

from tests.support.certificates import self_signed, server_context
from tests.support.commands import crawl, heritrixpy
from tests.support.output import check_sound, gaps, log, records
from tests.support.service import Twistd
from tests.support.web import CLOSE, page, response


def test_body_that_is_cut_or_stalls_is_fetched_again(tmp_path, serve):
    whole, tries = page("/behind", text="x" * 500), {"/cut": 0, "/stalls": 0}

    def flaky(request):
        tries[request.target] += 1
        yield whole if tries[request.target] > 1 else whole[:70]
        if tries[request.target] == 1 and request.target == "/cut":
            yield CLOSE

    site = serve({"/": page(*tries), "/cut": flaky, "/stalls": flaky, "/behind": page()})
    crawl(tmp_path, site.url, fetch__idle_timeout_seconds=2)
    assert [log(tmp_path)[site.origin + it].annotations for it in tries] == ["2t", "2t"]
    assert "/behind" in site.targets
    check_sound(tmp_path)


def test_finished_job_says_so_and_how_to_crawl_again(tmp_path, serve):
    site = serve({"/": page("/a"), "/a": page()})
    assert crawl(tmp_path, site.url).stdout.startswith("Finished: 2 URLs")
    again = crawl(tmp_path, site.url).stdout
    assert "already finished" in again
    assert "--since" in again
    assert "2 URLs" not in again
    assert json.loads(crawl(tmp_path, site.url, "--json").stdout)["already_finished"]
    assert crawl(tmp_path, f"{site.url}new").stdout.startswith("Finished: 3 URLs")


def test_time_limit_before_the_first_page_is_named(tmp_path, serve):
    site = serve({"/robots.txt": response("User-agent: *\nCrawl-delay: 200"), "/": page()})
    summary = crawl(tmp_path, site.url, limits__max_seconds=1).stdout
    assert "past limits.max-seconds" in summary
    assert "max-host" not in summary


def test_nofollow_seed_names_the_setting_in_summary_and_status(tmp_path, serve):
    site = serve({"/": page("/a", text="<meta name=robots content=nofollow>"), "/a": page()})
    assert "robots.obey-meta=false" in crawl(tmp_path, site.url).stdout
    status = heritrixpy("status", tmp_path).stdout
    assert "Problems  1" in status
    assert "robots.obey-meta=false" in status
    assert "Problems" not in crawl(tmp_path, robots__obey_meta="false").stdout


def test_recrawl_has_the_imported_urls_and_the_cookies(tmp_path, serve):
    site = serve({"/": page(), "/orphan": page()})
    cookies = tmp_path / "cookies.txt"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tmember\n")
    with Twistd(tmp_path / "home") as service:
        service.ctl("add", "j", site.url, "--delay", 0, "--cookies", cookies)
        service.ctl("import", "j", f"{site.url}orphan")
        service.ctl("start", "j")
        service.ctl("wait", "j")
    earlier = tmp_path / "home/jobs/j"
    for name in ("second", "third"):
        site.requests.clear()
        crawl(tmp_path / name, "--since", earlier)
        assert site.targets == ["/robots.txt", "/", "/orphan"]
        assert site.requests[-1].headers["cookie"] == "id=member"
        earlier = tmp_path / name


def test_summary_lists_the_sign_out_link(tmp_path, serve):
    site, cookies = serve({"/": page("/logout")}), tmp_path / "cookies.txt"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tmember\n")
    assert f"  {site.url}logout\n" in crawl(tmp_path / "job", site.url, "--cookies", cookies).stdout
    assert "/logout" not in site.targets


def test_secure_cookie_is_kept_from_a_server_with_a_bad_certificate(tmp_path, serve):
    site = serve({"/": page()}, tls=server_context(self_signed(tmp_path)))
    cookies, job = tmp_path / "cookies.txt", tmp_path / "job"
    lines = [
        f"127.0.0.1\tFALSE\t/\t{it}\t{time.time() + 999}\t{it}\t1\n" for it in ("TRUE", "FALSE")
    ]
    cookies.write_text("".join(lines))
    assert "any-certificate" in crawl(job, site.url, "--cookies", cookies).stdout
    assert site.requests[-1].headers["cookie"] == "FALSE=1"
    assert gaps(job) == [("failed", "cookies-withheld", site.url)]

    crawl(job, login__sites=f'{{site="{site.url}", any-certificate=true}}')
    assert site.requests[-1].headers["cookie"] == "TRUE=1; FALSE=1"
    assert gaps(job) == []
    assert not [it for it in records(job, "request") if b"TRUE" in it.block]
