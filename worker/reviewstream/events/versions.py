"""Turns checked reviews into the versions that are stored. `order` says which of them stands."""

import re
from collections.abc import Sequence
from itertools import compress, count
from typing import Any

import msgspec
import numpy as np

from reviewstream.events.event import Events, integers
from reviewstream.events.parsing import Document
from reviewstream.events.reviews import Reviews
from reviewstream.events.times import UNDATED, Times

# Escaped backslashes are matched too, so that the text `\u0000` is not taken for a NUL.
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")
_encode_lines = msgspec.json.Encoder().encode_lines


def to_events(
    reviews: Reviews,
    arrival: Times,
    topic: Sequence[str],
    partition: Sequence[int],
    offset: Sequence[int],
) -> Events:
    """The reviews with no fault, each of which has its id and source by now."""
    dated = reviews.created_at != UNDATED
    created_at = np.where(dated, reviews.created_at, arrival)
    own_time = np.where(reviews.updated_at == UNDATED, reviews.created_at, reviews.updated_at)
    content: dict[str, list[Any]] = {
        "title": reviews.title,
        "text": reviews.text,
        "product": reviews.product,
        "rating": reviews.rating,
        "attributes": _as_json(reviews.attributes),
    }
    deleted = [False] * len(arrival)
    for at in compress(count(), reviews.deleted) if any(reviews.deleted) else ():
        deleted[at] = True
        # A delete may carry the `created_at` of its review, which says nothing of the delete.
        created_at[at], own_time[at] = arrival[at], reviews.updated_at[at]
        for name, column in content.items():
            column[at] = "" if name == "text" else None

    columns: dict[str, Any] = content | {
        "source": reviews.source,
        "id": reviews.id,
        "created_at": integers(created_at),
        "dated": dated.tolist(),
        "deleted": deleted,
        "own_time": integers(own_time),
        "arrival": integers(arrival),
        "kafka_topic": topic,
        "kafka_partition": integers(partition),
        "kafka_offset": integers(offset),
        "from_file": reviews.from_file,
    }
    if reviews.faults:
        valid = reviews.valid_mask()
        columns = {name: list(compress(column, valid)) for name, column in columns.items()}
    return Events(**columns)


def _as_json(attributes: list[Document]) -> list[str | None]:
    if not any(attributes):
        return [None] * len(attributes)
    lines = _encode_lines(filter(None, attributes)).decode()
    if "\\u0000" in lines:
        lines = _ESCAPED_NUL.sub(lambda match: match[1] or "\ufffd", lines)
    encoded = iter(lines.split("\n"))
    return [next(encoded) if fields else None for fields in attributes]
