"""Stores that an earlier release wrote (see tools/make_stores.py) open, and work goes on."""

import gzip
import json
import os
import re
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from heritrixpy.batch.crawldb import CrawlDb, Fetchlist
from heritrixpy.batch.hostdb.store import HostDb
from heritrixpy.batch.linkdb import LinkDb
from heritrixpy.cluster.lease import NodeLease
from heritrixpy.cluster.node_info import read_node_info
from heritrixpy.cluster.servers import Servers
from heritrixpy.dedup.index import DigestIndex
from heritrixpy.frontier.store import Store
from heritrixpy.job.checkpoints import list_checkpoints
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import read_progress, read_status
from heritrixpy.service.config import read_service_settings
from heritrixpy.settings.schema import ClusterSettings, Settings
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.lock import Lock
from tests.support.commands import heritrixpy, until
from tests.support.inline import command
from tests.support.output import log_lines, records
from tests.support.redis import Redis
from tests.support.released import (
    EMBED,
    LINK,
    PAGES,
    SEED,
    STORES,
    answer,
    dump_keys,
    load_keys,
    redis_cli,
    through,
    unpack,
)
from tests.support.service import Twistd

ROOT_KEY = "heritrixpy:old"


@pytest.fixture
def site(serve):
    return serve(answer)


def asked(site):
    return [url for url in site.targets if url in PAGES]


def check_whole(job):
    """Each page is logged once and archived once. robots.txt has expired, so it comes twice."""
    command("verify", job)
    assert not list(job.glob("warcs/*.open"))
    assert sorted(it.url for it in records(job, "response") if it.url in PAGES) == sorted(PAGES)
    assert sorted(it.url for it in log_lines(job) if it.status == "200") == sorted(PAGES)


def version_of(job):
    with closing(Store(JobPaths(job).frontier)) as store:
        return store.database.value("PRAGMA user_version")


def test_a_killed_job_is_migrated_and_resumes(tmp_path, site):
    job = unpack("job", tmp_path)
    assert list(job.glob("warcs/*.open"))
    heritrixpy("crawl", "--job", job, *through(site))
    assert asked(site) == PAGES[6:]
    assert {it.headers["cookie"] for it in site.requests} == {"session=made-up"}
    check_whole(job)
    assert version_of(job) == 5
    with closing(Store(JobPaths(job).frontier)) as store:
        # Version 1 ranked every embed as 1, and one that is excluded is no gap.
        rank = "SELECT embed FROM rejected WHERE instr(entry, ?)"
        assert [store.database.value(rank, url.encode()) for url in (EMBED, LINK)] == [0, 0]


def test_a_job_goes_back_to_its_checkpoint(tmp_path, site):
    job = unpack("job", tmp_path)
    before = (job / "checkpoints/00001/frontier.sqlite").read_bytes()
    heritrixpy("crawl", "--job", job, "--checkpoint", "latest", *through(site))
    assert asked(site) == PAGES[3:]
    assert {it.url for it in records(job, "response")} >= set(PAGES)
    assert (job / "checkpoints/00001/frontier.sqlite").read_bytes() == before


def test_a_job_that_the_old_release_holds_is_read_and_not_migrated(tmp_path, site):
    job = unpack("job", tmp_path)
    lock = Lock(JobPaths(job).lock, "{}")
    assert f"{EMBED}: rejected" in command("why", job, EMBED).stdout
    assert command("report", job, "quality", "--json").stdout == "[]\n"
    assert "is in use" in heritrixpy("crawl", "--job", job, *through(site), status=1).stderr
    lock.release()
    assert version_of(job) == 1


def test_read_only_storage_is_read_or_explained(tmp_path, monkeypatch):
    job, crawldb = unpack("job", tmp_path), unpack("batch", tmp_path) / "crawldb"
    for log in crawldb.glob("*.sqlite-*"):
        log.unlink()
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with CrawlDb.reading(crawldb) as database:
        assert database.get(SEED)
    assert os.listdir(crawldb) == ["crawldb.sqlite"]
    assert read_progress(job).queued == len(PAGES[6:])
    (job / "state/frontier.sqlite-shm").unlink()
    with pytest.raises(CrawlError, match="read-only storage; copy"):
        read_progress(job)


def test_a_service_resumes_its_jobs(tmp_path, site):
    home = unpack("home", tmp_path)
    for path in home.glob("jobs/*/job.toml"):
        path.write_text(re.sub(r"http://127.0.0.1:\d+", site.origin, path.read_text()))
    assert read_service_settings(home).max_running == 2
    with Twistd(home) as service:
        until(lambda: service.call("stats", job="running").state == "finished")
        assert service.call("stats", job="created").state == "created"
    assert asked(site) == PAGES[6:]
    check_whole(home / "jobs/running")


def test_a_batch_crawl_goes_on(tmp_path, site):
    batch = unpack("batch", tmp_path)
    with Fetchlist.reading(min(batch.glob("segments/2*"))) as fetchlist:
        assert [it.url for it in fetchlist.select()] == [SEED]
    assert PAGES[2] in command("search", batch, "chart2").stdout
    crawldb, linkdb, segments = batch / "crawldb", batch / "linkdb", batch / "segments"
    days = (date(2025, 1, 3) - date.today()).days  # Back to before any page was due again.
    command("batch", "generate", crawldb, segments, "-adddays", days)
    segment = max(segments.glob("2*"))
    options = [*through(site), "--set=politeness.delay-seconds=0", "--set=scope.exclude=banned"]
    heritrixpy("batch", "fetch", segment, *options)
    heritrixpy("batch", "parse", segment)
    command("batch", "updatedb", crawldb, segment)
    command("batch", "invertlinks", linkdb, segment, "-Dlinkdb.ignore.internal.links=false")
    command("batch", "index", tmp_path / "more", crawldb, linkdb, *segments.glob("2*"))
    command("batch", "merge", tmp_path / "all", batch / "indexes", tmp_path / "more")
    assert sorted(asked(site)) == sorted(PAGES[4:])
    for number in (2, 12):
        assert PAGES[number] in command("search", tmp_path / "all", f"chart{number}").stdout
    with LinkDb.reading(linkdb) as links:
        assert [source for source, _ in links.inlinks(PAGES[12])] == [PAGES[3]]

    def fetched():
        with HostDb.reading(batch / "hostdb") as hostdb:
            return hostdb.get("library.example").counts.fetched

    assert fetched() == 4
    heritrixpy("batch", "updatehostdb", "-hostdb", batch / "hostdb", "-crawldb", crawldb)
    assert fetched() == len(PAGES)


