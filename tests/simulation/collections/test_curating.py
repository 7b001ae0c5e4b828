"""What the console asks of a collection: forecasts, single seeds, growth, and how runs went."""

import shutil
from contextlib import closing

import pytest
from twisted.internet.defer import Deferred

from heritrixpy.job.uploads import Attempt
from heritrixpy.qa.ledger import Ledger
from heritrixpy.qa.records import SeedResult
from heritrixpy.runner.courier import Courier
from heritrixpy.service.collections import child, growth, views
from heritrixpy.service.collections.records import Run
from heritrixpy.util.errors import CrawlError, UsageError
from tests.support.curating import Curating, sheet
from tests.support.driver import A, B, fan
from tests.support.simulation import Web
from tests.support.web import page, response

ROWS = sheet("URL,Title,Frequency,Depth,Rights", f"{A},Ay,daily,1,OGL", f"{B}café/,Bee,,,")


@pytest.fixture
def ctl(tmp_path):
    return Curating(tmp_path / "home", Web(fan(2) | fan(1, B)))


def test_a_sheet_is_shown_as_it_was_read(ctl):
    rows = sheet("URL,Title,Frequency,Depth", f"{A},Ay,Bi-weekly,page only", f"{A}x/,,,0", "?,,,")
    first, _, bad = ctl("check-seeds", files=[rows]).lines
    assert (first.title, first.frequency, first.depth) == ("Ay", "fortnightly", 0)
    assert not bad.is_taken
    nested = sheet("URL,Depth", f"{A},5", f"{A}x/,0")
    assert "lies within another seed" in ctl("check-seeds", files=[nested]).notices[0]
    ctl.add(A)
    lines = ctl("load-seeds", name="c", files=[sheet(A, B, B, B[:-1])]).lines
    assert [it.outcome for it in lines] == ["known", "new", "repeated", "repeated"]
    assert [it.url for it in ctl("collection-seeds", name="c").seeds] == [A, B[:-1]]


@pytest.mark.parametrize("frequencies", [[""], ["daily", ""], ["monthly"], ["once"]])
def test_the_times_shown_before_saving_are_those_of_the_collection(ctl, frequencies):
    given = {"schedule": "30 2 * * mon", "time_zone": "europe/london"}
    shown = ctl("check-schedule", frequency=frequencies, **given)
    rows = (f"{url},{it}" for url, it in zip((A, B), frequencies, strict=False))
    ctl.add(seeds=[sheet("URL,Frequency", *rows)], **given)
    saved = ctl("collection", name="c")
    assert shown.next_runs == saved.next_runs != []
    assert shown.schedule_in_words == saved.schedule_in_words == "At 02:30 on Monday"
    ctl("pause-collection", name="c")
    assert ctl("check-schedule", schedule=given["schedule"], collection="c") == shown


def test_a_schedule_is_checked_without_a_collection(ctl):
    shown = ctl("check-schedule", schedule="0 2 1 * *", time_zone="Europe/London")
    assert shown.next_runs[0] == "2026-04-01T02:00:00+01:00"
    assert ctl("check-schedule", schedule="never").next_runs == []
    with pytest.raises(UsageError, match="the schedule"):
        ctl("check-schedule", schedule="0 2 31 2 *")


