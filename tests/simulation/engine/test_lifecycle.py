import json
import shutil
from itertools import count
from unittest.mock import patch

import pytest
from lxml import etree

from heritrixpy.captures.store import Captures
from heritrixpy.job.directory import Job
from heritrixpy.model import RequestSpec
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from tests.support.beans_xml import bean
from tests.support.curating import Curating
from tests.support.driver import A, B, fan
from tests.support.engine import ORIGIN, EngineDriver, beans
from tests.support.simulation import Web


def with_rule(kind, inner="", **values):
    rule = bean(f"{kind}DecideRule", inner, **values).encode()
    return beans().replace(b"</list>", rule + b"</list>", 1)


def status(document):
    return document["statusDescription"], " ".join(document["availableActions"])


def test_a_job_passes_through_heritrixs_states_and_keeps_them_over_restarts(engine):
    engine.create("a", delay=5000)
    assert status(engine.document("a")) == ("Unbuilt", "build launch")
    assert engine.states() == "created"
    paused = ("Active: PAUSED", "unpause checkpoint terminate teardown")
    for action, expected in [
        ("build", ("Ready", "launch teardown")),
        ("launch", paused),
        ("unpause", ("Active: RUNNING", "pause checkpoint terminate teardown")),
        ("pause", paused),
        ("checkpoint", paused),
        ("terminate", ("Finished: ABORTED", "teardown")),
        ("teardown", ("Unbuilt", "build launch")),
    ]:
        assert not engine.web.asked or action not in ("build", "launch", "unpause")
        assert status(engine.act("a", action)) == expected
        engine.restart()
        assert status(engine.document("a")) == expected
    assert engine.document("a")["launchCount"] == 1
    assert engine.act("a", "delete")["jobs"] == []
    assert not list((engine.home / "jobs").iterdir())


def test_the_documents_have_the_crawls_figures_in_both_formats(engine):
    engine.create("a", crawlController_pauseAtStart="false")
    assert engine.act("a", "launch")["crawlControllerState"] == "RUNNING"
    stats, job = engine("wait", "a"), engine.document("a")
    assert job["crawlExitStatus"] == "FINISHED"
    assert job["uriTotalsReport"]["downloadedUriCount"] == stats.succeeded > 6
    assert job["sizeTotalsReport"]["novel"] == stats.bytes
    (warc,) = (engine.home / "jobs/a/warcs").iterdir()
    assert job["sizeTotalsReport"]["sizeOnDisk"] == warc.stat().st_size
    assert job["frontierReport"]["exhaustedQueues"] == job["frontierReport"]["totalQueues"] == 1
    places = {it["key"]: it for it in job["configFiles"]}
    assert places["warcWriter.directory"]["path"] == str(warc.parent.parent)
    assert all(engine.ask(it["url"]).status == 200 for it in places.values())
    assert engine.pages()[-1] in job["crawlLogTail"][0]
    engine("log", "a", words=["<b>&\x00é\uffff"])
    tree = etree.fromstring(engine.ask("a", Accept="application/xml").text)
    assert [it.tag for it in tree] == list(job)
    assert tree.findtext("jobLogTail/value").endswith("<b>&%00é%EF%BF%BF")
    assert tree.findtext("isRunning") == "false"
    assert tree.findtext("primaryConfigUrl") == f"{ORIGIN}/engine/job/a/jobdir/crawler-beans.cxml"
    for report in job["reports"]:
        place = engine.ask(f"a/report/{report['className']}").header("Location")
        assert engine.ask(place).text.strip()
    assert engine.ask("a/report/NoReport").status == 404


def test_a_limit_and_a_failure_have_their_exit_status(engine):
    engine.create("limited", crawlLimiter_maxDocumentsDownload=2)
    engine.create("dead", B)
    engine.web.zone["b.example"] = []
    for name, expected in ("limited", "FINISHED_DOCUMENT_LIMIT"), ("dead", "FINISHED_ABNORMAL"):
        engine.act(name, "launch")
        assert engine.run_to_end(name)["crawlExitStatus"] == expected


