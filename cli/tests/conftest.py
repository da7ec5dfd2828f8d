"""Chromium, for the tests of the timeline and of the review site."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """While it lives, Playwright's event loop keeps other tests from starting theirs."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing; `make setup` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
