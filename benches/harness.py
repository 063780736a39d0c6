"""What every benchmark shares: a scratch folder, whole-process timing and the table of results."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """The median of several runs, and the most memory that any took."""

    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f} ms, {self.peak_mib:.0f} MiB"


@dataclass
class Bench:
    binary: Path
    scratch: Path
    seed: int
    scale: float
    repeats: int
    plumbline: Path | None

    def folder(self, name: str) -> Path:
        """A new, empty folder."""
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch))

    def ledger(self, name: str) -> Path:
        """A new folder with a ledger in it."""
        folder = self.folder(name)
        self.counterfoil("init", cwd=folder)
        return folder

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name != "COUNTERFOIL_LEDGER"}
        return {**inherited, "COUNTERFOIL_HOME": str(self.scratch / "home"), **(extra or {})}

    def call(self, command: Command, cwd: Path, codes: Sequence[int] = (0,), env: Mapping[str, str] | None = None) -> str:
        """Run a command, untimed, and return its output."""
        done = subprocess.run(command, cwd=cwd, env=self.environment(env), capture_output=True, text=True, check=False)
        if done.returncode not in codes:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def counterfoil(self, *args: str | Path, cwd: Path, codes: Sequence[int] = (0,)) -> Any:
        """Run counterfoil, untimed, and return its JSON."""
        return json.loads(self.call([self.binary, "--json", *args], cwd, codes))

    def time(
        self,
        command: Command,
        cwd: Path | Callable[[], Path],
        codes: Sequence[int] = (0,),
        env: Mapping[str, str] | None = None,
        repeats: int | None = None,
    ) -> Timing:
        """Time a whole process. A callable `cwd` prepares each run, untimed, and returns its folder."""
        runs = []
        for _ in range(repeats or self.repeats):
            folder = cwd if isinstance(cwd, Path) else cwd()
            os.sync()
            with tempfile.TemporaryFile() as errors:
                start = time.perf_counter()
                child = subprocess.Popen(command, cwd=folder, env=self.environment(env), stdout=subprocess.DEVNULL, stderr=errors)
                _, status, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - start
                child.returncode = os.waitstatus_to_exitcode(status)
                if child.returncode not in codes:
                    errors.seek(0)
                    sys.exit(f"{command} exited with {child.returncode}:\n{errors.read().decode()[-2000:]}")
            runs.append((seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
        wall, cpu, memory = zip(*runs, strict=True)
        return Timing(statistics.median(wall), statistics.median(cpu), max(memory))

    def row(self, work: str, ours: object, against: object = "", result: object = "") -> None:
        """Print one line of the Markdown table of results."""
        print(f"| {work} | {ours} | {against} | {result} |", flush=True)
