"""A copy that stands in for a run's rows: "Partial copies" in VERIFY.md."""

from dataclasses import dataclass
from typing import Any

from encoding import read_by_schema
from pack import address_of
from result import expect, need
from rows import ROW_FILES, digest_of, lines_of, read_rows
from run import Run

# By their names in withheld.json, the paths in a copy of the files that it can replace.
PATHS = {name: f"{file.kind}/{file.path}" for name, file in ROW_FILES.items() if file.digest}


@dataclass
class Copy:
    items: list[Any]  # The withheld ones.
    files: dict[str, bytes]  # Those that it replaces.

    @property
    def ids(self) -> list[str]:
        return [item["id"] for item in self.items]


def choose_copy(run: Run) -> Copy | None:
    """If sealed rows are absent, the whole copy that withholds the fewest items, and of those the latest."""
    sealed = [(run.trees[ROW_FILES[name].kind], ROW_FILES[name].path) for name in PATHS]
    if all(run.pack.has(tree, path) for tree, path in sealed if path in tree.files):
        return None
    copies = []
    for entry in reversed(run.log.find("report", about=run.address)):
        if run.pack.holds(entry.subject):
            tree = run.pack.tree(entry.subject, "report")
            if all(run.pack.has(tree, path) for path in tree.files):
                files = {path: run.pack.file(tree, path) for path in tree.files}
                withheld = read_by_schema(run.pack.file(tree, "withheld.json"), "withheld.json", versioned=True)
                copies.append(Copy(withheld["items"], {n: files[p] for n, p in PATHS.items() if p in files}))
    return min(copies, key=lambda copy: len(copy.items), default=None)


def check_copy(run: Run, copy: Copy) -> None:
    need(copy.ids == sorted(set(copy.ids), key=str.encode), "the withheld ids are repeated or out of order")
    for item in copy.items:
        count = [line["file"] for line in item["lines"]].count
        right = count("items") == 1 and count("responses") <= 1 and count("review") <= 1
        need(right, f"{item['id']} has the wrong number of withheld lines")
    lines = [line for item in copy.items for line in item["lines"]]
    need(copy.files.keys() == {line["file"] for line in lines}, "the copy's files are not those that lose a line")
    for name, data in copy.files.items():
        file = ROW_FILES[name]
        assert file.digest
        expect(file.path in run.trees[file.kind].files, f"the copy replaces {file.path}, which is not sealed")
        hashes = [address_of(line) for line in lines_of(data)]
        left_out = sorted((line["at"], line["hash"]) for line in lines if line["file"] == name)
        need(len(dict(left_out)) == len(left_out), f"a place in {file.path} is used twice")
        for at, line_hash in left_out:
            need(at <= len(hashes), f"a place in {file.path} is left empty")
            hashes.insert(at, bytes.fromhex(line_hash))
        sealed = run.file(file.kind, file.digest)
        need(digest_of(hashes) == sealed, f"the copy of {file.path} does not give the sealed digest")
    for name in PATHS:
        file = ROW_FILES[name]
        if file.path in run.trees[file.kind].files:
            data = copy.files[name] if name in copy.files else run.file(file.kind, file.path)
            published = {row["id"] for row in read_rows(name, data)}
            need(published.isdisjoint(copy.ids), f"{file.path} has a row of a withheld item")


def check_something_is_left(copy: Copy, report: Any) -> None:
    marked = {item["id"] for suite in report["suites"] for item in suite["items"]}
    expect(report["questions"] > len(copy.items) and marked - set(copy.ids), "no answer is left to check")
