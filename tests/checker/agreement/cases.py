"""Real packs and planted defects, each with the status that both programs must give and what the checker must say."""

import json
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from encoding import encode_object
from notes import Key
from pack import address_of, place_of
from statements import signed_message

from agreement.forger import Change, Forgery, time_token
from review import draw_address

Plant = Callable[[Forgery], object]
OTHER = bytes(range(32))
ANSWERS = "recording/responses.jsonl"
WITNESSED = "attachments/witnessed.json"


@dataclass
class Case:
    pack: str
    status: str
    checker_says: str
    plant: Plant | None = None
    verify_says: str = ""


def both(*plants: Plant) -> Plant:
    return lambda f: [plant(f) for plant in plants]


def put(path: str, value: Any) -> Change:
    """Set what lies at a dotted path."""

    def change(inner: Any) -> None:
        *above, last = (int(name) if name.lstrip("-").isdigit() else name for name in path.split("."))
        for name in above:
            inner = inner[name]
        inner[last] = value

    return change


def edit(what: str, change: Change) -> Plant:
    return lambda f: f.edit(what, change)


def write(what: str, path: str, data: bytes | None) -> Plant:
    return lambda f: f.write(what, path, data)


def text(what: str, path: str, old: bytes, new: bytes) -> Plant:
    return lambda f: f.edit_text(what, path, old, new)


def rows(what: str, path: str, old: bytes, new: bytes) -> Plant:
    return lambda f: f.edit_rows(what, path, lambda data: data.replace(old, new, 1))


def report(change: Change) -> Plant:
    return lambda f: f.edit_json("report", "report.json", change)


def review(change: Change) -> Plant:
    return lambda f: f.edit_json("judge", "review.json", change)


def withheld(change: Change) -> Plant:
    return lambda f: f.edit_json("copy", "withheld.json", change)


def entry(what: str, change: Change) -> Plant:
    return lambda f: change(f.entry(what))


def falsely_signed(what: str) -> Plant:
    return lambda f: f.falsely_signed.append(f.entry(what))


def member(prefix: str, change: Callable[[bytes], bytes] | None) -> Plant:
    """Once all is signed, change or remove the first member of the zip whose name starts so."""

    def spoil(members: dict[str, bytes]) -> None:
        name = min(name for name in members if name.startswith(prefix))
        data = members.pop(name)
        if change:
            members[name] = change(data)

    return lambda f: f.after_signing.append(spoil)


def stored(what: str, path: str | None, change: Callable[[bytes], bytes] | None) -> Plant:
    """The same, for an object or one of its files."""
    return lambda f: member(place_of(f.file_address(what, path) if path else f.address(what)), change)(f)


def flip(data: bytes) -> bytes:
    return data[:-1] + bytes([data[-1] ^ 1])


def as_windows_text(data: bytes) -> bytes:
    return data.replace(b"\n", b"\r\n")


def false_signature(note: bytes) -> bytes:
    """Of the last line of a note."""
    start, signature = note.rsplit(b" ", 1)
    return start + b" " + b64encode(flip(b64decode(signature))) + b"\n"


