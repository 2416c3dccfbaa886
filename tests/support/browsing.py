"""Pages in a real Chromium, and explorers to point it at."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from driving import NARROWS, STARTED, kill, start
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    """Yield a function that opens a file or a link. No page may err, alert or ask elsewhere."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not on PATH; `make test-services` installs it."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        events = []

        def open_page(place, fragment="", **options):
            is_file = isinstance(place, Path)
            url = place.as_uri() if is_file else place

            def note_error(message):
                is_refusal = not is_file and message.text.startswith("Failed to load resource")
                if message.type == "error" and not is_refusal:
                    events.append(message.text)

            page = browser.new_context(offline=is_file, **options).new_page()
            for event in "pageerror", "dialog":
                page.on(event, lambda what: events.append(what))
            page.on("request", lambda what: what.url.startswith(url) or events.append(what))
            page.on("console", note_error)
            page.goto(url + fragment)
            return page

        yield open_page
        assert events == []


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8-sig")


@contextmanager
def exploring(store, *flags, **environment):
    """Yield the link of an explorer, which must then stop cleanly."""
    quiet = () if "BROWSER" in environment else ("--no-browser",)
    process = start(NARROWS, "explore", store, *quiet, *flags, **environment)
    STARTED.remove(process)  # It may serve several tests.
    try:
        link = process.stdout.readline().strip()
        assert link, process.stderr.read()
        yield link
        process.terminate()
        _, errors = process.communicate(timeout=30)
        assert (process.returncode, "Traceback" in errors) == (0, False), errors
    finally:
        kill(process)