def test_a_refusal_redirects_as_in_heritrix_and_gives_its_reason(engine):
    engine.create("a")
    for path, form, reason in [
        ("/engine", {"action": "create", "createpath": "a"}, "already a job"),
        ("/engine", {"action": "create", "createpath": "../b"}, "cannot be called"),
        ("/engine", {"action": "add", "addpath": "/etc"}, "is not inside"),
        ("/engine", {"action": "add", "addpath": "jobs/a/action"}, "another job"),
        ("/engine", {"action": "Exit Java Process"}, "im_sure=on"),
        ("/engine", {}, "needs the field action"),
        ("a", {"action": "dance"}, "there is no action dance"),
        ("a", {"action": "pause"}, "a is unbuilt"),
        ("a", {"action": "teardown"}, "not built"),
        ("a", {"action": "launch", "checkpoint": "latest"}, "no checkpoint"),
    ]:
        assert reason in engine.post(path, **form)["error"]
    engine.act("a", "launch")
    assert "tear it down first" in engine.post("a", "launch")["error"]
    assert "tear it down first" in engine.post("a", "delete")["jobLogTail"][0]
    assert engine.ask("b").status == engine.ask("b", "POST", b"action=build").status == 404


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"<beans><bean></beans>", "not well-formed"),
        (b"<crawl-order/>", "root is <beans>"),
        (beans(""), "no usable seed"),
        (b'<!DOCTYPE a [<!ENTITY e SYSTEM "job.toml">]><beans>&e;</beans>', "never read"),
        (beans().replace(b'ref bean="fetchHttp', b'ref bean="x'), "ors/0: no bean is called x"),
        (beans(frontier_maxRetries="s3cret"), "frontier/maxRetries: it must be a whole number"),
        (with_rule("MatchesRegex", regex="(s3cret"), "rules/6: not a regular expression"),
        (with_rule("MatchesListRegex", regexList="[a"), "regexList/0: not a regular expression"),
        (with_rule("SurtPrefixed", surtsSourceFile="a.txt"), "File: there is no file a.txt"),
        (beans(fetchHttp_httpProxyHost="me:s3cret@p"), "Host: the proxy cannot be used"),
        (beans(fetchHttp_socksProxyHost="${proxy}"), "Host: the proxy cannot be used"),
    ],
)
def test_a_configuration_that_cannot_work_fails_the_build(engine, content, reason):
    engine.create("a")
    engine.put("a", "crawler-beans.cxml", content)
    for action in ("build", "launch"):
        job = engine.post("a", action)
        assert reason in job["error"]
        assert job["statusDescription"] == "Unbuilt"
    assert reason in engine.ask("a/jobdir/job.log").text
    assert "s3cret" not in engine.ask("a/jobdir/job.log").text


def test_what_is_valid_and_has_no_equivalent_still_builds(engine):
    engine.create("a")
    alias = '<alias name="fetchHttp" alias="y"/><bean id="x" class="x.X" parent="y"/>'
    for content in (
        beans(more=alias, frontier_maxRetries="0x10", fetchHttp_sendReferer="yes"),
        beans(fetchHttp_cookiesLoadFile="jar.txt", warcWriter_prefix="$A"),
        with_rule("MatchesRegex", regex=r"\p{javaJavaIdentifierStart}"),
        with_rule("SurtPrefixed", surtsDumpFile="surts.dump"),
    ):
        engine.put("a", "crawler-beans.cxml", content)
        assert engine.act("a", "build")["statusDescription"] == "Ready"
        engine.act("a", "teardown")


def test_a_new_translation_replaces_only_what_the_last_one_set(engine):
    path = engine.create("a", more='<bean id="x" class="x.Clamd"/>', warcWriter_prefix="ONE")
    engine("set", "a", changes=["robots.validity-seconds=77"])
    engine.act("a", "build", "teardown")
    assert "Not carried over: x: Clamd has no equivalent" in engine.ask("a/jobdir/job.log").text
    assert "pauseAtStart" not in engine.ask("a/jobdir/job.log").text
    assert Job(path).settings.base.archive.prefix == "ONE"
    engine.put("a", "crawler-beans.cxml", beans(""))
    assert engine.put("a", "seeds.txt", f"# mine\n{B}\n".encode()) == 200
    engine("start", "a")
    assert "built already" in engine.post("a", "build")["error"]
    engine("wait", "a")
    assert set(engine.pages()) == set(fan(3, B))
    assert "prefix" not in Job(path).table.get("archive", {})
    assert Job(path).settings.base.robots.validity_seconds == 77
    assert engine.ask("a/jobdir/seeds.txt").text == f"# mine\n{B}\n"


