"""Reads a site's feed, one run's spreadsheet and its search with other people's programs, and prints what they find."""

import importlib
import json
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SEARCHES = ["BERTH 229", "cafe", "north wall", "zebra"]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """Keep the output clean."""


def feed(site: Path) -> dict[str, object]:
    parsed = importlib.import_module("feedparser").parse((site / "feed.atom").read_bytes())
    found = {
        "version": parsed.version,
        "error": str(parsed.get("bozo_exception", "")),
        "kinds": [entry.tags[0].term for entry in parsed.entries],
        "links": [entry.link for entry in parsed.entries],
    }
    return {"feed": found, "summary": parsed.entries[0].summary}


def spreadsheet(path: Path) -> dict[str, object]:
    rows = list(importlib.import_module("openpyxl").load_workbook(path)["Answers"].rows)
    types = {cell.data_type for row in rows for cell in row if cell.value is not None}
    return {"rows": len(rows), "types": sorted(types), "first": [cell.value for cell in rows[1]]}


def is_styled(page: Page) -> bool:
    return bool(page.evaluate("getComputedStyle(document.querySelector('.masthead')).display") == "flex")


def search(url: str, file: Path) -> dict[str, object]:
    complaints: list[str] = []
    found = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(url)
        for words in SEARCHES:
            page.get_by_role("searchbox").fill("")
            page.get_by_role("searchbox").fill(words)
            page.keyboard.press("Enter")
            status = page.get_by_role("status").filter(has_text="found").inner_text()
            found[words] = [status, page.locator("article:visible").count()]
        plain = browser.new_context(java_script_enabled=False).new_page()
        plain.goto(url, timeout=300_000)
        without = {"cards": plain.locator("article:visible").count(), "form": plain.locator("form").is_visible()}
        # The shared style must load from a folder too.
        styled = [is_styled(plain)]
        plain.goto(file.resolve().as_uri(), timeout=300_000)
        styled.append(is_styled(plain))
    return {"styled": styled, "search": found, "complaints": complaints, "without_script": without}


def main() -> None:
    site, run = Path(sys.argv[1]), sys.argv[2]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(site))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        answers = f"run/{run}-answers-all-1.html"
        searched = search(f"http://127.0.0.1:{server.server_port}/{answers}", site / answers)
        server.shutdown()
    print(json.dumps(feed(site) | spreadsheet(site / "run" / f"{run}-answers.xlsx") | searched))


if __name__ == "__main__":
    main()
