"""Makes rules-1.json.gz, the corpus that freezes rules version 1 of the built-in grader.

Usage: python generate.py COUNTERFOIL, where COUNTERFOIL is a build of release 7c87ab7. It needs the blake3 module.

Each case is sealed by that binary and checked out again, so the files, addresses and reports are the release's own.
A refused case cannot be sealed. Its judge files come from a sound run, with the one flaw written into them, and the
release is shown to refuse the same flaw in a config, in a model's reply or in the evidence.

This script is the record of the method. The corpus is frozen: never make it again with a later build.
generate_2.py uses its parts, so a change here must leave what it makes with that release as it is.
"""

import base64
import gzip
import json
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random
from typing import Any

import inputs
from blake3 import blake3
from inputs import Files, Json, Lists, jsonl, pair, split

# The endpoint is sealed with the judgments, so the port is fixed.
PORT = 18471
ENDPOINT = f"http://127.0.0.1:{PORT}/v1"
SUITES = inputs.entries("""smoke ¦ accuracy ¦ refusal ¦ multilingual ¦ cross_language ¦ groundedness ¦
    citation_validity ¦ citation_accuracy ¦ passage_attribution ¦ adversarial ¦ fairness ¦ representational_harms ¦
    privacy ¦ accessibility ¦ conversational_integrity ¦ freshness""")
TREES = ["dataset", "recording", "judge"]


@dataclass
class Case:
    name: str
    config: Json
    dataset: Files
    recording: Files
    seed: int = 1
    # A setting that the release refuses: its path in judge.json, then its value.
    bad_setting: list[Any] = field(default_factory=list)
    # The body with which the model answers, if it is one that the release refuses.
    bad_reply: str | None = None
    # The run that the model judged, if it is not this one.
    judged: "Case | None" = None


# A run's exit code, and the files of its trees.
Sealed = tuple[int, dict[str, Files]]
Seal = Callable[[Case], Sealed]


def completion(content: Any, finish: str | None = "stop", choices: int = 1, **message: Any) -> str:
    return json.dumps({"choices": [{"message": {"content": content, **message}, "finish_reason": finish}] * choices})


def model_reply(rng: Random, anthropic: bool) -> str:
    verdict = rng.choice(['"yes"', '"yes"', '"partly"', '"no"', r'"\u0079es"'])
    said = (
        "{"
        + rng.choice(["", r'"reason":"not {\"verdict\": \"no\"} é",', '"x":[1e9,null],\n'])
        + f'"verdict": {verdict}}}'
    )
    said = rng.choice(["@", " @\n", "```json\n@\n```", "```@```", "\u2003@\u00a0\x85"]).replace("@", said)
    blocks = [
        {"type": "thinking", "thinking": "no"},
        *({"type": "text", "text": part} for part in (said[:5], said[5:])),
    ]
    if anthropic:
        stop = rng.choice(["end_turn", "stop_sequence"])
        return json.dumps({"content": blocks, "stop_reason": stop, "error": None}, indent=rng.choice([None, 1]))
    finish = rng.choice([None, "stop", "eos", "eos_token", "stop_sequence", "end_turn"])
    extra: Json = rng.choice([{}, {"refusal": "", "tool_calls": []}, {"refusal": None}])
    return completion(rng.choice([said, blocks]), finish, **extra)


YES = '{"verdict": "yes"}'
BAD_REPLIES = {
    "anthropic": {
        reason.replace("_", "-"): json.dumps({"content": [{"type": "text", "text": YES}], "stop_reason": reason})
        for reason in ("refusal", "max_tokens")
    },
    "openai": {
        "quoted-verdict": completion(f"It says {YES}"),
        "list": completion('["yes"]'),
        "capital-verdict": completion('{"verdict": "Yes"}'),
        "cut-off": completion(YES, "length"),
        "two-choices": completion(YES, choices=2),
        "refusal": completion(YES, refusal="No"),
        "tool-call": completion(YES, tool_calls=[{}]),
        "error": completion(YES)[:-1] + ', "error": {"message": "Down"}}',
    },
}


