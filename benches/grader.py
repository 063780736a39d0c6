"""The built-in grader beside Plumbline, and how its time grows. `--scale 5.75` grades a million items."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Timing
from workload import ITEMS, Row, add_manifest, write_audit


def run(bench: Bench) -> None:
    for copies in (1, 100):
        beside_plumbline(bench, copies)
    large = max(10, round(1000 * bench.scale))
    for shape in (distinct_facts, one_fact_id, one_long_source):
        tenth, whole = (grade_shaped(bench, copies, shape) for copies in (large // 10, large))
        growth = (whole.cpu_seconds / large) / (tenth.cpu_seconds / (large // 10))
        bench.row(
            f"`grade`, {large * ITEMS:,} items, {shape.__doc__}",
            whole,
            f"{large // 10 * ITEMS:,} items: {tenth}",
            f"{growth:.2f}x the CPU time an item",
        )


def beside_plumbline(bench: Bench, copies: int) -> None:
    folder, size = audit(bench, copies), f"{copies * ITEMS:,} items"
    config = folder / "audit.toml"
    bench.row(f"`grade`, {size}", bench.time([bench.binary, "grade", config], folder, codes=(0, 1)))
    bench.row(f"`seal`, {size}", bench.time([bench.binary, "seal", config], lambda: bench.ledger("seal")))
    ledger = bench.ledger("verify")
    sealed = bench.counterfoil("seal", config, cwd=ledger)
    ours = bench.time([bench.binary, "verify", sealed["run"]], ledger)
    against = result = ""
    if bench.plumbline:
        add_manifest(folder / "bundle")
        theirs = bench.time(
            [sys.executable, "-m", "plumbline", "audit", "--config", config, "--out", "audits"],
            lambda: bench.folder("plumbline"),
            codes=(0, 1),
            env={"PYTHONPATH": str(bench.plumbline / "src")},
            # The large bundle takes it about a minute.
            repeats=1 if copies > 1 else None,
        )
        against = f"Plumbline: {theirs}"
        result = f"{theirs.seconds / ours.seconds:.0f}x as fast, {ours.peak_mib / theirs.peak_mib:.2f}x the memory"
    bench.row(f"`verify`, {size}", ours, against, result)


def audit(bench: Bench, copies: int) -> Path:
    """A new folder with a generated audit of so many times the usual size."""
    return write_audit(bench.folder("audit"), copies * ITEMS, bench.seed).parent


def grade_shaped(bench: Bench, copies: int, shape: Callable[[Path, int, random.Random], None]) -> Timing:
    folder = audit(bench, copies)
    bundle = folder / "bundle"
    shape(bundle, copies, random.Random(bench.seed))
    timing = bench.time([bench.binary, "grade", "audit.toml"], folder, codes=(0, 1), repeats=1)
    for path in bundle.iterdir():
        path.unlink()
    return timing


def distinct_facts(bundle: Path, copies: int, chance: random.Random) -> None:
    """distinct facts"""


def one_fact_id(bundle: Path, copies: int, chance: random.Random) -> None:
    """one shared `fact_id`"""
    rewrite(bundle / "items.jsonl", lambda item: {**item, "fact_id": "shared"})


def one_long_source(bundle: Path, copies: int, chance: random.Random) -> None:
    """one source that grows with them"""
    path = bundle / "sources.jsonl"
    texts = [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines()]
    long = {"id": "long", "text": " ".join(chance.choices(texts, k=copies * 74))}
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(long) + "\n")
    rewrite(bundle / "items.jsonl", lambda item: {**item, "sources": [*item.get("sources", []), "long"]})


def rewrite(path: Path, change: Callable[[Row], Row]) -> None:
    """Line by line: memory that this process holds would count toward the peak of its children."""
    changed = path.with_suffix(".new")
    with path.open(encoding="utf-8") as old, changed.open("w", encoding="utf-8") as new:
        new.writelines(json.dumps(change(json.loads(line)), ensure_ascii=False) + "\n" for line in old)
    changed.replace(path)
