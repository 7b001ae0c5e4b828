from tests.support.order_xml import order, rule, values
from tests.support.output import statuses
from tests.support.simulation import Web
from tests.support.web import page, response


def test_omitted_pauses_are_heritrix_s_and_a_ban_by_name_still_holds(imported):
    agent = values(user_agent="Mozilla/5.0 (compatible; kb_bot/2 +http://kb.example/)")
    job = imported(order(f'<map name="http-headers">{agent}</map>'))
    robots = response("User-agent: kb_bot\nDisallow: /no")
    web = Web({"http://a.example/robots.txt": robots, "http://a.example/": page("/no", "/yes")})
    web.crawl(job.path)
    assert statuses(job.path)["http://a.example/no"] == -9998
    assert (web.gaps(), job.left) == ([3, 3], {})


def test_rules_decide_as_they_did(imported):
    patterns = r"<string>.*(?i)\.(iso|exe)$</string><string>.*\Q?a=(\E.*</string>"
    rules = [
        rule("Reject"),
        rule("OnHosts", surts_source_file="hosts.txt"),
        rule(
            "MatchesListRegExp",
            f'<stringList name="regexp-list">{patterns}</stringList>',
            decision="REJECT",
        ),
        rule("MatchesFilePattern", decision="REJECT", use_preset_pattern="Video"),
        rule("NotMatchesRegExp", decision="REJECT", regexp="http://.*"),
        rule("TooManyHops", max_hops=1),
    ]
    job = imported(order(rules=rules) | {"hosts.txt": "# ours\r\nhttp://b.example/x/y\r\n"})
    links = ["/x.ISO", "/?a=(", "/v.mpg", "https://a.example/s", "//sub.a.example/", "//b.example/"]
    web = Web({"http://a.example/": page(*links, "/in"), "http://a.example/in": page("/deep")})
    web.crawl(job.path)
    pages = {url for url in web.urls if "robots" not in url}
    assert pages == {"http://a.example/", "http://a.example/in", "http://b.example/"}


def test_netarchive_suites_domain_rule_takes_in_registered_domains(imported):
    seeds = ["http://www.a.example/x/", "http://sport.b.co.uk/"]
    files = order(rules=[rule("Reject"), rule("OnNSDomains")]) | {"seeds.txt": "\n".join(seeds)}
    job, inside = imported(files), ["http://m.a.example/", "http://news.b.co.uk/"]
    Web({seeds[0]: page(*inside, "http://c.co.uk/")}).crawl(job.path)
    assert set(inside) < set(statuses(job.path))
    assert "http://c.co.uk/" not in statuses(job.path)
    assert job.left == {}