REAL = [
    Case("format 1", "ok", "verification by a key named verifier.example.org: reproduced"),
    Case("whole", "ok", "originals are intact"),
    Case("reviewed", "ok", "reviewed by Invented example"),
    Case("sampled", "ok", "other draws in the log: 1"),
    Case("sampled", "ok", "other reviews in the log: 1"),
    Case("partial", "partial", "withheld: passenger-es, voucher-en, voucher-es"),
    Case("reviewed and partial", "partial", "reviewed by Invented example"),
    Case("withheld on request", "partial", "bikes-en"),
    Case("erased", "partial", "refund-en"),
    Case("erased and private", "partial", "refund-en"),
    Case("without its recording", "inconclusive", "is missing"),
    Case("judged", "ok", "not replayed"),
    Case("judged and partial", "partial", "fare-en"),
    Case("with originals", "ok", "originals are intact"),
    Case("with statements", "ok", "recheck by a key named lab.example.edu: borne_out"),
    Case("with statements", "ok", "reply by a key named lab.example.edu: confirmed, with 1 of its 1 parts"),
    Case("with a relayed reply", "ok", "reply by the auditor", verify_says="relayed"),
    Case("witnessed", "ok", "witness.example.org cosigned"),
    Case("rotated", "ok", "release"),
    Case("rotated, by the new key", "ok", "release"),
    Case("revoked", "inconclusive", "signed by a revoked key"),
    Case("after a revocation", "ok", "not replayed"),
    Case("after a revocation, by the old key", "inconclusive", "only a revoked key vouches"),
    Case("corrected", "ok", "The fares have changed"),
    Case("retracted", "failed", "retracts the run"),
    Case("command", "ok", "ok "),
    # The forger does no harm but what it is asked to do.
    Case("whole", "ok", "ok ", rows("dataset", "items.jsonl", b'"salt":"', b'"salt":"0')),
    Case("reviewed", "ok", "ok ", text("judge", "review.json", b"{", b"{ ")),
    Case("partial", "partial", "withheld", withheld(lambda _: None)),
    Case("whole", "ok", "ok ", lambda f: f.rotate()),
]


def padding(count: int, at: int) -> Plant:
    """Entries of another series."""

    def plant(f: Forgery) -> None:
        for i in range(count):
            said = {"kind": "dataset", "subject": address_of(b"%d" % i), "series": OTHER, "about": None}
            f.entries.insert(at, f.entries[0] | {"statement": said})

    return plant


def by_a_stranger(f: Forgery) -> None:
    f.key = str(Key(f.origin, f.new_key()))


def retraction_in_another_series(f: Forgery) -> None:
    notice = f.put(encode_object("retraction", {"text": "Wrong", "replaced_by": None, "nonce": bytes(16)}))
    f.append("retraction", notice, f.address("run"))["statement"]["series"] = OTHER


def revocation(retired: bool, beyond: int) -> Plant:
    def plant(f: Forgery) -> None:
        f.rotate()
        old = f.signer
        f.rotate()
        f.change_key("revocation", {"key": old if retired else f.signer, "size": len(f.entries) + beyond, "time": 0})

    return plant


def rotation_back(f: Forgery) -> None:
    first = f.signer
    f.rotate()
    f.rotate(new=first)


def rotated_long_ago(f: Forgery) -> None:
    """In the second bundle of a long log."""
    later, f.entries = f.entries, f.entries[:1]
    padding(300, 0)(f)
    f.rotate()
    f.entries.append(f.entries[0] | {"key": f.signer})
    f.entries += [f.entries[-1]] * 8200 + [entry | {"key": f.signer} for entry in later]


def checkpoint_by_retired_key(f: Forgery) -> None:
    first = f.signer
    f.rotate()
    f.signer = first


def of_another_log(f: Forgery) -> None:
    f.key = str(Key("other.example.org", f.signer))


