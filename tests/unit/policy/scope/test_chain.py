import gc
import weakref

import pytest

from heritrixpy.policy.scope.chain import Scope
from heritrixpy.policy.scope.rule import Candidate
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.util.errors import UsageError

IN, OUT = "http://www.a.example/d/", "http://b.example/"


def rejected_by(url, hops="L", via=IN, overrides=(), **scope):
    table = {
        "scope": {key.replace("_", "-"): it for key, it in scope.items()},
        "overrides": dict(overrides),
    }
    chain = Scope(JobSettings(table), ["http://(example,a,www,)/d/"])
    return chain.against_fetching(Candidate(url, hops, via))


@pytest.mark.parametrize(
    "url, hops, setting",
    [
        (IN + "x", "L" * 5000, ""),
        (IN.replace("http", "https"), "L", ""),
        (IN + "x", "L" * 5001, "scope.max-hops"),
        (OUT, "L", "scope.include"),
        (OUT, "LEERE", ""),
        (OUT, "LEEEE", ""),
        (OUT, "IM", ""),
        (OUT, "LM", "scope.include"),
        (OUT, "MMM", "scope.include"),
        (OUT, "LEX", ""),
        (OUT, "LXX", ""),
        (IN, "R" * 21, "scope.max-redirects"),
        (IN + "x/y/x/y/z", "L", ""),
        (IN + "x/y/x/y/x/y/z", "L", "scope.max-repetitions"),
        (IN + "2001/01/01/01/z", "L", ""),
        (IN + "/".join(map(str, range(20))), "L", "scope.max-path-depth"),
    ],
)
def test_default_chain(url, hops, setting):
    assert rejected_by(url, hops) == setting


@pytest.mark.parametrize(
    "rule, accepted, rejected",
    [
        ({"rule": "on-hosts"}, "http://www.a.example/x", "http://a.example/"),
        ({"rule": "on-domains"}, "http://x.a.example/", "http://aa.example/"),
        (
            {"rule": "on-domains", "domains": ["b.example"]},
            "http://x.b.example/",
            "http://c.example/",
        ),
        ({"rule": "not-on-hosts", "hosts": ["b.example"]}, "http://c.example/", OUT),
        ({"rule": "surt-prefixed", "prefixes": ["b.example/p/"]}, OUT + "p/q", OUT),
        ({"rule": "matches-regexp", "regexp": ".*/p"}, OUT + "p", OUT + "pq"),
        (
            {"rule": "matches-list-regexp", "regexp-list": [".*y.*", ".*z"], "list-logic": "and"},
            OUT + "yz",
            OUT + "z",
        ),
        ({"rule": "matches-file-pattern", "preset": "images"}, OUT + "i.PNG?x", OUT + "i.pdf"),
    ],
)
def test_rules_of_one_s_own(rule, accepted, rejected):
    assert not rejected_by(accepted, rules=[rule])
    assert rejected_by(rejected, rules=[rule])


def test_rules_on_hops_and_via():
    plus_one = [{"rule": "scope-plus-one"}]
    assert not rejected_by(OUT, rules=plus_one)
    assert rejected_by(OUT, via=OUT, rules=plus_one)
    no_guesses = [{"rule": "hops-path-matches-regexp", "regexp": ".*X", "decision": "reject"}]
    assert rejected_by(IN, "LX", rules=no_guesses) == "scope.rules[0]"


def test_last_opinion_wins():
    rules = [{"rule": "reject"}, {"rule": "accept"}, {"rule": "too-many-hops", "max-hops": 1}]
    assert rejected_by(OUT, default_rules=False, rules=rules) == ""
    assert rejected_by(OUT, "LL", default_rules=False, rules=rules) == "scope.rules[2]"


def test_overrides_nest():
    overrides = {"a.example": {"scope": {"max-hops": 1}}, IN + "e/": {"scope": {"exclude": ["z"]}}}
    assert rejected_by(IN + "z", overrides=overrides) == ""
    assert rejected_by(IN + "e/z", overrides=overrides) == "scope.exclude"
    assert rejected_by(IN + "e/", "LL", overrides=overrides) == "scope.max-hops"


def test_job_wide_setting_cannot_be_overridden():
    with pytest.raises(UsageError, match="holds for the whole job"):
        rejected_by(IN, overrides={"a.example": {"engine": {"workers": 1}}})


def test_replaced_scope_frees_its_prefixes_without_the_collector():
    gc.disable()
    try:
        scope = Scope(JobSettings({}), ["http://(example,a,www,)/d/"])
        assert scope.against_fetching(Candidate(OUT, "L", IN))
        prefixes = weakref.ref(scope.prefixes)
        del scope
        assert prefixes() is None
    finally:
        gc.enable()
