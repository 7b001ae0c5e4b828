"""Adding to lists, keeping secrets, and telling what has no effect."""

import json

import pytest

from heritrixpy.service.catalogue import catalogue
from heritrixpy.settings.effects import OVERRULINGS, warnings_for
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import KEYS, assign, parse_assignment
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import MASK

SITE = 'overrides."a.test".'
SECRETS = [
    "login.sites=[{site='a.test', user='u', password='one', headers=['K: two']}, "
    "{site='b.test', user='u', password='three'}]",
    "fetch.headers=['X-Key: four', 'Accept: */*']",
    "network.proxy=http://u:five@proxy.test:1",
]


def table_after(*assignments):
    return assign({}, list(map(parse_assignment, assignments)))


def after(*assignments):
    return JobSettings(table_after(*assignments))


@pytest.mark.parametrize(
    "pattern", [r"\.pdf$", "a{1,3}", r"\bcal\b\\", "[\"']x[\"']", r"'\+\w+", 'a"b', "café", "1"]
)
def test_a_pattern_is_added_as_written_and_removed_again(pattern):
    add, remove = (f"scope.exclude{sign}={json.dumps(pattern)}" for sign in "+-")
    assert after("scope.exclude=/a/", add, add).base.scope.exclude == ["/a/", pattern]
    assert after("scope.exclude=/a/", add, remove, remove).base.scope.exclude == ["/a/"]


def test_an_edit_starts_from_the_list_in_force():
    assert after("extract.extractors-=pdf").base.extract.extractors[3:5] == ["xml", "office"]
    settings = after("scope.exclude=/a/", f"{SITE}scope.exclude += ['/b/', '/c/']")
    assert settings.for_url("http://a.test/").scope.exclude == ["/a/", "/b/", "/c/"]
    assert settings.base.scope.exclude == ["/a/"]


def test_an_item_with_a_slip_can_be_removed():
    table = {"scope": {"exclude": ["/a/, /b/", "/c/"]}}
    changed = assign(table, [parse_assignment("scope.exclude-=/a/, /b/")])
    assert changed == {"scope": {"exclude": ["/c/"]}}


@pytest.mark.parametrize(
    "typed, cause",
    [
        ("scope.max-hops+=1", "not a list"),
        ("scope.exclude+=", "needs an item"),
        ("scope.exclude+=/a/, /b/", "looks like a list"),
        ('scope.exclude+="/a/, /b/"', "several items"),
        ("fetch.public-headers=A,B", "looks like a list"),
        ("scope.deny=a.io, b.io", "looks like a list"),
    ],
)
def test_a_wrong_edit_names_its_cause(typed, cause):
    with pytest.raises(UsageError, match=cause):
        parse_assignment(typed)


def test_every_setting_can_be_sent_back_as_it_is_shown():
    given = [
        *SECRETS,
        r"scope.exclude=['\d{1,3}', 'a\\b']",
        "scope.seed-depths={seed='http://a.test/'}",
        f"{SITE}fetch.headers=X-Own: six",
    ]
    shown = catalogue(after(*given).base)
    assert not any(it in repr(shown) for it in ("'one'", "K: two", ": four", "five", "six"))
    assert after(*given, *(f"{it.key}={it.value}" for it in shown)).base == after(*given).base
    lists = {it.key: it for it in shown if it.default.startswith("[")}
    assert {it.kind for it in lists.values()} == {"list", "tables"}
    assert all(it.fields for it in lists.values() if it.kind == "tables")
    assert lists["scope.exclude"].items == [r"\d{1,3}", r"a\\b"]


def test_a_mask_keeps_its_own_secret():
    changed = f"login.sites=[{{site='b.test', user='u', password='{MASK}'}}, "
    changed += f"{{site='a.test', user='u', password='new', headers=['{MASK}']}}]"
    settings = after(*SECRETS, changed, f"fetch.headers-=X-Key: {MASK}").base
    assert [(it.password, it.headers) for it in settings.login.sites] == [
        ("three", []),
        ("new", ["K: two"]),
    ]
    assert settings.fetch.headers == ["Accept: */*"]


@pytest.mark.parametrize(
    "typed",
    [
        f"login.sites={{site='c.test', user='u', password='{MASK}'}}",
        f"login.sites+={{site='c.test', user='u', password='{MASK}'}}",
        f"network.proxy=http://u:{MASK}@other.test:1",
        f"fetch.headers=X-Other: {MASK}",
        f"notify.webhook={MASK}",
    ],
)
def test_a_secret_does_not_move_to_another_place(typed):
    with pytest.raises(UsageError, match="type the secret again"):
        table_after(*SECRETS, typed)


DELAY, LEAST = "politeness.delay-seconds", "politeness.min-delay-seconds"


@pytest.mark.parametrize(
    "earlier, change, told",
    [
        ([], f"{LEAST}=5", ""),
        ([], f"{DELAY}=2", ""),
        ([f"{DELAY}=2"], f"{LEAST}=", ""),
        ([f"{DELAY}=2"], f"{LEAST}=5", f"{LEAST} has no effect, since {DELAY} sets"),
        ([f"{LEAST}=5"], f"{DELAY}=2", f"{LEAST} has no effect, since {DELAY} sets"),
        ([f"{DELAY}=2"], f"{SITE}{LEAST}=5", f"{SITE}{LEAST} has no effect, since {DELAY}"),
        ([f"{SITE}{DELAY}=2"], f"{LEAST}=5", f"not hold for a.test, because of {SITE}{DELAY}"),
        ([f"{SITE}{LEAST}=2"], f"{LEAST}=5", f"not hold for a.test, because of {SITE}{LEAST}"),
        ([f"{LEAST}=5"], f"{SITE}{LEAST}=2", ""),
        ([f"{LEAST}=30"], "politeness.max-delay-seconds=9", f"since {LEAST} is above"),
        (["robots.policy=ignore"], "robots.obey-meta=false", "since robots.policy is ignore"),
        (["scope.default-rules=false"], "scope.max-hops=2", "no too-many-hops rule"),
        (
            ["scope.default-rules=false", "scope.rules={rule='too-many-hops'}"],
            "scope.max-hops=2",
            "",
        ),
        (["browser.mode=never"], "browser.max-steps=3", "since browser.mode is never"),
        (["browser.mode=never", f"{SITE}browser.mode=auto"], "browser.tabs=3", "only for a.test"),
        (["dedup.enabled=false"], "dedup.within-crawl=true", "since dedup.enabled is false"),
        (["fetch.headers=user-agent: x"], "fetch.user-agent=y", "fetch.headers has a line"),
        (["limits.max-documents=5"], "limits.max-host-documents=9", "max-documents is lower"),
        (["limits.max-documents=5"], "limits.max-host-documents=4", ""),
    ],
)
def test_a_change_says_what_overrules_it(earlier, change, told):
    warnings = warnings_for(after(*earlier, change), [parse_assignment(change)[0]])
    assert [told in it for it in warnings] == ([True] if told else [])


def test_the_overrulings_name_real_settings():
    named = {key for it in OVERRULINGS for key in (*it.keys, it.by)}
    assert named <= {".".join(path) for path in KEYS}
