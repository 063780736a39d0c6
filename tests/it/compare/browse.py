"""Opens every page under a folder in Chromium, and lists what is wrong with each."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

VIEWS = [("light", 1100), ("dark", 320)]
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Text that is mostly Arabic, in an element that lays it out from left to right.
MISDIRECTED = """() => [...document.querySelectorAll('body *')]
  .filter(e => !e.children.length && getComputedStyle(e).direction != 'rtl')
  .map(e => e.textContent)
  .filter(text => 2 * text.replace(/\\P{Script=Arabic}/gu, '').length > text.length)"""


def defects(page: Page, path: Path, width: int) -> Iterator[str]:
    seen: list[str] = []
    # A site's pages of answers share their style, and no other page may ask for anything.
    own = [path.as_uri(), *([path.with_name("style.css").as_uri()] if "-answers-" in path.name else [])]
    page.on("request", lambda request: request.url not in own and seen.append(f"asks for {request.url}"))
    # A request that the page's own policy stops is reported only here.
    page.on("console", lambda message: seen.append(f"the browser says: {message.text}"))
    page.goto(path.as_uri())
    yield from list(seen)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{path.parent.name}-{path.stem[:12]}{path.stem[64:]}-{width}.png", full_page=True)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    # A page of answers has one script, for its search. The browser complains if the policy does not name it.
    if page.evaluate("document.scripts.length") > int("-answers-" in path.name):
        yield "has a script"
    if page.evaluate("document.documentElement.scrollWidth") > width:
        yield "is wider than the screen"
    for text in page.evaluate(MISDIRECTED):
        yield f"gives the wrong direction to {text!a}"
    page.evaluate(Path(os.environ["AXE"]).read_text(encoding="utf-8"))
    for rule in page.evaluate("rules => axe.run({runOnly: rules, resultTypes: ['violations']})", RULES)["violations"]:
        yield f"breaks {rule['id']} at {rule['nodes'][0]['html'][:200]!a}"


def main() -> int:
    # The verifier is the one page with a script, and has a test of its own.
    paths = sorted(path for path in Path(sys.argv[1]).resolve().rglob("*.html") if path.name != "verifier.html")
    found = 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for scheme, width in VIEWS:
            context = browser.new_context(color_scheme=scheme, viewport={"width": width, "height": 900})
            context.set_default_timeout(300_000)
            for path in paths:
                with context.new_page() as page:
                    for defect in defects(page, path, width):
                        print(f"{path.name}, {scheme}, {width} pixels: {defect}")
                        found += 1
    print(f"{len(paths)} pages, {found} defects")
    return int(found > 0)


if __name__ == "__main__":
    sys.exit(main())
