"""Each test runs in an empty folder, and every page that it opens must load quietly and from itself alone."""

import shutil
from pathlib import Path

import pytest
from pages import Page
from playwright.sync_api import sync_playwright


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium, which `scripts/setup test` installs"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    context = browser.new_context(viewport={"width": 1340, "height": 900}, offline=True)
    pages = []

    def open_page(name):
        pages.append(Page(context.new_page(), Path(name)))
        return pages[-1]

    yield open_page
    context.close()
    assert [problem for page in pages for problem in page.problems] == []
