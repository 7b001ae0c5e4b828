import json

import pytest

from heritrixpy.archive.reader import read_records
from heritrixpy.job.directory import Job
from heritrixpy.model import CrawlURI
from tests.support.inline import command
from tests.support.output import statuses
from tests.support.simulation import TIMED_OUT, Web
from tests.support.web import page, redirect, response

A = "http://a.example/"


@pytest.fixture(scope="module")
def why(tmp_path_factory):
    job = tmp_path_factory.mktemp("job")
    links = (
        "deep?phpsessid=" + "0" * 32,
        "slow",
        "private/x",
        "http://c.example/d/e",
        "print",
        "nofollow",
    )
    web = Web(
        {
            A + "robots.txt": response("User-agent: *\n\nDisallow: /private/"),
            A + "moved": redirect("again"),
            A + "again": redirect("private/y"),
            A + "ring": redirect("round"),
            A + "round": redirect("ring"),
            A: page(
                "a", "b|c?d%7C", "moved", "ring", embeds=[f"http://b.example/{n}" for n in range(5)]
            ),
            A + "a": page(*links),
            A + links[0]: page(),
            A + "b|c?d%7C": page(),
            A + "slow": TIMED_OUT,
            A + "nofollow": response('<meta name=robots content=nofollow><a href="shy">'),
        }
    )
    web.crawl(job, A, "scope.exclude=print", 'overrides."b.example".limits.max-host-documents=1')

    def why(url):
        assert command("why", job, url).stdout.count("\n") > 1
        return json.loads(command("why", job, url, "--json").stdout)

    why.job = job
    return why


def test_captured(why):
    answer = why("A.example/deep")
    assert (answer["verdict"], answer["status"]) == ("captured", 200)
    assert answer["path"] == [f"- {A}", f"L {A}a", f"L {A}deep?phpsessid={'0' * 32}"]
    record = next(read_records(why.job / "warcs" / answer["file"], answer["offset"]))
    assert record.url.startswith(A + "deep")
    assert record.fields["warc-date"] == answer["time"]


@pytest.mark.parametrize(
    "url, verdict, reason, setting",
    [
        (A + "slow", "failed", "timeout: no response", "fetch.idle-timeout-seconds"),
        (A + "private/x", "rejected", "line 3: Disallow: /private/", "robots.policy=ignore"),
        (A + "print#top", "rejected", "scope.exclude", "scope.exclude"),
        (A + "shy", "rejected", "nofollow", "robots.obey-meta=false"),
        ("http://c.example/d/e", "rejected", "no seed", "add http://c.example/d/ to scope.include"),
        (
            "http://b.example/4",
            "queued",
            "behind 3 URLs on b.example, which waits for a higher limits",
            "limits.max-host-documents",
        ),
        (A + "a/", "never-seen", f"does know {A}a", ""),
        (A + "b%7Cc?d%7C", "captured", f"as {A}b|c?d%7C, which counts as the same", ""),
        (A + "moved", "captured", f"end at {A}private/y (rejected: robots", "robots.policy=ignore"),
        (A + "ring", "captured", "go round in a loop", ""),
        ("dns:a.example", "captured", "status 1,", ""),
        ("dns:z.example", "never-seen", "no URL of that host", ""),
        ("https://a.example/a", "never-seen", "does know http://a.example/a", ""),
        (
            "http://d.example/",
            "never-seen",
            "under no seed",
            "add http://d.example/ to scope.include",
        ),
    ],
)
def test_other_verdicts(why, url, verdict, reason, setting):
    answer = why(url)
    assert (answer["verdict"], answer["setting"]) == (verdict, setting)
    assert reason in answer["reason"]
    assert bool(answer["via"]) == (verdict != "never-seen")


@pytest.mark.parametrize("rule", ["surt-prefixed", "on-hosts", "on-domains", "scope-plus-one"])
def test_the_rules_for_one_host_judge_it_as_those_of_all_the_seeds_do(tmp_path, rule):
    seeds = "a.example\r\nhttps://www.b.example/x/\nC.Example/\n d.example \nbücher.example\n"
    seeds += "e.example:81\n+f.example\nhttp://0x7f.0.0.1/\nhttp://sub.g.example/ # a remark\n"
    (tmp_path / "seeds.txt").write_text(seeds)
    settings = f'[scope]\ndefault-rules = false\nrules = [{{rule = "{rule}"}}]'
    (tmp_path / "job.toml").write_text(settings)
    job = Job(tmp_path)
    names = [f"{it}.example" for it in (*"abcdefgz", "aa", "xn--bcher-kva")]
    hosts = ["127.0.0.1", *(part + it for it in names for part in ("", "www.", "sub."))]
    whole, verdicts = job.config([]), set()
    for host in hosts:
        near = job.config_for(host, [])
        for rest in ("/", "/x/y", ":81/"):
            uri = CrawlURI(f"http://{host}{rest}", b"", "L")
            assert near.rejected_by(uri) == whole.rejected_by(uri), uri.url
            verdicts.add(bool(near.rejected_by(uri)))
    assert verdicts == {True, False}
    assert "http://(example,a," not in list(job.config_for("z.example", []).scope.prefixes)


def test_other_schemes(why):
    answer = json.loads(command("why", why.job, "gopher://a.example/x", "--json").stdout)
    assert answer["verdict"] == "rejected"
    assert "only http" in answer["reason"]


def test_wrong_usage(why, tmp_path):
    assert "not a valid URL" in command("why", why.job, "http://one two/", status=2).stderr
    assert "not a job directory" in command("why", tmp_path, A, status=2).stderr


@pytest.mark.parametrize("change", ["robots.policy=ignore", "robots.obey-meta=false"])
def test_the_setting_that_it_names_does_change_that(tmp_path, change):
    html = '<meta name=robots content=nofollow><a href="x">' if "meta" in change else "<a href=x>"
    robots = response("User-agent: *\nDisallow: /x" * ("policy" in change))
    web = Web({A + "robots.txt": robots, A: response(html), A + "x": page()})
    web.crawl(tmp_path, A)
    assert A + "x" not in web.urls
    web.crawl(tmp_path, change)
    assert statuses(tmp_path)[A + "x"] == 200