def test_a_scope_rule_that_is_lost_raises_an_alert(engine):
    engine.create("a")
    rule = b"TooManyPathSegmentsDecideRule"
    engine.put(
        "a", "crawler-beans.cxml", beans(more='<bean id="x" class="x.Y"/>').replace(rule, b"Z")
    )
    assert engine.act("a", "build")["alertCount"] == 1
    assert "scope/rules/5" in engine("alerts", "a")[0].text


def test_launching_again_begins_a_new_crawl_and_keeps_the_old_one(engine):
    engine.create("a")
    engine.act("a", "launch")
    engine.run_to_end("a")
    first, (warc,) = engine("launches", "a")[0].launch_id, engine.names_in("a/jobdir/latest/warcs")
    old = [engine.ask(f"a/jobdir/latest/{it}").body for it in (f"warcs/{warc}", "logs/crawl.log")]
    engine("add", name="again", since="a", start=True)
    engine("wait", "again")
    engine.act("a", "teardown")
    engine.put("a", "crawler-beans.cxml", beans(f"{A}\n{B}"))
    engine.web.asked.clear()
    assert engine.act("a", "build", "launch")["uriTotalsReport"]["downloadedUriCount"] == 0
    assert engine.run_to_end("a")["launchCount"] == 2
    assert sorted(engine.pages()) == sorted(fan(5) | fan(3, B))
    kept = [engine.ask(f"a/jobdir/{first}/{it}").body for it in (f"warcs/{warc}", "logs/crawl.log")]
    assert kept == old
    assert engine.ask("a/jobdir/job.log").text.count("Job launched") == 2
    assert [it["shortName"] for it in engine.document()["jobs"]] == ["a", "again"]
    files = json.loads(engine.ask("/wasapi/v1/webdata").text)["files"]
    assert sorted(it["job"] for it in files) == ["a", f"a-{first}", "again"]
    assert engine("stats", f"a-{first}").documents == 6
    with Captures([engine.home / "jobs/again"]) as captures:
        revisit = captures.lookup(RequestSpec(A))
        assert captures.original(revisit).file.endswith(f"/a/{first}/warcs/{warc}")
    engine.act("a", "teardown")
    assert "again stored only what changed since a" in engine.post("a", "delete")["error"]
    engine("delete", "a", archives=True, force=True)
    assert [it.name for it in (engine.home / "jobs").iterdir()] == ["again"]


def test_a_crash_at_any_step_of_a_new_launch_loses_nothing(engine):
    rename, original = disk.rename, engine.create("a", f"{A}0")
    engine.act("a", "launch")
    engine.run_to_end("a")
    engine.act("a", "teardown", "build")
    log = (original / "logs/crawl.log").read_bytes()
    for step in count():
        name, steps = f"a{step}", count()
        path = shutil.copytree(original, original.with_name(name))

        def fail(old, new, steps=steps, step=step):
            if next(steps) >= step:
                raise OSError(5, "The power is off")
            rename(old, new)

        with patch.object(disk, "rename", fail):
            error = engine.post(name, "launch").get("error")
        engine.restart()
        if not engine.document(name)["isRunning"]:
            engine.act(name, "launch")
        (earlier,) = path.glob("2*")
        assert (earlier / "logs/crawl.log").read_bytes() == log
        assert engine("stats", f"{name}-{earlier.name}").documents == 1
        assert (engine("stats", name).documents, engine("stats", name).queued) == (0, 1)
        assert [it.parent.parent for it in path.rglob("*.warc.gz")] == [earlier]
        engine.act(name, "teardown", "delete")
        if not error:
            break
    assert step > 10


def test_a_launch_from_a_checkpoint_goes_on_from_it(engine):
    engine.create("a", delay=5000)
    engine.act("a", "launch", "unpause")
    engine.until(lambda: len(engine.pages()) == 3)
    before = engine.act("a", "pause", "checkpoint")
    engine.run_to_end("a")
    (name,) = engine.act("a", "teardown", "build")["checkpointFiles"]
    assert engine.names_in("a/jobdir/checkpoints") == [name]
    engine.web.asked.clear()
    job = engine.act("a", "launch", checkpoint=name)
    assert (job["crawlControllerState"], job["launchCount"]) == ("PAUSED", 2)
    assert job["uriTotalsReport"] == before["uriTotalsReport"]
    engine.run_to_end("a")
    assert len(engine.pages()) == 3