def test_a_digest_index_is_read_and_extended(tmp_path):
    digests, batch = unpack("digests", tmp_path), unpack("batch", tmp_path)
    segment = max(batch.glob("segments/2*"))
    with closing(DigestIndex(digests / "index.sqlite")) as index:
        before = {url: index.at(url) for url in PAGES[:6]}
    assert all(before.values())
    command("dedupdigest", "-w", "--add", segment, digests)
    with closing(DigestIndex(digests / "index.sqlite")) as index:
        assert all(set(index.at(url)) >= set(entries) for url, entries in before.items())
        assert len(index.at(PAGES[1])) == 2


@pytest.fixture
def cluster(tmp_path):
    """The old cluster's Redis, and its node's directory."""
    directory = unpack("cluster", tmp_path)
    with Redis(tmp_path / "redis") as redis:
        load_keys(redis.port, (directory / "keys.msgpack").read_bytes())
        yield redis, directory / "node"


@pytest.fixture
def migrate(cluster, reactor, wait):
    async def migrate(has_old_node):
        settings = Settings(cluster=ClusterSettings(redis=[cluster[0].url()], name="old"))
        servers = Servers(reactor, settings)
        with closing(servers):
            await servers.first.open(None)
            await servers.identify("")
            if has_old_node:
                await servers.each("join", NodeLease(servers, "earlier", 600).holder())
            await servers.migrate("new")

    return lambda has_old_node=False: wait(migrate, has_old_node)


def root(redis, field):
    return redis_cli(redis.port, "HGET", ROOT_KEY, field).decode()


def test_a_cluster_is_migrated_and_resumes(cluster, site):
    redis, node = cluster
    assert "strip-session-ids" in read_node_info(node).settings
    heritrixpy("crawl", "--job", node, "--redis", redis.url(), *through(site))
    assert asked(site) == PAGES[6:]
    check_whole(node)
    assert root(redis, "format") == "5"
    assert "strip-session-ids" in root(redis, "settings")


def test_a_cluster_goes_on_without_the_browser_until_it_is_turned_on(cluster, site, tmp_path):
    redis, node = cluster
    late, options = tmp_path / "late", ["--redis", redis.url(), *through(site)]

    def modes():
        return [Job(it).settings.base.browser.mode for it in (node, late)]

    heritrixpy("crawl", "--job", late, "--set=cluster.name=old", *options)
    heritrixpy("crawl", "--job", node, *options)
    assert modes() == ["never", "never"]
    heritrixpy("crawl", "--job", late, "--browser=auto", *options)
    heritrixpy("crawl", "--job", node, *options)
    assert modes() == ["auto", "auto"]


def test_a_cluster_is_not_migrated_under_an_old_node(cluster, migrate):
    with pytest.raises(CrawlError, match=r"nodes of an earlier release \(.*earlier"):
        migrate(has_old_node=True)
    assert root(cluster[0], "format") == "1"


def test_a_full_redis_stays_wholly_old(cluster, migrate):
    redis = cluster[0]
    before = dump_keys(redis.port)
    redis_cli(redis.port, "CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(CrawlError, match="OOM"):
        migrate()
    redis_cli(redis.port, "CONFIG", "SET", "maxmemory", 0)
    assert dump_keys(redis.port) == before
    migrate()
    redis.kill()
    redis.start()
    assert root(redis, "format") == "5"
    assert "strip-session-ids" in root(redis, "settings")


def test_a_later_cluster_is_refused_untouched(cluster, migrate):
    redis_cli(cluster[0].port, "HSET", ROOT_KEY, "format", 99)
    before = dump_keys(cluster[0].port)
    with pytest.raises(CrawlError, match="format version 99"):
        migrate()
    assert dump_keys(cluster[0].port) == before


@pytest.mark.parametrize(
    ("store", "file", "read"),
    [
        ("job", "state/status.json", read_status),
        ("job", "checkpoints/00001/checkpoint.json", list_checkpoints),
        ("home", "service.json", read_service_settings),
        ("cluster", "node/state/node.json", lambda it: read_node_info(it / "node")),
    ],
)
def test_a_later_record_is_not_taken_for_damage(tmp_path, store, file, read):
    path = unpack(store, tmp_path) / file
    fields = {key: 99 if key.startswith("format") else [] for key in json.loads(path.read_text())}
    path.write_text(json.dumps(fields))
    with pytest.raises(CrawlError, match="format version 99"):
        read(tmp_path / store)


@pytest.mark.parametrize("name", sorted(it.name.split(".")[0] for it in STORES.iterdir()))
def test_the_stores_name_no_real_directory(tmp_path, name):
    for path in filter(Path.is_file, unpack(name, tmp_path).rglob("*")):
        content = gzip.decompress(path.read_bytes()) if ".gz" in path.name else path.read_bytes()
        assert not re.search(rb"(?<![\w/])/(tmp|home|root|work|usr|opt|Users)/", content), path
