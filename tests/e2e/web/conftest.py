import pytest

from tests.support.browser import chromium
from tests.support.operating import Operator


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def operator(browser):
    browser.set_window_size(1280, 900)
    browser.errors()
    yield Operator(browser)
    browser.get("about:blank")  # Or its last page would go on asking while other tests run.
