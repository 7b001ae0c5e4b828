"""Settings with a slip in them give what was meant, or a message that names the cause."""

import re

import pytest

from heritrixpy.policy.scope.chain import Scope
from heritrixpy.policy.scope.rule import Candidate
from heritrixpy.seeds.parse import parse_prefixes
from heritrixpy.service.options import JobOptions
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import assign, parse_assignment
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import UsageError


def configured(text):
    changes = JobOptions(config=File("c.toml", text.encode())).changes()
    return JobSettings(assign({}, changes.settings))


@pytest.mark.parametrize(
    "typed, prefix",
    [
        ("http://(test,town)/a/", "http://(test,town,)/a/"),
        ("http://(test,town", "http://(test,town,"),
        ("http://(test,town,/a/", "http://(test,town,)/a/"),
        ("http://(test,town,)a/*", "http://(test,town,)/a/"),
        ("https://(test, town, )/a/", "http://(test,town,)/a/"),
        ("http://(test.town)/a/", "http://(test,town,)/a/"),
        ("test,town)/a/", "http://(test,town,)/a/"),
        ("http://(test,town:8080)/", "http://(test,town,:8080)/"),
        ("https://(test,town,:443)/", "http://(test,town,)/"),
        ("http://(127.0.0.1,:81)/", "http://(127.0.0.1:81)/"),
        ("http://(10.0.", "http://(10.0."),
        ("http://(", "http://("),
    ],
)
def test_a_prefix_gets_the_punctuation_that_it_lacks(typed, prefix):
    assert parse_prefixes(typed) == [prefix]


@pytest.mark.parametrize(
    "place",
    [
        "scope.include = ['{}']",
        "[[scope.rules]]\nrule = 'surt-prefixed'\nprefixes = ['{}']",
        "[[archive.rules]]\nrule = 'surt-prefixed'\nprefixes = ['{}']",
        "[overrides.'{}']\nscope.max-hops = 1",
        "[overrides.'a.test']\nscope.include = ['{}']",
    ],
)
@pytest.mark.parametrize(
    "typed, meant",
    [
        ("http://(town,test,)/a/", "http://(test,town,)/a/"),
        ("http://(www.example.org)/", "http://(org,example,www,)/"),
        ("http://(bbc,co,uk,", "http://(uk,co,bbc,"),
        ("http://(orgexample,www,", "http://(org,example,www,"),
    ],
)
def test_labels_in_the_wrong_order_are_refused(place, typed, meant):
    with pytest.raises(UsageError, match=re.escape(f"write {meant} ")):
        configured(place.format(typed))
    configured(place.format(meant))


@pytest.mark.parametrize(
    "labels", ["org,wikipedia,de,", "info,example,de,", "uk,gov,", "corp,wiki,", "intranet,)/a,b"]
)
def test_an_unusual_prefix_is_taken(labels):
    assert configured(f"scope.include = ['http://({labels}']").base.scope.include


@pytest.mark.parametrize(
    "text",
    [
        r'scope.exclude = ["\bcalendar\b"]',
        r'scope.rules = [{rule="matches-regexp", decision="reject", regexp=".*\bcalendar\b.*"}]',
    ],
)
def test_a_word_boundary_in_double_quotes_works(text):
    scope = Scope(configured(text), ["http://(test,"])
    urls = ["http://a.test/calendar/1", "http://a.test/calendars"]
    assert [bool(scope.against_fetching(Candidate(it, "L", ""))) for it in urls] == [True, False]


@pytest.mark.parametrize(
    "text, cause",
    [
        (r'scope.exclude = ["\feed"]', "control character"),
        (r'dedup.mime-filter = "\text/.*"', "control character"),
        (r'archive.rules = [{rule="contains-regexp", regexp-list=["\news"]}]', "control character"),
        (r'scope.exclude = ["\.pdf$"]', "backslash in single quotes"),
        ("scope.exclude = [\u201ca\u201d]", "curly"),
        ("scope.include = ['http://(1,0,0,127,)/']", "keeps its dots"),
        ("scope.include = ['http://(test,town,*,)/']", "can only end"),
        ("scope.include = ['town.test/news*']", "last slash"),
        ("scope.exclude = ['Old Town']", "%20"),
        ("scope.exclude = ['[/a/, /b/]']", "list inside one pattern"),
        ("scope.exclude = ['calendar,search']", "several items"),
        ("scope.exclude = ['calendar, search']", "several items"),
        ("overrides.'a.test'.scope.exclude = ['/calendar/,/search/']", "several items"),
        ("extract.lazy-attributes = ['data-src,data-url']", "several items"),
    ],
)
def test_a_value_that_cannot_match_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        configured(text)


@pytest.mark.parametrize(
    "typed",
    [
        "[/calendar/, /search/]",
        "[calendar]",
        "[a,b]",
        '["/calendar/" "/search/"]',
        '["/calendar/", "/search/"',
        '"/calendar/", "/search/"]',
        '["/calendar/", /search/]',
        r'["\.pdf$", "/search/"]',
        "[\u201c/calendar/\u201d]",
        "('a', 'b')",
        "/calendar/,/search/",
        "calendar, search",
        "/a/, /b/",
        "/a/;/b/",
        "/a,/b",
        r"\.gz$,\.7z$",
        "^http://a.test/x,^http://b.test/y",
        "http://a.test/x, http://b.test/y",
    ],
)
@pytest.mark.parametrize("key", ["scope.exclude", 'overrides."a.test".scope.exclude'])
def test_a_list_with_a_slip_is_refused(key, typed):
    with pytest.raises(UsageError, match="looks like a list"):
        parse_assignment(f"{key}={typed}")


def test_a_broken_list_of_secrets_is_not_repeated():
    with pytest.raises(UsageError, match="looks like a list") as caught:
        parse_assignment('fetch.headers=["X-Key: s3cret", A: b]')
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "key, typed",
    [
        ("scope.exclude", "[0-9]{4}/[0-9]"),
        ("scope.exclude", "[?&]print=[^&]"),
        ("scope.exclude", "[Cc]alendar"),
        ("scope.exclude", "[a-zA-Z0-9_]"),
        ("scope.exclude", "[,;]"),
        ("scope.exclude", "a{1,3}"),
        ("scope.exclude", r"/@\d+,\d+/"),
        ("scope.exclude", ";jsessionid="),
        ("scope.exclude", r"page\d{1,3}/print"),
        ("scope.exclude", "story/0,1518"),
        ("scope.exclude", "london[,]Ontario"),
        ("scope.include", "test,town)/news/"),
        ("scope.include", "[::1]"),
        ("scope.include", "http://(test,town,"),
        ("fetch.headers", "Accept: text/html, text/plain"),
    ],
)
def test_one_item_needs_no_brackets(key, typed):
    assert parse_assignment(f"{key}={typed}")[1] == [typed]
