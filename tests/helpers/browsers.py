"""Chromium, and a tab of the dashboard in which any console error or policy violation fails the test."""

import os
import shutil
import traceback
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = (
    "chromium",
    "google-chrome",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script> <b>bold</b> &amp; ${x}"

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Neither chromium nor google-chrome is on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def tab(browser, expected=()):
    """`expected` holds parts of the console messages that the test itself provokes."""
    faults = []
    with browser.new_context(viewport={"width": 1100, "height": 800}) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        try:
            yield page
        except Exception:
            traceback.print_exc()  # Closing a page that is stuck may time out, which would hide this.
            raise
        finally:
            assert [fault for fault in faults if not any(part in fault for part in expected)] == []


def sign_in(page, daemon):
    page.goto("{url}/login?token={token}".format(**daemon.announced))
    expect(page.locator(".state")).to_have_text("Live")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def scroll(box, top):
    """The page has heard of it by the time this returns."""
    box.evaluate("(box, top) => { box.scrollTop = top; box.dispatchEvent(new Event('scroll')) }", top)


def double_click(page, control, wait, *until):
    """The second click comes once `wait(*until)` has seen the page answer the first. Returns `scrollY` before both."""
    control.hover()
    scrolled = page.evaluate("scrollY")
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        wait(*until)
    return scrolled
