"""Reading a site of a thousand released runs from a server that takes 50 ms to answer each request."""

import shutil
from pathlib import Path

from harness import Bench
from server import served

EXAMPLES = Path(__file__).parent.parent / "examples"
LATENCY = 0.05


def publish(bench: Bench, count: int) -> tuple[Path, list[str]]:
    """Each run has a recording of its own, and one in five a wrong price."""
    folder, runs = bench.ledger("remote"), []
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    config, answers = folder / "rerun.toml", folder / "responses-rerun.jsonl"
    config.write_text(config.read_text().replace("[target]", "[target]\nown_system = true"))
    right = answers.read_text(encoding="utf-8")
    for number in range(count):
        said = right.replace("1.200", "950") if number % 5 == 0 else right
        answers.write_text(said.replace("Enjoy the ride", f"Enjoy w{number}x"), encoding="utf-8")
        runs.append(bench.counterfoil("seal", config, cwd=folder)["run"])
        bench.counterfoil("release", runs[-1], "--own-system", "--reviewed", "--clear", "dataset", cwd=folder)
    bench.counterfoil("publish", "public", cwd=folder)
    return folder, runs


def measure(bench: Bench, site: Path, runs: list[str], key: str, label: str) -> None:
    commands = {
        "`verify` one run": ["verify", runs[len(runs) // 2], "--key", key, "--from"],
        "`history`": ["history", "--from"],
        "`compare` the first and the last": ["compare", runs[0], runs[-1], "--key", key, "--from"],
        "`compare` the last two": ["compare", *runs[-2:], "--key", key, "--from"],
        "`pull`": ["pull", "--key", key, "--ledger", "mirror"],
    }
    for name, words in commands.items():
        with served(site, LATENCY) as (url, traffic):
            stranger = bench.folder("stranger")
            env = {"COUNTERFOIL_HOME": str(stranger / "home"), "NO_PROXY": "127.0.0.1"}
            timing = bench.time([bench.binary, *words, url], stranger, codes=(0, 1, 3) if words[0] == "compare" else (0,), env=env, repeats=1)
            bench.row(f"{name}, from a URL, {len(runs):,} runs{label}", timing, "", traffic)


def run(bench: Bench) -> None:
    folder, runs = publish(bench, max(3, round(1000 * bench.scale)))
    key = bench.counterfoil("key", cwd=folder)["key"]
    measure(bench, folder / "public", runs, key, "")
    for batch in (folder / "public").glob("attachments/batch-*"):
        batch.unlink()
    measure(bench, folder / "public", runs, key, ", without batches as in release 0.1.0")
