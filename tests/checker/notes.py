"""Keys and signed notes."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from result import Failed, need

SIGNER, WITNESS = b"\x01", b"\x04"


def signs(public: bytes, signature: bytes, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except InvalidSignature:
        return False
    return True


def head_text(origin: str, size: int, root: bytes) -> bytes:
    """The three lines of a checkpoint."""
    return f"{origin}\n{size}\n{b64encode(root).decode()}\n".encode()


@dataclass(frozen=True)
class Key:
    origin: str
    public: bytes
    use: bytes = SIGNER

    @property
    def id(self) -> bytes:
        return sha256(f"{self.origin}\n".encode() + self.use + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.origin}+{self.id.hex()}+{b64encode(self.use + self.public).decode()}"

    @classmethod
    def parse(cls, text: str, use: bytes = SIGNER) -> "Key":
        origin, _, encoded = text.split("+", 2)
        key = cls(origin, b64decode(encoded, validate=True)[1:], use)
        need(len(key.public) == 32 and str(key) == text, "a key is malformed")
        return key


class Note:
    def __init__(self, note: str) -> None:
        parts = re.fullmatch(r"(((.+)\n(0|[1-9][0-9]*)\n.+\n)(?:.+\n)*)\n((?:\u2014 \S+ \S+\n)+)", note)
        if not parts:
            raise Failed("a checkpoint is malformed")
        self.text, self.head = parts[1].encode(), parts[2].encode()  # The head is without any extension lines.
        self.origin, self.size = parts[3], int(parts[4])
        self.lines = [(name, b64decode(s, validate=True)) for name, s in re.findall(r"\u2014 (\S+) (\S+)", parts[5])]

    def signatures(self, key: Key) -> list[bytes]:
        """What follows the key's ID in each of its lines."""
        return [data[4:] for name, data in self.lines if (name, data[:4]) == (key.origin, key.id)]

    def signed_by(self, key: Key) -> bool:
        found = self.signatures(key)
        return bool(found) and all(signs(key.public, signature, self.text) for signature in found)
