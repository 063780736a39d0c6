"""Give each case to the checker and to `counterfoil verify`, and print every disagreement."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from check_pack import check_pack
from notes import Key
from result import EXIT_CODES

from agreement.cases import CASES, Case
from agreement.forger import Forgery
from agreement.packs import Sample, User, make_packs


def disagreement(case: Case, sample: Sample, reader: User) -> str | None:
    path, key, harness, handed_over = sample.path, sample.key, sample.harness, []
    if case.plant:
        case.plant(forgery := Forgery(sample))
        forgery.save(path := reader.folder / "forged.zip")
        key, handed_over = forgery.key, forgery.handed_over
        harness = harness and forgery.address("harness").hex()
    [result] = check_pack(path, Key.parse(key), True, handed_over)

    options = ["--harness", harness] if harness else []
    for i, data in enumerate(handed_over):
        options += ["--statement", str(reader.write(f"{i}.json", data.decode()))]
    code, said = reader.attempt("verify", path, "--key", key, *options)

    checks = [f"{c['result']} {c['name']}: {c['detail']}" for c in said.get("checks", []) if c["result"] != "pass"]
    worded = case.checker_says in f"{result}\n" and case.verify_says in json.dumps(said)
    if worded and result.status == case.status and code == EXIT_CODES[case.status]:
        return None
    return (
        f"wanted {case.status} and {case.checker_says!r}\n{result}\nverify exits {code}: {checks or said.get('error')}"
    )


def main() -> int:
    binary, groups = Path(sys.argv[1]).resolve(), sys.argv[2:] or list(CASES)
    cases = {f"{group}-{i}": case for group in groups for i, case in enumerate(CASES[group])}
    wrong = 0
    with TemporaryDirectory() as top:
        samples = make_packs(binary, Path(top))
        for name, case in cases.items():
            # Each reader is new, and so remembers no other history of the log.
            if problem := disagreement(case, samples[case.pack], User(binary, Path(top, name))):
                wrong += 1
                print(f"{name}, from the pack {case.pack!r}: {problem}\n")
    print(f"{len(cases) - wrong} of {len(cases)} cases agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
