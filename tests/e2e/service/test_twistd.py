"""The installed twistd and heritrixctl."""

import json
import os
import signal
import time

from tests.support.commands import BIN, crawl, run, start_crawl, until
from tests.support.output import check_sound, log_lines, statuses
from tests.support.proxy import proxy
from tests.support.service import Twistd, answers, heritrixctl
from tests.support.web import free_port, response, tree


def test_a_whole_life_with_a_crash_in_it(tmp_path, serve):
    site, idle, hook = serve(tree(300)), serve(tree(900), "127.0.0.2"), serve({"/": response()})
    (tmp_path / "seeds.txt").write_text(site.url)
    with Twistd(tmp_path / "home") as service:
        ctl, job = service.ctl, tmp_path / "home/jobs/main"
        ctl(
            "add",
            "main",
            "--seeds",
            tmp_path / "seeds.txt",
            "--delay",
            0.3,
            "--set",
            f"notify.webhook={hook.url}",
        )
        ctl("add", "idle", idle.url, "--start")
        assert service.json("stats", "main")["state"] == "created"
        ctl("start", "main")
        until(lambda: len(site.requests) > 3)
        ctl("pause", "idle")
        paused = service.json("pause", "main")
        assert (paused["state"], paused["succeeded"]) == ("paused", len(site.requests))
        ctl("set", "main", "politeness.delay-seconds=0.2", "scope.exclude=/299")
        ctl("resume", "main")
        assert ctl("checkpoint", "main").stdout == "00001\n"
        asked = len(site.requests)
        until(lambda: len(site.requests) > asked + 8)

        service.kill()
        service.start()
        assert [it["state"] for it in service.json("jobs")] == ["paused", "running"]
        assert ctl("get", "main", "politeness.delay-seconds").stdout == "0.2\n"
        assert ctl("report", "main", "hosts").stdout.startswith("[#urls] [#bytes] [host]")
        ctl("set", "main", "politeness.delay-seconds=0")
        assert "main: finished" in ctl("wait", "main").stdout
        assert "299 200" in " ".join(reversed(ctl("report", "main", "responsecode").stdout.split()))
        assert "finished" in ctl("watch", "main").stdout
        check_sound(job)
        assert set(statuses(job)) == {
            site.url + it for it in ["", "robots.txt", *map(str, range(1, 299))]
        }
        until(lambda: hook.requests)
        assert json.loads(hook.requests[0].wire.partition(b"\r\n\r\n")[2])["event"] == "finished"
        ctl("shutdown")
        assert service.process.wait(60) == 0
    assert "main: Checkpoint 00001" in (tmp_path / "home/heritrix_out.log").read_text()


def test_daemon_drains_on_sigterm(tmp_path, serve):
    site, home = serve(tree(900)), tmp_path / "home"
    run(BIN / "twistd", "heritrixpy", "--home", "home", cwd=tmp_path, umask=0o022)
    pid = int((tmp_path / "twistd.pid").read_text())
    try:
        again = run(BIN / "twistd", "--pidfile=", "heritrixpy", "--home", home, status=1)
        assert f"in use by process {pid}" in again.stderr
        heritrixctl(home, "add", "j", site.url, "--delay", 0.1, "--start")
        until(lambda: len(site.requests) > 5)
        assert "j: running" in heritrixctl(home / "jobs/j", "stats").stdout
    finally:
        os.kill(pid, signal.SIGTERM)
    until(lambda: not (tmp_path / "twistd.pid").exists())
    check_sound(home / "jobs/j")
    assert len(log_lines(home / "jobs/j")) == len(site.requests)
    assert next(home.glob("jobs/j/warcs/*")).stat().st_mode & 0o044
    assert {path.name for path in tmp_path.iterdir()} == {"home"}


def test_foreground_crawl_answers_the_same_commands(tmp_path, serve):
    pages = tree(2000)
    site, job = (
        serve(lambda request: time.sleep(0.05) or pages(request)),
        tmp_path / ("long" * 30) / "j",
    )
    process = start_crawl(job, site.url)
    until(lambda: site.requests and answers(job))
    assert "paused" in heritrixctl(job, "pause").stdout
    assert "in use" in crawl(job, status=1).stderr
    assert heritrixctl(job, "checkpoint", "j").stdout == "00001\n"
    assert "single crawl" in heritrixctl(job, "add", "k", site.url, status=1).stderr
    heritrixctl(job, "resume")
    assert json.loads(heritrixctl(job, "stop", "--json").stdout)["state"] == "stopped"
    assert "still queued" in process.communicate()[0]
    assert process.returncode == 0
    assert "nothing is running" in heritrixctl(job, "stats", status=1).stderr

    assert "has 00001" in crawl(job, "--checkpoint", "7", status=2).stderr
    before = log_lines(job)
    crawl(job, "--checkpoint", "00001", limits__max_documents=1)
    assert log_lines(job)[: len(before)] == before


def test_failed_job_calls_the_webhook(tmp_path, serve):
    hook = serve({"/": response()})
    crawl(tmp_path, f"http://127.0.0.1:{free_port()}/", notify__webhook=hook.url, status=1)
    assert b'"event":"failed"' in hook.requests[0].wire


def test_webhook_goes_through_the_proxy(tmp_path, serve):
    site, hook = serve({"/": response("a")}), serve({"/": response()})
    with proxy() as (url, heads):
        crawl(tmp_path, site.url, notify__webhook=hook.url, network__proxy=url)
    assert heads[-1].startswith(f"POST {hook.url} ".encode())
    assert len(hook.requests) == 1
