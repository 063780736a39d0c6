"""The files of a pack, and the objects among them: "Files" and "Objects" in VERIFY.md."""

from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile

from blake3 import blake3
from encoding import decode
from result import expect, need
from shapes import BODIES, fits, is_path


def address_of(data: bytes) -> bytes:
    return blake3(data).digest()


def place_of(address: bytes, folder: str = "objects") -> str:
    return f"{folder}/{address.hex()[:2]}/{address.hex()}"


@dataclass
class Tree:
    body: Any
    files: dict[str, Any]  # By path.


class Pack:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        names = archive.namelist()
        self.names = set(names)
        need(len(self.names) == len(names), "a name is repeated in the zip")
        for name in names:
            need(not name.startswith("/") and ".." not in name.split("/"), f"the zip has the unsafe name {name}")

    def read(self, name: str) -> bytes:
        expect(name in self.names, f"{name} is missing")
        return self.archive.read(name)

    def holds(self, address: bytes, size: int | None = None) -> bool:
        return size == 0 or place_of(address) in self.names

    def blob(self, address: bytes, size: int | None = None) -> bytes:
        name = place_of(address)
        data = b"" if size == 0 and name not in self.names else self.read(name)
        if address_of(data) != address:
            unix = data.replace(b"\r\n", b"\n")
            expect(address not in map(address_of, [unix, unix.replace(b"\n", b"\r\n")]), f"{name} has other line ends")
        need(address_of(data) == address and size in (None, len(data)), f"{name} has the wrong hash or size")
        return data

    def body(self, address: bytes, kind: str) -> Any:
        value = decode(self.blob(address))
        need(type(value) is dict and value.get("kind") == kind, f"{address.hex()} is not a {kind}")
        known = fits(value, {"kind": kind, "version": 1, "body": BODIES[kind]})
        expect(known, f"the {kind} {address.hex()} is not as version 1 has it")
        return value["body"]

    def tree(self, address: bytes, kind: str) -> Tree:
        body = self.body(address, kind)
        for paths in [file["path"] for file in body["files"]], body["folders"]:
            need(all(map(is_path, paths)), f"the {kind} has a bad path")
            need(paths == sorted(set(paths), key=str.encode), f"the {kind}'s paths are repeated or out of order")
        need(kind == "harness" or body["recipe"] is None, f"the {kind} has a recipe")
        return Tree(body, {file["path"]: file for file in body["files"]})

    def has(self, tree: Tree, path: str) -> bool:
        return self.holds(tree.files[path]["address"], tree.files[path]["size"])

    def file(self, tree: Tree, path: str) -> bytes:
        need(path in tree.files, f"no {path} is sealed")
        expect(self.has(tree, path), f"the file {path} is missing")
        return self.blob(tree.files[path]["address"], tree.files[path]["size"])
