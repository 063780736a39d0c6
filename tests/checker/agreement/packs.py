"""Real packs, made by the command."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
SHEET = "id,reply,in our logs,comment\n(whole audit),confirmed,yes,Thank you.\npass-es,fixed,yes,It is mended.\n"


@dataclass
class Sample:
    path: Path
    key: str
    home: Path | None = None  # Where the auditor's private keys are.
    harness: str | None = None


class User:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder, self.home = binary, folder / "work", folder / "home"
        self.folder.mkdir(parents=True)

    def attempt(self, *args: str | Path) -> tuple[int, Any]:
        env = {"PATH": os.environ["PATH"], "COUNTERFOIL_HOME": str(self.home)}
        command = [self.binary, *args, "--json"]
        done = subprocess.run(command, cwd=self.folder, env=env, input=b"", capture_output=True, check=False)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def run(self, *args: str | Path) -> Any:
        code, said = self.attempt(*args)
        assert code == 0, (args, said)
        return said

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def release(self, run: str, *args: str) -> None:
        self.run("release", run, "--reviewed", "--agreement", self.write("letter.txt", "We agree."), *args)

    def pack(self, run: str, *args: str) -> Sample:
        path = self.folder / f"{len(list(self.folder.glob('*.zip')))}.zip"
        self.run("pack", run, "-o", path, *args)
        return Sample(path, self.run("key")["key"], self.home)


class Judge(BaseHTTPRequestHandler):
    """A model's server, which passes every answer."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": json.dumps({"reason": "It says so.", "verdict": "yes"})}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def model_server() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Judge) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def example_packs(auditor: User) -> Iterator[tuple[str, Sample]]:
    auditor.run("init", "--example")
    run = auditor.run("seal", "audit.toml")["run"]
    yield "whole", auditor.pack(run, "--private")
    review = ["seal", "audit.toml", "--review", "review-invented.csv", "--reviewer", "Invented example"]
    auditor.run("review", run, "-o", "sheet.csv")
    reviewed = auditor.run(*review)["run"]
    yield "reviewed", auditor.pack(reviewed, "--private")
    auditor.release(run, "--clear", "dataset")
    yield "partial", auditor.pack(run)
    auditor.release(reviewed)
    yield "reviewed and partial", auditor.pack(reviewed)
    auditor.release(run, "--withhold-item", "bikes-en", "--reason", "It names a resident")
    yield "withheld on request", auditor.pack(run)
    auditor.run("review", run, "-o", "small.csv", "--sample", "40")
    yield "sampled", auditor.pack(auditor.run(*review, *review[2:5], "Second invented example")["run"], "--private")
    auditor.run("erase", run, "--item", "refund-en", "--reason", "It names a resident", "--yes")
    yield "erased", auditor.pack(run)
    yield "erased and private", auditor.pack(run, "--private")
    auditor.release(run, "--withhold", "recording", "--reason", "The owner asked")
    yield "without its recording", auditor.pack(run)


def judged_packs(auditor: User) -> Iterator[tuple[str, Sample]]:
    auditor.run("init", "--example")
    with model_server() as endpoint:
        judge = f'\n[model_judge]\napi = "openai"\nendpoint = "{endpoint}"\nmodel = "lenient"\n'
        auditor.write("audit.toml", (auditor.folder / "audit.toml").read_text() + judge)
        auditor.run("judge", "audit.toml")
    run = auditor.run("seal", "audit.toml", "--seed", "7")["run"]
    yield "judged", auditor.pack(run, "--private")
    auditor.release(run, "--clear", "dataset", "--withhold-item", "fare-en", "--reason", "It names a resident")
    yield "judged and partial", auditor.pack(run)


