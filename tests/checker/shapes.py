"""The CDDL files of schemas/, as values that `fits` can hold a decoded object to.

A type stands for its values, a tuple for a choice, a list of one shape for an array, and a dict for a map whose
keys with a `?` may be absent. A function is a test, and anything else stands for itself.
"""

import re
from collections.abc import Callable
from typing import Any


def fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, type):
        return type(value) is shape
    if isinstance(shape, tuple):
        return any(fits(value, choice) for choice in shape)
    if isinstance(shape, list):
        return type(value) is list and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        fields = {name.removesuffix("?"): inner for name, inner in shape.items()}
        required = {name for name in shape if not name.endswith("?")}
        named = type(value) is dict and required <= value.keys() <= fields.keys()
        return named and all(fits(item, fields[name]) for name, item in value.items())
    return bool(shape(value)) if callable(shape) else type(value) is type(shape) and value == shape


def sized(length: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is bytes and len(value) == length


def uint(value: Any) -> bool:
    return type(value) is int and value >= 0


def texts(value: Any) -> bool:
    return type(value) is dict and fits(list(value.values()), [str])


def interval(value: Any) -> bool:
    return fits(value, [float]) and len(value) == 2


def is_path(path: str) -> bool:
    return not {"", ".", ".."} & set(path.split("/")) and not re.search(r"[\\\x00-\x1f\x7f]", path)


ADDRESS = KEY = sized(32)
NONCE, SIGNATURE = sized(16), sized(64)
EVIDENCE = ("dataset", "recording", "judge", "harness", "report")
KINDS = (
    *EVIDENCE,
    *("disclosure", "release", "correction", "retraction"),
    *(
        "series",
        "run",
        "plan",
        "attempt",
        "unfinished",
        "clearance",
        "erasure",
        "rotation",
        "revocation",
        "attestation",
    ),
)
STATEMENT = {"kind": KINDS, "subject": ADDRESS, "series": (ADDRESS, None), "about": (ADDRESS, None)}
ENTRY = {"body": {"version": 1, "statement": STATEMENT, "key": KEY, "time": int}, "signature": SIGNATURE}

PLACE = ({"file": str}, {"folder": str})
COMMAND = {
    "command": [str],
    "folder": str,
    "env": texts,
    "places": {"harness": PLACE, "dataset?": PLACE, "recording?": PLACE, "judge?": PLACE},
    "outputs": [str],
    "exit_codes": [int],
}
RECIPE = (
    {"builtin": {"rules": uint}},
    {"command": COMMAND},
    *("plumbline", "inspect", "govchat", "lm-eval", "lm-eval-other"),
    *("promptfoo", "promptfoo-summary", "promptfoo-jsonl", "promptfoo-table", "promptfoo-csv"),
)
FILE = {"path": str, "address": ADDRESS, "size": uint, "executable": bool}
TREE = {"files": [FILE], "folders": [str], "recipe": (RECIPE, None)}

VERDICT = ("PASS", "FAIL", None)
SUITE_SCORE = {
    "suite": str,
    "score": (float, None),
    "floor": (float, None),
    "verdict": VERDICT,
    "n": (uint, None),
    "ci": (interval, None),
    "mde": (float, None),
    "hard_failures": uint,
}
RUN = {
    "series": ADDRESS,
    "plan": (ADDRESS, None),
    "objects": {f"{kind}?": ADDRESS for kind in EVIDENCE},
    "seed": (int, None),
    "exit_code": int,
    "runtime": texts,
    "own_system": bool,
    "scores": {"verdict": VERDICT, "judge": ("lexical", "model", "unknown"), "suites": [SUITE_SCORE]},
}

WITHHELD = ("privacy", "exploit", "quotes", "shared", "erased", {"requested": str})
BODIES: dict[str, Any] = {
    **dict.fromkeys(EVIDENCE, TREE),
    "series": {"target": str, "nonce": NONCE},
    "run": RUN,
    "release": {
        "basis": ("window", "own_system", {"agreement": ADDRESS}),
        "withheld": {f"{kind}?": WITHHELD for kind in EVIDENCE},
        "barred": {"everywhere": [ADDRESS], "outside_reports": [ADDRESS]},
        "cleared": uint,
        "nonce": NONCE,
    },
    "correction": {"text": str, "replaced_by": (ADDRESS, None), "nonce": NONCE},
    "rotation": {
        "size": uint,
        "root": sized(32),
        "old": KEY,
        "new": KEY,
        "old_signature": SIGNATURE,
        "new_signature": SIGNATURE,
    },
    "revocation": {"key": KEY, "size": uint, "time": int},
    "attestation": {"envelope": bytes},
}