def test_one_seed_is_changed_or_removed(ctl):
    ctl.add(f"-{A}private/", seeds=[ROWS], schedule="weekly")
    assert ctl("collection", name="c").next_run[:10] == "2026-03-03"
    given = {"title": "=1+1", "frequency": "Once a month", "depth": "all"}
    ctl("change-seed", name="c", seed=A, metadata=["Rights=", "Notes=Two\nlines"], **given)
    seed = ctl("collection-seeds", name="c").seeds[0]
    assert (seed.title, seed.frequency, seed.depth) == ("=1+1", "monthly", None)
    assert seed.metadata == {"Notes": "Two\nlines"}
    assert ctl("collection", name="c").next_run[:10] == "2026-03-08"
    exported = sheet(ctl("export-seeds", name="c").content.decode())
    assert ctl("load-seeds", name="c", files=[exported], dry_run=True).changes == []

    before = ctl("collection-seeds", name="c")
    for wrong, message in [
        ({"frequency": "often"}, "is not known"),
        ({"depth": "deep"}, "not a whole number"),
        ({"url": f"{B}café/"}, "is a seed already"),
        ({"url": "two words"}, "no usable seed"),
        ({"metadata": ["Notes=" + "x" * 40_000]}, "shorten"),
        ({"seed": "http://c.example/"}, "is not a seed"),
    ]:
        with pytest.raises(CrawlError, match=message):
            ctl("change-seed", **{"name": "c", "seed": A, "title": "New"} | wrong)
    with pytest.raises(UsageError, match="needs a seed"):
        ctl("remove-seeds", name="c", seed=[A, f"{B}café/"])
    assert ctl("collection-seeds", name="c") == before

    (found,) = ctl("collection-seeds", name="c", text="CAFÉ").seeds
    ctl("change-seed", name="c", seed=found.url, url=B)
    (line,) = before.scope_lines
    ctl("remove-seeds", name="c", seed=[A, line])
    after = ctl("collection-seeds", name="c")
    assert ([(it.url, it.title) for it in after.seeds], after.scope_lines) == ([(B, "Bee")], [])
    assert ctl.run_now().seeds == ctl("collections")[0].seeds == 1


def test_its_settings_are_listed_as_a_jobs_are(ctl):
    ctl.add(A, budget="2MB")
    ctl("add", name="j", urls=[A], delay=0.0, set=["limits.max-new-bytes=2000000"])
    assert ctl("collection-settings", name="c") == ctl("settings", "j")
    change = ["politeness.min-delay-seconds=5"]
    (warning,) = ctl("change-collection", name="c", set=change).warnings
    assert "politeness.delay-seconds" in warning


def test_a_run_follows_its_patch(ctl):
    ctl.web.pages |= {A: page(embeds=["logo.png"]), f"{A}logo.png": response("", status=503)}
    ctl.add(A)
    run = ctl.run_now()
    assert (run.result, run.health) == ("finished, 1 problem", "warning")
    ctl.web.pages[f"{A}logo.png"] = response("logo")
    ctl("patch", run.name)
    ctl("start", run.name)
    patched = ctl("wait-collection", name="c")
    assert (patched.result, patched.health) == ("finished", "good")
    assert ctl("collections")[0].last_health == "good"

    ctl("import", run.name, urls=[f"{A}0"])
    ctl.advance(1)
    reopened = ctl("wait-collection", name="c")
    assert (reopened.result, reopened.health) == ("incomplete", "warning")


def test_a_run_follows_a_later_qa_even_behind_another_run(ctl):
    ctl.add(B, set=["notify.webhook=http://hook.example/"])
    runs = ctl.run_now(), ctl.run_now()
    ctl.finish(ctl.service.collections.follow(runs[1].name))
    assert ctl("wait-collection", name="c").checks == runs[1].checks
    assert len(ctl.outside.posted) == 2

    ctl("pause", third := ctl("run-collection", name="c", test=True).job)
    for run, verdict in zip(runs, ("good", "broken"), strict=True):
        with closing(Ledger(ctl.path(run))) as found:
            found.set_seeds([SeedResult(url=B, verdict=verdict, reasons=["it is blank"])])
    ctl.finish(ctl.service.collections.follow(run.name))
    waiting = ctl("show-run", name=run.name)
    assert (waiting.result, waiting.health) == ("finished, to be checked again", "warning")
    ctl("discard-run", name=third)
    ctl.advance(1)
    checked = ctl("wait-collection", name="c")
    assert (checked.result, checked.health) == ("finished, 1 seed broken, 1 seed worse", "warning")
    assert "1 broken" in checked.checks.qa
    assert ctl("collection", name="c").last_checked == checked


def test_a_run_whose_seed_robots_txt_forbids_is_not_good(ctl):
    ctl.web.pages[f"{B}robots.txt"] = response("User-agent: *\nDisallow: /", mime="text/plain")
    ctl.add(A, B)
    assert ctl.run_now().health == "warning"


@pytest.mark.parametrize("verdict", ["failed", "not done: the server is down"])
def test_a_run_that_has_not_passed_verify_is_bad(ctl, monkeypatch, verdict):
    monkeypatch.setattr(child, "_verified", lambda run: (verdict, []))
    ctl.add(B)
    assert ctl.run_now().health == ctl("collections")[0].last_health == "bad"


