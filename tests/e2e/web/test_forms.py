"""New job, Add seeds and Settings in Chromium."""

import tomllib

from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.support.console import WebTwistd

# The controls that a notice or the Save bar overlaps, at the top of the page and at its end.
COVERED = """
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const box = (it) => it.getBoundingClientRect();
const controls = [...document.querySelectorAll("main :is(a, button, input, select, textarea)")];
return [0, 1e6].flatMap((top) => {
  scrollTo(0, top);
  const notices = [...document.querySelectorAll(".notice, .saving")];
  const covers = (it) => (each) => !each.contains(it) && meet(box(each), box(it));
  return controls.filter((it) => notices.some(covers(it)));
});
"""
ASKS_BEFORE_CLOSING = "return !dispatchEvent(new Event('beforeunload', { cancelable: true }))"
STORED = "return JSON.stringify([localStorage, sessionStorage, history.state, location.href])"
PATTERNS = [r"\.pdf$", "a{1,3}", r"""["']\+\bx\\"""]


def value_of(browser, name):
    return browser.one(f"[name='{name}']").get_property("value")


def test_every_line_of_an_upload_before_and_after(tmp_path, browser, operator):
    bad = [f"gopher://{n}.test/,Old {n}" for n in range(14)]
    rows = ["URL,Title", "http://a.test/,A", "http://b.test/,B", "http://a.test/,Again", *bad]
    (sheet := tmp_path / "sites.csv").write_text("\n".join(rows))
    (cookies := tmp_path / "c.txt").write_text("a.test\tFALSE\t/\tFALSE\t0\tid\ts3cret\n")
    with WebTwistd(tmp_path / "home") as twistd:
        browser.get(twistd.link())
        operator.presses("New job")
        operator.types(name="j", file=str(sheet), cookies=str(cookies))
        Select(browser.one("[name=browser]")).select_by_value("never")
        browser.one("[name=start]").send_keys(Keys.SPACE)
        operator.sees("2 new, 1 repeated, 14 skipped")
        browser.back()
        operator.presses("New job")
        operator.sees("2 new, 1 repeated, 14 skipped")
        assert browser.execute_script(ASKS_BEFORE_CLOSING)
        operator.presses("Skipped")
        operator.presses("Next")
        operator.sees("sites.csv, line 18", "aside")
        operator.presses("Create job")
        operator.sees("with 2 seeds; 1 repeated, 14 lines skipped", "#notices")
        browser.one("#notices summary").send_keys(Keys.ENTER)
        operator.sees("sites.csv, line 11", "#notices")
        assert not browser.execute_script(ASKS_BEFORE_CLOSING)
        assert twistd.call("get", job="j", keys=["browser.mode"]) == {"browser.mode": "never"}
        assert "s3cret" in (twistd.home / "jobs/j/cookies.txt").read_text()

        operator.presses("Seeds")
        operator.sees("It repeats sites.csv, line 2", ".seed-upload")
        operator.types(seeds="http://b.test/\nhttp://c.test/\nhttp://c.test/\n<b> x")
        operator.presses("Hosts")
        operator.presses("Seeds")
        operator.sees("Would import 1 seed; 1 already in the job, 1 repeated, 1 line skipped")
        assert "c.test" not in (twistd.home / "jobs/j/seeds.txt").read_text()
        operator.presses("Add")
        operator.sees("Imported 1 seed; 1 already in the job", ".seed-upload")
        outcomes = ["Already a seed", "New", "Repeated", "Skipped"]
        assert browser.texts(".seed-upload .badge") == outcomes
        assert browser.texts(".seed-upload .url")[-1] == "<b> x"
        assert not browser.execute_script(ASKS_BEFORE_CLOSING)
        assert browser.errors() == []


def test_settings_of_every_kind(tmp_path, browser, operator):
    least = "politeness.min-delay-seconds"
    login = "login.sites={site='a.test', user='u', password='first'}"
    rule = r"scope.rules={rule='matches-regexp', decision='reject', regexp='[0-9]\.x'}"
    with WebTwistd(tmp_path / "home") as twistd:

        def saves(**fields):
            operator.types(**fields)
            operator.presses("Save")
            operator.waits(lambda: not browser.one(".pending").is_displayed())
            return tomllib.loads((twistd.home / "jobs/j/job.toml").read_text())

        def adds_to(key):
            browser.one(f"[aria-label='Add to {key}']").send_keys(Keys.ENTER)
            return browser.switch_to.active_element

        given = ["scope.exclude=/a/", login, rule]
        twistd.call("add", name="j", urls=["http://a.test/"], delay=2, set=given)
        browser.get(twistd.link())
        operator.presses("j")
        operator.presses("Settings")
        operator.types(
            **{"scope.exclude": "\n".join(["/a/", *PATTERNS]), "limits.max-bytes": "1.5"}
        )
        browser.one("[name='robots.obey-meta']").send_keys(Keys.SPACE)
        adds_to("login.sites").send_keys("b.test\tv\ts3cret")
        adds_to("scope.rules").send_keys("matches-list-regexp\treject\tregexp-list = ['a', 'b']")
        operator.presses("Hosts")
        assert browser.execute_script(ASKS_BEFORE_CLOSING)
        twistd.call("set", job="j", changes=["scope.exclude+=/meanwhile/"])
        browser.back()
        operator.sees("5 changes")
        assert "s3cret" not in browser.execute_script(STORED)
        stored = saves(**{least: "9"})
        assert stored["scope"]["exclude"] == ["/a/", "/meanwhile/", *PATTERNS]
        assert value_of(browser, "scope.exclude").split("\n") == stored["scope"]["exclude"]
        assert (stored["limits"]["max-bytes"], stored["robots"]["obey-meta"]) == (1_500_000, False)
        assert [it["password"] for it in stored["login"]["sites"]] == ["first", "s3cret"]
        assert stored["scope"]["rules"] == [
            {"rule": "matches-regexp", "decision": "reject", "regexp": r"[0-9]\.x"},
            {"rule": "matches-list-regexp", "decision": "reject", "regexp-list": ["a", "b"]},
        ]
        operator.sees(f"{least} has no effect, since politeness.delay-seconds", ".saving")
        operator.sees("no effect, since politeness.delay-seconds", ".overruled.custom")
        assert not browser.execute_script(ASKS_BEFORE_CLOSING)

        operator.presses("Clear that setting", f"//div[label/@for='{least}']")
        operator.types(site="b.test")
        for width in (1280, 390):
            browser.set_window_size(width, 700)
            assert browser.one(".pending").is_displayed()
            assert browser.execute_script(COVERED) == []
        Select(browser.one("[name=setting]")).select_by_value("robots.policy")
        operator.presses("Add override")
        Select(browser.switch_to.active_element).select_by_value("ignore")
        stored = saves()
        assert stored["overrides"] == {"b.test": {"robots": {"policy": "ignore"}}}
        assert stored["politeness"] == {"min-delay-seconds": 9}
        operator.presses("Remove this override")
        assert not saves()["overrides"]["b.test"]["robots"]
        assert not browser.all(".overruled.custom")
        assert browser.errors() == []

        operator.types(**{"scope.exclude": "/a/, /b/"})
        operator.presses("Save")
        operator.sees("several items", ".saving")
        operator.presses("Discard")
        operator.waits(lambda: PATTERNS[0] in value_of(browser, "scope.exclude"))
