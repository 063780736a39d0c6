"""People's verdicts on the grader's marks: "Reviews" in VERIFY.md."""

from typing import Any

from blake3 import blake3
from encoding import encode_object, read_json
from pack import address_of
from result import need
from run import Run
from shapes import RUN, fits, uint

ADDED_FILES = {"review.json", "review.jsonl", "rows.digest"}
REVIEW = {"run": str, "machine_run": dict, "sample": (uint, None), "reviewers": [str]}


def run_from_json(run: Any) -> Any:
    """The body of a run, with addresses as bytes and with floats where the schema has them."""

    def real(value: Any) -> Any:
        return [real(end) for end in value] if type(value) is list else float(value) if type(value) is int else value

    suites = [s | {name: real(s[name]) for name in ("score", "floor", "ci", "mde")} for s in run["scores"]["suites"]]
    return run | {
        "series": bytes.fromhex(run["series"]),
        "plan": run["plan"] and bytes.fromhex(run["plan"]),
        "objects": {kind: bytes.fromhex(address) for kind, address in run["objects"].items()},
        "scores": run["scores"] | {"suites": suites},
    }


def draw_address(run: str, sample: int | None) -> bytes:
    draw = f'{{"run":"{run}","sample":{"null" if sample is None else sample}}}\n'.encode()
    file = {"path": "draw.json", "address": address_of(draw), "size": len(draw), "executable": False}
    return address_of(encode_object("report", {"files": [file], "folders": [], "recipe": None}))


def check_verdicts(verdicts: list[Any], reviewers: list[str]) -> None:
    """The verdicts on one item."""
    need(all(0 <= v["reviewer"] < len(reviewers) for v in verdicts), "a verdict is by no listed reviewer")
    need(len({(v["suite"], v["reviewer"]) for v in verdicts}) == len(verdicts), "a reviewer has two verdicts on a mark")


def check_same_evidence(run: Run, review: Any) -> None:
    machine = run_from_json(review["machine_run"])
    address = address_of(encode_object("run", machine))
    need(fits(machine, RUN) and address.hex() == review["run"], "machine_run is not the run that the review names")
    for name in "series", "plan", "seed", "own_system":
        need(machine[name] == run.body[name], f"the review is of a run with another {name}")
    judge = run.trees["judge"].body
    unreviewed = judge | {"files": [file for file in judge["files"] if file["path"] not in ADDED_FILES]}
    objects = run.body["objects"] | {"judge": address_of(encode_object("judge", unreviewed))}
    for kind in "dataset", "recording", "harness", "judge":
        need(machine["objects"].get(kind) == objects[kind], f"the review is of a run with another {kind}")


def check_logged_in_order(run: Run, review: Any) -> list[str]:
    log, series, objects = run.log, run.body["series"], run.body["objects"]
    machine, recording, judge = bytes.fromhex(review["run"]), objects["recording"], objects["judge"]
    draw = draw_address(review["run"], review["sample"])

    def logged(what: str, before: int, kind: str, **fields: bytes) -> int:
        found = [entry.index for entry in log.find(kind, series=series, **fields) if entry.index < before]
        need(found, f"no entry logs {what}")
        return found[0]

    drawn = logged("the draw before the run", run.index, "report", subject=draw, about=recording)
    logged("the review before the run", run.index, "judge", subject=judge, about=machine)
    logged("the machine's run before the draw", drawn, "run", subject=machine)
    others = {
        "draws": {entry.subject for entry in log.find("report", about=recording)} - {draw},
        "reviews": {entry.subject for entry in log.find("judge", about=machine)} - {judge},
    }
    return [f"other {what} in the log: {len(found)}" for what, found in others.items() if found]


def check_order_of_draw(run: Run, suite: Any) -> None:
    """Of each kind of mark, those that were drawn come first in the order that the recording fixes."""

    def rank(item: Any) -> bytes:
        text = f"review {run.seed} {suite['suite']} {item['id']}"
        return blake3(text.encode(), key=run.body["objects"]["recording"]).digest()

    marks = sorted((item for item in suite["items"] if item["score"] is not None), key=rank)
    for failed in None, "soft", "hard":
        drawn = ["review" in item and "added" not in item for item in marks if item.get("failed") == failed]
        need(drawn == sorted(drawn, reverse=True), f"the marks of {suite['suite']} were not drawn in order")


def check_review(run: Run, report: Any, verdicts: list[list[Any]]) -> list[str]:
    """`verdicts` has those of each item, published or withheld. Returns the findings."""
    held = ADDED_FILES & run.trees["judge"].files.keys()
    if not held:
        need("review" not in report, "the report claims a review that is not sealed")
        return []
    need({"review.json", "review.jsonl"} <= held, "the judge holds only some of a review's files")
    review = read_json(run.file("judge", "review.json"), "review.json")
    need(fits(review, REVIEW), "review.json has an unknown field, or lacks one")
    reviewers = review["reviewers"]
    need(0 < len(reviewers) == len(set(reviewers)), "the reviewers are none, or are not distinct")
    for of_item in verdicts:
        check_verdicts(of_item, reviewers)
    check_same_evidence(run, review)
    findings = check_logged_in_order(run, review)
    told = report.get("review", {})
    same = all(name in told and told[name] == review[name] for name in ("run", "sample", "reviewers"))
    need(same, "the report tells of another review")
    for suite in report["suites"]:
        if suite["suite"] != "fairness":  # It takes the verdicts on accuracy.
            check_order_of_draw(run, suite)
    return [f"reviewed by {', '.join(reviewers)}", *findings]