def test_copies_profiles_and_directories_become_jobs(engine):
    engine.create("a", "")
    engine.put("a", "seeds.txt", B.encode())
    profile = engine.act("a", "", copyTo="p", asProfile="on")
    assert profile["primaryConfigUrl"].endswith("/p/jobdir/profile-crawler-beans.cxml")
    assert "is a profile" in engine.post("p", "launch")["error"]
    with pytest.raises(CrawlError, match="is a profile"):
        engine("start", "p")
    assert engine.act("/engine", "create", createpath="b", profile="p")["profiles"] == ["p"]
    for place in ("jobs/c", "elsewhere/d"):
        (engine.home / place).mkdir(parents=True)
        (engine.home / place / "crawler-beans.cxml").write_bytes(beans(""))
    engine.act("/engine", "rescan")
    engine.act("/engine", "add", "add", addpath=engine.home / "elsewhere/d")
    for name in "cd":  # As NetarchiveSuite does.
        (engine.home / "jobs" / name / "seeds.txt").write_text(B)
    for name in "bcd":
        engine.web.asked.clear()
        engine.act(name, "launch")
        engine.run_to_end(name)
        assert set(engine.pages()) == set(fan(3, B))


def test_a_job_of_heritrixctls_is_controlled_here(engine):
    engine("add", name="a", urls=[A], delay=5.0)
    assert engine.document("a")["primaryConfigUrl"].endswith("/job.toml")
    engine("start", "a")
    engine.advance(1)
    assert engine.act("a", "pause")["launchCount"] == 1
    assert engine.states() == "paused"
    assert engine.run_to_end("a")["crawlExitStatus"] == "FINISHED"
    engine.act("a", "teardown", "launch")
    assert engine.run_to_end("a")["launchCount"] == 2
    assert len(engine.pages()) == 12
    assert engine.act("a", "", copyTo="b")["launchCount"] == 0
    assert Job(engine.home / "jobs/b").table == Job(engine.home / "jobs/a").table


def test_heritrixctl_deletes_a_configuration_and_leaves_other_files(engine):
    engine.create("a")
    path = engine.create("b")
    (path / "notes.txt").write_text("mine")
    for name in "ab":
        engine("delete", name)
    assert engine.act("/engine", "rescan")["jobs"] == []
    assert [it.name for it in path.parent.iterdir()] == ["b"]
    assert (path / "notes.txt").read_text() == "mine"


def test_jobs_that_were_paused_at_their_start_keep_to_max_running(engine):
    engine("set", "service", changes=["max-running=1"])
    for name in "ab":
        engine.create(name, delay=5000)
        assert engine.act(name, "launch")["crawlControllerState"] == "PAUSED"
    states = [engine.act(it, "unpause")["crawlControllerState"] for it in "ab"]
    assert states == ["RUNNING", "PREPARING"]
    assert engine("wait", "b").state == "finished"


def test_a_job_that_owes_its_upload_is_neither_deleted_nor_replaced(engine):
    path = engine.create("a")
    engine.act("a", "launch")
    engine.run_to_end("a")
    engine.act("a", "teardown")
    (path / "state/upload.json").write_text('{"folder": "s3://bucket/a/1/"}')
    for action in ("delete", "launch"):
        assert "not yet all on S3" in engine.post("a", action)["error"]
    assert len(list(path.glob("warcs/*"))) == 1


def test_a_collections_runs_are_shown_and_keep_their_guards(tmp_path):
    curating = Curating(tmp_path, Web(fan(2)))
    curating.add(A)
    run = curating.run_now().name
    curating.finish(curating.service.end())
    for number in range(300):
        (past := tmp_path / f"jobs/c-{20200101000000 + number}").mkdir()
        (past / "job.toml").touch()
    engine = EngineDriver(tmp_path, curating.web)
    assert len(engine.act("/engine", "rescan")["jobs"]) == 50
    assert not engine.service.loaded_job("c-20200101000000")
    assert A in engine.ask(f"{run}/jobdir/latest/logs/crawl.log").text
    assert engine.ask(f"{run}/jobdir/seeds.txt", "PUT", b"b.example").status == 403
    engine.act(run, "teardown")
    assert "later runs of c need" in engine.post(run, "delete")["error"]
    assert "cannot begin again" in engine.post(run, "launch")["error"]
    engine.close()
