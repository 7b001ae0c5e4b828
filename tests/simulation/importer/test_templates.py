"""Jobs as institutions keep them: with their own classes, placeholders and imported files."""

import re

import pytest

from tests.support.commands import heritrixpy
from tests.support.output import responses, statuses
from tests.support.simulation import Web
from tests.support.web import page, response

A, B = "http://a.example/", "http://b.example/"


def bean(kind, inner="", id="", **properties):
    settings = "".join(f'<property name="{it}" value="{properties[it]}"/>' for it in properties)
    return f'<bean id="{id}" class="x.{kind}">{inner}{settings}</bean>'


def held(name, *items):
    return f'<property name="{name}"><list>{"".join(items)}</list></property>'


def rule(kind, inner="", **properties):
    return bean(f"{kind}DecideRule", inner, **properties)


def writer(kind, *rules, **properties):
    sequence = bean("DecideRuleSequence", held("rules", *rules))
    return bean(kind, f'<property name="shouldProcessRule">{sequence}</property>', **properties)


REJECT, ACCEPT, SURTS = rule("Reject"), rule("Accept"), rule("SurtPrefixed")
USUAL = [REJECT, SURTS, *map(rule, ("TooManyHops", "Transclusion", "PathologicalPath"))]
USUAL += map(rule, ("TooManyPathSegments", "PrerequisiteAccept", "SchemeNotInSet"))
HTML, WARC = bean("ExtractorHTML"), bean("WARCWriterProcessor")


def beans(*more, rules=USUAL, processors=(HTML, WARC), seeds=A, scope="DecideRuleSequence"):
    source = f'<property name="textSource">{bean("ConfigFile", path="seeds.txt")}</property>'
    parts = [
        bean("TextSeedModule", source, "seeds"),
        bean(scope, held("rules", *rules), "scope"),
        bean("FetchChain", held("processors", *processors), "fetchProcessors"),
    ]
    return {"crawler-beans.cxml": f"<beans>{''.join([*parts, *more])}</beans>", "seeds.txt": seeds}


def stored(job, pages=None):
    Web(pages or {A: page("/in", B), A + "in": page(), B: page()}).crawl(job.path)
    return {url for url in responses(job.path) if not re.search("^dns:|robots", url)}


def crawl(job):
    heritrixpy("crawl", "--job", job.path, "--delay", 0, "--workers", 1)


def has_placeholder(job):
    return re.search(r"[#$%]\{", (job.path / "job.toml").read_text() + "".join(job.seeds))


def test_a_job_of_extended_classes_and_expressions_stores_its_pages(imported, serve, monkeypatch):
    monkeypatch.setenv("KB_PREFIX", "KB")
    site = serve({"/": page("/in", "/trap/1", "/no"), "/in": page(), "/trap/1": page()})
    site.pages["/robots.txt"] = response("User-agent: kb.dk_bot\nDisallow: /no", mime="text/plain")
    agent = "#{systemEnvironment['KB_UNSET'] ?: 'kb.dk_bot'}/@VERSION@ (+@OPERATOR_CONTACT_URL@)"
    infected = held("regexList", "<value>.*FOUND.*</value>")
    files = beans(
        bean("CrawlMetadata", id="metadata", userAgentTemplate=agent, operatorContactUrl=B),
        '<import resource="lists/traps.xml"/>',
        scope="AccountableDecideRuleSequence",
        seeds=site.url,
        rules=[
            REJECT,
            rule("WatchedFileSurtPrefixed", surtsSourceFile="#{systemEnvironment.KB_UNSET ?: 's'}"),
            rule("Geo", enabled="#{systemEnvironment['KB_UNSET'] ?: false}"),
            rule("TooManyHops", maxHops="#{ systemEnvironment['KB_UNSET'] ?: 7 }"),
            rule("MatchesListRegex", '<property name="regexList" ref="traps"/>', decision="REJECT"),
            rule("RecentlySeen", decision="REJECT"),
        ],
        processors=[
            HTML,
            writer("WARCViralWriterProcessor", REJECT, rule("Annotation", infected), prefix="BAD"),
            writer(
                "ExtendedWARCWriterProcessor",
                *(ACCEPT, rule("AnnotationMatchesListRegex", infected, decision="REJECT")),
                prefix="#{systemEnvironment['KB_PREFIX'] ?: 'X'}",
                maxFileSizeBytes="#{1024 * 1024}",
            ),
        ],
    )
    traps = "<constructor-arg><list><value>.*/trap/.*</value></list></constructor-arg>"
    files["lists/traps.xml"] = f"<beans>{bean('ArrayList', traps, 'traps')}</beans>"
    job = imported(files)
    crawl(job)
    assert set(responses(job.path)) == {site.url + it for it in ("", "in", "robots.txt")}
    assert job.settings["archive"] == {"prefix": "KB", "max-bytes": 1 << 20}
    assert {"rule": "too-many-hops", "max-hops": 7} in job.settings["scope"]["rules"]
    assert re.fullmatch(rf"kb\.dk_bot/\S+ \(\+{B}\)", job.settings["fetch"]["user-agent"])
    assert not has_placeholder(job) and '"environment":["KB_PREFIX"]' in job.output


