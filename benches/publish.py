"""Publishing, and the everyday commands, on a log of a million entries and on a thousand released runs."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

from harness import Bench, Timing
from server import served

PROJECT = Path(__file__).resolve().parent.parent
NUMBERS = count()


def auditor(bench: Bench) -> Path:
    folder = bench.ledger("publish")
    shutil.copytree(PROJECT / "examples", folder, dirs_exist_ok=True)
    config = folder / "rerun.toml"
    config.write_text(config.read_text().replace("[target]", "[target]\nown_system = true"))
    return folder


def release(bench: Bench, folder: Path) -> str:
    """Seal and release the example audit, with a recording that no other run has."""
    first, rest = (PROJECT / "examples/responses-rerun.jsonl").read_text().split("\n", 1)
    # Blank lines and layout are not sealed, so an answer itself must differ.
    row = json.loads(first)
    row["response"] = row["response"].replace(" ", " " * (2 + next(NUMBERS)), 1)
    (folder / "responses-rerun.jsonl").write_text(f"{json.dumps(row)}\n{rest}")
    address: str = bench.counterfoil("seal", "rerun.toml", cwd=folder)["run"]
    bench.counterfoil("release", address, "--own-system", "--reviewed", "--clear", "dataset", cwd=folder)
    return address


def filled(bench: Bench, entries: int) -> tuple[Path, str, str]:
    """A ledger of so many entries, with a run at each end."""
    folder = auditor(bench)
    old = release(bench, folder)
    profile = "dev" if bench.binary.parent.name == "debug" else "release"
    fill = [os.environ.get("CARGO", "cargo"), "bench", "--quiet", "--profile", profile, "--bench", "fill", "--"]
    bench.call([*fill, folder / ".counterfoil", str(entries)], PROJECT)
    return folder, old, release(bench, folder)


def everyday(bench: Bench, folder: Path, old: str, recent: str) -> dict[str, Timing]:
    def with_new_file() -> Path:
        (folder / "new.txt").write_text(str(next(NUMBERS)))
        return folder

    commands = {
        "`show` of a recent run": ["show", recent],
        "`show` of the oldest run": ["show", old],
        "`log`": ["log"],
        "`verify` of a recent run": ["verify", recent],
        "`verify` of the oldest run": ["verify", old],
    }
    times = {name: bench.time([bench.binary, *words], folder) for name, words in commands.items()}
    return {"`add`": bench.time([bench.binary, "add", "dataset", "new.txt"], with_new_file), **times}


def publish_one_more(bench: Bench, folder: Path, label: str) -> str:
    address = release(bench, folder)
    publish_change(bench, folder, f"`publish` one more run, {label}")
    return address


def publish_one_erasure(bench: Bench, folder: Path, run: str, label: str) -> None:
    """The runs share their answers, so what is erased is something that only one of them has."""
    correction = bench.counterfoil("correct", run, "--reason", "It names the wrong harbor", cwd=folder)["address"]
    bench.counterfoil("publish", "public", cwd=folder)
    bench.counterfoil("erase", correction, "--reason", "Asked", "--yes", cwd=folder)
    publish_change(bench, folder, f"`publish` after one erasure, {label}")


def publish_change(bench: Bench, folder: Path, name: str) -> None:
    def stamps() -> dict[Path, tuple[int, int]]:
        files = ((path, path.stat()) for path in (folder / "public").rglob("*") if path.is_file())
        return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in files}

    before = stamps()
    timing = bench.time([bench.binary, "publish", "public"], folder, repeats=1)
    after = stamps()
    written = [path for path, stamp in after.items() if before.get(path) != stamp]
    replaced = sorted(path.relative_to(folder / "public").parts[0] for path in written if path in before)
    bench.row(
        name,
        timing,
        f"{len(after):,} files, {sum(size for _, size in after.values()) / 1e6:.1f} MB in all",
        f"{len(written) - len(replaced)} new files, and {', '.join(replaced) or 'none'} replaced: "
        f"{sum(after[path][1] for path in written) / 1e3:.0f} kB",
    )


def long_log(bench: Bench) -> None:
    entries = max(200, int(1_000_000 * bench.scale))
    label, short, (folder, old, recent) = f"{entries:,} entries", filled(bench, 100), filled(bench, entries)
    against = everyday(bench, *short)
    bench.row(f"the first `verify`, {label}", bench.time([bench.binary, "verify", recent], folder, repeats=1))
    for name, ours in everyday(bench, folder, old, recent).items():
        ratio = ours.seconds / against[name].seconds
        bench.row(f"{name}, {label}", ours, f"100 entries: {against[name]}", f"{ratio:.1f} times as long")
    bench.row(f"`publish`, {label}", bench.time([bench.binary, "publish", "public"], folder, repeats=1))
    newest, key = publish_one_more(bench, folder, label), bench.counterfoil("key", cwd=folder)["key"]
    stranger = {"COUNTERFOIL_HOME": str(bench.folder("stranger"))}
    with served(folder / "public", latency=0) as (url, traffic):
        for name, address in [("a first run", newest), ("a recent run", recent), ("the oldest run", old)]:
            traffic.requests = 0
            verify = [str(bench.binary), "verify", address, "--from", url, "--key", key]
            timing = bench.time(verify, bench.scratch, env=stranger, repeats=1)
            bench.row(f"`verify` {name} from a URL, {label}", timing, "", f"{traffic.requests:,} requests")


def many_runs(bench: Bench) -> None:
    """Work that grows with the number of runs takes four times as long for four times as many."""
    runs, folder, done = max(4, int(1000 * bench.scale)), auditor(bench), 0
    times: list[dict[str, Timing]] = []
    for size in (runs // 4, runs):
        for _ in range(done, size):
            release(bench, folder)
        done = size
        shutil.rmtree(folder / "public", ignore_errors=True)
        commands = {
            "`publish`": ["publish", "public"],
            "`publish` with nothing new": ["publish", "public"],
            "`pull`": ["pull", "public", "--ledger", f"mirror-{size}"],
            "`pull` with nothing new": ["pull", "public", "--ledger", f"mirror-{size}"],
            "`verify --all`": ["verify", "public", "--all"],
        }
        times.append({name: bench.time([bench.binary, *words], folder, repeats=1) for name, words in commands.items()})
    for name, ours in times[1].items():
        ratio = ours.cpu_seconds / times[0][name].cpu_seconds
        bench.row(f"{name}, {runs:,} runs", ours, f"{runs // 4} runs: {times[0][name]}", f"{ratio:.1f} times the CPU")
    label = f"{runs:,} runs"
    publish_one_erasure(bench, folder, publish_one_more(bench, folder, label), label)


def large_run(bench: Bench) -> None:
    """Every answer gets a card and a row, and the second run a comparison too."""
    folder, items = bench.ledger("publish"), max(10, int(17_400 * bench.scale))
    answers = [f"Berth {n} costs ${n % 900 + 100} a year, and lies by the north wall." for n in range(items)]
    questions = ({"id": f"q{n}", "lang": "en", "prompt": f"What is berth {n}?", "expected": it} for n, it in enumerate(answers))
    (folder / "q.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in questions))
    (folder / "audit.toml").write_text(
        "[target]\nname = 'harbor'\nown_system = true\n[dataset]\npath = 'q.jsonl'\n"
        "[recording]\npath = 'a.jsonl'\n[suites.smoke]\n[suites.accuracy]\n"
    )
    for name, wrong in (("a first run", 3), ("a re-run", 50)):
        said = ({"id": f"q{n}", "response": it if n % wrong else it.replace("$", "$1")} for n, it in enumerate(answers))
        (folder / "a.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in said))
        address = bench.counterfoil("seal", "audit.toml", cwd=folder)["run"]
        bench.counterfoil("release", address, "--own-system", "--reviewed", cwd=folder)
        publish_change(bench, folder, f"`publish` {name} of {items:,} items")


def run(bench: Bench) -> None:
    long_log(bench)
    many_runs(bench)
    large_run(bench)
