import json
import shutil
import signal

from heritrixpy.logs.journal import read_journal
from tests.support.commands import crawl, heritrixpy, start_crawl, until
from tests.support.inline import command
from tests.support.journals import pages, saved
from tests.support.output import records, statuses
from tests.support.simulation import Web
from tests.support.web import free_port, page, tree


def test_missing_or_wrong_journal_is_refused_before_anything_is_written(tmp_path, serve):
    arguments = "crawl", serve({}).url, "--job", tmp_path / "job", "--recover"
    assert "does not exist" in command(*arguments, tmp_path / "recover.gz", status=1).stderr
    wrong = saved(tmp_path, "<html>\n</html>\n")
    assert "not a recovery journal" in command(*arguments, wrong, status=1).stderr
    assert not (tmp_path / "job").exists()


def test_after_a_hard_kill_the_journal_alone_finishes_the_crawl(tmp_path, serve):
    site, old, new = serve(tree(200)), tmp_path / "old", tmp_path / "new"
    process = start_crawl(old, site.url, "--delay=0.01", engine__commit_seconds=0.02)
    until(lambda: len(site.requests) > 60)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    status = json.loads(command("status", old, "--json").stdout)
    in_journal = [it.url for it in read_journal(old) if it.tag == "Fs"]
    assert status["state"] == "stopped"
    assert len(in_journal) >= status["succeeded"] > 0
    command("verify", "--repair", old)

    done = crawl(new, "--recover", old / "logs/recover.gz")
    assert "as done, and queued" in done.stderr
    archived = pages(it.url for job in (old, new) for it in records(job, "response"))
    assert archived == sorted([site.url] * 2 + [f"{site.url}{n}" for n in range(1, 200)])
    again = heritrixpy("crawl", "--job", new, "--recover", old / "logs/recover.gz")
    assert "Import" not in again.stderr
    command("verify", old, new)


def test_recovered_crawl_succeeds_though_its_seed_has_died(tmp_path, serve):
    seed, left = f"http://127.0.0.1:{free_port()}/", serve({"/": page()}).url
    journal = saved(tmp_path, f"F+ {seed}  \nF+ {left} E {seed}\nFs {seed}  \n")
    crawl(tmp_path / "job", "--recover", journal, retry__attempts=1)
    assert statuses(tmp_path / "job")[left] == 200
    assert json.loads(command("status", tmp_path / "job", "--json").stdout)["state"] == "finished"


def test_job_that_has_lost_its_state_is_left_as_it_is_and_points_to_its_journal(tmp_path, serve):
    seed = serve({}).url
    Web({seed: page()}).crawl(tmp_path, seed)
    shutil.rmtree(tmp_path / "state")
    for arguments in (["status"], ["crawl", "--job"], ["crawl", "--recover", tmp_path, "--job"]):
        assert f"--recover {tmp_path} " in command(*arguments, tmp_path, status=1).stderr
    assert not (tmp_path / "state").exists()
    assert f"200 CRAWLED {seed}" in command("report", tmp_path, "seeds").stdout
