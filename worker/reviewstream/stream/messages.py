"""What the output topic carries. A message's key is the JSON array `[source, id]`."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import compress, count, repeat
from typing import Any

import numpy as np
from msgspec import UNSET, Raw, Struct, UnsetType, convert
from msgspec.json import decode

from reviewstream.model.results import Topic
from reviewstream.store.tables import PUBLISHED_VERSION

# When the database took the change and when the review arrived, in microseconds; its topic,
# partition and offset; and how often that version has been relabelled or corrected.
Version = tuple[int, int, str, int, int, int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_TOPICS = Raw(b"[]")


class Message(Struct, gc=False):
    """Of two messages with one key, the greater `version` is the later."""

    source: str
    id: str
    version: Version
    deleted: bool


class Deleted(Message):
    """A review is gone. `cleared` says that it went with its whole source or age."""

    cleared: bool | UnsetType = UNSET


class Labelled(Message):
    """A review's labels, corrections applied. Its text stays in the database."""

    product: str | None
    rating: float | None
    created_at: datetime
    status: str
    sentiment: str | None
    sentiment_confidence: float | None
    topics: list[Topic]
    truncated: bool
    corrected: bool
    model_version: str
    language: str | None = None
    attributes: dict[str, Any] | UnsetType = UNSET  # those that `--output-attribute` names


def messages_of_rows(rows: Sequence[Any], attributes: Sequence[str]) -> list[Message]:
    """For rows of `Store.current`."""
    if not rows:
        return []
    held: dict[str, Any] = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
    held["topics"] = convert([topics or () for topics in held["topics"]], list[list[Topic]])
    return _messages(held, attributes)


def messages_of_inserted(columns: Mapping[str, Any], attributes: Sequence[str]) -> list[Message]:
    """For `Written.inserted`, where times are microseconds and JSON is text."""
    held = dict(columns)
    times = [t or 0 for t in held["created_at"]] if any(held["deleted"]) else held["created_at"]
    since_epoch = np.asarray(times, np.int64).view("timedelta64[us]")
    held["created_at"] = map(_EPOCH.__add__, since_epoch.tolist())
    held["topics"] = [Raw(topics) if topics else _NO_TOPICS for topics in held["topics"]]
    held["corrected"] = repeat(False)
    if attributes:
        held["attributes"] = [fields and decode(fields) for fields in held["attributes"]]
    return _messages(held, attributes)


def _messages(held: dict[str, Any], attributes: Sequence[str]) -> list[Message]:
    held["version"] = zip(*map(held.__getitem__, PUBLISHED_VERSION), strict=True)
    if attributes:
        held["attributes"] = [
            {name: fields[name] for name in attributes if name in fields} if fields else {}
            for fields in held["attributes"]
        ]
    else:
        held["attributes"] = repeat(UNSET)
    messages: list[Message] = list(
        map(Labelled, *map(held.__getitem__, Labelled.__struct_fields__))
    )
    for at in compress(count(), held["deleted"]):
        gone = messages[at]
        messages[at] = Deleted(gone.source, gone.id, gone.version, True)
    return messages