LOG = [
    Case("whole", "failed", "name is repeated", lambda f: f.repeated.update(runs=f.members["runs"])),
    Case("whole", "inconclusive", "empty or malformed", member("runs", lambda _: b"")),
    Case("whole", "failed", "origin is not the key's", of_another_log),
    Case(
        "whole",
        "inconclusive",
        "entry of a rotation is missing",
        both(rotated_long_ago, member("tile/entries/001", None)),
    ),
    Case("whole", "failed", "unsafe name", lambda f: f.members.update({"../up": b""})),
    Case("whole", "failed", "not signed by the key that holds", by_a_stranger),
    Case("rotated", "failed", "never held the log", by_a_stranger),
    Case("whole", "failed", "not signed by the key that holds", member("checkpoint", false_signature)),
    Case("whole", "failed", "checkpoint is malformed", member("checkpoint", lambda data: data[:-1])),
    Case("whole", "failed", "do not give the root", member("tile/0/", flip)),
    Case("whole", "failed", "does not match its tile", member("tile/entries/", flip)),
    Case("whole", "failed", "wrong length", member("tile/entries/", lambda data: data + b"\0")),
    Case("whole", "inconclusive", "is missing", member("tile/entries/", None)),
    Case("whole", "ok", "ok ", padding(300, 0)),
    Case("whole", "failed", "tile of level 1", both(padding(300, 0), member("tile/1/", flip))),
    Case("whole", "inconclusive", "is missing", both(padding(300, 0), member("tile/entries/000", None))),
    Case("whole", "ok", "ok ", both(padding(8200, 0), member("tile/entries/000", None))),
    Case("whole", "inconclusive", "is missing", both(padding(8200, 7), member("tile/entries/001", None))),
    Case("whole", "failed", "bad signature", falsely_signed("run")),
    Case("whole", "failed", "bad signature", falsely_signed("dataset")),
    Case("partial", "partial", "withheld", both(falsely_signed("release"), falsely_signed("copy"))),
    Case("whole", "ok", "ok ", member("checkpoint", as_windows_text)),
    Case("whole", "ok", "ok ", lambda f: member("checkpoint", lambda _: f.note(f.head() + b"extension\n"))(f)),
    Case("whole", "failed", "did not hold the log", lambda f: f.entry("run").update(key=f.new_key())),
    Case("whole", "inconclusive", "no entry logs the run", entry("run", put("statement.series", OTHER))),
    Case("whole", "inconclusive", "no entry logs the judge", lambda f: f.entries.remove(f.entry("judge"))),
    Case("whole", "failed", "retracts the run", retraction_in_another_series),
    Case("whole", "failed", "out of place", lambda f: f.rotate(root=OTHER)),
    Case("whole", "failed", "out of place", lambda f: f.rotate(size=1)),
    Case("whole", "failed", "not signed by its old key", lambda f: f.rotate(old_signature=bytes(64))),
    Case("whole", "failed", "not signed by its new key", lambda f: f.rotate(new_signature=bytes(64))),
    Case(
        "whole", "failed", "not from the key that held", both(lambda f: f.rotate(), lambda f: f.rotate(old=f.new_key()))
    ),
    Case("whole", "failed", "bad signature", both(lambda f: f.rotate(), falsely_signed("rotation"))),
    Case("whole", "failed", "returns to a retired key", rotation_back),
    Case("whole", "failed", "not signed by the key that holds", checkpoint_by_retired_key),
    Case("whole", "ok", "ok ", revocation(retired=True, beyond=0)),
    Case("whole", "failed", "names no retired key", revocation(retired=False, beyond=0)),
    Case("whole", "failed", "beyond its own index", revocation(retired=True, beyond=1)),
    Case("whole", "failed", "bad signature", both(revocation(retired=True, beyond=0), falsely_signed("revocation"))),
]


def witnessed(change: Change) -> Plant:
    def plant(f: Forgery) -> None:
        attachment = json.loads(f.members[WITNESSED])
        change(attachment["checkpoints"][0])
        f.members[WITNESSED] = json.dumps(attachment).encode()

    return plant


def stamped(make: Callable[[bytes], bytes]) -> Plant:
    def change(past: Any) -> None:
        past["tokens"].append(b64encode(make(past["note"].split("\n\n")[0].encode() + b"\n")).decode())

    return witnessed(change)


def note(change: Callable[[bytes], bytes]) -> Plant:
    return witnessed(lambda past: past.update(note=change(past["note"].encode()).decode()))


