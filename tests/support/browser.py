"""A real browser. A test module imports both fixtures: `from support.browser import browser, open_page`."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if found is None:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=found)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path, "#fragment", color_scheme="dark")` returns a Playwright page.

    The test fails if the page asks for anything but itself, logs an error or throws one.
    """
    contexts, faults = [], []

    def opened(path, fragment="", **options):
        address = Path(path).resolve().as_uri()

        def requested(request):
            if not request.url.startswith((address, "data:", "blob:")):
                faults.append(f"request for {request.url}")

        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("request", requested)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(address + fragment)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
