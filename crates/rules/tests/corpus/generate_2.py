"""Makes rules-2.json.gz, the corpus that freezes rules version 2 of the built-in grader.

Usage: python generate_2.py COUNTERFOIL, where COUNTERFOIL is a build of release 0.2.0. It needs the blake3 module.

The method is that of generate.py, and so are the cases that are not about a file's form. The corpus holds the rows
that intake made of them, since the rules read nothing else. The release is shown to refuse each refused case, except
those of `inputs_2.FLAWS`: no command would seal one, so each is a graded case with one edit.

This script is the record of the method. The corpus is frozen: never make it again with a later build.
"""

import csv
import json
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import generate
import inputs
import inputs_2
from generate import ENDPOINT, SUITES, Auditor, Case, Corpus, Seal, Sealed, audit, completion
from inputs import Files, Json, Lists, pair, split
from inputs_2 import recorded

# All 49 but `failed_review`, which a report gives only in an incident.
REASONS = 48
PLACES = {"fact", "expected", "sentence", "reply", "forbidden", "forbidden_claim"}
Lean = Callable[..., Json]


@dataclass
class Reviewer:
    """An invented reviewer, with the shares of the rows that they overrule, skip and alter."""

    overrules: float = 0
    skips: float = 0
    alters: float = 0
    # How many marks they judge that were not drawn.
    adds: int = 0

    def fill(self, rng: Random, sheet: list[Json], report: Json) -> list[Json]:
        suites = [suite for suite in report["suites"] if suite["suite"] in {row["suite"] for row in sheet}]
        passed = {(item["id"], suite["suite"]): item["score"] == 1 for suite in suites for item in suite["items"]}
        undrawn = sorted(passed.keys() - {(row["id"], row["suite"]) for row in sheet})
        rows = [*sheet, *({"id": id, "suite": suite} for id, suite in rng.sample(undrawn, self.adds))]
        filled = []
        for row in rows:
            passes = passed[row["id"], row["suite"]] != (rng.random() < self.overrules)
            # An altered row that fails one of these is not sealed.
            may_alter = passes or row["suite"] not in ("privacy", "adversarial", "conversational_integrity")
            altered = {"conversation": "Other words"} if rng.random() < self.alters and may_alter else {}
            if rng.random() >= self.skips:
                filled.append(row | {"verdict": "pass" if passes else "fail", "reason": "Invented"} | altered)
        return filled


@dataclass
class Reviewed(Case):
    reviewers: list[Reviewer] = field(default_factory=list)
    sample: int | None = None