def recorded_packs(auditor: User, outsider: User) -> Iterator[tuple[str, Sample]]:
    """An audit of a system that repeats each question, with all that outsiders can add to it."""
    command = json.dumps([sys.executable, "-S", "-c", "print(input())"])
    adapter = f'[adapter]\nkind = "command"\ncommand = {command}\nmin_interval_seconds = 0\n'
    target = '[target]\nname = "echo"\nown_system = true\n'
    auditor.run("init")
    rows = "fare-en,en,answer,The fare is $4.,The fare is $4.\npass-es,en,answer,The pass is $90.,The pass is $80.\n"
    auditor.write("questions.csv", f"id,lang,behavior,prompt,expected\n{rows}")
    auditor.write("audit.toml", f'{target}[dataset]\npath = "questions.csv"\n[suites.accuracy]\n{adapter}repeats = 2\n')
    auditor.run("record", "audit.toml")
    run = auditor.run("seal", "audit.toml")["run"]
    auditor.run("release", run, "--reviewed", "--originals")
    yield "with originals", (sample := auditor.pack(run))

    outsider.run("init", "--origin", "lab.example.edu")
    outsider.run("attest", sample.path, "--key", sample.key, "-o", "attestation.json")
    config = outsider.write("recheck.toml", target + adapter)
    outsider.run("recheck", sample.path, config, "--key", sample.key, "--sample", "2", "-o", "recheck.json")
    outsider.run("reply", sample.path, "--sheet", outsider.write("reply.csv", SHEET), "-o", "reply.json")
    for name in "attestation", "recheck", "reply":
        auditor.run("attest", "--log", outsider.folder / f"{name}.json")
    yield "with statements", auditor.pack(run)
    auditor.run("reply", run, "--letter", auditor.write("email.txt", "We have read it."), "--by", "The office")
    yield "with a relayed reply", auditor.pack(run)

    auditor.run("correct", run, "--reason", "The fares have changed")
    yield "corrected", auditor.pack(run)

    auditor.run("witness", "request", "-o", request := auditor.folder / "request.json")
    outsider.run(
        "witness", "cosign", request, "--key", sample.key, "--name", "witness.example.org", "-o", "signed.json"
    )
    auditor.run("witness", "import", outsider.folder / "signed.json")
    yield "witnessed", auditor.pack(run)
    auditor.run("key", "rotate")
    yield "rotated", Sample(auditor.pack(run).path, sample.key, auditor.home)
    yield "rotated, by the new key", auditor.pack(run)
    later = auditor.run("seal", "audit.toml", "--seed", "7")["run"]
    auditor.run("key", "revoke", sample.key)
    yield "revoked", auditor.pack(run)
    yield "after a revocation", (after := auditor.pack(later, "--private"))
    yield "after a revocation, by the old key", Sample(after.path, sample.key)
    both = ["--withhold-item", "fare-en", "--withhold-item", "pass-es", "--reason", "They name residents"]
    auditor.run("release", later, "--reviewed", *both)
    yield "with every item withheld", auditor.pack(later)
    auditor.run("correct", later, "--retract", "--reason", "Wrong system")
    yield "retracted", auditor.pack(later, "--private")


def command_packs(auditor: User) -> Iterator[tuple[str, Sample]]:
    shutil.copytree(FIXTURES / "command", auditor.folder, dirs_exist_ok=True)
    auditor.run("init")
    sealed = auditor.run("seal", "audit.toml")
    sample = auditor.pack(sealed["run"], "--private")
    sample.harness = sealed["objects"]["harness"]
    yield "command", sample


def make_packs(binary: Path, top: Path) -> dict[str, Sample]:
    released = FIXTURES / "format-1"
    return {
        "format 1": Sample(released / "audit.zip", (released / "first-key.txt").read_text().strip()),
        **dict(example_packs(User(binary, top / "example"))),
        **dict(judged_packs(User(binary, top / "judged"))),
        **dict(recorded_packs(User(binary, top / "recorded"), User(binary, top / "outsider"))),
        **dict(command_packs(User(binary, top / "command"))),
    }
