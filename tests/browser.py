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
    """`page.requests` lists every URL that it asked for. A script error fails the test, as do most dialogs."""
    # Animation would be drawn without a GPU, at the cost of a core.
    context = browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    faults = []
    opened = context.new_page()
    opened.requests = []
    opened.on("request", lambda request: opened.requests.append(request.url))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("dialog", lambda dialog: _answer(dialog, faults))
    yield opened
    context.close()
    assert not faults, faults


def _answer(dialog, faults):
    if dialog.type == "beforeunload":
        dialog.accept()
    else:
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()
