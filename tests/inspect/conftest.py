from contextlib import closing

import pytest
from browser import Browser


@pytest.fixture(scope="session")
def one_browser(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser


@pytest.fixture
def browser(one_browser):
    """No script may throw, and a page may load nothing but itself."""
    one_browser.faults.clear()
    yield one_browser
    one_browser.evaluate("0")
    assert one_browser.faults == []
    assert len([url for url in one_browser.requests if not url.startswith("data:")]) == 1
