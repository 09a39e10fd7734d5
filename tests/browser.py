"""A page in headless Chromium. A test module takes it with `from browser import browser, page`."""

import shutil

import pytest

# Playwright's own flags already turn off Chromium's background traffic.
_FLAGS = ["--disable-gpu", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """`page.requests` lists every URL that it asked for. A dialog or a script error fails the test."""
    opened, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    opened.requests = []
    opened.on("request", lambda request: opened.requests.append(request.url))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    yield opened
    opened.close()
    assert not faults
