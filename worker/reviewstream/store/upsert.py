"""Stores versions of reviews. A new review is inserted, and only the others meet the rule."""

import time
from collections.abc import Iterable, Sequence, Set
from itertools import compress, count
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import BigInteger, Connection, Text, cast, literal_column, select

from reviewstream.events.event import Events
from reviewstream.events.order import Version, passing_over, supersede
from reviewstream.model.results import Labels
from reviewstream.store import bulk, outbox
from reviewstream.store.bulk import Columns
from reviewstream.store.lookup import find
from reviewstream.store.tables import (
    CONTENT,
    CORRECTION,
    IDENTITY,
    LABELS,
    current_reviews,
    stored_reviews,
)

Identity = tuple[str, str]

_VERSION = Version.__struct_fields__
_OF_EVENT = tuple(name for name in _VERSION if name in Events.__struct_fields__)
_KEEP_CORRECTION = ", ".join(f"{c} = CASE WHEN {{same_text}} THEN {c} END" for c in CORRECTION)
_MICROSECONDS = {
    "postgresql": "CAST(extract(epoch FROM created_at) * 1000000 AS bigint)",
    "sqlite": "strftime('%s', substr(created_at, 1, 19)) * 1000000 + substr(created_at, 21)",
}
_compared = attrgetter("title", "text", "product", "rating", "created_at")
_current = current_reviews.c
_HELD = {
    dialect: select(
        *_current[(*IDENTITY, *_VERSION, "stamp", "title", "text", "product", "rating")],
        literal_column(microseconds, BigInteger).label("created_at"),
        _current.dated,
        cast(_current.attributes, Text).label("attributes"),
        _current.model_sentiment_confidence,
    ).with_for_update()
    for dialect, microseconds in _MICROSECONDS.items()
}


class Content(Struct, gc=False):
    title: str | None
    text: str | None
    product: str | None
    rating: float | None
    created_at: int | None
    dated: bool | None
    attributes: str | None
    sentiment_confidence: float | None


class Held(Struct, gc=False):
    """A stored review, as the batch's versions of it are applied one by one."""

    version: Version
    stamp: int
    content: Content
    row: int | None = None  # the batch's row that has replaced it
    same_text: bool = True  # a correction lasts until the text changes, even if it changes back


class Upserted(Struct):
    stored: int
    deleted: int
    stamp: int
    columns: Columns
    others: set[int]  # the rows that were not new, or whose review the batch went on to change

    def inserted(self) -> Columns:
        """The rest of the rows, as they are stored."""
        rows = _without(self.columns, self.others)
        size = len(rows["id"])
        return rows | {"stamp": [self.stamp] * size, "revision": [0] * size}


def now() -> int:
    return time.time_ns() // 1000


def label_columns(labels: Labels) -> Columns:
    columns = {name: getattr(labels, name) for name in LABELS}
    return columns | {"model_version": [labels.model_version] * len(labels.status)}


def columns_of(events: Events, labels: Labels | None) -> Columns:
    """A row for each event. A delete keeps nothing but its identity and version."""
    body = {name: getattr(events, name) for name in CONTENT}
    if labels:
        body |= label_columns(labels)
    else:
        body |= dict.fromkeys((*LABELS, "model_version"), [None] * len(events))
    if any(events.deleted):
        deletes = [row for row, deleted in enumerate(events.deleted) if deleted]
        body = {name: list(column) for name, column in body.items()}
        for column in body.values():
            for row in deletes:
                column[row] = None
    return {name: getattr(events, name) for name in (*IDENTITY, *_OF_EVENT)} | body


def upsert(connection: Connection, columns: Columns, out_of_turn: bool = False) -> Upserted:
    """Apply the rows in order. The result is the same however they are split into batches."""
    stamp, repeats = now(), _repeats(columns)
    firsts = _without(columns, repeats)
    known = set(bulk.insert_new(connection, stored_reviews, firsts, stamp=stamp, stored_at=stamp))
    replaced = {}
    if others := repeats | _rows_of(columns, known):
        replaced = _replace(connection, _rows(columns, sorted(others)), stamp, out_of_turn)
        others |= _rows_of(columns, replaced.keys() - known)
    deletes = columns["deleted"]
    deleted = deletes.count(True) - sum(deletes[row] for row in others) + sum(replaced.values())
    stored = len(deletes) - len(others) + len(replaced) - deleted
    return Upserted(stored, deleted, stamp, columns, others)


def lock(connection: Connection, identities: Iterable[Identity]) -> dict[Identity, Held]:
    """What is stored of these reviews, which nobody else can change until the transaction ends."""
    # Every writer locks rows in this order, so that no two wait for each other.
    rows = find(connection, _HELD[connection.dialect.name], sorted(identities))
    stamp = len(IDENTITY) + len(_VERSION)
    return {
        row[:2]: Held(Version(*row[2:stamp]), row[stamp], Content(*row[stamp + 1 :]))
        for row in map(tuple, rows)
    }


