import gzip
import io
import json
import re
import shutil
import tarfile

import pytest
from msgspec.structs import astuple

import heritrixpy
from heritrixpy.logs.crawl_log import read_crawl_log
from heritrixpy.util.errors import CrawlError
from tests.support.inline import command
from tests.support.samples import crawl_sample, sample


@pytest.fixture(scope="module")
def sample_job(tmp_path_factory):
    return crawl_sample(tmp_path_factory.mktemp("jobs") / "with space" / "sample")


def line(url, hops="-", via="-", time="2004-02-25T02:36:06.123Z", rest="sha1:AA seed 3t"):
    return f"{time}   200  10 {url} {hops} {via} text/html #001 20040225023606000+1 {rest}\n"


LOG = (
    line("http://a.test/robots.txt", "P", "http://a.test/")
    + line("http://a.test/")
    + line("http://a.test/b?x=1", "L", "http://a.test/")
    + line("http://a.test/caf%C3%A9", "LE", "http://a.test/b?x=1")
)
PATH = (
    "2004-02-25-02-36-06 - http://a.test/\n"
    "2004-02-25-02-36-06  L http://a.test/b?x=1\n"
    "2004-02-25-02-36-06   E http://a.test/caf%C3%A9\n"
)


@pytest.mark.parametrize(
    "time, rest, source, extra",
    [
        ("20040225023606123", "AA 3t", "", ""),
        ("2004-02-25T02:36:06.123Z", "sha1:AA seed 3t", "seed", ""),
        ("2004-02-25T02:36:06.123Z", "sha1:AA - 3t x.warc.gz", "", "x.warc.gz"),
        ("2004-02-25T02:36:06.123Z", 'sha1:AA - 3t {"a": 1, "b": 2}', "", '{"a": 1, "b": 2}'),
    ],
)
def test_lines_of_eleven_to_thirteen_columns(tmp_path, time, rest, source, extra):
    (tmp_path / "log").write_text(line("http://a.test/", time=time, rest=rest))
    (read,) = map(astuple, read_crawl_log(tmp_path / "log"))
    assert read[:7] == (1, "2004-02-25T02:36:06.123Z", 200, 10, "http://a.test/", "", "")
    assert read[-4:] == ("sha1:AA", source, "3t", extra)


