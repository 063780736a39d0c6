"""CBOR in its one encoding, and JSON that can be read in only one way."""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import cbor2
from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012
from result import Failed, expect, need

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"


def ordered(value: Any) -> Any:
    """Sort the maps and refuse what DAG-CBOR lacks. cbor2's canonical mode would shorten the floats."""
    if type(value) is dict:
        need(all(type(k) is str for k in value), "a map key is not text")
        return {k: ordered(value[k]) for k in sorted(value, key=lambda k: (len(k.encode()), k.encode()))}
    if type(value) is list:
        return [ordered(item) for item in value]
    number = (type(value) is int and -(2**64) <= value < 2**64) or (type(value) is float and math.isfinite(value))
    need(number or value is None or type(value) in (str, bytes, bool), "a value is not DAG-CBOR")
    return value


def encode(value: Any) -> bytes:
    return cbor2.dumps(ordered(value))


def encode_object(kind: str, body: Any) -> bytes:
    return encode({"kind": kind, "version": 1, "body": body})


def decode(data: bytes) -> Any:
    try:
        value = cbor2.loads(data)
    except cbor2.CBORDecodeError as error:
        raise Failed(f"not CBOR: {error}") from None
    need(encode(value) == data, "CBOR is not in its one encoding")
    return value


def distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    need(len(dict(pairs)) == len(pairs), "a JSON key is repeated")
    return dict(pairs)


def no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def read_json(data: bytes, what: str) -> Any:
    try:
        return json.loads(data.decode(), object_pairs_hook=distinct_keys, parse_constant=no_constant)
    except (ValueError, Failed) as error:
        raise Failed(f"{what} is not strict JSON: {error}") from None


def repeats_a_key(data: bytes) -> bool:
    """What is not JSON at all has no keys to repeat."""
    try:
        json.loads(data, object_pairs_hook=distinct_keys)
    except Failed:
        return True
    except ValueError:
        pass
    return False


@cache
def validator(schema: str) -> Draft202012Validator:
    """A schema's references are looked up in schemas/, and never fetched."""
    files = [*SCHEMAS.glob("*.json"), SCHEMAS / "output/common.json"]
    named = [
        (f.relative_to(SCHEMAS).as_posix(), DRAFT202012.create_resource(json.loads(f.read_bytes()))) for f in files
    ]
    return Draft202012Validator({"$ref": schema}, registry=Registry().with_resources(named))


def read_by_schema(data: bytes, schema: str, versioned: bool = False) -> Any:
    value = read_json(data, schema)
    expect(not versioned or value["version"] == 1, f"{schema} is not of version 1")
    for error in validator(schema).iter_errors(value):
        raise Failed(f"{error.json_path} breaks schemas/{schema}: {error.message[:200]}")
    return value
