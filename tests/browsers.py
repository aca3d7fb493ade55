"""Driving a report in Chromium, with real key presses and clicks."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
DESKTOP = {"width": 1300, "height": 800}
PHONE = {"width": 375, "height": 700}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def wait_for_word(page, name):
    page.locator("h2").get_by_text(name, exact=True).wait_for()


def fits_the_screen(page):
    """Whether nothing has to be scrolled sideways."""
    return page.evaluate("[...document.querySelectorAll('html, .scroll')].every((e) => e.scrollWidth <= e.clientWidth)")
