"""An auditor who lies: it changes a pack, mends every address that follows from the change, and signs again."""

import json
import subprocess
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings
from zipfile import ZipFile

import cbor2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from encoding import encode, encode_object
from log import Log, entry_message, leaf, level_above, root, tile
from notes import Key, head_text
from pack import Pack, address_of, place_of
from rows import digest_of, lines_of

from agreement.packs import Sample

Change = Callable[[Any], object]
TIME_AUTHORITY = """
[req]
distinguished_name = name
[name]
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_digest = sha256
default_policy = 1.3.6.1.4.1.32473.1
digests = sha256
"""


def public(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def time_token(text: bytes) -> bytes:
    with TemporaryDirectory() as top:
        Path(top, "text").write_bytes(text)
        Path(top, "config").write_text(TIME_AUTHORITY)
        for command in (
            (
                "req -config config -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert "
                "-subj /CN=time.example.org -addext extendedKeyUsage=critical,timeStamping"
            ),
            "ts -query -config config -data text -sha256 -cert -out query",
            "ts -reply -config config -queryfile query -signer cert -inkey key -token_out -out token",
        ):
            subprocess.run(["openssl", *command.split()], cwd=top, capture_output=True, check=True)
        return Path(top, "token").read_bytes()


class Forgery:
    def __init__(self, sample: Sample) -> None:
        with ZipFile(sample.path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
            log = Log(Pack(archive), Key.parse(sample.key))
        self.key, self.origin = sample.key, log.origin
        self.entries = [entry.value["body"] for entry in log.entries.values()]
        self.signer = log.keys[-1]  # Of the checkpoint.
        self.falsely_signed: list[Any] = []
        self.after_signing: list[Change] = []  # Each is given the members of the zip.
        self.repeated: dict[str, bytes] = {}  # Members to write a second time.
        self.handed_over: list[bytes] = []
        self.secrets: dict[bytes, Ed25519PrivateKey] = {}
        for path in (sample.home / "keys").iterdir() if sample.home else []:
            if path.read_bytes().startswith(b"-----BEGIN OPENSSH"):
                secret = load_ssh_private_key(path.read_bytes(), None)
                assert isinstance(secret, Ed25519PrivateKey)
                self.secrets[public(secret)] = secret

    def new_key(self) -> bytes:
        secret = Ed25519PrivateKey.generate()
        self.secrets[public(secret)] = secret
        return public(secret)

    def put(self, data: bytes) -> bytes:
        self.members[place_of(address_of(data))] = data
        return address_of(data)

    def body(self, address: bytes) -> Any:
        return cbor2.loads(self.members[place_of(address)])["body"]

    def said(self, kind: str, **fields: bytes | None) -> list[Any]:
        """The statements of the entries of that kind."""
        found = (entry["statement"] for entry in self.entries)
        return [said for said in found if said == said | fields | {"kind": kind}]

    def address(self, what: str) -> bytes:
        """Of the run, of one of its objects, of its partial `copy`, or of the last object of some other kind."""
        run = bytes.fromhex(self.members["runs"].decode())
        if what == "copy":
            return bytes(self.said("report", about=run)[-1]["subject"])
        named = {"run": run, "series": self.body(run)["series"], **self.body(run)["objects"]}
        return bytes(named.get(what) or self.said(what)[-1]["subject"])

    def entry(self, what: str) -> Any:
        return next(entry for entry in self.entries if entry["statement"]["subject"] == self.address(what))

    def file_address(self, what: str, path: str) -> bytes:
        return next(bytes(f["address"]) for f in self.body(self.address(what))["files"] if f["path"] == path)

    def read(self, what: str, path: str) -> bytes:
        return self.members[place_of(self.file_address(what, path))]

    def replace(self, old: bytes, data: bytes) -> None:
        """Put `data` in the place of an object or a file, in everything that names it."""
        assert address_of(data) != old, "nothing was changed"
        del self.members[place_of(old)]
        new = self.put(data)

        def renamed(text: bytes) -> bytes:
            return text.replace(old, new).replace(old.hex().encode(), new.hex().encode())

        self.entries = [cbor2.loads(renamed(encode(entry))) for entry in self.entries]
        self.members |= {name: renamed(text) for name, text in self.members.items() if not name.startswith("objects/")}
        while stale := [(n, text) for n, text in self.members.items() if renamed(text) != text]:
            self.replace(bytes.fromhex(stale[0][0][-64:]), renamed(stale[0][1]))

    def edit(self, what: str, change: Change, whole: bool = False) -> None:
        """Change the body of an object, or the whole of it."""
        value = cbor2.loads(self.members[place_of(self.address(what))])
        change(value if whole else value["body"])
        self.replace(self.address(what), encode(value))

    def write(self, what: str, path: str, data: bytes | None) -> None:
        """Add, change or remove a file of a tree."""
        files = [file for file in self.body(self.address(what))["files"] if file["path"] != path]
        if data is not None:
            files.append({"path": path, "address": self.put(data), "size": len(data), "executable": False})
        self.edit(what, lambda tree: tree.update(files=sorted(files, key=lambda file: file["path"])))

    def edit_text(self, what: str, path: str, old: bytes, new: bytes) -> None:
        self.write(what, path, self.read(what, path).replace(old, new, 1))

    def edit_json(self, what: str, path: str, change: Change) -> None:
        change(value := json.loads(self.read(what, path)))
        self.write(what, path, json.dumps(value).encode())

    def edit_rows(self, what: str, path: str, change: Callable[[bytes], bytes]) -> None:
        """Change a file of rows, and give it the right digest."""
        self.write(what, path, data := change(self.read(what, path)))
        hashes = [address_of(line) for line in lines_of(data)]
        self.write(what, "judgments.digest" if "judgments" in path else "rows.digest", digest_of(hashes))

    def append(self, kind: str, subject: bytes, about: bytes | None = None, in_series: bool = True) -> Any:
        statement = {"kind": kind, "subject": subject, "series": self.address("series") if in_series else None}
        entry = {"version": 1, "statement": statement | {"about": about}, "key": self.signer}
        self.entries.append(entry | {"time": self.entries[-1]["time"]})
        return self.entries[-1]

    def signed_entries(self) -> list[bytes]:
        def signature(body: Any) -> bytes:
            message = b"other" if body in self.falsely_signed else entry_message(self.origin, body)
            return self.secrets[body["key"]].sign(message)

        return [encode({"body": body, "signature": signature(body)}) for body in self.entries]

    def note(self, text: bytes) -> bytes:
        signature = Key(self.origin, self.signer).id + self.secrets[self.signer].sign(text)
        return text + f"\n\u2014 {self.origin} {b64encode(signature).decode()}\n".encode()

    def head(self) -> bytes:
        return head_text(self.origin, len(self.entries), root([leaf(entry) for entry in self.signed_entries()]))

    def change_key(self, kind: str, body: Any) -> None:
        self.append(kind, address := self.put(encode_object(kind, body)), in_series=False)
        hints = self.members.get("attachments/key-changes", b"")
        self.members["attachments/key-changes"] = hints + f"{kind} {address.hex()}\n".encode()

    def rotate(self, **false: Any) -> None:
        """Hand the log to a new key. `false` overrides fields of the rotation."""
        size, leaves = len(self.entries), [leaf(entry) for entry in self.signed_entries()]
        body: Any = {"size": size, "root": root(leaves), "old": self.signer, "new": self.new_key()} | false
        message = b"counterfoil/rotation/v1\n" + head_text(self.origin, body["size"], body["root"])
        for side in "old", "new":
            body.setdefault(f"{side}_signature", self.secrets[body[side]].sign(message + body["old"] + body["new"]))
        self.change_key("rotation", body)
        self.signer = body["new"]

    def save(self, path: Path) -> None:
        members = {name: data for name, data in self.members.items() if not name.startswith(("tile/", "index/"))}
        entries = self.signed_entries()
        for start in range(0, len(entries), 256):
            bundle = b"".join(len(entry).to_bytes(2, "big") + entry for entry in entries[start : start + 256])
            members[tile("entries", start, len(entries))] = bundle
        level, hashes = 0, [leaf(entry) for entry in entries]
        members["checkpoint"] = self.note(head_text(self.origin, len(hashes), root(hashes)))
        while hashes:
            members |= {tile(level, i, len(hashes)): b"".join(hashes[i : i + 256]) for i in range(0, len(hashes), 256)}
            level, hashes = level + 1, level_above(hashes)
        for i, entry in enumerate(self.entries):
            if place_of(subject := entry["statement"]["subject"]) in members:
                members[place_of(subject, "index")] = members.get(place_of(subject, "index"), b"") + b"%d\n" % i
        for change in self.after_signing:
            change(members)
        with ZipFile(path, "w") as archive, catch_warnings(action="ignore"):  # It warns of a repeated name.
            for name, data in [*members.items(), *self.repeated.items()]:
                archive.writestr(name, data)
