"""The replay of a command harness. It runs the pack's code UNCONFINED."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from pack import address_of
from result import expect, need
from run import Run
from shapes import is_path


def safe(path: str) -> str:
    need(is_path(path), f"the recipe has the bad path {path}")
    return path


def lay_out(run: Run, top: Path) -> None:
    for kind, place in run.recipe["command"]["places"].items():
        expect(kind in run.trees, f"the recipe places a {kind}, which is not an input of the run")
        tree = run.trees[kind]
        need("folder" in place or len(tree.files) == 1, f"the {kind} is not one file")
        base = top / safe(place["file"] if "file" in place else place["folder"])
        for empty in tree.body["folders"]:
            (base / empty).mkdir(parents=True, exist_ok=True)
        for name, file in tree.files.items():
            path = base if "file" in place else base / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o755 if file["executable"] else 0o644, exist_ok=False)
            path.write_bytes(run.file(kind, name))


def replay(run: Run) -> None:
    recipe = run.recipe["command"]
    with TemporaryDirectory() as top:
        lay_out(run, Path(top))
        folder = Path(top) / safe(recipe["folder"])
        outputs = [folder / safe(output) for output in recipe["outputs"]]
        for output in outputs:
            output.parent.mkdir(parents=True, exist_ok=True)
        env = {"PATH": os.environ.get("PATH", os.defpath), **recipe["env"]}
        if run.body["seed"] is not None:
            env["COUNTERFOIL_SEED"] = str(run.body["seed"])
        done = subprocess.run(recipe["command"], cwd=folder, env=env, input=b"", capture_output=True, check=False)
        need(
            done.returncode == run.body["exit_code"], f"the replay exits with {done.returncode}: {done.stderr[-400:]!r}"
        )
        found = [path for output in outputs for path in (output, *output.rglob("*")) if path.is_file()]
        made = {path.relative_to(folder).as_posix(): address_of(path.read_bytes()) for path in found}
    sealed = {path: file["address"] for path, file in run.trees["report"].files.items()}
    need(made == sealed, "the replay gives another report")
