import pytest

from heritrixpy.util.errors import UsageError
from tests.support.order_xml import module, order, rule, values

RULES = "controller/scope/decide-rules/rules"


def override(**objects):
    inner = "".join(f'<object name="{name}">{text}</object>' for name, text in objects.items())
    return f"<crawl-settings><meta><name>x</name></meta>{inner}</crawl-settings>"


def test_whatever_is_not_carried_over_is_listed(imported):
    job = imported(
        order(
            module("Swf", "ExtractorSWF"),
            module("Off", "ExtractorDOC", enabled="false"),
            module("HTTP", "FetchHTTP", timeout_seconds=0, sotimeout_ms="soon", new_one="s3cret"),
            module("robots", "RobotsHonoringPolicy", type="most-favored", masquerade="false"),
            values(logs_path="/var/log", state_path="state", recover_path=""),
            rules=[
                rule("Accept"),
                rule("BeanShell"),
                rule("MatchesRegExp", regexp="[a"),
            ],
        )
    )
    assert set(job.left) == {
        *("controller/Swf", "controller/robots/type", "controller/logs-path"),
        *(f"controller/HTTP/{name}" for name in ("timeout-seconds", "sotimeout-ms", "new-one")),
        *(f"{RULES}/BeanShell", f"{RULES}/MatchesRegExp"),
    }
    assert "check the scope" in job.left[f"{RULES}/BeanShell"]
    assert "s3cret" not in job.output


def test_scope_of_the_old_kind(imported):
    scope = module("scope", "DomainScope", max_link_hops=7, seedsfile="/srv/gone/list.txt")
    xml = f"<crawl-order><controller>{scope}</controller></crawl-order>"
    job = imported({"order.xml": xml, "list.txt": "\ufeffb.example\r\nhttp://c...\r\n"})
    assert job.settings["scope"]["rules"][1:3] == [
        {"rule": "on-domains"},
        {"rule": "too-many-hops", "max-hops": 7},
    ]
    assert job.seeds == ["http://b.example"]
    assert "line 2" in job.left["seeds"]


def test_overrides_nest_by_domain(imported):
    files = order(
        module("frontier", "BdbFrontier", min_delay_ms=500, error_penalty_amount=1),
        module("Pre", "Preselector"),
        module("robots", "RobotsHonoringPolicy", type="classic"),
    )
    files |= {
        "settings/example/settings.xml": override(frontier=values(min_delay_ms=9000)),
        "settings/example/a/settings.xml": override(
            robots=values(type="ignore"),
            frontier=values(queue_total_budget=50, error_penalty_amount=2),
            Warc=values(prefix="A"),
            Gone=values(x=1),
        ),
        "settings/example/a/www/settings.xml": override(
            robots=values(type="classic"), Pre=values(block_all="true")
        ),
    }
    job = imported(files)
    assert job.settings["overrides"] == {
        "(example,": {"politeness": {"min-delay-seconds": 9}},
        "a.example": {"robots": {"policy": "ignore"}, "limits": {"max-host-documents": 50}},
        "www.a.example": {"robots": {"policy": "obey"}, "scope": {"exclude": ["^"]}},
    }
    source = "settings/example/a/settings.xml: "
    assert set(job.left) == {
        "controller/frontier/error-penalty-amount",
        source + "controller/frontier/error-penalty-amount",
        *(source + "archive.prefix", source + "Gone"),
    }


