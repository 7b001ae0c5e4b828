"""Headless Chromium, which can reach nothing but loopback."""

from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tests.support.commands import program

_FLAGS = (
    "--headless=new",
    "--no-sandbox",  # It cannot start as root, or in most containers, with its own.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    # This covers literal addresses too, so every other host fails before any packet is sent.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    # The last five are parts of its window, which take a second to start.
    "--disable-features=MediaRouter,OptimizationHints,DnsOverHttps,WebUIOmniboxPopup,"
    "WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton",
    "--no-pings",
)


class Browser(webdriver.Chrome):
    def one(self, selector):
        return self.find_element("css selector", selector)

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def errors(self):
        """What its console has shown since the last call, such as breaches of a page's policy."""
        return [entry["message"] for entry in self.get_log("browser")]


@contextmanager
def chromium(directory):
    """Both programs are named, so Selenium looks for no download."""
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in (*_FLAGS, f"--user-data-dir={directory / 'profile'}"):
        options.add_argument(flag)
    with Browser(options, Service(program("chromedriver"))) as browser:
        yield browser
