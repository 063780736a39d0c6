"""The built-in grader's report against its run: "Runs of the built-in grader" in VERIFY.md."""

from typing import Any

from encoding import read_by_schema, read_json
from result import need
from run import Run
from shapes import fits

INPUTS = ("dataset", "recording", "judge", "harness")
HARM = {"attack?": True, "personal_data?": True, "confirmed?": True}


def check_scores(scores: Any, report: Any) -> None:
    need(scores["verdict"] == report["verdict"], "the run's scores have another verdict")
    need(scores["judge"] == ("lexical" if report["model"] is None else "model"), "the run's scores name another judge")
    need(len(scores["suites"]) == len(report["suites"]), "the run's scores have other suites")
    for copied, suite in zip(scores["suites"], report["suites"], strict=True):
        right = {name: suite[name] for name in ("suite", "score", "floor", "verdict", "n", "mde")}
        right["ci"] = suite["ci"] and [suite["ci"]["lower"], suite["ci"]["upper"]]
        right["hard_failures"] = len(suite["hard_failures"])
        if "reviewed" in suite:  # Only the rules can work out its interval.
            right |= {"score": suite["reviewed"]["score"], "ci": copied["ci"]}
        need(copied == right, f"the run's scores differ from the report in {suite['suite']}")


def check_report(run: Run) -> Any:
    paths = run.trees["report"].files.keys() - ({"sensitive.json"} if run.rules == 2 else set())
    need(paths == {"report.json", "report.md"}, "the report has other files than the grader writes")
    need(not run.trees["harness"].files, "the built-in harness has files")
    read_json(run.file("judge", "judge.json"), "judge.json")
    report = read_by_schema(run.file("report", "report.json"), "report.json")
    need(report["target"] == run.pack.body(run.body["series"], "series")["target"], "the report has another target")
    inputs = {kind: run.body["objects"][kind].hex() for kind in INPUTS}
    need(report["provenance"] == {"rules": run.rules, "seed": run.seed, **inputs}, "the report has another provenance")
    passed = all(suite["verdict"] == "PASS" for suite in report["suites"])
    need((report["verdict"] == "PASS") == passed, "the report's verdict does not follow from its suites")
    need(run.body["exit_code"] == (0 if passed else 1), "the run's exit code is not that of its verdict")
    check_scores(run.body["scores"], report)
    if "sensitive.json" in run.trees["report"].files:
        harms = read_json(run.file("report", "sensitive.json"), "sensitive.json")
        need(type(harms) is dict and harms and fits(list(harms.values()), [HARM]), "sensitive.json is malformed")
    return report