def test_logins_and_networks(imported):
    items = f'<map name="form-items">{values(name="me", word="s3cret")}</map>'
    headers = "<string>Accept-Language: da</string><string>Cookie: s3cret</string>"
    files = order(
        module(
            "basic",
            "Rfc2617Credential",
            credential_domain="a.example:443",
            realm="R",
            login="me",
            password="s3cret",
        ),
        module("form", "HtmlFormCredential", items, credential_domain="b.example", login_uri="/in"),
        module(
            "frontier",
            "BdbFrontier",
            total_bandwidth_usage_KB_sec=2,
            max_per_host_bandwidth_usage_KB_sec=1,
        ),
        module(
            *("HTTP", "FetchHTTP", f'<stringList name="accept-headers">{headers}</stringList>'),
            http_proxy_host="proxy.example",
            http_proxy_port=3128,
            http_bind_address="127.0.0.2",
            load_cookies_from_file="jar.txt",
        ),
    )
    job = imported(files | {"jar.txt": ".a.example\tTRUE\t/\tFALSE\t0\tid\t1\n"})
    assert job.settings["login"]["sites"] == [
        {"site": "https://a.example", "user": "me", "password": "s3cret", "realm": "R"},
        {
            "site": "http://b.example",
            "form": "http://b.example/in",
            "fields": {"name": "me", "word": "s3cret"},
        },
    ]
    assert job.settings["network"] == {
        "proxy": "http://proxy.example:3128",
        "bind-address": "127.0.0.2",
        "max-bytes-per-second": 2048,
    }
    assert job.settings["politeness"]["max-bytes-per-second"] == 1024
    assert job.settings["fetch"]["headers"] == ["Accept-Language: da"]
    assert list(job.left) == ["controller/HTTP/accept-headers/1"]
    assert "s3cret" not in job.output
    assert {(job.path / it).stat().st_mode & 0o777 for it in ("job.toml", "cookies.txt")} == {0o600}


def test_external_entities_are_never_read(imported, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE crawl-order [<!ENTITY x SYSTEM "{tmp_path.as_uri()}/private.txt">]>'
    with pytest.raises(UsageError, match="external entities are never read"):
        imported(
            {
                "order.xml": doctype
                + "<crawl-order><meta><operator>&x;</operator></meta></crawl-order>"
            }
        )
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_files_as_they_are_saved(imported, encoding):
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    entity = '<!DOCTYPE crawl-order [<!ENTITY kb "Det Kgl.">]>'
    body = "<crawl-order><meta><operator> &kb;\r\n Bøger </operator></meta></crawl-order>"
    job = imported({"order.xml": (head + entity + body).encode(encoding)})
    assert job.settings["operator"] == {"name": "Det Kgl. Bøger"}


@pytest.mark.parametrize(
    "text, message", [("", "not well-formed"), ("<a>", "line 1"), ("<urlset/>", "is neither")]
)
def test_other_files_are_refused(imported, text, message):
    with pytest.raises(UsageError, match=message):
        imported({"order.xml": text})


def test_a_job_is_never_overwritten(imported):
    file = imported(order()).path / "job.toml"
    before = file.read_bytes()
    with pytest.raises(UsageError, match="already holds a job"):
        imported(order(values(max_time_sec=5)))
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "phrase, word",
    [
        ("Use index information", "index"),
        ("Use processor setting", "processor"),
        ("No origin information", "none"),
        ("INDEX", "index"),
    ],
)
def test_deduplicator_keeps_its_settings_and_asks_for_a_new_index(imported, phrase, word):
    settings = {"matching_method": "By content digest", "filter_mode": "Whitelist"}
    settings |= {"mime_filter": r"\p{Lower}+/gif", "origin_handling": phrase}
    job = imported(order(module("D", "DeDuplicator", index_location="/lucene", **settings)))
    assert {"origin-handling": "none"} | job.settings["dedup"] == {
        "matching-method": "DIGEST",
        "filter-mode": "whitelist",
        "mime-filter": "[a-z]+/gif",
        "origin-handling": word,
    }
    assert list(job.left) == ["controller/D/index-location"]
    assert "dedupdigest" in job.output


def test_what_matters_is_listed_first_and_points_to_what_we_have(imported):
    job = imported(
        order(
            values(bdb_cache_percent=40, recover_retain_failures="true"),
            module("Html2", "ExtractorHTML", ignore_form_action_urls="true"),
            module("Load", "PersistLoadProcessor"),
        )
    )
    assert job.settings["recover"] == {"retain-failures": True}
    assert list(job.left)[2:] == ["controller/bdb-cache-percent"]
    assert "--since" in job.left["controller/Load"]
