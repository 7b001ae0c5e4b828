"""Jobs as institutions keep them: with their own classes, placeholders and imported files."""

import re

import pytest

from tests.support.beans_xml import (
    ACCEPT,
    HTML,
    REJECT,
    SURTS,
    USUAL,
    WARC,
    A,
    B,
    bean,
    beans,
    has_placeholder,
    held,
    rule,
    writer,
)
from tests.support.output import responses, statuses
from tests.support.simulation import Web
from tests.support.web import page, response


def stored(job, pages=None):
    Web(pages or {A: page("/in", B), A + "in": page(), B: page()}).crawl(job.path)
    return {url for url in responses(job.path) if not re.search("^dns:|robots", url)}


def test_netarchive_suites_prefix_rule_takes_a_seed_with_and_without_www(imported):
    seeds = ["http://www.a.example/", B]
    twins = [A, "http://www.b.example/"]
    job = imported(beans(rules=[REJECT, rule("NASSurtPrefixed")], seeds="\n".join(seeds)))
    pages = {it: page(*(f"{twin}x" for twin in twins), "//m.a.example/") for it in seeds}
    assert stored(job, pages | {f"{it}x": page() for it in twins}) == {
        *seeds,
        *(f"{it}x" for it in twins),
    }


@pytest.mark.parametrize(
    "template, name",
    [
        ("Mozilla/5.0 (compatible; heritrix/@VERSION@ +@OPERATOR_CONTACT_URL@)", "heritrix"),
        ("Mozilla/5.0 (compatible; archive.org_bot +http://x.example/)", "archive.org_bot"),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:1) Gecko/2 Firefox/3 KbBot/1 (a@x.example)", "kbbot"),
        ("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1; kb-bot)", "kb-bot"),
        ("#{names.agent}", "heritrix"),
        ("", "heritrixpy"),
        ("Mozilla/5.0 (compatible; heritrix/@VERSION@)", "heritrixpy"),
        ("Mozilla/5.0 (compatible; heritrix/3.4 +http://x.example/) kb_bot", "kb_bot"),
    ],
)
def test_a_ban_of_the_name_in_the_template_holds(imported, template, name):
    job = imported(beans(bean("CrawlMetadata", userAgentTemplate=template)))
    robots = response(f"User-agent: {name}\nDisallow: /no")
    Web({A + "robots.txt": robots, A: page("/no")}).crawl(job.path)
    assert statuses(job.path)[A + "no"] == -9998
    assert not has_placeholder(job)


UNREADABLE = held("regexList", "<value>[</value>")
NO_LIST = {"seedsAsSurtPrefixes": "false", "surtsSourceFile": "gone.txt"}


@pytest.mark.parametrize(
    "rules",
    [
        [REJECT, rule("Scripted"), rule("Transclusion")],
        [REJECT, rule("MatchesRegex", regex="${sites}")],
        [REJECT, rule("MatchesListRegex", UNREADABLE)],
        [REJECT, rule("MatchesListRegex", '<property name="regexList" ref="elsewhere"/>')],
        [REJECT, rule("SurtPrefixed", **NO_LIST)],
        [REJECT, '<ref bean="elsewhere"/>'],
        [ACCEPT, rule("NotSurtPrefixed", decision="REJECT", **NO_LIST)],
        [ACCEPT, rule("NotMatchesListRegex", UNREADABLE, decision="REJECT")],
        [ACCEPT, rule("NotOnOurSites", decision="REJECT")],
        [rule("Scripted")],
        [],
    ],
)
def test_a_scope_that_loses_its_main_rule_keeps_to_the_seeds(imported, rules):
    job = imported(beans(rules=rules))
    assert stored(job) == {A, A + "in"}
    assert re.search("in its place|usual scope", "".join(job.left.values()))


def test_a_stand_in_does_not_undo_the_rules_that_reject(imported):
    rules = [REJECT, rule("MatchesRegex", regex=".*/no", decision="REJECT"), rule("Scripted")]
    pages = {A: page("/no", "/in"), A + "in": page(), A + "no": page()}
    assert stored(imported(beans(rules=rules)), pages) == {A, A + "in"}


def only(pattern):
    return writer("WARCWriterProcessor", REJECT, rule("MatchesRegex", regex=pattern))


@pytest.mark.parametrize(
    "processors",
    [
        [HTML, writer("WARCWriterProcessor", REJECT, rule("Scripted"))],
        [HTML, bean("WARCWriterProcessor", enabled="false"), bean("MirrorWriterProcessor")],
        [HTML, bean("WARCWriterProcessor", enabled="${writes}")],
        [HTML, only(".*/in"), only(".*/")],
        [HTML, only(".*pdf"), bean("ARCWriterProcessor")],
        [HTML, only(".*pdf"), bean("HBaseWriterProcessor")],
        [bean("ExtractorHTTP"), bean("ExtractorChrome"), WARC],
        [bean("ExtractorHTML", enabled="false"), '<ref bean="elsewhere"/>', WARC],
    ],
)
def test_a_lost_writer_or_extractor_leaves_a_job_that_works(imported, processors):
    assert stored(imported(beans(processors=processors))) == {A, A + "in"}


def test_a_job_that_was_meant_to_store_nothing_says_so(imported):
    job = imported(beans(processors=[HTML, bean("WARCWriterProcessor", enabled="false")]))
    assert stored(job) == set()
    assert "stores nothing" in job.left["the writers"]


def test_exclusions_are_kept_even_with_no_rule_for_them(imported):
    job = imported(beans(seeds=f"{A}\n-http://(example,a,)/in"))
    assert stored(job) == {A}


def listed(*items, kind="MatchesListRegex", **properties):
    return rule(kind, held("regexList", *items), **properties)


ACCEPT_NOTHING = [
    [REJECT, listed("%{KEEP}")],
    [REJECT, listed("<value>.*pdf</value>%{KEEP}")],
    [REJECT, rule("FetchStatus", held("statusCodes", "%{KEEP}"))],
    [REJECT, "%{RULES}"],
    [REJECT, listed()],
    [REJECT, SURTS, listed("%{KEEP}", kind="NotMatchesListRegex", decision="REJECT")],
    [REJECT, SURTS, listed(kind="NotMatchesListRegex", decision="REJECT")],
    [*USUAL, rule("MatchesRegex", regex=".*", decision="REJECT")],
]


@pytest.mark.parametrize("rules", ACCEPT_NOTHING, ids=range(len(ACCEPT_NOTHING)))
@pytest.mark.parametrize("owner", ["scope", "writer"])
def test_rules_that_would_accept_nothing_are_replaced_and_listed_first(imported, rules, owner):
    processors = [HTML, writer("WARCWriterProcessor", *rules) if owner == "writer" else WARC]
    rules = rules if owner == "scope" else USUAL
    job = imported(beans("%{BEAN}", rules=rules, processors=processors))
    assert stored(job) == {A, A + "in"}
    assert list(job.left).index("%{BEAN}") > 0


@pytest.mark.parametrize("processor", [bean("LinkFinder"), "%{EXTRACTOR}"])
def test_a_lost_processor_may_be_the_html_extractor(imported, processor):
    job = imported(beans(processors=[bean("ExtractorHTTP"), processor, WARC]))
    assert stored(job) == {A, A + "in"}