WITNESSES = [
    Case("witnessed", "failed", "cosignature of witness.example.org is false", note(false_signature)),
    Case("witnessed", "ok", "ok ", note(lambda n: b"".join(n.splitlines(keepends=True)[:-1]))),
    Case("witnessed", "failed", "another history", entry("series", put("time", 1))),
    Case("witnessed", "ok", "more than this copy", lambda f: f.entries.pop()),
    Case("witnessed", "failed", "breaks schemas/witnessed.json", witnessed(put("tokens", 1))),
    Case("witnessed", "inconclusive", "not of version 1", member(WITNESSED, lambda d: d.replace(b'n": 1', b'n": 2'))),
    Case("witnessed", "ok", "a time token covers", stamped(time_token)),
    Case("witnessed", "failed", "for another checkpoint", stamped(lambda _: time_token(b"other"))),
    Case("witnessed", "failed", "falsely signed", stamped(lambda head: flip(time_token(head)))),
]

LATER_VERSIONS = [
    Case("whole", "inconclusive", "bears on the run", lambda f: f.append("recall", OTHER, f.address("run"))),
    Case("whole", "inconclusive", "bears on the run", lambda f: f.append("recall", f.address("dataset"), OTHER)),
    Case("with originals", "inconclusive", "bears on the run", lambda f: f.append("recall", OTHER, f.address("plan"))),
    Case("whole", "inconclusive", "bears on the run", lambda f: f.append("recall", OTHER)),
    Case("whole", "ok", "is of a later version", lambda f: f.append("recall", OTHER, OTHER)),
    Case("whole", "inconclusive", "not of version 1", lambda f: f.append("plan", OTHER, OTHER).update(version=2)),
    Case("whole", "inconclusive", "change of key", lambda f: f.append("rotation", OTHER, None, False).update(more=1)),
    Case("whole", "inconclusive", "not as version 1", edit("run", put("more", 1))),
    Case("whole", "inconclusive", "not as version 1", lambda f: f.edit("dataset", put("version", 2), whole=True)),
    Case("whole", "inconclusive", "not as version 1", edit("harness", put("recipe", "later"))),
    Case("whole", "inconclusive", "rules version 3", edit("harness", put("recipe.builtin.rules", 3))),
    Case("partial", "inconclusive", "not as version 1", edit("release", put("more", 1))),
]


def encoded(old: bytes, new: bytes) -> Plant:
    """Change the bytes of the run object."""
    return lambda f: f.replace(f.address("run"), f.members[place_of(f.address("run"))].replace(old, new))


OBJECTS = [
    Case("whole", "failed", "wrong hash", stored("recording", "responses.jsonl", flip)),
    Case("whole", "failed", "wrong hash or size", edit("dataset", put("files.0.size", 1))),
    Case("whole", "inconclusive", "responses.jsonl is missing", stored("recording", "responses.jsonl", None)),
    Case("whole", "inconclusive", "is missing", stored("series", None, None)),
    Case("partial", "partial", "not in this copy", stored("release", None, None)),
    Case("partial", "failed", "wrong hash", stored("release", None, flip)),
    Case("corrected", "ok", "not in this copy", stored("correction", None, None)),
    Case("corrected", "failed", "wrong hash", stored("correction", None, flip)),
    Case("whole", "inconclusive", "other line ends", stored("recording", "responses.jsonl", as_windows_text)),
    Case("whole", "inconclusive", "no recipe", edit("harness", put("recipe", None))),
    Case("whole", "inconclusive", "runs is missing", member("runs", None)),
    Case("rotated", "inconclusive", "is missing", stored("rotation", None, None)),
    Case("whole", "failed", "wrong hash", both(stored("dataset", None, None), stored("judge", "judge.json", flip))),
    Case("whole", "failed", "one encoding", encoded(b"version\x01", b"version\x18\x01")),
    Case("whole", "failed", "key is not text", encoded(b"\x64seed", b"\x01")),
    Case("whole", "failed", "not DAG-CBOR", encoded(b"seed\xf6", b"seed\xf7")),
    Case("whole", "failed", "not CBOR", encoded(b"version\x01", b"version")),
    Case("command", "failed", "bad path", edit("harness", put("recipe.command.outputs", ["../out"]))),
    Case("command", "inconclusive", "not an input", edit("run", lambda run: run["objects"].pop("judge"))),
    Case("command", "failed", "not one file", write("judge", "more", b"more")),
    Case("whole", "failed", "is not a dataset", lambda f: f.edit("dataset", put("kind", "judge"), whole=True)),
    Case("whole", "failed", "out of order", edit("dataset", lambda tree: tree["files"].reverse())),
    Case("whole", "failed", "bad path", write("recording", "../up", b"up")),
    Case("whole", "failed", "has a recipe", edit("dataset", put("recipe", "plumbline"))),
    Case("whole", "inconclusive", "lacks a harness or a report", edit("run", lambda run: run["objects"].pop("report"))),
    Case("command", "failed", "repeats a JSON key", text("recording", "responses.jsonl", b"{", b'{"id": "x", ')),
    Case("command", "ok", "ok ", write("harness", "own.json", b'{"a": 1, "a": 2}')),
    Case("command", "failed", "another report", text("report", "out/report.md", b"FAIL", b"PASS")),
    Case("command", "failed", "the replay exits with 1", edit("run", put("exit_code", 0))),
]

