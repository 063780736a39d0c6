"""Past checkpoints that outsiders signed. None is trusted here, but a false one fails the pack."""

import hashlib
import subprocess
from base64 import b64decode

from encoding import read_by_schema
from log import Log
from notes import WITNESS, Key, Note, signs
from result import need

ATTACHMENT = "attachments/witnessed.json"


def cosigned_message(time: int, text: bytes) -> bytes:
    return f"cosignature/v1\ntime {time}\n".encode() + text


def der_members(data: bytes) -> list[bytes]:
    """The contents of each DER value in `data`."""
    members = []
    while data:
        start = 2 + (data[1] - 128 if data[1] > 127 else 0)
        end = start + (int.from_bytes(data[2:start], "big") if start > 2 else data[1])
        members.append(data[start:end])
        data = data[end:]
    return members


def check_token(token: bytes, text: bytes) -> None:
    """The token is signed by the certificate in it, whoever's that is, and is over this text."""
    command = ["openssl", "cms", "-verify", "-noverify", "-inform", "DER"]
    done = subprocess.run(command, input=token, capture_output=True, check=False)
    need(done.returncode == 0, "a time token is falsely signed")
    _version, _policy, imprint, *_ = der_members(der_members(done.stdout)[0])
    digests = [hashlib.new(name, text).digest() for name in ("sha256", "sha384", "sha512")]
    need(der_members(imprint)[1] in digests, "a time token is for another checkpoint")


def check_witnessed(log: Log) -> list[str]:
    if ATTACHMENT not in log.pack.names:
        return []
    findings = []
    for past in read_by_schema(log.pack.read(ATTACHMENT), "witnessed.json", versioned=True)["checkpoints"]:
        note = Note(past["note"])
        if note.size > log.size:
            findings.append(f"a witnessed checkpoint has {note.size} entries, which is more than this copy")
            continue
        need(note.head == log.head(note.size), "a witnessed checkpoint is of another history")
        for key in (Key.parse(text, WITNESS) for text in past["witnesses"]):
            for data in note.signatures(key):
                message = cosigned_message(int.from_bytes(data[:8], "big"), note.text)
                need(signs(key.public, data[8:], message), f"the cosignature of {key.origin} is false")
                findings.append(f"a key named {key.origin} cosigned {note.size} entries")
        for token in past["tokens"]:
            check_token(b64decode(token, validate=True), note.text)
            findings.append(f"a time token covers {note.size} entries")
    return findings
