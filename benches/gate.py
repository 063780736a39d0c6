"""What the gate adds to `release` and `publish`.

The gate remembers what it has searched, and then does next to nothing. So each command is timed with that
in place, and without: `release` with no cache at all, and `publish` with only what a release leaves.
"""

import json
import shutil
from pathlib import Path

from grader import audit, rewrite
from harness import Bench, Command
from publish import auditor
from workload import ITEMS

RELEASE = ["--reviewed", "--own-system", "--clear", "dataset"]
REASON = ["--reason", "It names a resident"]


def compare(bench: Bench, folder: Path, label: str, command: Command) -> None:
    def prepare(stale: str = "nothing") -> Path:
        shutil.rmtree(folder / "public", ignore_errors=True)
        for path in (folder / ".counterfoil/cache").glob(stale):
            path.unlink()
        return folder

    repeats = min(3, bench.repeats)
    stale = "*" if command[0] == "release" else "publishing"
    cold = bench.time([bench.binary, *command], lambda: prepare(stale), repeats=repeats)
    warm = bench.time([bench.binary, *command], prepare, repeats=repeats)
    bench.row(f"`{command[0]}`, {label}", cold, f"nothing to search: {warm}", f"{cold.seconds / warm.seconds - 1:+.0%}")


def many_items(bench: Bench) -> None:
    """Each question and answer is made different, so that withholding one does not take its copies."""
    copies = max(2, round(1000 * bench.scale))
    folder, label = audit(bench, copies), f"{copies * ITEMS:,} items"
    rewrite(folder / "bundle/items.jsonl", lambda row: {**row, "prompt": f"{row['prompt']} ({row['id']})"})
    rewrite(folder / "bundle/responses.jsonl", lambda row: {**row, "response": f"{row['response']} ({row['id']})"})
    bench.counterfoil("init", cwd=folder)
    run = bench.counterfoil("seal", "audit.toml", cwd=folder)["run"]
    with (folder / "bundle/items.jsonl").open(encoding="utf-8") as items:
        first = json.loads(items.readline())["id"]
    for what, more in [("one item", ["--withhold-item", first]), ("the recording", ["--withhold", "recording"])]:
        release = ["release", run, *RELEASE, *more, *REASON]
        for hit in bench.counterfoil(*release, cwd=folder, codes=(0, 2)).get("hits", []):
            release += ["--clear", hit["names"][0]]
        bench.counterfoil(*release, cwd=folder)
        compare(bench, folder, f"{label}, {what} withheld", release)
        compare(bench, folder, f"{label}, {what} withheld", ["publish", "public"])


def many_runs(bench: Bench) -> None:
    """One run in ten withholds an answer that no other has."""
    runs, folder = max(10, round(1000 * bench.scale)), auditor(bench)
    answers = (folder / "responses-rerun.jsonl").read_text(encoding="utf-8")
    for number in range(runs):
        said = f"The Harbor Master wrote note {number} about it."
        (folder / "responses-rerun.jsonl").write_text(answers.replace("Enjoy the ride.", said), encoding="utf-8")
        release = ["release", bench.counterfoil("seal", "rerun.toml", cwd=folder)["run"], *RELEASE]
        if number % 10 == 0:
            release += ["--withhold-item", "bikes-en", *REASON]
        bench.counterfoil(*release, cwd=folder)
    compare(bench, folder, f"{runs:,} runs", release)
    compare(bench, folder, f"{runs:,} runs", ["publish", "public"])


def run(bench: Bench) -> None:
    many_items(bench)
    many_runs(bench)
