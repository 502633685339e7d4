"""Pages in a real, headless Chromium."""

import contextlib
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

PHONE = {"width": 390, "height": 844}
LAPTOP = {"width": 1280, "height": 720}
# The words of a usual length, in the cells of tables, that lie on more than one line.
BROKEN_WORDS = """() => [...document.querySelectorAll("td, td *, th")].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\\b[A-Za-z0-9]{2,16}\\b/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return new Set([...range.getClientRects()].map(box => box.top)).size > 1;
    }).map(word => word[0]))"""


@contextlib.contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        yield browser


class Visit:
    """One tab, and all that went wrong in it. Requests for anything but a file are recorded, and not sent."""

    def __init__(self, browser, viewport=PHONE, scheme="light"):
        self.page = browser.new_page(viewport=viewport, color_scheme=scheme)
        self.faults = []
        self.page.on("console", self._on_message)
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.route(lambda url: not url.startswith("file:"), self._on_outside_request)

    def _on_message(self, message):
        if message.type == "error":
            self.faults.append(f"console error: {message.text}")

    def _on_outside_request(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def open(self, file):
        self.page.goto(Path(file).resolve().as_uri())
        return self.page

    def check(self, file):
        """Open the page and look for faults. Gives the files that it links to."""
        from axe_playwright_python.sync_playwright import Axe

        page = self.open(file)
        overflow = page.evaluate("document.documentElement.scrollWidth - window.innerWidth")
        if overflow > 0:
            self.faults.append(f"{file} scrolls sideways by {overflow} px")
        self.faults += [f"{file} breaks the word {word}" for word in page.evaluate(BROKEN_WORDS)]
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                self.faults.append(f"{file}: {violation['id']} at {violation['nodes'][0]['html'][:200]}")
        return self._follow_links(Path(file).resolve())

    def _follow_links(self, file):
        linked = set()
        for address in self.page.evaluate("[...document.links].map(link => link.href)"):
            url = urlparse(address)
            target = Path(unquote(url.path))
            if url.scheme != "file" or not target.is_file():
                self.faults.append(f"{file} links to {address}")
            elif url.fragment and f'id="{url.fragment}"' not in target.read_text():
                self.faults.append(f"{file} links to the missing part {address}")
            elif target.suffix == ".html":
                linked.add(target)
        return linked

    def crawl(self, start):
        """Check every page that links lead to, and give them all."""
        seen = set()
        waiting = {Path(start).resolve()}
        while waiting:
            file = waiting.pop()
            seen.add(file)
            waiting |= self.check(file) - seen
        return seen
