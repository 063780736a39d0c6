"""What `compare` adds to verifying two large runs, and `history` over a long series and a large one."""

import random
import shutil
from pathlib import Path

from harness import Bench
from workload import ITEMS, write_audit

EXAMPLES = Path(__file__).parent.parent / "examples"
FORMS: tuple[list[str], ...] = ([], ["--json"], ["--html", "page.html"], ["--markdown", "summary.md"], ["--csv", "table.csv"])


def run(bench: Bench) -> None:
    compare(bench, answer_bytes=0)
    compare(bench, answer_bytes=5000)
    one_item(bench)
    history(bench)


def two_runs(bench: Bench, items: int, answer_bytes: int = 0) -> tuple[Path, list[str]]:
    """A ledger with two recordings of the same questions. Long answers are worded anew, as a sampled model's are."""
    folder = bench.ledger("compare")
    configs = [write_audit(folder / f"run-{rerun}", items, bench.seed, rerun=rerun, answer_bytes=answer_bytes) for rerun in (0, 1)]
    return folder, [bench.counterfoil("seal", config, cwd=folder)["run"] for config in configs]


def compare(bench: Bench, answer_bytes: int) -> None:
    items = ITEMS * max(1, round(100 * bench.scale))
    folder, runs = two_runs(bench, items, answer_bytes)
    verify = bench.time([bench.binary, "verify", "--all"], folder)
    answers = f"answers of {answer_bytes // 1000} kB" if answer_bytes else "short answers"
    for form in FORMS:
        timing = bench.time([bench.binary, "compare", *runs, *form], folder, codes=(0, 1, 3))
        ratios = f"{timing.seconds / verify.seconds:.2f} times as long, {timing.cpu_seconds / verify.cpu_seconds:.2f} times the CPU"
        bench.row(f"`{' '.join(['compare', *form[:1]])}`, two runs of {items:,} {answers}", timing, f"verifying both: {verify}", ratios)


def one_item(bench: Bench) -> None:
    items = ITEMS * max(1, round(1000 * bench.scale))
    folder, _ = two_runs(bench, items)
    timing = bench.time([bench.binary, "history", "--item", "q9-es-plain"], folder)
    bench.row(f"`history --item`, two runs of {items:,} items", timing, "", f"{timing.cpu_seconds * 1000:.0f} ms of CPU")


def history(bench: Bench) -> None:
    folder, runs = bench.ledger("history"), max(2, round(1000 * bench.scale))
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    config, answers = (EXAMPLES / "audit.toml").read_text(), (EXAMPLES / "responses.jsonl").read_text(encoding="utf-8")
    chance = random.Random(bench.seed)
    for number in range(runs):
        # Each run has a recording of its own, and every fiftieth another floor.
        price = 1200 if chance.random() < 0.8 else 950
        changed = answers.replace("950", str(price)).replace("Enjoy the ride", f"Enjoy ride {number}")
        (folder / "responses.jsonl").write_text(changed, encoding="utf-8")
        floor = f"[suites.accuracy]\nfloor = {0.6 + number // 50 / 100:.2f}"
        (folder / "audit.toml").write_text(config.replace("[suites.accuracy]", floor))
        bench.counterfoil("seal", "audit.toml", cwd=folder)
    for form in ([], ["--json"], ["--html", "page.html"], ["--csv", "table.csv"], ["--item", "pass-es"]):
        timing = bench.time([bench.binary, "history", *form], folder)
        bench.row(f"`{' '.join(['history', *form[:1]])}`, {runs:,} runs", timing, "", f"{timing.cpu_seconds * 1000:.0f} ms of CPU")
