import pytest

import markovgames as mg
from browsers import WATCH, Tab, launch


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def driver(request):
    launched = launch(request.param)
    yield launched
    launched.quit()


@pytest.fixture
def show(driver, tmp_path):
    """Opens a page from a file. It must raise no error and ask for nothing else."""
    tab = Tab(driver)

    def open_page(page, width=1000):
        path = tmp_path / "page.html"
        path.write_text(getattr(page, "html", page).replace("<head>", "<head>" + WATCH, 1), "utf-8")
        tab.open(path.as_uri(), width)
        return tab

    yield open_page
    driver.switch_to.default_content()
    assert tab.run("return [...problems, ...performance.getEntriesByType('resource')]") == []


@pytest.fixture(scope="session")
def risk():
    """Opens at 2 attackers and 2 defenders, and has no answer for 0 attackers."""
    return mg.report("risk", attackers=range(0, 5), defenders=[1, 2, 5], workers=0)