@pytest.mark.parametrize(
    "files",
    [
        {"crawl.log": LOG.encode(), "crawl.log-2": b"another crawl's\n"},
        {"crawl.log": LOG.replace("\n", "\r").encode()},
        {"crawl.log": LOG.replace("\n", "\r\n").encode("utf-8-sig").rstrip()},
        {"crawl.log": (LOG + line("http://a.test/c", "L", "http://a.test/")[:-5]).encode()},
        {"crawl.log.gz": gzip.compress(LOG.encode())},
        {"crawl.log": gzip.compress(LOG.encode()) + gzip.compress(LOG.encode())[:30]},
        {"crawl.log.00001": LOG.encode(), "crawl.log": b"", "crawl.log.lck": b"junk"},
        {
            "crawl.log.cp00001-20270101000000.gz": gzip.compress(
                LOG[: LOG.index("3t\n", 200) + 3].encode()
            ),
            "crawl.log": LOG[LOG.index("3t\n", 200) + 3 :].encode(),
        },
    ],
)
def test_hoppath_reads_a_log_however_it_is_found(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for log in (tmp_path / "crawl.log", tmp_path):
        assert command("hoppath", log, "http://a.test/c").stdout == PATH
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_hoppath_on_odd_paths(tmp_path):
    log = tmp_path / "crawl.log"
    loop = line("http://x.test/", "L", "http://y.test/") + line(
        "http://y.test/", "L", "http://x.test/"
    )
    log.write_text(LOG + "junk\n" + loop + line("http://z.test/\x1b[2J", "LL", "http://gone.test/"))
    assert command("hoppath", log, "http://A.test/café").stdout == PATH
    assert [it.hop for it in heritrixpy.hop_path(log, "http://a.test/robots")] == ["", "P"]
    assert len(heritrixpy.hop_path(str(log), "http://x.test")) == 2
    broken = command("hoppath", log, "http://z")
    assert broken.stdout.endswith(" L http://z.test/%1B[2J\n")
    assert "breaks off" in broken.stderr
    assert "1 unreadable line, from line 5" in broken.stderr
    assert command("hoppath", log, "http://a.test/.").stdout.endswith(" - http://a.test/\n")
    assert command("hoppath", log, "http://q").stdout == "URL prefix not found: http://q.\n"
    assert "must start with" in command("hoppath", log, "a.test", status=2).stderr
    log.write_text("F+ http://a.test/  \n")
    assert "not a crawl.log" in command("hoppath", log, "http://a", status=1).stderr


def test_hoppath_gives_heritrixs_paths_without_its_defects(sample_job):
    runs = sample("hoppath-output.txt").read_text().split("$ hoppath.pl ")[1:]
    undated = lambda text: re.findall(r"^\d{4}-\S+( .*)", text, re.M)  # noqa: E731
    for text in runs[:3]:
        prefix = text.split("'")[1]
        for log in (sample("crawl.log"), sample_job):
            assert undated(command("hoppath", log, prefix).stdout) == undated(text) != []
    last = command("hoppath", sample("crawl.log"), runs[3].split("'")[1]).stdout.splitlines()[-1]
    assert last == "2026-12-25-17-01-38    L http://www.alpha.example/team/ada.html?lang=en&v=2"


def by_seed(text):
    blocks = text.split("URLs successfully crawled from seed URL ")[1:]
    return {it.split("\n")[0]: sorted(re.findall(r"^    -> (.*)", it, re.M)) for it in blocks}


def test_mapper_lists_what_heritrixs_does_from_either_journal(sample_job):
    expected = by_seed(sample("recoverylogmapper-output.txt").read_text())
    for journal in (sample("recover.gz"), sample_job / "logs/recover.gz"):
        assert by_seed(command("recovery-log-mapper", journal).stdout) == expected
    assert sum(map(len, expected.values())) == 28


def test_mapper_leads_from_a_url_to_its_seed(tmp_path):
    (tmp_path / "recover-20270104.gz").write_bytes(gzip.compress(b"F+ http://other.test/  \n"))
    (tmp_path / "recover.gz.00001").write_bytes(
        gzip.compress(b"\nF+ http://a.test/  \nF+ http://b.test/ R http://a.test/")
    )
    (tmp_path / "recover.gz").write_bytes(
        gzip.compress(
            b"\nF+ http://b.test/1 RL http://b.test/\nF+ http://a.test/ RL http://b.test/"
            b"\nF+ http://x.test/ L http://y.test/\nF+ http://y.test/ L http://x.test/"
            b"\nT 20270101000000\nFs http://b.test/ R http://a.test/"
        )
    )
    with heritrixpy.RecoveryLogMapper(tmp_path / "recover.gz") as mapper:
        assert list(mapper.seeds()) == ["http://a.test/"]
        assert list(mapper.urls_from("http://a.test/")) == ["http://b.test/"]
        assert (
            mapper.seed_of("http://b.test/1") == mapper.seed_of("HTTP://a.test") == "http://a.test/"
        )
        assert mapper.seed_of("http://x.test/") is None
    done = command("recovery-log-mapper", tmp_path, "http://b.test/1", "http://c.test/", status=1)
    assert done.stdout == "http://b.test/1 http://a.test/\nhttp://c.test/ -\n"
    pair = json.loads(command("recovery-log-mapper", tmp_path, "--json").stdout)
    assert pair == {"url": "http://b.test/", "seed": "http://a.test/"}


def listing(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        return {it.name: tar.extractfile(it).read() if it.isfile() else None for it in tar}


def test_bundle_of_heritrixs_manifest_is_laid_out_as_its_own(tmp_path, monkeypatch):
    job = tmp_path / "sample"
    shutil.copytree(sample(), job, copy_function=shutil.copyfile)
    job.chmod(0o755)
    (job / "runtime-errors.log").touch()
    manifest = re.sub(r"/srv/\S*/", f"{job}/", sample("crawl-manifest.txt").read_text())
    (job / "crawl-manifest.txt").write_text(manifest)
    monkeypatch.chdir(tmp_path)
    command("manifest-bundle", "sample", job / "crawl-manifest.txt", "-f", "bundle.tar.gz", "-z")
    files = listing(gzip.decompress((tmp_path / "bundle.tar.gz").read_bytes()))
    theirs = re.findall(r" (sample/\S*)$", sample("manifest-bundle-listing.txt").read_text(), re.M)
    assert sorted(files) == sorted(name.rstrip("/") for name in theirs)
    assert files["sample/logs/crawl.log"] == (job / "crawl.log").read_bytes()


def test_bundle_of_our_job_leaves_out_the_journal(sample_job):
    files = listing(command("manifest-bundle", "c", sample_job, "-L", "l/x").output)
    assert {"c/l/x/crawl.log", "c/configurations/job.toml", "c/reports/seeds-report.txt"} < set(
        files
    )
    assert not [name for name in files if "recover" in name]


def test_bundle_of_an_edited_manifest(tmp_path):
    for name in ("a/x.log", "b/x.log"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    manifest, tar = tmp_path / "manifest", tmp_path / "out.tar"
    entries = f"L+ a/x.log\r\nL+ {tmp_path}/b/x.log\r\nL+ a/x.log\r\nL- gone\r\n\r\nL+ a b\r\n"
    manifest.write_text(entries, "utf-8-sig")
    done = command("manifest-bundle", "c", manifest)
    assert list(listing(done.output).items())[2:] == [
        ("c/logs/x-2.log", b"b/x.log"),
        ("c/logs/x.log", b"a/x.log"),
    ]
    assert "line 6" in done.stderr
    assert "outside the bundle" in command("manifest-bundle", "../c", manifest, status=2).stderr
    manifest.write_text("L+ a/x.log\nR+ gone\n")
    with pytest.raises(CrawlError, match=r"line 2: .* is not there"):
        heritrixpy.bundle_manifest("c", manifest, tar)
    assert not tar.exists()


def test_bundle_of_a_job_that_has_moved(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    (new / "logs").mkdir(parents=True)
    for name in ("logs/crawl.log", "crawl.log", "order.xml"):
        (new / name).write_text(name)
    (new / "crawl-manifest.txt").write_text(f"L+ {old}/logs/crawl.log\nC+ {old}/order.xml\n")
    done = command("manifest-bundle", "c", new)
    with tarfile.open(fileobj=io.BytesIO(done.output)) as tar:
        contents = [tar.extractfile(it).read() for it in tar if it.isfile()]
    assert contents == [b"order.xml", b"logs/crawl.log"]
    assert f"for {old}/order.xml" in done.stderr
    (new / "order.xml").unlink()
    assert "order.xml is not there" in command("manifest-bundle", "c", new, status=1).stderr


def test_bundle_of_a_copied_job_takes_the_copies(tmp_path):
    old, new, shared = tmp_path / "old", tmp_path / "new", tmp_path / "shared"
    for job in old, new, shared:
        (job / "logs").mkdir(parents=True)
        (job / "logs/crawl.log").write_text(job.name)
        (job / "crawl-manifest.txt").write_text(f"L+ {old}/logs/crawl.log\nC+ {shared}/a.txt\n")
    (shared / "a.txt").write_text("shared")
    (old / "a.txt").write_text("not listed")
    for job in old, new:
        done = command("manifest-bundle", "c", job)
        with tarfile.open(fileobj=io.BytesIO(done.output)) as tar:
            contents = [tar.extractfile(it).read().decode() for it in tar if it.isfile()]
        assert contents == ["shared", job.name]
        assert ("has no copy" in done.stderr) == (job == new)
