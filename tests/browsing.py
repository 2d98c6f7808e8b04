"""descant's servers as a user starts them, and headless browsers to visit them with."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 90_000))  # A first run downloads models.
PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
# Without a sound card, Firefox's audio clock runs only on a mock one.
FIREFOX = {"channel": "moz-firefox", "firefox_user_prefs": {"media.cubeb.force_mock_context": True}}


class Server:
    """`descant ARGUMENTS` on a free port, which it keeps when it is started again."""

    def __init__(self, *arguments):
        self.command, self.port = [sys.executable, "-m", "descant", *map(str, arguments)], "0"

    def start(self):
        self.process = subprocess.Popen(
            [*self.command, "--port", self.port], stdout=subprocess.PIPE
        )
        self.url = self.process.stdout.readline().decode().split()[-1]
        self.port = self.url.rstrip("/").rpartition(":")[2]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def launched(name):
    """The system's own browser. Playwright drives Firefox through WebDriver BiDi."""
    unavailable = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
        unavailable(f"{name} is not on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    options = FIREFOX if name == "firefox" else {}
    with (
        sync_playwright() as playwright,
        getattr(playwright, name).launch(executable_path=program, **options) as one,
    ):
        try:
            one.new_context().close()
        except Error as error:
            unavailable(f"This Playwright can't drive this {name}: {error.message}")
        yield one


chromium = partial(launched, "chromium")


@contextmanager
def visiting(browser, url, script=None, **options):
    """A page that must raise no error and ask nothing of any other host."""
    faults, site = [], f"http://{urlsplit(url).hostname}:"
    still = {"reduced_motion": "reduce"} if browser.browser_type.name == "chromium" else {}
    with browser.new_context(viewport={"width": 1280, "height": 800}, **still, **options) as c:
        c.set_default_timeout(PATIENCE_MS)
        # Firefox also reports the plain Errors that a page has caught and shown as messages.
        c.on("weberror", lambda x: x.error.name == "Error" or faults.append(x.error))
        c.on("request", lambda r: r.url.startswith((site, "data:")) or faults.append(r.url))
        if script:
            c.add_init_script(path=script)
        page = c.new_page()
        page.goto(url)
        yield page
    assert not faults, faults
