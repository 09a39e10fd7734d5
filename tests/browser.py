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
        # Tests open tabs in one window, which is much cheaper than a window each. Animation would take a core.
        launched.window = launched.new_context(
            viewport={"width": 1280, "height": 900}, reduced_motion="reduce"
        )
        launched.window.new_page()
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """`page.requests` lists every URL that it asked for. A script error fails the test, as do most dialogs."""
    window, faults = browser.window, []
    opened = window.new_page()
    opened.requests = []
    opened.on("request", lambda request: opened.requests.append(request.url))
    listeners = {
        "weberror": lambda error: faults.append(str(error.error)),
        "dialog": lambda dialog: _answer(dialog, faults),
    }
    for event, listener in listeners.items():
        window.on(event, listener)
    yield opened
    for tab in window.pages[1:]:
        tab.close()
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert not faults, faults


def _answer(dialog, faults):
    if dialog.type == "beforeunload":
        dialog.accept()
    else:
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()
