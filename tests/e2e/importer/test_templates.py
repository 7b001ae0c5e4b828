import re

from tests.support.beans_xml import (
    ACCEPT,
    HTML,
    REJECT,
    USUAL,
    B,
    bean,
    beans,
    has_placeholder,
    held,
    rule,
    writer,
)
from tests.support.commands import heritrixpy
from tests.support.output import responses
from tests.support.web import page, response


def crawl(job):
    heritrixpy("crawl", "--job", job.path, "--delay", 0, "--workers", 1)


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
    assert not has_placeholder(job)
    assert '"environment":["KB_PREFIX"]' in job.output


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
    assert site.url + "in" in responses(job.path)
    assert not has_placeholder(job)
    assert job.settings["operator"] == {"organization": "KB"}
    assert job.settings["fetch"] == {"headers": ["Accept: text/html"]}
    unfilled = {place for place, reason in job.left.items() if "placeholder" in reason}
    assert unfilled == {
        *("scope/rules/2/maxHops", "metadata/robotsPolicyName", "metadata/operator"),
        *("fetchProcessors/processors/0/enabled", "%{PREFIX}", "%{TRAPS}"),
        *("%{WRITER}", "%{WRITER_BEAN}"),
    }


def test_the_stock_profile_obeys_the_name_heritrix(imported, serve):
    robots = response("User-agent: heritrix\nDisallow: /no", mime="text/plain")
    site = serve({"/robots.txt": robots, "/": page("/no", "/yes"), "/yes": page()})
    job = imported(beans(bean("CrawlMetadata", operatorContactUrl=B), seeds=site.url))
    crawl(job)
    assert "/yes" in site.targets
    assert "/no" not in site.targets
    assert job.settings["scope"]["max-hops"] == 20
