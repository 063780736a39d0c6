"""Check a Counterfoil pack, from VERIFY.md and the schemas alone.

For each run it prints ok (exit 0), partial (5), inconclusive (3) or failed (1). That is less than `verify` proves:
it has no grader, vouches for no harness, trusts no witness or time authority, and remembers nothing.
Needs blake3, cbor2, cryptography and jsonschema, and openssl if the pack has time tokens.
"""

import argparse
import os
import re
import sys
from pathlib import Path
from zipfile import ZipFile

from encoding import repeats_a_key
from log import LONG_LOG, Log
from notes import Key
from pack import Pack
from partial import Copy, check_copy, check_something_is_left, choose_copy
from replay import replay
from report import check_report
from result import EXIT_CODES, Failed, Result, expect, need
from rows import ROW_FILES, check_rows
from run import Run
from shapes import EVIDENCE
from statements import check_statements
from witnessed import check_witnessed

from review import check_review


def check_entries(run: Run, result: Result) -> None:
    """The run and its evidence are logged, and no entry withdraws it or bears on it in a way that we cannot read."""
    log, series = run.log, run.body["series"]
    for entry in log.find("retraction", about=run.address):
        raise Failed(f"entry {entry.index} retracts the run")
    for kind, subject in run.body["objects"].items():
        log.logged(kind, subject, series)
    log.check_not_revoked(log.entries[run.index])
    for i in range(run.index if log.size > LONG_LOG else 0, log.size):
        expect(i in log.entries, f"entry {i} is missing")
    ours = {run.address, run.body["plan"], *run.body["objects"].values()} - {None}
    for entry in log.unread:
        bears = {entry.subject, entry.about} & ours or (entry.series, entry.about) == (series, None)
        expect(not bears, f"entry {entry.index} is of a later version, and bears on the run")
        result.findings.append(f"entry {entry.index} is of a later version")


def check_notices(run: Run, result: Result) -> None:
    for entry in run.log.find("release", about=run.address)[-1:] + run.log.find("correction", about=run.address):
        said = "it is not in this copy"
        if run.pack.holds(entry.subject):
            said = run.pack.body(entry.subject, entry.kind).get("text", "it is intact")
        result.findings.append(f"{entry.kind} in entry {entry.index}: {said}")


def check_files(run: Run, copy: Copy | None, result: Result) -> None:
    replaced = {(ROW_FILES[name].kind, ROW_FILES[name].path) for name in copy.files} if copy else set()
    for kind, tree in run.trees.items():
        for path in tree.files:
            if (kind, path) not in replaced or run.pack.has(tree, path):
                with result.checking():
                    run.file(kind, path)


def check_originals(run: Run, result: Result) -> None:
    releases = [entry.subject for entry in run.log.find("release", about=run.address)]
    owners = {run.address, run.body["objects"].get("recording"), *releases} - {None}
    for address in {entry.subject: None for entry in run.log.find("dataset") if entry.about in owners}:
        if run.pack.holds(address):
            with result.noting("a tree of originals"):
                tree = run.pack.tree(address, "dataset")
                for path in tree.files:
                    run.pack.file(tree, path)
                result.findings.append(
                    f"{len(tree.files)} originals are intact, and the rows are not checked against them"
                )


def check_builtin(run: Run, copy: Copy | None, result: Result) -> None:
    expect(run.rules in (1, 2), f"rules version {run.rules} is unknown")
    expect(run.trees.keys() == set(EVIDENCE), "a run of the built-in grader lacks an input")
    report = check_report(run)
    if run.rules == 1:
        return
    if copy:
        check_copy(run, copy)
    rows = check_rows(run, copy.files if copy else {})
    judged = [*rows.get("review", []), *(copy.items if copy else [])]
    result.findings += check_review(run, report, [row.get("verdicts", []) for row in judged])
    if copy:
        check_something_is_left(copy, report)
        result.problems.append(("partial", f"withheld: {', '.join(copy.ids)}"))


def check_command(run: Run) -> None:
    for kind, tree in run.trees.items():
        for path in tree.files:
            if kind != "harness" and path.endswith((".json", ".jsonl")):
                data = run.file(kind, path)
                for text in data.splitlines() if path.endswith("l") else [data]:
                    need(not repeats_a_key(text), f"{path} repeats a JSON key")


def check_run(log: Log, address: bytes, replays: bool, handed_over: list[bytes], result: Result) -> None:
    pack = log.pack
    body = pack.body(address, "run")
    run = Run(pack, log, address, log.logged("run", address, body["series"]).index, body, {})
    with result.checking():
        check_entries(run, result)
    with result.checking():
        check_notices(run, result)
    with result.checking():
        result.findings += check_witnessed(log)
    check_statements(run, handed_over, result)
    check_originals(run, result)

    before = len(result.problems)
    with result.checking():
        pack.body(body["series"], "series")
    for kind, subject in body["objects"].items():
        with result.checking():
            run.trees[kind] = pack.tree(subject, kind)
    copy = None
    with result.checking():
        copy = choose_copy(run) if run.trees.keys() == set(EVIDENCE) and run.rules == 2 else None
    check_files(run, copy, result)
    if len(result.problems) > before:
        return  # What follows reads the evidence, which must be whole.

    expect({"harness", "report"} <= run.trees.keys(), "the run lacks a harness or a report")
    expect(run.trees["harness"].body["recipe"], "the harness has no recipe")
    if run.rules is not None:
        check_builtin(run, copy, result)
    elif "command" in run.recipe:
        check_command(run)
    if replays and "command" in run.recipe and result.status == "ok":
        replay(run)
    else:
        result.findings.append("the run was not replayed")


def check_pack(path: Path, key: Key, replays: bool, handed_over: list[bytes]) -> list[Result]:
    """A result for each run, or one for the pack if its log does not hold."""
    whole, results = Result(str(path)), []
    with whole.checking(), ZipFile(path) as archive:
        log = Log(Pack(archive), key)
        runs = log.pack.read("runs").decode().removesuffix("\n").split("\n")
        expect(all(re.fullmatch("[0-9a-f]{64}", run) for run in runs), "`runs` is empty or malformed")
        for run in runs:
            results.append(result := Result(run))
            with result.checking():
                check_run(log, bytes.fromhex(run), replays, handed_over, result)
    return [whole] if whole.problems else results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("key", help="the auditor's key, or a file that holds it")
    parser.add_argument("--replay", action="store_true", help="run a command harness UNCONFINED: read it first")
    parser.add_argument("--statement", type=Path, action="append", default=[], help="one that you were handed")
    args = parser.parse_args()
    try:
        key = Key.parse((Path(args.key).read_text() if os.path.isfile(args.key) else args.key).strip())
    except (ValueError, Failed):
        parser.error("the key is not a sound ORIGIN+ID+BASE64")
    results = check_pack(args.pack, key, args.replay, [path.read_bytes() for path in args.statement])
    print(*results, sep="\n")
    return EXIT_CODES[max((result.status for result in results), key=list(EXIT_CODES).index)]


if __name__ == "__main__":
    sys.exit(main())