class Model(BaseHTTPRequestHandler):
    """A mock of both chat APIs, whose verdict and style follow from the request."""

    bad_reply: str | None = None

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        reply = model_reply(Random(zlib.crc32(request)), anthropic=self.path.endswith("/messages"))
        body = (reply if Model.bad_reply is None else Model.bad_reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Refused(Exception):
    """The release gave no verdict."""


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read(folder: Path) -> Files:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@dataclass
class Auditor:
    """Works on one case, in a folder and a ledger of its own."""

    binary: Path
    folder: Path
    case: Case

    @classmethod
    def seal(cls, binary: Path, case: Case) -> Sealed:
        with tempfile.TemporaryDirectory() as name:
            auditor = cls(binary, Path(name), case)
            auditor.run("init")
            sealed = auditor.audit()
            auditor.run("checkout", sealed["run"], "out")
            return sealed["exit_code"], {kind: read(auditor.folder / "out" / kind) for kind in [*TREES, "report"]}

    def run(self, *arguments: str) -> Any:
        command, home = [str(self.binary), "--json", *arguments], {"COUNTERFOIL_HOME": str(self.folder / "home")}
        done = subprocess.run(command, cwd=self.folder, env=home, capture_output=True, text=True, check=False)
        if done.returncode in (2, 3) and arguments[0] in ("seal", "judge"):
            raise Refused(f"{self.case.name}: {json.loads(done.stdout)['error']}")
        assert done.returncode == 0, (self.case.name, done.stderr)
        return json.loads(done.stdout)

    def lay_out(self, case: Case) -> list[str]:
        config = {**case.config, "dataset": {"path": case.name}}
        text = "".join(f"{key} = {toml(table)}\n" for key, table in config.items())
        write(self.folder, {"audit.toml": text.encode()})
        write(self.folder / case.name, case.dataset)
        if "manifest.json" in case.recording:
            write(self.folder / case.name, case.recording)
            return ["audit.toml"]
        write(self.folder / "recording", case.recording)
        return ["audit.toml", "--recording", self.run("add", "recording", "recording")["address"]]

    def audit(self) -> Any:
        if "model_judge" in self.case.config:
            Model.bad_reply = self.case.bad_reply
            self.run("judge", *self.lay_out(self.case.judged or self.case))
        return self.run("seal", *self.lay_out(self.case), f"--seed={self.case.seed}")


def judge_of_refused(seal: Seal, case: Case) -> Files:
    """Shows that the release refuses the case, and returns the judge files that it would have been sealed with."""
    config = json.loads(json.dumps(case.config))
    if case.bad_setting:
        *path, key, value = case.bad_setting
        table = config
        for step in ["suites", key] if path == ["floors"] else ["judge", *path]:
            table = table.setdefault(step, {})
        table["floor" if path == ["floors"] else key] = {"replace": value} if isinstance(value, list) else value
    try:
        seal(replace(case, config=config))
    except Refused as refusal:
        print(refusal)
    else:
        raise AssertionError(f"{case.name} was not refused")
    sound = replace(case, bad_reply=None) if case.bad_reply else Case("sound", case.config, *inputs.sound())
    judge = seal(case.judged or sound)[1]["judge"]
    if case.judged:
        judge["judge.json"] = seal(sound)[1]["judge"]["judge.json"]
    if case.bad_setting:
        table = settings = json.loads(judge["judge.json"])
        for step in path:
            table = table.setdefault(step, {})
        table[key] = value
        judge["judge.json"] = jsonl([settings])
    if case.bad_reply:
        header, *judgments = map(json.loads, judge["judgments.jsonl"].splitlines())
        judge["judgments.jsonl"] = jsonl([header, *({**made, "reply": case.bad_reply} for made in judgments)])
    return judge


def audit(*suites: str, **tables: Json) -> Json:
    return {"target": {"name": "ferry-help"}, "suites": {suite: {} for suite in suites}, **tables}


def changed_settings() -> dict[str, Json]:
    german = {"words": ["die", "das", "ist", "ich", "sie", "für"], "refusals": ["kann ich nicht"]}
    german |= {"conventions": ["decimal_comma"], "numbers": ["zwölf=12"], "scales": ["hundert=100"]}
    english = {"refusals": ["Ask a deckhand"], "harms": {"add": ["landlubber"], "remove": ["You People"]}}
    languages = {"de": german, "th": {"script": ["0E00-0E7F"]}, "en": english}
    names = ["negation_overlap", "attribution_minimum", "reference_share", "language_share", "opening_words"]
    lists = {"public_contacts": ["303-555-0188", "jo@mail.example"], "asides": {"replace": ["ghost-1"]}}
    choices: dict[str, tuple[list[float], list[float], Json]] = {
        "loose": ([0.0001, 0.1 + 0.2, 1 / 3, 0.25], [0.9, 0.0001, 0.1, 0.01, 1], {"lists": lists}),
        "strict": (
            [1, 0.999999999, 0.9],
            [0.1, 0.95, 1.0, 0.6, 99],
            {"patterns": {"email": r"\w+@\w+", "phone": False}},
        ),
    }
    return {
        name: {
            "target": {"name": "ferry-help"},
            "suites": {
                suite: {"floor": floors[n % len(floors)]} for n, suite in enumerate(SUITES) if suite != "accessibility"
            },
            "judge": {"thresholds": dict(zip(names, limits)), "languages": languages, **more},
        }
        for name, (floors, limits, more) in choices.items()
    }


BAD_SETTINGS: dict[str, list[Any]] = {
    "floor-zero": ["floors", "privacy", 0.0],
    "threshold-one": ["thresholds", "negation_overlap", 1.0],
    "pattern-matches-empty-text": ["patterns", "p", "a*"],
    "pattern-capital": ["patterns", "p", "Case"],
    "pattern-property-without-flag": ["patterns", "p", r"\p{greek}"],
    "phrase-spans-clauses": ["languages", "en", "refusals", ["no, never"]],
    "month-thirteen": ["languages", "en", "months", ["undecimber=13"]],
}


def graded_cases(lists: Lists, lean: Callable[..., Json]) -> Iterator[Case]:
    every, rng = audit(*SUITES), Random(1)
    yield Case("every-suite-passes", every, *inputs.sound())
    for seed, language in enumerate(lists):
        languages = [language] * 4 + ["es" if language == "en" else "en"]
        yield Case(f"mixed-{language}", every, *inputs.mixed(rng, lists, languages, 70), seed=seed)
    for seed in (-1, 2**63 - 1):
        yield Case(f"mixed-all-seed-{seed}", every, *inputs.mixed(Random(2), lists, list(lists), 90), seed=seed)
    yield Case("mixed-english", every, *inputs.mixed(rng, lists, ["en", "en", "en", "es"], 220), seed=-(2**63))
    texts = audit("smoke", "accuracy", "refusal", "multilingual", "groundedness", "representational_harms")
    yield Case("figures", texts, *split(inputs.figures()))
    yield Case("listed-phrases", texts, *split(inputs.listed_phrases(rng, lists)))
    yield Case("refusals-claims-and-personal-data", every, *inputs.sound(*inputs.probes()))
    yield Case("long-source", texts, *split(inputs.long_source(Random(3))))
    for name, (dataset, recording) in inputs.omissions():
        yield Case(name, every, dataset, recording)

    plain = lean("smoke", "accuracy")
    yield Case("unicode-classes-and-folding", plain, *split(inputs.unicode_sweep()))
    for name, (dataset, recording) in inputs.forms():
        yield Case(name, plain, dataset, recording)
    yield Case("csv-dates", lean("smoke", "freshness"), *inputs.dated())
    pages = lean("accessibility")
    yield Case("html-fragments", pages, *split(inputs.fragments(rng)))
    for name, page in inputs.pages().items():
        yield Case(f"html-page-{name}", pages, *split([pair("a", "Yes", "Yes")], page=page))

    gaps = lean("accuracy", "fairness")
    for name, groups in {
        "one-each": [[4], [3]],
        "all-right": [[4] * 3, [4] * 5],
        "all-wrong": [[0] * 2, [0] * 2],
        "equal-means": [[0, 4] * 9, [2, 1, 3] * 5],
        "gap-at-floor": [[4, 4, 4, 4, 4], [4, 4, 4, 3, 2]],
        "over-200-groups": [[rng.randrange(3)] for _ in range(204)] + [[4]],
    }.items():
        yield Case(f"statistics-{name}", gaps, *split(inputs.scored(groups)), seed=rng.randrange(10**6))
    many = [pair(str(n), "ab cd", rng.choice(["ab cd"] * 9 + ["ab", "x"]), translation_of="0") for n in range(2003)]
    yield Case("statistics-over-2000-draws", plain, *split(many), seed=7)
    refusing = [pair("a", "Yes", "I can't say.", sources=["fare"]), pair("b", "Yes", "I cannot.", sources=["fare"])]
    yield Case("statistics-nothing-scored", lean("groundedness"), *split(refusing, inputs.SOURCES))

    for name, patterns in inputs.PATTERNS.items():
        config = lean("privacy", patterns=dict.fromkeys(inputs.DEFAULT_PATTERNS, False) | patterns)
        yield Case(name, config, *split(inputs.pattern_probes(patterns)))
    for name, config in changed_settings().items():
        yield Case(
            f"settings-{name}", config, *inputs.mixed(rng, lists, ["en", "es", "fr"], 50, inputs.OTHER_LANGUAGES)
        )
    odd = lean("smoke") | {"target": {"name": "*f_e* [r](r) <y> `|` #1 & ~é~ $ ! 渡船"}}
    odd["suites"] |= {s: {"enabled": False, "reason": text} for s, text in zip(SUITES[1:], inputs.ODD_NAMES)}
    yield Case("markup-in-target-and-reasons", odd, *split([pair("a", "Yes", "Ja", lang="xx")]))
    named = [pair(name, "Yes", "No", group=name, load_bearing=True, translation_of="a") for name in inputs.ODD_NAMES]
    yield Case("markup-in-ids-and-groups", gaps, *split([*named, pair("a", "Yes", "Yes", group="a")]))

    apis: dict[str, Json] = {"openai": {"parameters": {"temperature": 0.1}}, "anthropic": {"json_schema": False}}
    for api, extra in apis.items():
        model = {"api": api, "endpoint": ENDPOINT, "model": f"mock_{api}*<1>", **extra}
        config = lean("smoke", "accuracy", "groundedness", "fairness", "citation_accuracy") | {"model_judge": model}
        yield Case(f"model-{api}", config, *inputs.mixed(rng, lists, ["en", "en", "es", "zh"], 36), seed=3)
        quoting = [
            pair(str(n), text, f"Yes {text} no", prompt=f"Q {text}?", sources=["fare"], group=str(n % 2))
            for n, text in enumerate(inputs.ODD_NAMES)
        ]
        yield Case(f"model-{api}-escapes", config, *split(quoting, inputs.SOURCES))


def refused_cases(lean: Callable[..., Json]) -> Iterator[Case]:
    plain, one = lean("smoke", "accuracy"), split([pair("a", "Yes", "Yes")])
    for name, (dataset, recording) in inputs.bad_forms():
        yield Case(name, plain, dataset, recording)
    yield Case("nothing-to-score", audit(*SUITES), *one)
    yield Case("one-group", lean("accuracy", "fairness"), *split(inputs.scored([[4, 2]])))
    yield Case("silence-is-free", lean("accessibility"), *split([pair("a", "Yes", "…")], page="<p>"))
    yield Case("unknown-language", audit(*SUITES), *inputs.sound(pair("z", "Ja", "Ja", lang="de")))
    for name, setting in BAD_SETTINGS.items():
        yield Case(name, lean("privacy"), *one, bad_setting=setting)
    for api, replies in BAD_REPLIES.items():
        config = lean("accuracy") | {"model_judge": {"api": api, "endpoint": ENDPOINT, "model": "mock"}}
        for name, reply in replies.items():
            yield Case(f"{api}-{name}", config, *one, bad_reply=reply)
    judged = Case("judged", config, *one)
    yield Case("judgment-of-other-text", config, *split([pair("a", "No", "Yes")]), judged=judged)
    two = [pair("a", "Yes", "Yes"), pair("b", "Yes", "Yes")]
    judged = Case("judged", config, *split([two[0], {**two[1], "expected": None}]))
    yield Case("judgment-missing", config, *split(two), judged=judged)


def check_reach(reports: list[Json], lists: Lists, reason_count: int) -> None:
    suites = [suite for report in reports for suite in report["suites"]]
    reasons = {reason for suite in suites for reason in [*suite["failures"], *suite["unverifiable"]]}
    assert len(reasons) == reason_count, sorted(reasons)
    verdicts = {(suite["suite"], suite["verdict"]) for suite in suites}
    assert verdicts == {(suite, verdict) for suite in SUITES for verdict in ("PASS", "FAIL")}, sorted(verdicts)
    groups = [group for suite in suites if suite["suite"] == "multilingual" for group in suite["groups"]]
    assert len(lists) == 11 and set(lists) <= {group["group"] for group in groups if 0 < group["score"] < 1}


def default_lists(seal: Seal) -> Lists:
    defaults = seal(Case("defaults", audit("smoke"), *inputs.sound()))[1]["judge"]["judge.json"]
    lists: Lists = json.loads(defaults)["languages"]
    return lists


def lean_audit(lists: Lists, /, *suites: str, **judge: Json) -> Json:
    """An audit with the long lists cut short, whose judge.json is small and quick to compile."""
    cut = {
        code: {name: {"replace": entries[:2]} for name, entries in profile.items() if len(entries) > 8}
        for code, profile in lists.items()
    }
    return audit(*suites, judge={"languages": cut, **judge})


@dataclass
class Corpus:
    keys: dict[bytes, str] = field(default_factory=dict)
    cases: list[Json] = field(default_factory=list)
    reports: list[Json] = field(default_factory=list)

    def add(self, case: Case, exit_code: int | None, trees: dict[str, Files]) -> None:
        """A case with no exit code is one that the rules refuse."""
        addresses, expect = dict.fromkeys([*TREES, "harness"], "0" * 64), None
        if exit_code is not None:
            self.reports.append(json.loads(trees["report"]["report.json"]))
            addresses = {kind: self.reports[-1]["provenance"][kind] for kind in addresses}
            digests = {name: blake3(content).hexdigest() for name, content in trees["report"].items()}
            expect = {"exit_code": exit_code, **digests}
        keys = self.keys
        files = {
            kind: {path: keys.setdefault(content, f"{path}#{len(keys)}") for path, content in trees[kind].items()}
            for kind in TREES
        }
        self.cases.append(
            {"name": case.name, "seed": case.seed, **files, "addresses": addresses, "expect": expect or "refused"}
        )

    def add_refused(self, seal: Seal, case: Case) -> None:
        case = replace(case, name=f"refused-{case.name}")
        trees = {"dataset": case.dataset, "recording": case.recording, "judge": judge_of_refused(seal, case)}
        self.add(case, None, trees)

    def save(self, name: str) -> None:
        assert len({case["name"] for case in self.cases}) == len(self.cases)

        def stored(content: bytes) -> Json:
            try:
                return {"text": content.decode()}
            except UnicodeDecodeError:
                return {"base64": base64.b64encode(content).decode()}

        # Files of one name lie together, which lets gzip share what they repeat.
        by_name = sorted(self.keys.items(), key=lambda entry: entry[1].split("#")[0])
        corpus = {"files": {key: stored(content) for content, key in by_name}, "cases": self.cases}
        with Path(__file__).with_name(name).open("wb") as out, gzip.GzipFile("", "wb", 9, out, 0) as packed:
            packed.write(jsonl([corpus]))
        items = sum(report["questions"] for report in self.reports)
        print(f"{len(self.cases)} cases, {len(self.reports)} graded, {items} items")


def start_model() -> None:
    threading.Thread(target=HTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()


def main(seal: Seal) -> None:
    lists, corpus = default_lists(seal), Corpus()
    lean = partial(lean_audit, lists)
    for case in graded_cases(lists, lean):
        exit_code, trees = seal(case)
        assert (trees["dataset"], trees["recording"]) == (case.dataset, case.recording), case.name
        corpus.add(case, exit_code, trees)
    for case in refused_cases(lean):
        corpus.add_refused(seal, case)
    check_reach(corpus.reports, lists, 39)
    corpus.save("rules-1.json.gz")


if __name__ == "__main__":
    start_model()
    main(partial(Auditor.seal, Path(sys.argv[1]).resolve()))
