"""The commands that need no fetch."""

import csv
import io
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritrixpy.batch.crawldb import CrawlDb, Fetchlist
from heritrixpy.batch.datum import DatumState, now
from heritrixpy.batch.inject import _needs_no_parsing
from heritrixpy.batch.properties import KINDS
from heritrixpy.batch.spelling import java_float
from heritrixpy.cli.batch import COMMANDS
from heritrixpy.plugins import registry
from heritrixpy.seeds.parse import parse_seed
from heritrixpy.urls.parse import host_of
from heritrixpy.util import database
from tests.support.commands import ROOT
from tests.support.rounds import batch, datum, generate, inject, make_crawldb, records, states

A, B, C = "http://a.test/", "https://b.test/", "http://www.c.test:8080/x?y=1"


def listed(segment):
    with Fetchlist.reading(segment) as fetchlist:
        return {it.url for it in fetchlist.select()}


def test_every_command_has_help_and_is_in_the_manual_with_every_property():
    manual = "".join((ROOT / f"docs/reference/{it}.md").read_text() for it in ("nutch", "viewing"))
    for name in COMMANDS:
        assert "Usage:" in batch(name, "--help").stdout
        assert f"`{name}" in manual or f"batch {name}" in manual
    assert [it for it in KINDS if f"`{it}`" not in manual] == []


def test_inject_reads_scores_intervals_and_metadata():
    done = inject(
        f"{A}\tnutch.score=2.5\tnutch.fetchInterval=60\ttopic=old news",
        "# a remark",
        f"{B} nutch.fetchInterval.fixed=3600 lang=da",
        f"{C}\tnutch.score=2,5",
        "ftp://d.test/",
        "[::1]:81/a",
    )
    assert "nutch.score in seeds.txt, line 4: 2,5 is not a number" in done.stderr
    assert "seeds.txt, line 5: only http and https" in done.stderr
    assert {
        url: (it["score"], it["retryIntervalSeconds"], it["metadata"])
        for url, it in records().items()
    } == {
        A: (2.5, 60, {"topic": "old news"}),
        B: (1.0, 3600, {"fixedInterval": "3600", "lang": "da"}),
        C: (1.0, 2_592_000, {}),
        "http://[::1]:81/a": (1.0, 2_592_000, {}),
    }