def test_growth_missed_seeds_and_old_uploads(ctl, monkeypatch):
    async def upload(courier, destination, is_final):
        return Attempt("it is down")

    monkeypatch.setattr(Courier, "_ask", upload)
    monkeypatch.setattr(views, "_SHOWN", 1)
    ctl.add(A, B, set=["upload.to=s3://vault"])
    first = ctl.run_now()
    ctl("change-collection", name="c", set=["upload.to="])
    del ctl.web.pages[B]
    ctl.run_now(test=True)
    second = ctl.run_now()
    points = ctl("growth", name="c")
    assert [it.run for it in points] == [first.name, second.name]
    assert points[1].total_stored_bytes == first.stored_bytes + second.stored_bytes
    seeds = ctl("collection-seeds", name="c").seeds
    assert [(it.is_missed, it.last_captured) for it in seeds] == [
        (False, second.due),
        (True, first.due),
    ]
    assert ctl("collection", name="c").failing_uploads == [first.name]
    assert ctl("collections")[0].is_upload_failing
    with pytest.raises(CrawlError, match="not yet all on S3"):
        ctl("remove-collection", name="c", archives=True, force=True)
    assert [(it.state, it.runs) for it in ctl("collections")] == [("idle", 3)]
    shutil.rmtree(ctl.path(second))
    assert ctl("show-run", name=second.name).health == "bad"


def test_growth_counts_every_run_of_years():
    runs = [Run(str(n), n, due=n + 1, new_bytes=2, stored_bytes=3) for n in range(10_001)]
    points = growth.growth(runs[::-1], "UTC")
    assert len(points) <= growth.MOST_POINTS
    assert (points[-1].run, points[-1].total_stored_bytes) == ("10000", 30_003)
    assert sum(it.new_bytes for it in points) == 20_002


@pytest.mark.parametrize("archives", [False, True])
def test_removing_it_ends_its_tasks(ctl, archives):
    async def endless(say):
        return await Deferred()

    ctl.add(B)
    ctl.run_now()
    ctl.service.tasks.start("c", "qa", endless)
    ctl("remove-collection", name="c", archives=archives, force=True)
    assert ctl.service.tasks.latest("c", "qa").state == "none"


@pytest.mark.parametrize("mended", ["tried again", "given up"])
def test_the_list_flags_an_upload_that_has_failed_for_good(ctl, monkeypatch, mended):
    async def upload(courier, destination, is_final):
        return attempt

    attempt = Attempt("an archive is damaged", "lasting")
    monkeypatch.setattr(Courier, "_ask", upload)
    ctl.add(B, set=["upload.to=s3://vault"])
    run = ctl.run_now()
    ctl.advance(60)
    assert ctl("collections")[0].is_upload_failing
    attempt = Attempt()
    if mended == "given up":
        ctl("set", run.name, changes=["upload.to="])
    else:
        ctl("upload-now", run.name)
    ctl.advance(1)
    assert not ctl("collections")[0].is_upload_failing


def test_the_runs_that_wait_can_be_cancelled(ctl):
    ctl.add(B)
    ctl("pause", first := ctl("run-collection", name="c").job)
    ctl("run-collection", name="c")
    ctl("run-collection", name="c", test=True)
    assert ctl("cancel-runs", name="c").count == 2
    assert ctl("cancel-runs", name="c").count == 0
    ctl("resume", first)
    assert ctl("wait-collection", name="c").name == first
    assert ctl("runs", name="c").total == 1


def test_a_column_with_an_equals_sign_is_edited(ctl):
    ctl.add(seeds=[sheet("URL,Rank,Rank (1=high)", f"{A},x,2", f"{B},,")])
    ctl("change-seed", name="c", seed=B, metadata=["Rank (1=high)=1", "Rank=a=b"])
    ctl("change-seed", name="c", seed=A, metadata=["Rank (1=high)="])
    assert [it.metadata for it in ctl("collection-seeds", name="c").seeds] == [
        {"Rank": "x"},
        {"Rank (1=high)": "1", "Rank": "a=b"},
    ]
