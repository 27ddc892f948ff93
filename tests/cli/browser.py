"""Opens pages in headless Chromium, offline, and fails a test whose page logs an error or asks for anything."""

import shutil

import pytest
from harness import SANITIZED
from playwright.sync_api import sync_playwright

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, timeout=PATIENCE_MS)
        yield browser
        browser.close()


@pytest.fixture
def visit(request):
    """Under the sanitizers a test ends at its first visit, so it should have the binary write its pages before that."""
    if SANITIZED:
        yield lambda path: pytest.skip("the page is written, and the browser runs no C++ of ours")
        return
    context = request.getfixturevalue("chromium").new_context(offline=True, viewport={"width": 1300, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    complaints, requests, visited = [], [], []
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_file(path):
        visited.append(path.as_uri())
        page.goto(path.as_uri())
        assert complaints == []
        return page

    yield open_file
    context.close()
    assert complaints == []
    assert requests == visited
