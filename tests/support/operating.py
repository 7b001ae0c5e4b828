"""Uses the console as a person would."""

from contextlib import contextmanager

import pytest
from selenium.common import exceptions
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

_NOT_YET = (
    exceptions.NoSuchElementException,
    exceptions.StaleElementReferenceException,
    exceptions.ElementNotInteractableException,
)


class Operator:
    def __init__(self, browser):
        self.browser = browser

    def waits(self, condition):
        try:
            return WebDriverWait(self.browser, 120, 0.15, _NOT_YET).until(lambda _: condition())
        except exceptions.TimeoutException:
            pytest.fail(f"{self.browser.one('body').text}\n{self.browser.errors()}")

    def sees(self, text, within="main"):
        self.waits(lambda: text in self.browser.one(within).text)

    def types(self, **fields):
        for name, text in fields.items():
            field = self.waits(lambda name=name: self.browser.one(f"[name='{name}']"))
            field.clear()
            field.send_keys(text)

    def presses(self, label, within=""):
        """With the keyboard. `within` is an XPath."""
        path = f"{within}//*[self::a or self::button][normalize-space(text()[1]) = '{label}']"
        self.waits(lambda: self.browser.find_element("xpath", path).send_keys(Keys.ENTER) or True)

    def ticks(self, name):
        self.waits(lambda: self.browser.one(f"[name='{name}']").send_keys(Keys.SPACE) or True)

    def answers(self, label, closes=True):
        """Presses a button of the open question."""
        self.presses(label, "//dialog")
        self.waits(lambda: not (closes and self.browser.all("dialog")))

    def downloads_to(self, directory):
        given = {"behavior": "allow", "downloadPath": str(directory)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", given)
        return directory

    def chooses(self, **options):
        for name, text in options.items():
            control = self.waits(lambda name=name: self.browser.one(f"select[name={name}]"))
            Select(control).select_by_visible_text(text)

    @contextmanager
    def in_new_tab(self):
        console = self.browser.current_window_handle
        (tab,) = self.waits(lambda: set(self.browser.window_handles) - {console})
        self.browser.switch_to.window(tab)
        try:
            yield
        finally:
            self.browser.close()
            self.browser.switch_to.window(console)

    def framed_text(self):
        """That of an archived page, under pywb's banner."""
        body = "document.querySelector('iframe')?.contentDocument?.body"
        return self.browser.execute_script(f"return {body}?.innerText ?? ''")

    def fetched(self):
        return int(self.waits(lambda: self.browser.one(".figures .value").text))
