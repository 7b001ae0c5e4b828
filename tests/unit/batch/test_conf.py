"""The files that people have in Nutch's conf directory."""

from pathlib import Path

import pytest

from heritrixpy.batch.filters import OPEN
from heritrixpy.batch.linkdb import LinkDb
from heritrixpy.batch.properties import Properties, read_properties
from heritrixpy.util.progress import SILENT
from tests.support.rounds import batch, inject, records

A, B = "http://a.test/", "http://b.test/"


def conf(name, text, encoding="utf-8"):
    Path("conf").mkdir(exist_ok=True)
    Path("conf", name).write_text(text, encoding)


def xml(properties):
    pair = "<property><name>{}</name><value>{}</value></property>".format
    return f"<configuration>{''.join(pair(*it) for it in properties.items())}</configuration>"


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-16", " \r\n")])
@pytest.mark.parametrize(
    "name, text, kept, dropped",
    [
        ("domain", "# ours\nA.test\nx.b.test", [A, "http://w.a.test/", "http://x.b.test/"], [B]),
        ("domain", "# none\n", [A, B], []),
        ("domainblacklist", "b.test", [A], [B]),
        ("prefix", "http://A.test/old town/\nhttps://", [A + "old%20town/x"], [A, B]),
        ("suffix", "+I\n.gif # pictures", [A, A + "i.gif?x"], [A + "i.GIF"]),
        ("suffix", "-P\n.html\n/", [A, A + "p.html?x"], [A + "p.HTML", A + "p?x.html"]),
        ("automaton", '-.*"a.b".*\n-@$\n+http://a.*', [A + "axb"], [A + "a.b", A + "$", B]),
        (
            "fast",
            "Host a.test\n  DenyPath ^/x$\nDomain b.test\n DenyPathQuery \\?q # all\nDomain .\n"
            "\tDenyPath /z",
            [A + "?q", "http://w.a.test/x", B],
            [A + "x?1", "http://w.b.test/?q", "http://c.test/z"],
        ),
        ("regex", "-/[a-z&&[^x]]$\n-\\Q?a=(\\E\n+.", [A + "x", A + "a=("], [A + "y", A + "?a=("]),
    ],
)
def test_each_filter_file_is_applied(name, text, kept, dropped, encoding, newline):
    conf(f"{name}-urlfilter.txt", text.replace("\n", newline), encoding)
    assert "Warning" not in inject(*kept, *dropped).stderr
    assert set(records()) == set(kept)


@pytest.mark.parametrize(
    "name, text, changes",
    [
        (
            "host-urlnormalizer.txt",
            "www.a.test\ta.test\n*.b.test b.test",
            {"http://www.a.test/1": A + "1", "http://x.y.b.test/": B, "http://w.a.test/": ""},
        ),
        ("protocols.txt", "a.test https", {A: "https://a.test/", "http://a.test:81/": "", B: ""}),
        (
            "slashes.txt",
            "a.test +\nb.test -",
            {A + "d": A + "d/", A + "f.html": "", A + "d?q": "", B + "d/": B + "d", B: ""},
        ),
        (
            "regex-normalize.xml",
            "\n<?xml version='1.0'?><r><regex><pattern>\\Q/~\\E(?&lt;who>\\p{Lower}+)</pattern>"
            "<substitution>/u/${who}</substitution></regex></r>",
            {A + "~me": A + "u/me"},
        ),
    ],
)
def test_each_normalizer_file_is_applied(name, text, changes):
    conf(name, text)
    inject(*changes)
    assert set(records()) == {new or old for old, new in changes.items()}