def _replace(
    connection: Connection, columns: Columns, stamp: int, out_of_turn: bool
) -> dict[Identity, bool]:
    """Apply rows whose review is stored. For each review replaced, whether it is now deleted."""
    identities = _identities(columns)
    stored = lock(connection, identities)
    versions = map(Version, *(columns[name] for name in _OF_EVENT))
    contents = map(Content, *(columns[name] for name in Content.__struct_fields__))
    cleared, passed_over = [], set()
    for row, (identity, new, content) in enumerate(
        zip(identities, versions, contents, strict=True)
    ):
        if (held := stored.get(identity)) is None:
            cleared.append(row)  # by `delete --older-than`, since the insert found it there
            continue
        old = held.content
        if not (content.dated or new.deleted or held.version.deleted):
            content.created_at, content.dated = old.created_at, old.dated
        if version := supersede(new, held.version, _same(content, old), out_of_turn):
            held.same_text &= _same_text(content, old)
            held.version, held.content, held.row = version, content, row
        elif version := passing_over(new, held.version):
            held.version = version
            passed_over.add(identity)

    replaced = {identity: held for identity, held in stored.items() if held.row is not None}
    if replaced:
        _update(connection, columns, list(replaced.values()), stamp)
    if rows := [(*i, stored[i].version.earlier_arrival) for i in passed_over - replaced.keys()]:
        names = (*IDENTITY, "earlier_arrival")
        bulk.update(connection, stored_reviews, bulk.as_columns(names, rows))
    if cleared:
        upsert(connection, _rows(columns, cleared), out_of_turn)
    deleted = {identities[row]: columns["deleted"][row] for row in cleared}
    return deleted | {identity: held.version.deleted for identity, held in replaced.items()}


def _update(connection: Connection, columns: Columns, replaced: list[Held], stamp: int) -> None:
    rows = _rows(columns, [held.row or 0 for held in replaced])
    rows |= bulk.as_columns(_VERSION, [astuple(held.version) for held in replaced])
    rows["created_at"] = [held.content.created_at for held in replaced]
    rows["dated"] = [held.content.dated for held in replaced]
    rows["stamp"] = next_stamps([held.stamp for held in replaced])
    extra = {"same_text": ("BOOLEAN", [held.same_text for held in replaced])}
    bulk.update(
        connection, stored_reviews, rows, _KEEP_CORRECTION, extra=extra, stored_at=stamp, revision=0
    )


def revise(connection: Connection, columns: Columns, stamps: Sequence[int]) -> int:
    """Change the labels of the reviews that still have these stamps, and count them."""
    outbox.note_changes(connection, columns["source"], columns["id"])
    return bulk.update(
        connection,
        stored_reviews,
        columns | {"stamp": next_stamps(stamps)},
        also_set="revision = revision + 1",
        where="stamp IS NULL OR stamp = {read}",
        extra={"read": ("BIGINT", stamps)},
    )


def next_stamps(stamps: Sequence[int]) -> list[int]:
    """The time, so that versions rise after a restored backup too; and more than before."""
    moment = now()
    return [moment if moment > stamp else stamp + 1 for stamp in stamps]


def _same_text(new: Content, old: Content) -> bool:
    # Where texts are not kept, only the model's opinion of them can tell two apart.
    same_opinion = new.sentiment_confidence == old.sentiment_confidence
    return (new.title, new.text) == (old.title, old.text) and bool(new.text or same_opinion)


def _same(new: Content, old: Content) -> bool:
    if _compared(new) != _compared(old):
        return False
    # PostgreSQL writes JSON in its own way.
    return new.attributes == old.attributes or _parsed(new.attributes) == _parsed(old.attributes)


def _parsed(attributes: str | None) -> Any:
    return attributes and msgspec.json.decode(attributes)


def _identities(columns: Columns) -> list[Identity]:
    return list(zip(columns["source"], columns["id"], strict=True))


def _repeats(columns: Columns) -> set[int]:
    """The rows whose review is in an earlier row too."""
    rows = range(len(columns["id"]))
    if len(set(columns["id"])) == len(rows):
        return set()
    firsts = dict(zip(reversed(_identities(columns)), reversed(rows), strict=True))
    return set(rows).difference(firsts.values())


def _rows_of(columns: Columns, identities: Set[Any]) -> set[int]:
    if not identities:
        return set()
    each = zip(columns["source"], columns["id"], strict=True)
    return set(compress(count(), map(identities.__contains__, each)))


def _without(columns: Columns, rows: set[int]) -> Columns:
    if not rows:
        return columns
    kept = [row not in rows for row in range(len(columns["id"]))]
    return {name: list(compress(column, kept)) for name, column in columns.items()}


def _rows(columns: Columns, rows: Sequence[int]) -> Columns:
    return {name: list(map(column.__getitem__, rows)) for name, column in columns.items()}
