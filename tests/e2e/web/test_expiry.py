"""The console over TLS, and the ways in which a login ends."""

import time

import pytest

from heritrixpy.web.logins import LOGINS, read_logins, write_logins
from tests.support.certificates import self_signed
from tests.support.console import WebTwistd
from tests.support.web import free_port, page


@pytest.fixture
def any_certificate(browser, operator):
    browser.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
    yield
    browser.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": False})


def test_over_tls_a_login_expires_and_no_edit_is_lost(
    tmp_path, serve, browser, operator, any_certificate
):
    site, pem = serve({"/": page()}), self_signed(tmp_path, "localhost")
    endpoint = f"ssl:{free_port()}:privateKey={pem}:interface=127.0.0.1"

    def restart(days_later):
        twistd.kill()
        logins = read_logins(twistd.home / LOGINS)
        aged = {name: expiry - days_later * 86400 for name, expiry in logins.items()}
        write_logins(twistd.home / LOGINS, aged)
        twistd.start()
        return [it > time.time() for it in aged.values()]

    with WebTwistd(tmp_path / "home", endpoint) as twistd:
        link = twistd.link()
        assert link.startswith("https://localhost:")
        browser.get(link)
        operator.sees("No jobs yet")
        browser.refresh()
        operator.sees("No jobs yet")
        operator.presses("Log out")
        operator.sees("Token")
        assert "has ended" not in browser.one("main").text
        browser.get(link)
        operator.sees("That link has been used, or has expired")
        operator.types(token=f"{twistd.token}\n")
        operator.sees("No jobs yet")

        assert restart(days_later=29) == [True]
        operator.presses("New job")
        operator.types(name="kept", seeds=site.url)
        operator.sees(f"all of 127.0.0.1:{site.port}", "aside")

        assert restart(days_later=1) == [False]
        operator.presses("Create job")
        operator.sees("Your login has ended")
        operator.types(token=f"{twistd.token}\n")
        seeds = operator.waits(lambda: browser.one("[name=seeds]")).get_attribute("value")
        assert seeds == site.url
        assert browser.one("[name=name]").get_attribute("value") == "kept"
        operator.presses("Create job")
        operator.sees("Finished", "main .badge")
        assert operator.fetched() == 1
        assert all("401" in it or "ERR_CONNECTION" in it for it in browser.errors())