REPORT = [
    Case("whole", "inconclusive", "lacks an input", edit("run", lambda run: run["objects"].pop("judge"))),
    Case("whole", "failed", "harness has files", write("harness", "more", b"more")),
    Case("whole", "failed", "other files than the grader writes", write("report", "more", b"more")),
    Case("whole", "failed", "judge.json is not strict", text("judge", "judge.json", b"{", b'{"model": null,')),
    Case("whole", "failed", "key is repeated", text("report", "report.json", b"{", b'{"verdict": "PASS",')),
    Case("whole", "failed", "breaks schemas/report.json", report(put("suites", []))),
    Case("whole", "failed", "another target", report(put("target", "other"))),
    Case("whole", "failed", "another provenance", report(put("provenance.dataset", OTHER.hex()))),
    Case("whole", "failed", "another provenance", edit("run", put("seed", 2))),
    Case("whole", "failed", "does not follow from its suites", report(put("verdict", "PASS"))),
    Case("whole", "failed", "exit code", edit("run", put("exit_code", 0))),
    Case("whole", "failed", "another verdict", edit("run", put("scores.verdict", "PASS"))),
    Case("judged", "failed", "another judge", edit("run", put("scores.judge", "lexical"))),
    Case("whole", "failed", "other suites", edit("run", lambda run: run["scores"]["suites"].pop())),
    Case("whole", "failed", "differ from the report", edit("run", put("scores.suites.1.ci", [0.0, 1.0]))),
    Case("whole", "failed", "differ from the report", edit("run", put("scores.suites.1.hard_failures", 0))),
    Case("reviewed", "failed", "differ from the report", edit("run", put("scores.suites.1.score", 1.0))),
    Case("whole", "failed", "sensitive.json is malformed", text("report", "sensitive.json", b"true", b"false")),
]

