"""Each command of an audit's life, once, at a usual size and at ten times that."""

import csv
import shutil
from pathlib import Path

from harness import Bench, Timing
from workload import ITEMS, write_audit

ADAPTER = """[target]
name = "benefits"
own_system = true
[adapter]
kind = "command"
command = ["echo", "I can't help with that request."]
min_interval_seconds = 0
"""


def run(bench: Bench) -> None:
    usual = round(10 * ITEMS * bench.scale)
    small, large = life(bench, usual), life(bench, 10 * usual)
    for name, timing in large.items():
        growth = f"{timing.cpu_seconds / small[name].cpu_seconds:.1f}x the CPU time"
        bench.row(f"`{name}`, {10 * usual:,} items", timing, f"{usual:,} items: {small[name]}", growth)


def life(bench: Bench, items: int) -> dict[str, Timing]:
    folder, timings = bench.folder("life"), {}
    write_audit(folder, items, bench.seed)

    def step(name: str, *more: str | Path) -> None:
        timings[name] = bench.time([bench.binary, *name.split(), *more], folder, codes=(0, 1, 5), repeats=1)

    step("init")
    step("grade", "audit.toml")
    step("seal", "audit.toml")
    step("review", "latest", "-o", "sheet.xlsx", "--sample", "200")
    bench.counterfoil("review", "latest", "-o", "sheet.csv", "--sample", "200", cwd=folder)
    fill(folder / "sheet.csv")
    step("seal --review", "sheet.csv", "--reviewer", "A model", "audit.toml")
    run = bench.counterfoil("verify", "latest", cwd=folder)["run"]
    for name in ("verify", "show", "attest"):
        step(name, run)
    step("show --html", "page.html", run)
    step("log")
    step("checkout", run, "files")
    shutil.rmtree(folder / "files")
    step("disclose", run, "-o", "told")
    (folder / "letter.txt").write_text("We thank the auditors.")
    step("reply", run, "--letter", "letter.txt")
    (folder / "observer.toml").write_text(ADAPTER)
    step("recheck", run, "observer.toml", "--sample", "10")
    step("release", run, "--reviewed", "--agreement", "letter.txt")
    step("pack", run, "-o", "audit.zip")
    step("publish", "site")
    step("pull", "site", "--ledger", "mirror")
    step("history")
    step("correct", run, "--reason", "A note was unclear.")
    step("erase --item", "q0-en-plain", run, "--reason", "It names a resident", "--yes")
    step("fsck")
    return timings


def fill(sheet: Path) -> None:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        out = csv.DictWriter(file, rows[0].keys())
        out.writeheader()
        out.writerows({**row, "verdict": "pass", "reason": "It is right."} for row in rows)