def test_a_content_id_that_looks_like_a_session_id_is_kept():
    stories = {f"{A}story?sid={digit * 32}" for digit in "12"}
    inject(*stories)
    assert set(records()) == stories


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("domain-urlfilter.txt", "a.test b.test", "line 1: not a host"),
        ("prefix-urlfilter.txt", "a.test/", "line 1: a prefix starts with its scheme"),
        ("suffix-urlfilter.txt", "+\n+*.gif", "line 2: a line is one suffix"),
        ("fast-urlfilter.txt", "DenyPath /x", "line 1: give Host or Domain"),
        ("automaton-urlfilter.txt", "+~(a)", "line 1: the operator ~ is not supported"),
        ("regex-urlfilter.txt", "\n-a{,2}", "line 2: 'a{,2}' is not a regular expression"),
        ("protocols.txt", "a.test", "line 1: give a host, and then http or https"),
        ("nutch-default.xml", xml({"db.score.injected": "x"}), "must be a number"),
        ("nutch-site.xml", xml({"http.agent.name": "${no}"}), "that no property fills in"),
    ],
)
def test_a_mistake_in_a_file_is_named(name, text, message):
    conf(name, text)
    Path("seeds.txt").write_text(A)
    assert message in batch("inject", "db", "seeds.txt", status=2).stderr


def test_plugin_includes_chooses_among_the_files_that_nutch_ships_with_rules():
    conf("nutch-default.xml", xml({"plugin.includes": "parse-html|urlfilter-(regex|validator)"}))
    conf("suffix-urlfilter.txt", "+\n.gif")
    conf("domain-urlfilter.txt", "a.test")
    said = inject(A + "i.gif", B).stderr
    assert set(records()) == {A + "i.gif"}
    assert "lacks their plug-ins: conf/suffix-urlfilter.txt (urlfilter-suffix)" in said
    assert "urlfilter-validator is not supported" in said
    conf("nutch-site.xml", xml({"plugin.includes": "urlfilter-.*"}))
    inject(A + "i.gif", A, crawldb="other")
    assert set(records("other")) == {A}


def test_rules_may_stand_in_a_property():
    conf("nutch-site.xml", xml({"urlfilter.domain.rules": "b.test\n c.test"}))
    inject(A, B)
    assert set(records()) == {B}


def test_files_that_are_not_read_are_named():
    for name in ("domain-urlfilter.txt.txt", "httpclient-auth.xml", "x-urlfilter.txt.template"):
        conf(name, "a.test")
    conf("cookies.txt", "# none")
    assert [it for it in inject(A).stderr.splitlines() if "Warning" in it] == [
        "Warning: this command does not read conf/domain-urlfilter.txt.txt, "
        "conf/httpclient-auth.xml"
    ]


def test_edits_of_nutch_default_count_and_its_own_limits_do_not():
    shipped = {"db.max.outlinks.per.page": 100, "http.content.limit": 65536, "http.timeout": ""}
    shipped |= {"hostdb.check.new": "true", "urlfilter.regex.file": "regex-urlfilter.txt"}
    edits = {"db.ignore.external.links": "true", "http.agent.name": "${who}bot", "who": "kb"}
    conf("nutch-default.xml", xml(shipped | edits | {"db.score.injected": 2}))
    conf("nutch-site.xml", xml({"db.score.injected": 3, "db.fetch.retry.max": ""}))
    assert read_properties([], SILENT, regex_file="own") == Properties(
        ignore_external=True, agent="kbbot", injected_score=3, regex_file="own"
    )
    assert "nutch-default.xml cannot be applied, even if edited: who" in inject(A).stderr
    conf("nutch-default.xml", xml({"db.max.outlinks.per.page": 500}))
    assert read_properties([], SILENT).max_outlinks == 500


def test_an_old_nutch_default_does_not_drop_the_links_within_a_host():
    conf("nutch-default.xml", xml({"db.ignore.internal.links": "true", "db.max.inlinks": 10000}))
    assert read_properties([], SILENT) == Properties()


def test_a_linkdb_keeps_every_link_to_a_page():
    links = ((A, f"{B}{n}", "") for n in range(10_001))
    with LinkDb.scratch() as linkdb:
        assert linkdb.add(links, OPEN, Properties().max_inlinks) == 10_001
