"""verifier.html in Chromium and Firefox. It needs what .ci/setup.d/web.sh installs and exports."""

import json
import os
from pathlib import Path
from statistics import median

from grader import audit
from harness import Bench
from workload import ITEMS

DRIVE = Path(__file__).resolve().parent.parent / "tests/it/browser/drive.py"


def run(bench: Bench) -> None:
    if "WEB_PYTHON" not in os.environ:
        bench.row("`verifier.html`", "not run: WEB_PYTHON does not name a Python with Selenium")
        return
    ledger = bench.folder("browser")
    key = bench.counterfoil("init", cwd=ledger)["key"]
    bench.counterfoil("verifier", "-o", ".", cwd=ledger)
    for copies in (1, 100):
        sealed = bench.counterfoil("seal", audit(bench, copies) / "audit.toml", cwd=ledger)
        bench.counterfoil("pack", sealed["run"], "--private", "-o", f"{copies}.zip", cwd=ledger)
        fields = [["key", key], ["pack", str(ledger / f"{copies}.zip")]]
        case = {"name": "timed", "stranger": True, "visit": "", "look": False, "fields": fields}
        (ledger / "cases.json").write_text(json.dumps([case] * bench.repeats), encoding="utf-8")
        for browser in ("chromium", "firefox"):
            shown = json.loads(bench.call([os.environ["WEB_PYTHON"], DRIVE, browser, "verifier.html", "cases.json"], ledger))
            bench.row(
                f"`verifier.html` in {browser}, {copies * ITEMS:,} items",
                f"{median(one['seconds'] for one in shown) * 1000:.0f} ms",
                result=f"{', '.join({one['status'] for one in shown})}; "
                f"the page stood still for at most {max(one['stall'] for one in shown) * 1000:.0f} ms",
            )
