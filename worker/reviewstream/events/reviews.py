"""Checks the values that a mapping found. Records and file rows obey the same rules."""

from collections.abc import Callable
from functools import partial
from itertools import compress, count, repeat
from operator import contains, is_not, not_
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from reviewstream.events import values
from reviewstream.events.limits import MAX_BYTES, MAX_ID, MAX_PRODUCT, MAX_SOURCE
from reviewstream.events.mapping import Found
from reviewstream.events.parsing import Document, Faults
from reviewstream.events.schema import Id, Product, Rating, Source
from reviewstream.events.times import UNDATED, Times, read_times

FROM_FILE = "_from_file"  # the field by which `send` marks its events


class Reviews(Struct):
    """The fields of a batch before defaults are filled in. One entry for each record or row."""

    id: list[str | None]
    source: list[str | None]
    title: list[str | None]
    text: list[str | None]
    product: list[str | None]
    rating: list[float | None]
    created_at: Times
    updated_at: Times
    deleted: list[bool | None]
    attributes: list[Document]
    from_file: list[bool]  # such a review may be an old copy, so it undoes no delete
    faults: Faults  # ignore the other columns for these records

    def valid_mask(self) -> list[bool]:
        """For each record, whether it has no fault."""
        valid = [True] * len(self.id)
        for at in self.faults:
            valid[at] = False
        return valid


class FileHistory:
    """Sees all the rows of one file, in order."""

    def __init__(self) -> None:
        self._deleted: set[tuple[str | None, str | None]] = set()

    def mark(self, reviews: Reviews) -> None:
        """Mark the rows as a file's, but for deletes and the reviews that it writes after them."""
        reviews.from_file = [True] * len(reviews.id)
        if self._deleted or any(reviews.deleted):
            for at, identity in enumerate(zip(reviews.source, reviews.id, strict=True)):
                if reviews.deleted[at]:
                    self._deleted.add(identity)
                reviews.from_file[at] = identity not in self._deleted


# For each field, the type that is accepted as it is, and the parser of any other value.
_READERS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "id": (list[Id | None], partial(values.read_name, MAX_ID)),
    "source": (list[Source | None], partial(values.read_name, MAX_SOURCE)),
    "title": (
        list[Annotated[str, Meta(min_length=1)] | None],
        partial(values.read_name, MAX_BYTES),
    ),
    "text": (list[str | None], values.read_string),
    "product": (list[Product | None], partial(values.read_name, MAX_PRODUCT)),
    "rating": (list[Rating | None], values.read_rating),
    "deleted": (list[bool | None], values.read_flag),
}
_STRINGS = ("id", "source", "title", "text", "product")
# A review cannot do without these. Any other unreadable value is kept among the attributes.
_REFUSALS = {
    "id": f"id is not a string or an exact number of at most {MAX_ID} characters",
    "source": f"source is not a string of at most {MAX_SOURCE} characters",
    "text": "text is not a string",
}


def check(found: Found, faults: Faults) -> Reviews:
    """Read every field. `faults` holds what is already known, and gains what is found here."""
    size = len(found["text"])
    columns: dict[str, Any] = {}
    for name, (usual, read) in _READERS.items():
        if _absent(found[name]):
            columns[name] = [None] * size
            continue
        column = values.read_column(found[name], usual, read)
        if column != found[name]:
            for at in compress(count(), map(is_not, column, found[name])):
                if column[at] is None:
                    _set_aside(found, name, at, faults)
        if name in _STRINGS:
            column = values.without_nul(column, short=name != "text")
        columns[name] = column
    for name in ("created_at", "updated_at"):
        if _absent(found[name]):
            columns[name] = np.full(size, UNDATED)
            continue
        columns[name] = read_times(found[name])
        for at in np.flatnonzero(columns[name] == UNDATED).tolist():
            if found[name][at] is not None:
                _set_aside(found, name, at, faults)

    attributes, from_file = found["attributes"], [False] * size
    if any(attributes) and any(map(contains, attributes, repeat(FROM_FILE))):
        from_file = [fields.pop(FROM_FILE, False) is True for fields in attributes]
    reviews = Reviews(**columns, attributes=attributes, from_file=from_file, faults=faults)
    if not all(reviews.text):
        _require_texts(reviews)
    if any(reviews.deleted):
        _require_ids_of_deletes(reviews)
    return reviews


def _absent(column: list[Any]) -> bool:
    return not any(column) and column.count(None) == len(column)


def _set_aside(found: Found, name: str, at: int, faults: Faults) -> None:
    value = found[name][at]
    if value == "":
        return
    if name in _REFUSALS:
        faults.setdefault(at, _REFUSALS[name])
    elif value is not False:  # Reddit's way to say "never edited"
        found["attributes"][at] = found["attributes"][at] | {name: value}


def _require_texts(reviews: Reviews) -> None:
    for at in compress(count(), map(not_, reviews.text)):
        if reviews.text[at] is None and not reviews.deleted[at]:
            reviews.faults.setdefault(at, "no text field")


def _require_ids_of_deletes(reviews: Reviews) -> None:
    for at in compress(count(), reviews.deleted):
        if reviews.faults.get(at) == _REFUSALS["text"]:
            del reviews.faults[at]  # a delete must not fail for a field that it does not need
        if reviews.id[at] is None:
            reviews.faults.setdefault(at, "a delete with no id")
