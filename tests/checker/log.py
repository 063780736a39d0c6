"""The checkpoint, the tiles and the entries: "The log" and "Changes of key" in VERIFY.md."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from encoding import decode, encode
from notes import Key, Note, head_text, signs
from pack import Pack
from result import expect, need
from shapes import ENTRY, fits

LONG_LOG = 8192
KEY_CHANGES = "attachments/key-changes"


def root(hashes: list[bytes]) -> bytes:
    if len(hashes) <= 1:
        return hashes[0] if hashes else sha256().digest()
    split = 1 << ((len(hashes) - 1).bit_length() - 1)
    return sha256(b"\x01" + root(hashes[:split]) + root(hashes[split:])).digest()


def leaf(entry: bytes) -> bytes:
    return sha256(b"\x00" + entry).digest()


def level_above(hashes: list[bytes]) -> list[bytes]:
    return [root(hashes[i : i + 256]) for i in range(0, len(hashes) - 255, 256)]


def tile(level: int | str, start: int, size: int) -> str:
    """Name the tile that begins at item `start` of a level with `size` items."""
    name, rest = f"{start // 256 % 1000:03}", start // 256 // 1000
    while rest:
        name, rest = f"x{rest % 1000:03}/{name}", rest // 1000
    return f"tile/{level}/{name}" + (f".p/{size - start}" if size - start < 256 else "")


def entry_message(origin: str, body: Any) -> bytes:
    return f"counterfoil/entry/v1\n{origin}\n".encode() + encode(body)


@dataclass
class Entry:
    index: int
    value: Any
    kind: str
    subject: bytes
    series: bytes | None
    about: bytes | None


class Log:
    """A log whose checkpoint, tiles and chain of keys hold. `logged` checks the signature of an entry."""

    def __init__(self, pack: Pack, key: Key) -> None:
        self.pack, self.origin = pack, key.origin
        self.checkpoint = Note(pack.read("checkpoint").decode().replace("\r\n", "\n"))
        need(self.checkpoint.origin == key.origin, "the checkpoint's origin is not the key's")
        self.size = self.checkpoint.size
        self.leaves = self.read_tiles()
        self.entries: dict[int, Entry] = {}
        self.unread: list[Entry] = []  # Those of a later version, which are in `entries` too.
        for start in range(0, self.size, 256):
            if tile("entries", start, self.size) in pack.names or self.size <= LONG_LOG:
                self.read_bundle(start)
        self.check_hints()
        self.keys, self.rotations = [key.public], list[int]()
        self.follow_rotations()
        need(key.public in self.keys, "the key never held the log")
        self.trusted = self.keys.index(key.public)
        last = Key(self.origin, self.keys[-1])
        need(self.checkpoint.signed_by(last), "the checkpoint is not signed by the key that holds the log")
        self.revoked = self.read_revocations()

    def head(self, size: int) -> bytes:
        return head_text(self.origin, size, root(self.leaves[:size]))

    def read_level(self, level: int, size: int) -> bytes:
        return b"".join(self.pack.read(tile(level, i, size)) for i in range(0, size, 256))

    def read_tiles(self) -> list[bytes]:
        data = self.read_level(0, self.size)
        leaves = [data[i : i + 32] for i in range(0, len(data), 32)]
        whole = len(data) == 32 * self.size and head_text(self.origin, self.size, root(leaves)) == self.checkpoint.head
        need(whole, "the tiles do not give the root")
        level, hashes = 1, leaves
        while hashes := level_above(hashes):
            need(self.read_level(level, len(hashes)) == b"".join(hashes), f"a tile of level {level} is wrong")
            level += 1
        return leaves

    def read_bundle(self, start: int) -> None:
        name = tile("entries", start, self.size)
        data, at = self.pack.read(name), 0
        for i in range(start, min(start + 256, self.size)):
            end = at + 2 + int.from_bytes(data[at : at + 2], "big")
            need(leaf(data[at + 2 : end]) == self.leaves[i], f"entry {i} does not match its tile")
            value, at = decode(data[at + 2 : end]), end
            expect(fits(value["body"]["version"], 1), f"entry {i} is not of version 1")
            said = value["body"]["statement"]
            self.entries[i] = Entry(i, value, said["kind"], said["subject"], said["series"], said["about"])
            if not fits(value, ENTRY):
                expect(
                    said["kind"] not in ("rotation", "revocation"), f"entry {i} is a change of key of a later version"
                )
                self.unread.append(self.entries[i])
        need(at == len(data), f"{name} has the wrong length")

    def check_hints(self) -> None:
        """A change of key may lie in a bundle that the pack of a long log lacks."""
        if len(self.entries) < self.size and KEY_CHANGES in self.pack.names:
            for kind, address in map(str.split, self.pack.read(KEY_CHANGES).decode().splitlines()):
                expect(self.find(kind, subject=bytes.fromhex(address)), f"the entry of a {kind} is missing")

    def follow_rotations(self) -> None:
        for entry in self.find("rotation"):
            rotation, i = self.pack.body(entry.subject, "rotation"), entry.index
            old, new = rotation["old"], rotation["new"]
            if not self.rotations:
                self.keys = [old]
            need(rotation["size"] == i and rotation["root"] == root(self.leaves[:i]), f"rotation {i} is out of place")
            need(old == self.keys[-1], f"rotation {i} is not from the key that held the log")
            need(new not in self.keys, f"rotation {i} returns to a retired key")
            message = b"counterfoil/rotation/v1\n" + self.head(i) + old + new
            for side in "old", "new":
                signed = signs(rotation[side], rotation[f"{side}_signature"], message)
                need(signed, f"rotation {i} is not signed by its {side} key")
            self.check_signature(entry)
            self.keys.append(new)
            self.rotations.append(i)

    def read_revocations(self) -> set[int]:
        """The places in `keys` of the revoked ones."""
        revoked = set()
        for entry in self.find("revocation"):
            self.check_signature(entry)
            revocation, i = self.pack.body(entry.subject, "revocation"), entry.index
            need(revocation["key"] in self.keys[: self.holder(i)], f"revocation {i} names no retired key")
            need(revocation["size"] <= i, f"revocation {i} has a size beyond its own index")
            revoked.add(self.keys.index(revocation["key"]))
        return revoked

    def holder(self, index: int) -> int:
        """The place in `keys` of the key that held the log at an index."""
        return sum(rotation < index for rotation in self.rotations)

    def check_signature(self, entry: Entry) -> None:
        body, key = entry.value["body"], self.keys[self.holder(entry.index)]
        need(body["key"] == key, f"entry {entry.index} is by a key that did not hold the log")
        signed = signs(key, entry.value["signature"], entry_message(self.origin, body))
        need(signed, f"entry {entry.index} has a bad signature")

    def check_not_revoked(self, entry: Entry) -> None:
        """This checker trusts no outsider, so nothing counts that rests on a revoked key."""
        signer = self.holder(entry.index)
        expect(signer not in self.revoked, f"entry {entry.index} is signed by a revoked key")
        expect(not self.revoked & set(range(self.trusted, signer)), "only a revoked key vouches for the run's key")

    def find(self, kind: str, **fields: bytes | None) -> list[Entry]:
        entries = (entry for entry in self.entries.values() if entry.kind == kind)
        return [entry for entry in entries if all(getattr(entry, name) == value for name, value in fields.items())]

    def logged(self, kind: str, subject: bytes, series: bytes) -> Entry:
        """The first entry of a run or of its evidence, with its signature checked."""
        found = self.find(kind, subject=subject, series=series)
        expect(found, f"no entry logs the {kind}")
        self.check_signature(found[0])
        return found[0]