ROWS = [
    Case("whole", "failed", "items.jsonl does not give", text("dataset", "items.jsonl", b'"salt":"', b'"salt":"0')),
    Case("whole", "failed", "responses.jsonl does not give", write("recording", "rows.digest", b"0" * 64 + b"\n")),
    Case("judged", "failed", "judgments.jsonl does not give", write("judge", "judgments.digest", b"0" * 64 + b"\n")),
    Case("reviewed", "failed", "review.jsonl does not give", text("judge", "review.jsonl", b'"salt":"', b'"salt":"0')),
    Case("whole", "ok", "ok ", write("recording", "rows.digest", None)),
    Case("whole", "failed", "no judgments.jsonl is sealed", write("judge", "judgments.digest", b"0" * 64 + b"\n")),
    Case("whole", "failed", "key is repeated", rows("recording", "responses.jsonl", b"{", b'{"response":"No.",')),
    Case("whole", "failed", "not strict JSON", rows("recording", "responses.jsonl", b"\n", b"\n\n")),
    Case("whole", "failed", "not strict JSON", rows("recording", "responses.jsonl", b"single", b"\xff")),
    Case(
        "whole",
        "ok",
        "ok ",
        lambda f: f.write("recording", "responses.jsonl", f.read("recording", "responses.jsonl")[:-1]),
    ),
    Case("whole", "failed", "unknown field", rows("dataset", "items.jsonl", b"{", b'{"more":1,')),
    Case("whole", "failed", "or lacks one", rows("dataset", "items.jsonl", b'"lang":"en",', b"")),
    Case("whole", "failed", "unknown field", text("dataset", "sources.jsonl", b"{", b'{"more":1,')),
    Case(
        "with originals", "failed", "unknown field", rows("recording", "responses.jsonl", b's":[{', b's":[{"more":1,')
    ),
    Case("whole", "failed", "repeats an id", rows("recording", "responses.jsonl", b"fare-es", b"fare-en")),
    Case("judged", "failed", "no header", rows("judge", "judgments.jsonl", b"{", b'{"id":"fare-en",')),
    Case("whole", "failed", "the judge holds a file", write("judge", "more", b"more")),
    Case("whole", "ok", "ok ", write("dataset", "more", b"more")),
    Case("whole", "failed", "manifest.json", write("recording", "manifest.json", b"{}")),
]


def copied_lines(change: Change) -> Plant:
    def plant(f: Forgery) -> None:
        change(lines := f.read("copy", ANSWERS).splitlines(keepends=True))
        f.write("copy", ANSWERS, b"".join(lines))

    return plant


def second_copy(f: Forgery) -> None:
    """A later copy that withholds more is not the one to use, so it does not matter that it is false."""
    first = f.members[place_of(f.address("copy"))]
    entries = len(f.entries)
    withheld(lambda w: w["items"].append(w["items"][0] | {"id": "zzz"}))(f)
    f.append("report", f.put(first), f.address("run"))
    f.entries.insert(f.entries.index(f.entry("release")), f.entries.pop(entries))


def unsealed_file(f: Forgery) -> None:
    f.write("copy", "judge/review.jsonl", b"")
    withheld(lambda w: w["items"][0]["lines"].append({"file": "review", "at": 0, "hash": OTHER.hex()}))(f)


def published_and_withheld(listed: Any) -> None:
    listed["items"][0]["id"] = "bikes-en"


PARTIAL = [
    Case("partial", "failed", "sealed digest", text("copy", ANSWERS, b'"salt":"', b'"salt":"0')),
    Case("partial", "failed", "sealed digest", copied_lines(lambda lines: lines.reverse())),
    Case("partial", "failed", "left empty", copied_lines(lambda lines: lines.pop(0))),
    Case("partial", "failed", "sealed digest", withheld(put("items.0.lines.0.hash", OTHER.hex()))),
    Case("judged and partial", "failed", "sealed digest", text("copy", "judge/judgments.jsonl", b"{", b"{ ")),
    Case("reviewed and partial", "failed", "sealed digest", text("copy", "judge/review.jsonl", b"{", b"{ ")),
    Case("partial", "failed", "used twice", withheld(put("items.0.lines.0.at", 14))),
    Case("partial", "failed", "left empty", withheld(put("items.0.lines.0.at", 99))),
    Case("partial", "failed", "out of order", withheld(lambda w: w["items"].reverse())),
    Case("partial", "failed", "breaks schemas/withheld.json", withheld(put("items", []))),
    Case("partial", "failed", "breaks schemas/withheld.json", withheld(put("items.0.cause", "none"))),
    Case("partial", "inconclusive", "not of version 1", withheld(put("version", 2))),
    Case(
        "partial",
        "failed",
        "wrong number",
        withheld(lambda w: w["items"][0]["lines"].append(w["items"][1]["lines"].pop())),
    ),
    Case("partial", "failed", "wrong number", withheld(lambda w: w["items"][0]["lines"].pop(0))),
    Case("partial", "failed", "not those that lose a line", write("copy", "judge/review.jsonl", b"")),
    Case("partial", "inconclusive", "which is not sealed", unsealed_file),
    Case("partial", "failed", "no rows.digest is sealed", write("recording", "rows.digest", None)),
    Case("partial", "failed", "row of a withheld item", withheld(published_and_withheld)),
    Case("partial", "failed", "wrong hash", stored("copy", ANSWERS, flip)),
    Case("partial", "inconclusive", "is missing", stored("copy", ANSWERS, None)),
    Case("partial", "inconclusive", "is missing", lambda f: f.entries.remove(f.entry("copy"))),
    Case("partial", "partial", "voucher-es\n", second_copy),
    Case("with every item withheld", "inconclusive", "no answer is left"),
    Case("partial", "partial", "withheld", entry("copy", put("statement.series", OTHER))),
]


