"""Bytes to JSON objects, or to the reason why they are none."""

import codecs
import gc
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from reviewstream.events.limits import MAX_BYTES, MAX_DEPTH, TOO_DEEP, TOO_LARGE

Document = dict[str, Any]
Faults = dict[int, str]  # why an item of a batch is no review, by its place in the batch

SKIPPED = "not a review"  # a fault that is counted, and makes no dead letter
NOT_KEPT = b"(not kept)"  # the value of a dead letter whose record may not be stored

decode_whole = msgspec.json.Decoder(Document).decode
_SURROGATE = re.compile("[\ud800-\udfff]")
CONFLUENT_HEADER = 5  # a zero byte and a schema id
_FORMATS = {
    b"Obj\x01": "an Avro container file",
    b"\xc3\x01": "Avro in single-object encoding",
    b"\x1f\x8b": "gzip data (compress batches, not values)",
    b"\x00": "Avro or Protobuf in Confluent framing (give --schema-registry)",
}


def parse(
    values: Sequence[bytes], decode: Callable[[bytes], Document] = decode_whole
) -> tuple[list[Document], Faults]:
    """One object for each value. That of a faulty value is empty.

    `decode` may leave out fields that nobody will read.
    """
    faults: Faults = {}
    if max(map(len, values), default=0) > MAX_BYTES:
        faults = {at: TOO_LARGE for at, value in enumerate(values) if len(value) > MAX_BYTES}
        values = [b"{}" if at in faults else value for at, value in enumerate(values)]

    documents: list[Document] = []
    remaining = map(decode, values)
    while len(documents) < len(values):
        try:
            # What was parsed before an error is kept, and the next turn goes on after it.
            documents.extend(remaining)
        except (ValueError, RecursionError):
            outcome = _parse_unusual(values[len(documents)])
            if isinstance(outcome, str):
                faults[len(documents)], outcome = outcome, {}
            documents.append(outcome)

    refuse_deep(documents, faults)
    return documents, faults


def refuse_deep(documents: list[Document], faults: Faults) -> None:
    # The collector need not track a dict that holds no container, as most documents do not.
    if _too_deep(list(filter(gc.is_tracked, documents))):
        for at, document in enumerate(documents):
            if _too_deep([document]):
                faults[at], documents[at] = TOO_DEEP, {}


def _parse_unusual(value: bytes) -> Document | str:
    """The object in a value that strict JSON refuses, or the reason why there is none."""
    framed = value.startswith(b"\x00")
    body = (value[CONFLUENT_HEADER:] if framed else value).removeprefix(codecs.BOM_UTF8)
    with suppress(ValueError, RecursionError):
        return decode_whole(body)
    try:
        return _parse_leniently(body)
    except RecursionError:
        return TOO_DEEP
    except ValueError as error:
        return _name_fault(value, error)


def _parse_leniently(body: bytes) -> Document:
    """Also read what careless producers write: NaN, and half of an emoji."""
    loose = json.loads(body, parse_constant=lambda _: None)
    whole = _SURROGATE.sub("\ufffd", json.dumps(loose, ensure_ascii=False))
    return msgspec.convert(json.loads(whole), Document)


def _name_fault(value: bytes, error: ValueError) -> str:
    for start, name in _FORMATS.items():
        if value.startswith(start) and not value[CONFLUENT_HEADER:].startswith((b'{"', b"[{")):
            return f"not JSON but {name}"
    if isinstance(error, msgspec.ValidationError):
        return "not a JSON object but an array or a single value"
    if isinstance(error, UnicodeError):
        return "not UTF-8"
    if isinstance(error, json.JSONDecodeError):
        return "not JSON" if value.strip() else "not JSON but empty"
    return "holds a number with too many digits"


def _too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH + 1):
        # The collector lists the members of any number of containers in one call.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True
