"""Records as they arrive, and the events and dead letters that they become.

A batch is a set of equally long columns, because work done a column at a time runs in C.
Times are microseconds since 1970, in UTC, unless a field says otherwise.
"""

from array import array
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike


class Records(Struct):
    """Raw Kafka records."""

    topic: Sequence[str]
    partition: Sequence[int]
    offset: Sequence[int]
    timestamp_ms: Sequence[int]
    key: Sequence[bytes | None]
    value: Sequence[bytes | None]

    def __len__(self) -> int:
        return len(self.offset)


class Events(Struct):
    """Versions of reviews, in the order read. One identity may appear many times.

    Every string can be stored: it holds no NUL and no lone surrogate. A delete has its identity
    and version, an empty `text`, its arrival as `created_at` and None elsewhere.
    """

    # Identity.
    source: Sequence[str]
    id: Sequence[str]
    # Content.
    title: Sequence[str | None]
    text: Sequence[str]
    product: Sequence[str | None]
    rating: Sequence[float | None]
    created_at: Sequence[int]
    dated: Sequence[bool]  # false where the arrival stands in for `created_at`
    attributes: Sequence[str | None]  # a JSON object of the other fields
    # Version: the first fields of `order.Version`.
    deleted: Sequence[bool]
    own_time: Sequence[int]
    arrival: Sequence[int]
    kafka_topic: Sequence[str]
    kafka_partition: Sequence[int]
    kafka_offset: Sequence[int]  # the row's number, for a file's rows
    from_file: Sequence[bool]

    def __len__(self) -> int:
        return len(self.id)


class DeadLetter(Struct, frozen=True):
    """A whole record that could not be stored as a review, and why."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    source: str  # what the record's source defaulted to when it was read
    reason: str  # names the cause and quotes nothing from the record, so that reasons group
    # The review that it is a version of, if that can be told. No source means the default one.
    review_source: str | None = None
    review_id: str | None = None


class Decoded(Struct):
    """What became of a batch of records."""

    events: Events
    dead_letters: list[DeadLetter]
    skipped: int  # records that `where` turned away, and tombstones that name no review


def integers(numbers: ArrayLike) -> "array[int]":
    """A column that reaches the database without an object for each number."""
    return array("q", np.asarray(numbers, np.int64).tobytes())


def model_inputs(titles: Sequence[str | None], texts: Sequence[str]) -> Sequence[str]:
    """What the model reads of each review: its title, then its text."""
    if not any(titles):
        return texts
    return [
        f"{title}\n{text}" if title else text for title, text in zip(titles, texts, strict=True)
    ]
