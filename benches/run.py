#!/usr/bin/env python3
"""Time counterfoil beside its peers, as whole processes with durable writes."""

import argparse
import importlib
import random
import subprocess
import tempfile
from pathlib import Path

from harness import Bench

HERE = Path(__file__).resolve().parent
PARTS = sorted(path.stem for path in HERE.glob("*.py") if "\ndef run(bench" in path.read_text() and path.stem != "run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the large inputs")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--binary", type=Path, help="default: a fresh release build")
    parser.add_argument("--plumbline", type=Path, help="a checkout of Plumbline, to time beside it")
    args = parser.parse_args()
    if not args.binary:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=HERE, check=True)
    binary = (args.binary or HERE.parent / "target/release/counterfoil").resolve()
    plumbline = args.plumbline.resolve() if args.plumbline else None
    print(f"Seed {args.seed}, scale {args.scale:g}, median of {args.repeats}.\n")
    print("| Work | Counterfoil | Against | Result |\n|---|---|---|---|")
    for part in args.only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(binary, Path(scratch), args.seed, args.scale, args.repeats, plumbline)
            importlib.import_module(part).run(bench)


if __name__ == "__main__":
    main()
