"""`add`, `fsck` and bytes stored, beside git with signed commits, restic and borg."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Command, Timing
from prose import Prose
from workload import ITEMS, write_audit

PEER_SETTINGS = {
    "RESTIC_PASSWORD": "benchmark",
    "BORG_UNKNOWN_UNENCRYPTED_REPO_ACCESS_IS_OK": "yes",
    "GIT_CONFIG_GLOBAL": "/dev/null",
}


@dataclass(frozen=True)
class Tool:
    """Three commands that run in an empty folder, and leave their store in its `repo`."""

    name: str
    init: Command
    add: Command
    check: Command


def tools(bench: Bench, data: Path, key: Path) -> list[Tool]:
    ours: Command = [bench.binary, "--ledger", "repo"]
    git = (
        "git --git-dir=repo -c core.fsync=all -c core.fsyncMethod=batch -c gc.auto=0 -c maintenance.auto=false "
        '-c user.name=a -c user.email=a@example.org -c gpg.format=ssh -c user.signingKey="$2" --work-tree="$1"'
    )
    restic = ["restic", "--no-cache", "-q", "-r", "repo"]
    return [
        Tool("counterfoil", [*ours, "init"], [*ours, "add", "recording", data], [*ours, "fsck"]),
        Tool(
            "git",
            ["git", "init", "-q", "--bare", "repo"],
            ["sh", "-c", f"{git} add -A && {git} commit -q -S -m run", "sh", data, key],
            ["git", "--git-dir=repo", "fsck", "--full"],
        ),
        Tool("restic", [*restic, "init"], [*restic, "backup", data], [*restic, "check", "--read-data"]),
        Tool(
            "borg",
            ["borg", "init", "-e", "none", "repo"],
            ["borg", "create", "-C", "zstd", "repo::run", data],
            ["borg", "check", "--verify-data", "repo"],
        ),
    ]


def measure(bench: Bench, tool: Tool, data: Path) -> tuple[Timing, Timing, int, Timing]:
    folder = bench.folder(tool.name)
    env = {**PEER_SETTINGS, "BORG_BASE_DIR": str(folder / "borg")}

    def fresh() -> Path:
        shutil.rmtree(folder)
        folder.mkdir()
        bench.call(tool.init, folder, env=env)
        return folder

    def uncached() -> Path:
        os.sync()
        evict(data)
        return fresh()

    first = bench.time(tool.add, uncached, env=env, repeats=1)
    add, check = bench.time(tool.add, fresh, env=env), bench.time(tool.check, folder, env=env)
    stored = sum(path.stat().st_size for path in (folder / "repo").rglob("*") if path.is_file())
    shutil.rmtree(folder)
    return add, check, stored, first


def write_inputs(folder: Path, seed: int, scale: float) -> None:
    prose = Prose(seed)
    prose.recording(folder / "large", int(scale * 256 * 2**20))
    prose.tree(folder / "tree", int(scale * 20_000))
    prose.series(folder / "series", int(scale * 5000))
    write_audit(folder / "audit", 10 * ITEMS, seed)


def evict(data: Path) -> None:
    """Drop these files from the page cache."""
    for path in data.rglob("*"):
        file = os.open(path, os.O_RDONLY)
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(file)


def run(bench: Bench) -> None:
    inputs = bench.scratch / "inputs"
    # Memory that this process holds would count toward the peak of its children.
    with ProcessPoolExecutor(1) as apart:
        apart.submit(write_inputs, inputs, bench.seed, bench.scale).result()
    key = bench.scratch / "git-key"
    bench.call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], bench.scratch)
    for name, label in [
        ("audit", "one 1 MB audit"),
        ("large", f"{256 * bench.scale:g} MiB recording"),
        ("tree", f"{20_000 * bench.scale:,.0f} files"),
        ("series", "52 weekly recordings"),
    ]:
        results = {tool.name: measure(bench, tool, inputs / name) for tool in tools(bench, inputs / name, key)}
        ours = results.pop("counterfoil")
        for command, mine, theirs in [
            ("`add`", ours[0], {peer: result[0].seconds for peer, result in results.items()}),
            ("`add`, not yet cached", ours[3], {peer: result[3].seconds for peer, result in results.items()}),
            ("`fsck`", ours[1], {peer: result[1].seconds for peer, result in results.items()}),
        ]:
            peers = ", ".join(f"{peer} {seconds * 1000:.0f} ms" for peer, seconds in theirs.items())
            bench.row(f"{command}, {label}", mine, peers, f"{min(theirs.values()) / mine.seconds:.1f}x")
        sizes = {peer: results[peer][2] for peer in ("restic", "borg")}
        peers = ", ".join(f"{peer} {size / 1e6:.2f} MB" for peer, size in sizes.items())
        bench.row(f"Stored, {label}", f"{ours[2] / 1e6:.2f} MB", peers, f"{ours[2] / min(sizes.values()) - 1:+.0%}")