@pytest.mark.parametrize(
    "encoding, end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_inject_takes_a_directory_of_files_as_they_are_saved(encoding, end):
    Path("urls").mkdir()
    Path("urls/one").write_bytes(f'{A}\t{end}{end} "HTTPS://B.test"\tk=é'.encode(encoding))
    Path("urls/two").write_text(C)
    Path("urls/_SUCCESS").write_text("http://hidden.test/")
    batch("inject", "db", "urls")
    assert set(records()) == {A, B, C}
    assert records()[B]["metadata"] == {"k": "é"}


_PIECES = st.sampled_from(
    [*"ab./?%&=+-_~0A", "..", "%2e", "%2E", "xn--", "//", ".test/", "http://"]
)


@given(st.sampled_from(["http://a.test/", "https://"]), st.lists(_PIECES, max_size=10))
def test_a_line_that_skips_the_parser_is_what_the_parser_would_make_of_it(start, pieces):
    line = start + "".join(pieces)
    if _needs_no_parsing(line):
        assert parse_seed(line).url == line


@pytest.mark.parametrize(
    "flags, expected",
    [
        ((), ("db_fetched", 5.0, 86_400, {"k": "old", "kept": "1"})),
        (["-update"], ("db_fetched", 5.0, 60, {"k": "new", "kept": "1"})),
        (["-overwrite"], ("db_unfetched", 1.0, 60, {"k": "new"})),
    ],
)
def test_inject_of_a_known_url(flags, expected):
    make_crawldb("db", datum(A, score=5, metadata={"k": "old", "kept": "1"}))
    assert (
        "Injected 1 new URL; 1 known"
        in inject(f"{A}\tk=new\tnutch.fetchInterval=60", B, flags=flags).stderr
    )
    it = records()[A]
    assert (it["statusName"], it["score"], it["retryIntervalSeconds"], it["metadata"]) == expected


def test_filters_and_normalizers_come_from_the_conf_directory():
    Path("conf").mkdir()
    Path("conf/regex-urlfilter.txt").write_text(
        "# stock\n-(?i)\\.gif$\n>b.test\n-private\n<\n -indented\n+^https?://[^/]*test\n"
    )
    Path("conf/domaindenylist-urlfilter.txt").write_text("Spam.test # all of it\nads.c.test\n")
    Path("conf/regex-normalize.xml").write_text(
        "<r><regex><pattern>(/)index\\.html$</pattern><substitution>$1</substitution></regex></r>"
    )
    kept = [A + "private", A + "indented", "http://x.ads.c.test/", "http://c.test/"]
    dropped = [A + "i.GIF", "http://w.b.test/private", "http://no.example/", "http://ads.c.test/"]
    done = inject(*kept, *dropped, "http://w.spam.test/", B + "index.html;jsessionid=12")
    assert set(records()) == {*kept, B}
    assert "line 6 is indented" in done.stderr
    inject(*dropped, A + "index.html", crawldb="all", flags=["-noFilter", "-noNormalize"])
    assert set(records("all")) == {*dropped, A + "index.html"}
    batch("mergedb", "sifted", "all", "-filter", "-normalize")
    assert set(records("sifted")) == {A}


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["inject", "new", "nowhere"], "nowhere does not exist"),
        (["inject", "new", "empty"], "holds no usable URL"),
        (["inject", ".", "seeds.txt"], ". is not a crawldb"),
        (["inject", "new", "seeds.txt", "-Durlfilter.regex.file=rules"], "rules, line 1: a rule"),
        (["inject", "new", "seeds.txt", "-Durlfilter.regex.file=no"], "no is neither here nor"),
        (["inject", "new", "seeds.txt", "-Ddb.score.injected=nan"], "must be a number"),
        (["inject", "new", "seeds.txt", "-Dx"], "write -Dname=value"),
        (["generate", "db", "new", "-topn", "5"], "No such option -topn; the nearest is -topN"),
        (["generate", "db", "new", "-expr", "scor > 1"], "position 1: no variable is called scor"),
        (["generate", "db", "new", "-hostdb", "h"], "go together"),
        (["readdb", "db"], "give one of -stats"),
        (["readdb", "db", "-dump", "db"], "db exists already"),
        (["readdb", "db", "-dump", "new", "-status", "gone"], "the nearest is db_gone"),
        (["readdb", "db", "-dump", "new", "-regex", "("], "not a regular expression"),
        (["updatedb", "new", "db"], "neither a segment nor a crawl job"),
        (["convdb", "seeds.txt", "new"], "line 1: it is not a readdb dump"),
        (["index", "db", "-linkdb", "l", "segment"], "takes Nutch 0.9's arguments"),
        (["genrate"], "the nearest is generate"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, message):
    inject(A)
    Path("empty").write_text("# nothing\n")
    Path("rules").write_text("example.org\n")
    assert message in batch(*arguments, status=2).stderr.splitlines()[-1]
    assert {it.name for it in Path().iterdir()} == {"db", "empty", "rules", "seeds.txt"}


def test_an_unsupported_property_is_named_and_nutch_site_is_read():
    Path("conf").mkdir()
    pair = "<property><name>{}</name><value>{}</value></property>".format
    pairs = pair("db.score.injected", 3) + pair("db.fetch.interval.default", 5)
    Path("conf/nutch-site.xml").write_text(f"<configuration>{pairs}</configuration>")
    done = inject(A, flags=["-Dmapreduce.job.reduces=2", "-D", "db.fetch.interval.default=9"])
    assert "the property mapreduce.job.reduces is not supported, and is ignored\n" in done.stderr
    assert "the nearest is db.score.injected" in inject(A, flags=["-Ddb.score.inject=1"]).stderr
    assert (records()[A]["score"], records()[A]["retryIntervalSeconds"]) == (3, 9)


def test_progress_is_shown_even_during_one_long_statement(monkeypatch):
    monkeypatch.setattr("heritrixpy.util.progress._PLAIN_SECONDS", 0)
    monkeypatch.setattr(database, "_STEPS_BETWEEN_TICKS", 20_000)
    said = inject(*(f"{A}{n}" for n in range(2000))).stderr
    assert re.search(r"s: 1,999 URLs read\n(.*\n)*.*s: sorting URLs\n", said)