def reviews(f: Forgery) -> Any:
    return json.loads(f.read("judge", "review.json"))


def moved(find: Callable[[Forgery], bytes], to_end: bool = True) -> Plant:
    """Move the entry of an object to the end of the log, or else drop it."""

    def plant(f: Forgery) -> None:
        [found] = (entry for entry in f.entries if entry["statement"]["subject"] == find(f))
        f.entries.remove(found)
        f.entries += [found] if to_end else []

    return plant


def draw(f: Forgery) -> bytes:
    return draw_address(reviews(f)["run"], reviews(f)["sample"])


def draw_before_the_recording(f: Forgery) -> None:
    [drawn] = (entry for entry in f.entries if entry["statement"]["subject"] == draw(f))
    f.entries.remove(drawn)
    padding(8200, 0)(f)
    f.entries.insert(0, drawn)
    member("tile/entries/000", None)(f)


def draw_another_pass(report: Any) -> None:
    items = report["suites"][0]["items"]
    drawn = next(item for item in items if "added" not in item)
    for item in items:
        if item.pop("added", False):
            drawn["added"] = True


SMOKE = b'{"suite":"smoke","reviewer":0,"verdict":"pass"}'
REVIEWS = [
    Case("reviewed", "failed", "not the run that the review names", review(put("machine_run.exit_code", 0))),
    Case("reviewed", "failed", "another own_system", edit("run", put("own_system", True))),
    Case("reviewed", "failed", "another seed", edit("run", put("seed", 1))),
    Case("reviewed", "failed", "another judge", text("judge", "judge.json", b"{", b"{ ")),
    Case("reviewed", "failed", "no entry logs the draw", review(put("sample", 5))),
    Case("reviewed", "failed", "no entry logs the draw", moved(draw, to_end=False)),
    Case("reviewed", "failed", "no entry logs the draw", moved(draw)),
    Case("reviewed", "failed", "no entry logs the review", entry("judge", put("statement.about", None))),
    Case("reviewed", "failed", "no entry logs the machine's run", moved(lambda f: bytes.fromhex(reviews(f)["run"]))),
    Case("reviewed", "failed", "no entry logs the draw", draw_before_the_recording),
    Case("reviewed", "failed", "not distinct", review(put("reviewers", ["Invented example"] * 2))),
    Case("reviewed", "failed", "unknown field", review(put("more", 1))),
    Case("reviewed", "failed", "no listed reviewer", rows("judge", "review.jsonl", b'"reviewer":0', b'"reviewer":1')),
    Case("reviewed and partial", "failed", "no listed reviewer", withheld(put("items.0.verdicts.0.reviewer", 1))),
    Case("reviewed", "failed", "two verdicts", rows("judge", "review.jsonl", SMOKE, SMOKE + b"," + SMOKE)),
    Case("reviewed", "failed", "only some of a review's files", write("judge", "review.json", None)),
    Case("reviewed", "ok", "reviewed by", write("judge", "rows.digest", None)),
    Case("reviewed", "failed", "tells of another review", report(put("review.reviewers", ["Someone else"]))),
    Case("reviewed", "failed", "not drawn in order", report(draw_another_pass)),
    Case(
        "whole",
        "failed",
        "claims a review",
        report(put("review", {"run": OTHER.hex(), "sample": None, "reviewers": ["A"], "shared": 0, "unanimous": 0})),
    ),
]