def test_a_netarchive_suite_template_follows_links(imported, serve):
    site = serve({"/": page("/in"), "/in": page()})
    overrides = (
        "<property name='properties'><value>scope.rules[2].maxHops=%{MAX_HOPS}\n"
        "metadata.robotsPolicyName=%{HONOR_ROBOTS}\nmetadata.operator=%{WHO}\n%{PREFIX}\n"
        "fetchHttp.acceptHeaders[0]=Accept: text/html</value></property>"
    )
    files = beans(
        bean("PropertyOverrideConfigurer", overrides, "simple"),
        bean("NasCrawlMetadata", id="metadata", organization="KB"),
        bean("FetchHTTP", id="fetchHttp"),
        "%{WRITER_BEAN}",
        rules=[REJECT, rule("NASSurtPrefixed"), *USUAL[2:], "%{TRAPS}"],
        processors=[bean("IcelandicExtractorHTML", enabled="%{EXTRACT}"), "%{WRITER}"],
        seeds=site.url,
    )
    job = imported(files)
    crawl(job)
    assert site.url + "in" in responses(job.path) and not has_placeholder(job)
    assert job.settings["operator"] == {"organization": "KB"}
    assert job.settings["fetch"] == {"headers": ["Accept: text/html"]}
    unfilled = {place for place, reason in job.left.items() if "placeholder" in reason}
    assert unfilled == {
        *("scope/rules/2/maxHops", "metadata/robotsPolicyName", "metadata/operator"),
        *("fetchProcessors/processors/0/enabled", "%{PREFIX}", "%{TRAPS}"),
        *("%{WRITER}", "%{WRITER_BEAN}"),
    }


def test_netarchive_suites_prefix_rule_takes_a_seed_with_and_without_www(imported):
    seeds = ["http://www.a.example/", B]
    twins = [A, "http://www.b.example/"]
    job = imported(beans(rules=[REJECT, rule("NASSurtPrefixed")], seeds="\n".join(seeds)))
    pages = {it: page(*(f"{twin}x" for twin in twins), "//m.a.example/") for it in seeds}
    assert stored(job, pages | {f"{it}x": page() for it in twins}) == {
        *seeds,
        *(f"{it}x" for it in twins),
    }


def test_the_stock_profile_obeys_the_name_heritrix(imported, serve):
    robots = response("User-agent: heritrix\nDisallow: /no", mime="text/plain")
    site = serve({"/robots.txt": robots, "/": page("/no", "/yes"), "/yes": page()})
    job = imported(beans(bean("CrawlMetadata", operatorContactUrl=B), seeds=site.url))
    crawl(job)
    assert "/yes" in site.targets and "/no" not in site.targets
    assert job.settings["scope"]["max-hops"] == 20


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
    assert statuses(job.path)[A + "no"] == -9998 and not has_placeholder(job)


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
    assert stored(job) == set() and "stores nothing" in job.left["the writers"]


def test_properties_fill_placeholders_and_the_rest_are_set_aside(imported):
    login = bean("HttpAuthenticationCredential", domain="a.example", login="me", password="${pw}")
    lines = f"<property name='value'><value>{B}\n{B}${{path}}</value></property>"
    files = beans(
        bean("PropertyPlaceholderConfigurer", id="given", location="job.properties"),
        bean("CrawlMetadata", id="metadata", operator="${who}", audience="${for:all}"),
        bean("CredentialStore", held("credentials", login), "store"),
        bean(
            "TextSeedModule",
            f"<property name='textSource'>{bean('ConfigString', lines)}</property>",
        ),
        rules=[*USUAL, rule("MatchesRegex", decision="REJECT", regex=".*%{2}.*")],
    )
    job = imported(files | {"job.properties": "who=${name} KB\nname=Det"})
    assert job.settings["operator"] == {"name": "Det KB", "audience": "all"}
    assert job.settings["scope"]["rules"][0]["regexp"] == ".*%{2}.*"
    assert "login" not in job.settings and job.seeds == [A, B]
    assert "placeholder" in job.left["store/credentials/0"]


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


def test_a_sheet_association_by_rules_is_listed(imported):
    job = imported(beans(bean("DecideRuledSheetAssociation", held("rules", ACCEPT), "byRule")))
    assert "by URL prefix" in job.left["byRule"]


def test_heritrixs_seeds_are_lines_and_never_cells(imported):
    seeds = [A + "tags/,Red", A + "map?ll=51.5,0.1"]
    assert imported(beans(seeds="\n".join(seeds))).seeds == seeds
