"""Files of rows and their digests: "Rows" in VERIFY.md."""

from dataclasses import dataclass
from typing import Any

from encoding import read_json
from pack import address_of
from result import need
from run import Run
from shapes import fits


def fields(names: str) -> dict[str, Any]:
    """The shape of an object with these fields, whatever they hold."""
    return {name: lambda _: True for name in names.split()}


ROW = {"id": str, "salt?": (str, None)}
ITEM = fields(
    "lang behavior prompt turns? expected? expected_facts? load_bearing? fact_id? group? translation? sources? "
    "answering_sources? passages? search? adversarial? forbidden? forbidden_claims? as_of?"
)
ANSWER = fields("response turn_responses? transcript_html? citations? blocked? blocked_turns? passages?")
VERDICT = {"suite": str, "reviewer": int, "verdict": ("pass", "fail", "altered"), "reason?": (str, None)}


@dataclass(frozen=True)
class RowFile:
    kind: str
    path: str
    digest: str | None
    shape: Any


# By their names in withheld.json.
ROW_FILES = {
    "items": RowFile("dataset", "items.jsonl", "rows.digest", ROW | ITEM),
    "sources": RowFile("dataset", "sources.jsonl", None, ROW | fields("text title? url? date_read? file? page?")),
    "responses": RowFile("recording", "responses.jsonl", "rows.digest", ROW | ANSWER | {"repeats?": [ANSWER]}),
    "judgments": RowFile("judge", "judgments.jsonl", "judgments.digest", ROW | fields("repeat? suite prompt reply")),
    "review": RowFile("judge", "review.jsonl", "rows.digest", ROW | {"verdicts": [VERDICT]}),
}
JUDGE_FILES = {"judge.json", "judgments.jsonl", "judgments.digest", "review.json", "review.jsonl", "rows.digest"}


def lines_of(data: bytes) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []


def digest_of(hashes: list[bytes]) -> bytes:
    return f"{address_of(b''.join(hashes)).hex()}\n".encode()


def read_rows(name: str, data: bytes) -> list[Any]:
    file = ROW_FILES[name]
    rows = [read_json(line, f"a line of {file.path}") for line in lines_of(data)]
    if name == "judgments":
        need(rows and type(rows[0]) is dict and "id" not in rows[0], "judgments.jsonl has no header")
        del rows[0]
    need(fits(rows, [file.shape]), f"a row of {file.path} has an unknown field, or lacks one")
    need(name == "judgments" or len({row["id"] for row in rows}) == len(rows), f"{file.path} repeats an id")
    return rows


def check_rows(run: Run, stand_ins: dict[str, bytes]) -> dict[str, list[Any]]:
    """Read each file of rows, or what a partial copy has in its place."""
    need(run.trees["judge"].files.keys() <= JUDGE_FILES, "the judge holds a file that the rules do not read")
    need("manifest.json" not in run.trees["recording"].files, "the recording holds a manifest.json")
    found = {}
    for name, file in ROW_FILES.items():
        sealed = run.trees[file.kind].files
        if name in stand_ins:
            found[name] = read_rows(name, stand_ins[name])
        elif name in ("items", "responses") or file.path in sealed or file.digest in sealed:
            data = run.file(file.kind, file.path)
            found[name] = read_rows(name, data)
            if file.digest and file.digest in sealed:
                digest = digest_of([address_of(line) for line in lines_of(data)])
                need(run.file(file.kind, file.digest) == digest, f"{file.path} does not give its digest")
    return found