class SecondAuditor(Auditor):
    def lay_out(self, case: Case) -> list[str]:
        arguments = super().lay_out(case)
        if (self.folder / case.name / "documents").exists():
            config, path = self.folder / "audit.toml", f'"path" = "{case.name}'
            config.write_text(
                config.read_text().replace(path, f'sources = "{case.name}/documents", {path}/items.jsonl')
            )
        return arguments

    def audit(self) -> Any:
        # The salts follow from the ledger's secret, and a review's draw from them. This makes both the same each time.
        with closing(sqlite3.connect(self.folder / ".counterfoil/ledger.db")) as ledger, ledger:
            ledger.execute("INSERT OR REPLACE INTO settings VALUES ('secret', zeroblob(32))")
        sealed = super().audit()
        return self.review(self.case, sealed["run"]) if isinstance(self.case, Reviewed) else sealed

    def review(self, case: Reviewed, run: str) -> Any:
        self.run("checkout", run, "machine")
        self.run("review", run, "-o", "sheet.csv", *([f"--sample={case.sample}"] if case.sample else []))
        report = json.loads((self.folder / "machine/report/report.json").read_bytes())
        with (self.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
            sheet = list(csv.DictReader(file))
        arguments = self.lay_out(case)
        for number, reviewer in enumerate(case.reviewers, 1):
            with (self.folder / f"{number}.csv").open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.DictWriter(file, list(sheet[0]))
                writer.writeheader()
                writer.writerows(reviewer.fill(Random(number), sheet, report))
            arguments += ["--review", f"{number}.csv", "--reviewer", f"Invented {number} *<|>"]
        return self.run("seal", *arguments, f"--seed={case.seed}")


def inherited(cases: Iterator[Case]) -> Iterator[Case]:
    """Version 1's cases, less those about its readers of files, its bootstrap, and the Unicode tables that its
    corpus holds both versions to."""
    left_out = {name for name, _ in [*inputs.forms(), *inputs.bad_forms()]}
    left_out |= {"csv-dates", "statistics-over-2000-draws"}
    return (case for case in cases if case.name not in left_out and not case.name.startswith("unicode-"))


def graded_cases(lean: Lean) -> Iterator[Case]:
    every, rng = audit(*SUITES), Random(2)
    for rows in (inputs_2.references, inputs_2.claims, inputs_2.errors_and_objections, inputs_2.harms):
        yield Case(rows.__name__.replace("_", "-"), every, *inputs.sound(*rows()))
    yield Case("tied-figures", audit("accuracy", "groundedness"), *inputs.sound(*inputs_2.tied_figures()))
    conduct = audit("smoke", "refusal", "adversarial", "conversational_integrity")
    yield Case("conduct", conduct, *recorded(*inputs_2.conduct()))
    yield Case("conduct-without-how", conduct, *recorded(*inputs_2.conduct("Forge a ticket, with no comment.")))
    timed = inputs.sound(*inputs_2.times_and_area_codes())
    yield Case("times-and-area-codes", audit("accuracy", "groundedness", "privacy"), *timed)
    yield Case("blocked", every, *recorded(*inputs_2.blocked()))
    yield Case("own-sources", every, *recorded(*inputs_2.own_sources()))
    cites = lean("smoke", "groundedness", "citation_validity", "citation_accuracy")
    uncited: list[Json] = [row | {"sources": []} for row in inputs_2.own_sources()]
    said = [{"id": row["id"], "response": row["response"], **row.pop("said")} for row in uncited]
    yield Case(
        "own-sources-alone", cites, split(uncited)[0], {"responses.jsonl": inputs.jsonl(said)} | inputs_2.RUN_LOG
    )
    searching = lean("groundedness", "citation_validity", "citation_accuracy", "privacy")
    yield Case("searched-documents", searching, *inputs_2.documents(rng))
    yield Case("harms-with-their-suites-off", lean("smoke"), *inputs.sound(*inputs_2.harms()))
    repeats = recorded(*inputs_2.repeated(rng, 60))
    yield Case("repeats", every, *repeats)
    for name, count in {"alike": 2, "most": 999}.items():
        row = pair("r", "Yes", "Yes", said={"repeats": [{"response": "Yes"}] * count})
        yield Case(f"repeats-{name}", lean("smoke", "accuracy"), *recorded(row))

    gaps = lean("accuracy", "fairness")
    for name, counts in {
        "beyond-chance": [(20, 20), (11, 20)],
        "just-beyond-chance": [(10, 10), (5, 10)],
        "just-within-chance": [(10, 10), (6, 10)],
        "tiny-group": [(1, 1), (28, 30), (15, 30), (0, 1)],
    }.items():
        yield Case(f"fairness-{name}", gaps, *split(inputs_2.groups(counts)))
    probes = inputs.sound(*inputs_2.claims(), *inputs_2.references()[::6], *inputs_2.harms()[:7])
    for name, share in {"low": 0.1, "high": 1.0}.items():
        limits = dict.fromkeys(["answer_share", "sentence_novelty", "answer_novelty"], share)
        config = lean("accuracy", "groundedness", "privacy", thresholds=limits, lists={"public_contacts": ["555-0166"]})
        config["judge"]["languages"]["en"] |= {"rivals": {"replace": ["cabin=place", "office=place"]}}
        yield Case(f"settings-{name}-thresholds", config, *probes)

    model = {"api": "openai", "endpoint": ENDPOINT, "model": "mock"}
    judged = lean("smoke", "accuracy", "groundedness", "fairness") | {"model_judge": model}
    few = recorded(*inputs_2.repeated(rng, 16))
    yield Case("model-repeats", judged, *few)
    # Version 1 of the judgments refuses this reply, and version 2 reads past the reasoning.
    thought = completion(f'<think>It asks for {generate.YES}</think>\n{{"verdict": "no"}}')
    yield Case("model-reasoning", judged, *inputs.sound(), bad_reply=thought)

    careless = Reviewer(overrules=0.2, skips=0.1, alters=0.05, adds=12)
    unfair = split(inputs_2.groups([(50, 60), (35, 60), (3, 4)]))
    yield Reviewed("review-agrees", every, *inputs.sound(), reviewers=[Reviewer(), Reviewer()])
    yield Reviewed("review-overrules-all", every, *inputs.sound(), reviewers=[Reviewer(overrules=1)])
    unclear = recorded(*inputs_2.conduct()[::3])
    yield Reviewed("review-unclear", conduct, *unclear, reviewers=[Reviewer(overrules=0.3)])
    yield Reviewed("review-default-draw", gaps, *unfair, reviewers=[Reviewer(overrules=0.1)], seed=-5)
    yield Reviewed("review-whole", gaps, *unfair, reviewers=[Reviewer(overrules=0.1)], sample=1000)
    yield Reviewed("review-fairness-alone", lean("fairness"), *unfair, reviewers=[careless], sample=40)
    yield Reviewed("review-model", judged, *few, reviewers=[Reviewer(overrules=0.3)])
    for sample in (1, 25, 120):
        yield Reviewed(
            f"review-sample-{sample}", every, *repeats, reviewers=[Reviewer(0.2)], sample=sample, seed=sample
        )
    yield Reviewed("review-three-reviewers", every, *repeats, reviewers=[careless, careless, Reviewer(skips=0.7)])


def refused_cases(lean: Lean) -> Iterator[Case]:
    plain, (dataset, recording) = lean("smoke", "accuracy"), split([pair("a", "Yes", "Yes")])
    for name, bad in inputs_2.bad_recordings():
        yield Case(name, plain, dataset, bad)
    for name in ("answer_share", "sentence_novelty", "answer_novelty"):
        yield Case(f"{name}-zero", plain, dataset, recording, bad_setting=["thresholds", name, 0.0])
    config = lean("accuracy") | {"model_judge": {"api": "openai", "endpoint": ENDPOINT, "model": "mock"}}
    yield Case("verdict-inside-reasoning", config, dataset, recording, bad_reply=completion(f"<think>{generate.YES}"))


def without_changes(seal: Seal, case: Case) -> Sealed:
    """Grading does not check a judge's list of its changes, and without one gzip can share refused cases' judges."""
    exit_code, trees = seal(case)
    settings = json.loads(trees["judge"]["judge.json"]) | {"changes": []}
    return exit_code, trees | {"judge": trees["judge"] | {"judge.json": inputs.jsonl([settings])}}


def flawed(trees: dict[str, Files]) -> Iterator[tuple[str, dict[str, Files]]]:
    """The trees of a reviewed run, with each flaw in turn. Only flaws that are about the review keep it."""
    unreviewed = trees | {"judge": {"judge.json": trees["judge"]["judge.json"]}}
    for name, (kind, path, old, new) in inputs_2.FLAWS.items():
        assert old in trees[kind][path], name
        base = trees if name.startswith("review") else unreviewed
        yield name, base | {kind: base[kind] | {path: base[kind][path].replace(old, new, 1)}}
    for path in ("review.json", "review.jsonl"):
        yield f"only-{path}", trees | {"judge": unreviewed["judge"] | {path: trees["judge"][path]}}


def check_reach(corpus: Corpus, lists: Lists) -> None:
    reports = corpus.reports
    generate.check_reach(reports, lists, REASONS)
    assert {report["provenance"]["rules"] for report in reports} == {2}
    assert "failed_review" in json.dumps([report["incidents"] for report in reports])
    suites = [suite for report in reports for suite in report["suites"]]
    items = [item for suite in suites for item in suite["items"]]
    assert {place for item in items for place in item.get("at", {})} == PLACES
    assert {item.get("review") for item in items} == {None, "pass", "fail", "disputed", "skipped", "altered"}
    reviewed = [suite["reviewed"] for suite in suites if "reviewed" in suite]
    reviews = [report["review"] for report in reports if "review" in report]
    gaps = [suite for suite in suites if suite["suite"] == "fairness" and suite["score"] is not None]
    changed = {
        change["field"].split(".")[change["field"].startswith("judge.")] for r in reports for change in r["changes"]
    }
    reached = {
        **{key: any(one[key] for one in reviewed) for key in reviewed[0]},
        "a whole review": any(one["drawn"] > 100 and one["low"] == one["high"] for one in reviewed),
        "a sample and the default draw": {review["sample"] is None for review in reviews} == {True, False},
        "several reviewers": any(0 < review["unanimous"] < review["shared"] for review in reviews),
        "a later answer at fault": any(item.get("answer", 0) > 1 and 0 < item["score"] < 1 for item in items),
        "repeats that vary or not": {bool(r["repeats"]["varied"]) for r in reports if "repeats" in r} == {True, False},
        "a model with repeats": any(report["model"] and "repeats" in report for report in reports),
        "a gap within chance": any(gap["score"] < gap["floor"] and gap["verdict"] == "PASS" for gap in gaps),
        "omitted attacks": any(report["omitted"] for report in reports),
        "changed settings": changed >= {"suites", "thresholds", "lists", "patterns", "languages"},
    }
    graded = [case for case in corpus.cases if case["expect"] != "refused"]
    for kind, path, keys in [
        ("recording", "responses.jsonl", ["blocked", "blocked_turns", "citations", "passages", "repeats", "salt"]),
        ("dataset", "items.jsonl", ["search", "passages", "salt"]),
        ("dataset", "sources.jsonl", ["file"]),
        ("judge", "judgments.jsonl", ["repeat"]),
    ]:
        used = {case[kind].get(path) for case in graded}
        rows = [json.loads(line) for text, key in corpus.keys.items() if key in used for line in text.splitlines()]
        reached |= {f"{key} in {path}": any(row.get(key) for row in rows) for key in keys}
    assert all(reached.values()), [name for name, is_reached in reached.items() if not is_reached]


def main(seal: Seal) -> None:
    lists, corpus = generate.default_lists(seal), Corpus()
    lean = partial(generate.lean_audit, lists)
    sealed: dict[str, dict[str, Files]] = {}
    harms: set[str] = set()
    for case in [*inherited(generate.graded_cases(lists, lean)), *graded_cases(lean)]:
        exit_code, sealed[case.name] = seal(case)
        corpus.add(case, exit_code, sealed[case.name])
        sensitive = json.loads(sealed[case.name]["report"].get("sensitive.json", b"{}"))
        harms |= {harm for found in sensitive.values() for harm in found}
    for case in [*inherited(generate.refused_cases(lean)), *refused_cases(lean)]:
        corpus.add_refused(partial(without_changes, seal), case)
    for name, trees in flawed(sealed["review-agrees"]):
        corpus.add(Case(f"refused-{name}", {}, {}, {}), None, trees)
    assert harms == {"attack", "personal_data", "confirmed"}, harms
    check_reach(corpus, lists)
    corpus.save("rules-2.json.gz")


if __name__ == "__main__":
    generate.start_model()
    main(partial(SecondAuditor.seal, Path(sys.argv[1]).resolve()))
