"""Attestations, rechecks and replies: "Statements" in VERIFY.md. They are only ever findings."""

import json
from base64 import b64decode
from typing import Any

from encoding import read_by_schema, read_json
from notes import Key, signs
from result import Result, need
from run import Run

PAYLOAD_TYPE = "application/vnd.in-toto+json"
# For each kind of statement, the field of its predicate that says the most.
GIST = {"verification": "status", "recheck": "result", "draw": "seed", "reply": "stance", "item-reply": "id"}


def from_base64(text: str) -> bytes:
    return b64decode(text.replace("-", "+").replace("_", "/"), validate=True)


def signed_message(payload_type: str, payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(payload_type.encode()), payload_type.encode(), len(payload), payload)


def split_envelopes(data: bytes) -> list[bytes]:
    """The envelopes of a file that was handed over."""
    text, envelopes = data.decode().strip(), []
    while text:
        end = json.JSONDecoder().raw_decode(text)[1]
        envelopes.append(text[:end].encode())
        text = text[end:].lstrip()
    return envelopes


def read_statement(run: Run, data: bytes) -> tuple[str, Any]:
    """The kind and the predicate of a statement that is truly signed, and is about this run."""
    envelope = read_json(data, "the envelope")
    need(envelope["payloadType"] == PAYLOAD_TYPE, "it has another payload type")
    payload = from_base64(envelope["payload"])
    statement = read_by_schema(payload, "attestation.json")
    need(statement["subject"][0]["digest"]["blake3"] == run.address.hex(), "it is about another run")
    key, message = Key.parse(statement["predicate"]["verifier"]), signed_message(PAYLOAD_TYPE, payload)
    signed = any(signs(key.public, from_base64(s["sig"]), message) for s in envelope["signatures"][:16])
    need(signed, "it is not signed by the key that it names")
    return statement["predicateType"].split(":")[2], statement["predicate"]


def signer(run: Run, key: Key) -> str:
    if key.public in run.log.keys:
        return "the auditor"
    return "a key that bears the log's name" if key.origin == run.log.origin else f"a key named {key.origin}"


def check_statements(run: Run, handed_over: list[bytes], result: Result) -> None:
    statements = []
    for entry in run.log.find("attestation", about=run.address):
        with result.noting(f"the statement in entry {entry.index}"):
            statements.append(read_statement(run, run.pack.body(entry.subject, "attestation")["envelope"]))
    for data in handed_over:
        with result.noting("a statement that was handed over"):
            statements += [read_statement(run, envelope) for envelope in split_envelopes(data)]
    for kind, said in statements:
        finding = f"{kind} by {signer(run, Key.parse(said['verifier']))}: {said[GIST[kind]]}"
        if kind == "reply":
            whose = said["verifier"], said["time"]
            parts = {p["id"] for k, p in statements if k == "item-reply" and (p["verifier"], p["time"]) == whose}
            finding += f", with {len(parts)} of its {said['items']} parts"
        result.findings.append(finding)