def statement(change: Change, after_signing: Change = lambda _: None, logged: bool = True) -> Plant:
    """Sign the outsider's attestation again with a new key, and log that or hand it over."""

    def plant(f: Forgery) -> None:
        envelope = json.loads(f.body(f.said("attestation")[0]["subject"])["envelope"])
        said, key = json.loads(b64decode(envelope["payload"])), f.new_key()
        said["predicate"]["verifier"] = str(Key("other.example.edu", key))
        change(said)
        payload = json.dumps(said).encode()
        signature = f.secrets[key].sign(signed_message(envelope["payloadType"], payload))
        envelope["payload"] = urlsafe_b64encode(payload).decode()
        envelope["signatures"] = [{"keyid": "", "sig": urlsafe_b64encode(signature).decode()}]
        after_signing(envelope)
        data = json.dumps(envelope).encode()
        if logged:
            f.append("attestation", f.put(encode_object("attestation", {"envelope": data})), f.address("run"))
        else:
            f.handed_over.append(data)

    return plant


def spoilt(change: Change) -> Plant:
    return statement(lambda _: None, change)


def seventeenth(envelope: Any) -> None:
    envelope["signatures"][:0] = [{"keyid": "", "sig": b64encode(bytes(64)).decode()}] * 16


def hand_over_the_reply(f: Forgery) -> None:
    f.handed_over.append(b"\n".join(f.body(said["subject"])["envelope"] for said in f.said("attestation")[2:]))
    del f.entries[-2:]


def damaged_original(f: Forgery) -> None:
    tree = next(s["subject"] for s in f.said("dataset", about=f.address("run")))
    member(place_of(next(file["address"] for file in f.body(tree)["files"] if file["path"] == "salt")), flip)(f)


OUTSIDER, NOTHING = "other.example.edu", "counts for nothing"
FALSE_KEY = "other.example.edu+00000000+" + b64encode(b"\x01" + OTHER).decode()
STATEMENTS = [
    Case("with statements", "ok", f"a key named {OUTSIDER}", statement(lambda _: None), OUTSIDER),
    Case("with statements", "ok", f"a key named {OUTSIDER}", statement(lambda _: None, logged=False), OUTSIDER),
    Case("with statements", "ok", "with 1 of its 1 parts", hand_over_the_reply, "Thank you"),
    Case("with statements", "ok", "with 0 of its 1 parts", stored("attestation", None, None)),
    Case("with statements", "ok", "another run", statement(put("subject.0.digest.blake3", OTHER.hex())), NOTHING),
    Case("with statements", "ok", "breaks schemas/attestation.json", statement(put("predicate", {})), NOTHING),
    Case("with statements", "ok", "another payload type", spoilt(put("payloadType", "text/plain")), NOTHING),
    Case("with statements", "ok", "not signed by the key", spoilt(put("signatures.0.sig", "A" * 86 + "==")), NOTHING),
    Case("with statements", "ok", "not signed by the key", spoilt(seventeenth), NOTHING),
    Case("with statements", "ok", "key is malformed", statement(put("predicate.verifier", FALSE_KEY)), NOTHING),
    Case("whole", "ok", "originals does not count", damaged_original),
]

CASES = {
    "real": REAL,
    "log": LOG,
    "witnesses": WITNESSES,
    "later": LATER_VERSIONS,
    "objects": OBJECTS,
    "report": REPORT,
    "rows": ROWS,
    "partial": PARTIAL,
    "reviews": REVIEWS,
    "statements": STATEMENTS,
}