def test_a_later_format_is_refused_untouched():
    inject(A)
    with closing(sqlite3.connect("db/crawldb.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = Path("db/crawldb.sqlite").read_bytes()
    assert "format version 99" in batch("inject", "db", "seeds.txt", status=1).stderr
    assert Path("db/crawldb.sqlite").read_bytes() == before


@pytest.mark.parametrize("exists", [True, False])
def test_a_second_writer_is_refused_and_a_reader_is_not(exists):
    inject(A, crawldb="db" if exists else "other")
    with CrawlDb.writing(Path("db")) as first:
        first.put([datum(B)])
        assert (
            "another command is writing db" in batch("inject", "db", "seeds.txt", status=1).stderr
        )
        assert not exists or set(records()) == {A}
    assert B in records()


def test_generate_takes_the_best_that_are_due():
    later = now() + 2 * 86_400_000
    scored = [datum(f"{A}{n}", DatumState.DB_UNFETCHED, score=n) for n in range(1, 7)]
    make_crawldb(
        "db", *scored, datum(B, score=9, fetch_time=later), datum(C, metadata={"a-b": "2"})
    )
    assert [listed(it) for it in generate("-topN", 2)] == [{A + "6", A + "5"}]
    assert listed(generate("-topN", 1, "-adddays", 3)[0]) == {B}
    assert listed(generate("-topN", 1, "-expr", "score < 2")[0]) == {A + "1"}
    assert listed(generate("-expr", "a_b == 2 && status == 'db_fetched'")[0]) == {C}
    assert listed(generate("-Dgenerate.min.score=6")[0]) == {A + "6"}
    assert listed(generate("-Dgenerate.restrict.status=db_fetched")[0]) == {C}
    made = generate("-topN", 2, "-maxNumSegments", 2, "-Dgenerate.max.per.host=1")
    assert list(map(listed, made)) == [{A + "6", C}, {A + "5"}]
    names = sorted(it.name for it in Path("segments").iterdir())
    assert len(names) == 8
    assert all(re.fullmatch(r"\d{14}", it) for it in names)
    assert names[-2:] == [it.name for it in made]
    batch("generate", "db", "none", "-expr", "false", status=1)
    assert not Path("none").exists()


def test_generate_is_exact_where_a_sample_sets_the_bar():
    make_crawldb("db", *(datum(f"{A}{n}", score=n * 7919 % 5000) for n in range(5000)))
    best_first = [f"{A}{n}" for n in sorted(range(5000), key=lambda n: -(n * 7919 % 5000))]
    assert listed(generate("-topN", 100)[0]) == set(best_first[:100])
    chosen = listed(generate("-topN", 100, "-expr", "score >= 4950 || score < 60")[0])
    assert chosen == {*best_first[:50], *best_first[-60:-10]}


def test_generate_counts_by_domain_and_splits_by_host():
    urls = {f"http://{sub}.{site}.test/{n}" for site in "abc" for sub in "xy" for n in range(3)}
    inject(*urls)
    assert len(listed(generate("-Dgenerate.max.count=2", "-Dgenerate.count.mode=domain")[0])) == 6
    parts = list(map(listed, generate("-numFetchers", 3)))
    assert set().union(*parts) == urls
    assert [(len(it), len(set(map(host_of, it)))) for it in parts] == [(6, 2)] * 3


def test_generate_repeats_urls_unless_it_locks_them():
    inject(A, B)
    first = listed(generate("-topN", 1)[0])
    assert listed(generate("-topN", 1, "-Dgenerate.update.crawldb=true")[0]) == first
    assert listed(generate()[0]) == {A, B} - first
    assert listed(generate("-adddays", 8)[0]) == {A, B}


def test_readdb_prints_nutchs_formats():
    metadata = {"=cmd": 'a,"b"\x1b[2J\n'}
    one = datum(A, score=0.1, retries=2, signature=b"\x01\xff", metadata=metadata)
    make_crawldb("db", one, datum(B, DatumState.DB_GONE, score=3), datum(C, DatumState.DB_GONE))
    assert batch("readdb", "db", "-url", A).stdout == (
        f"URL: {A}\nVersion: 7\nStatus: 2 (db_fetched)\n"
        "Fetch time: Thu Jan 01 00:00:00 UTC 1970\nModified time: Thu Jan 01 00:00:00 UTC 1970\n"
        "Retries since fetch: 2\nRetry interval: 86400 seconds (1 days)\nScore: 0.1\n"
        'Signature: 01ff\nMetadata: \n\t=cmd=a,"b"%1B[2J%0A\n'
    )
    assert batch("readdb", "db", "-url", A + "x").stdout.endswith("\nnot found\n")
    stats = batch("readdb", "db", "-stats", "-sort").stdout
    for line in ("TOTAL urls:\t3", "retry 2:\t1", "score quantile 0.5:\t0.1", "max score:\t3.0"):
        assert line in stats.splitlines()
    assert stats.endswith("status 3 (db_gone):\t2\n   b.test :\t1\n   www.c.test :\t1\n")
    batch("readdb", "db", "-topN", 5, "top", 0.05)
    assert Path("top/part-00000").read_text() == f"3.0\t{B}\n0.1\t{A}\n"
    assert batch("readdb", "db", "-dump", "-").stdout.startswith(f"{A}\tVersion: 7\n")
    table = batch("readdb", "db", "-dump", "-", "-format", "csv").stdout
    row = next(csv.DictReader(io.StringIO(table)))
    assert (row["Status name"], row["Metadata"]) == ("db_fetched", '\'=cmd:a,"b"%1B[2J%0A|||')
    assert set(records("db", "-status", "db_gone", "-regex", "https.*")) == {B}
    assert set(records("db", "-regex", "test")) == set(records("db", "-sample", 0)) == set()
    assert set(records("db", "-retry", 1)) == set(records("db", "-expr", "retries > 1")) == {A}
    batch("readdb", "db", "-dump", "some", "-format", "crawldb", "-status", "db_gone")
    assert set(records("some")) == {B, C}


def test_floats_are_spelled_as_java_does():
    numbers = [0.0, 1 / 3, 0.001, 0.00025, 9_999_999.0, 12_500_000.0]
    assert list(map(java_float, numbers)) == "0.0 0.33333334 0.001 2.5E-4 9999999.0 1.25E7".split()  # noqa: SIM905


def test_mergedb_keeps_the_latest_fetch_and_all_metadata():
    day = 86_400_000
    newer = datum(A, score=1, fetch_time=9 * day, metadata={"k": "new"})
    older = datum(A, DatumState.DB_GONE, fetch_time=50 * day, interval=45 * 86_400)
    older.metadata = {"k": "old", "only": "old"}
    make_crawldb("one", newer, datum(B, DatumState.DB_UNFETCHED, fetch_time=99 * day))
    make_crawldb("two", older, datum(B, fetch_time=2 * day), datum(C))
    batch("mergedb", "db", "one", "two")
    assert states() == dict.fromkeys([A, B, C], "db_fetched")
    assert (records()[A]["score"], records()[A]["metadata"]) == (1, {"k": "new", "only": "old"})


@pytest.mark.parametrize(
    "flags, losers",
    [
        ([], {A + "long", "https://a.test/long", "http://b.test/"}),
        (["-group", "host"], {A + "long", "https://a.test/long"}),
        (["-compareOrder", "httpsOverHttp"], {A + "long"}),
        (["-compareOrder", "urlLength"], {A + "long", "https://a.test/long", A + "1", A + "2"}),
    ],
)
def test_dedup_of_a_crawldb(flags, losers):
    scores = {A + "1": 2, A + "2": 2, A + "long": 2, "https://a.test/long": 1, "http://b.test/": 1}
    alike = [datum(url, score=score, signature=b"s") for url, score in scores.items()]
    make_crawldb(
        "db", *alike, datum(C, signature=b"t"), datum(A, DatumState.DB_GONE, signature=b"s")
    )
    batch("dedup", "db", *flags)
    assert set(states("db", "-status", "db_duplicate")) == losers


@pytest.mark.parametrize("format", ["json", "csv"])
def test_convdb_reads_back_a_dump(format):
    metadata = {"_pst_": f"moved(12), lastModified=0: {B}", "_rs_": 12, "q": 'a "b", c'}
    full = datum(A, DatumState.DB_REDIR_PERM, fetch_time=1_700_000_000_000, metadata=metadata)
    make_crawldb("db", full, datum(C, score=2.5e-5, retries=1, signature=b"\1", modified=5000))
    batch("readdb", "db", "-dump", "dump", "-format", format)
    batch("convdb", "dump", "new", "-withMetadata")
    batch("convdb", "new", "newer")
    assert records("newer") == records()


def test_convdb_reads_nutchs_local_dates_and_skips_other_schemes():
    header = (
        "Url;Status code;Status name;Fetch Time;Modified Time;Retries since fetch;"
        "Retry interval seconds;Retry interval days;Score;Signature;Metadata\n"
    )
    row = '"{}";2;"db_fetched";Mon Jul 01 12:00:00 {} 2024;Thu Jan 01 01:00:00 CET 1970;0;'
    row += '2592000.0;30.0;1.0E-4;"null";"a:b; c|||"\n'
    Path("dump").write_text(header + row.format(A, "CEST") + row.format("ftp://f.test/", "UTC"))
    assert "Skipped 1 URL, such as ftp:" in batch("convdb", "dump", "db").stderr
    it = records()[A]
    assert (it["fetchTime"], it["metadata"]) == ("Mon Jul 01 10:00:00 UTC 2024", {"a": "b; c"})
    Path("dump").write_text(header + row.format(A, "IST"))
    assert "line 2: say which zone IST is" in batch("convdb", "dump", "in", status=2).stderr
    batch("convdb", "dump", "in", "-timeZone", "Asia/Kolkata")
    assert records("in")[A]["fetchTime"] == "Mon Jul 01 06:30:00 UTC 2024"


def test_nutchs_patterns_are_javas_and_cannot_hang():
    Path("conf").mkdir()
    Path("conf/regex-urlfilter.txt").write_text("-\\p{Upper}\n-/(a|aa)+$\n+.\n")
    rule = "<r><regex><pattern>{}</pattern><substitution>{}</substitution></regex></r>".format
    Path("conf/regex-normalize.xml").write_text(rule("/((?i)old)/", r"/$1\$/"))
    done = inject(A + "X", A + "a" * 200 + "b", A + "old/")
    assert "regex-urlfilter.txt, line 2: the pattern takes too long" in done.stderr
    assert set(records()) == {A + "a" * 200 + "b", A + "old$/"}
    Path("conf/regex-normalize.xml").write_text(rule("(a)", "$2"))
    assert "$2 names a group" in batch("inject", "db", "seeds.txt", status=2).stderr


def test_plugin_lists_and_runs(monkeypatch):
    Path("demo-1.0.dist-info").mkdir()
    Path("demo-1.0.dist-info/METADATA").write_text("Name: demo\nVersion: 1.0\n")
    Path("demo-1.0.dist-info/entry_points.txt").write_text(
        "[heritrixpy.processors]\nshout = demo_plugin:Shout\nbroken = no_such_module:X\n"
    )
    Path("demo_plugin.py").write_text(
        "from heritrixpy import Processor\nclass Shout(Processor, frozen=True): pass\n"
        "def main(args):\n    print(*args)\n    return 3\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    assert {
        "heritrixpy.extractors\thtml\tbuilt in",
        "heritrixpy.processors\tDeDuplicator\tbuilt in",
        "heritrixpy.processors\tshout\tdemo 1.0",
    } <= set(batch("plugin").stdout.splitlines())
    assert batch("plugin", "shout", "-x", "--help", status=3).stdout == "-x --help\n"
    assert batch("plugin", "shout", "demo_plugin.Shout", "a", status=3).stdout == "a\n"
    assert "cannot be loaded" in batch("plugin", "broken", status=2).stderr
    assert "is built in" in batch("plugin", "html", status=2).stderr
    assert "the nearest is shout" in batch("plugin", "shot", status=2).stderr


def test_csv_dump_with_a_guarded_url_reads_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = "http://a.example/c;=1+1;-x"
    (tmp_path / "seeds.txt").write_text(f'"{url}"\n')
    batch("inject", "db", "seeds.txt")
    table = batch("readdb", "db", "-dump", "-", "-format", "csv").stdout
    assert ";'=1+1" in table
    (tmp_path / "dump.csv").write_text(table)
    batch("convdb", "dump.csv", "again")
    assert url in batch("readdb", "again", "-dump", "-").stdout
