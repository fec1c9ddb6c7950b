"""Labels a file's rows as the worker labels records, and gives one line of results for each."""

import time
from collections import Counter
from collections.abc import Iterable
from itertools import compress, count
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple
from sqlalchemy import select

from reviewstream.backfill.batch import ResultLine, RowBatch
from reviewstream.backfill.reviews import ASK_ID
from reviewstream.backfill.row_ids import Repeats
from reviewstream.events.concealing import conceal_events
from reviewstream.events.event import Events, model_inputs
from reviewstream.events.former_ids import with_former_ids_deleted
from reviewstream.events.parsing import SKIPPED
from reviewstream.files.rows import FileError
from reviewstream.model.classifier import Classifier
from reviewstream.model.results import Result
from reviewstream.pipeline import label_events
from reviewstream.store.errors import write_by_halves
from reviewstream.store.lookup import find
from reviewstream.store.store import Store, Written
from reviewstream.store.tables import stored_reviews

_encode_lines = msgspec.json.Encoder().encode_lines
_COUNTING: list[str | None] = list(map(str, range(11)))
_HELD_TEXTS = select(*stored_reviews.c["source", "id", "text"])
_NO_RESULT = Result("", None, None, [], False, "", None)
_STATUSES = {
    "ok": "labelled",
    "empty": "without text",
    "no_words": "without words",
    "other_language": "in a language that the model lacks",
    "deleted": "marked as deleted",
}


class Labeller:
    """With a store, also writes each batch to it, and keeps count in `written`."""

    def __init__(self, classifier: Classifier, store: Store | None) -> None:
        self._classifier, self._store = classifier, store
        self._arrival, self._repeats, self._statuses = 0, Repeats(), Counter[str]()
        self.written = self._rewritten = Written()  # each id's first row, and its later ones

    def label(self, batch: RowBatch) -> bytes:
        """JSON Lines, one for every row. A row that the database refuses becomes a faulty one."""
        reviews = batch.reviews
        if self._store is None:
            texts = [text or "" for text in reviews.text] if None in reviews.text else reviews.text
            scores = self._classifier.score(model_inputs(reviews.title, texts))  # type: ignore[arg-type]
            labels: Iterable[Any] = self._classifier.result_columns(scores)
        else:
            labels = zip(*map(astuple, self._store_rows(self._store, batch)), strict=True)
        lines = list(map(ResultLine, reviews.id, *labels, reviews.source))
        for at in compress(count(), reviews.deleted):
            lines[at] = self._unlabelled(reviews.id[at], "deleted", source=reviews.source[at])
        for at, why in reviews.faults.items():
            row = batch.numbers[at]
            bad = self._unlabelled(reviews.id[at], "bad_row", row=row, error=why)
            lines[at] = self._unlabelled(None, "skipped", row=row) if why == SKIPPED else bad
        self._statuses.update(map(attrgetter("status"), lines))
        return _encode_lines(lines)

    def outcome(self) -> str:
        """What became of the rows that were neither bad nor skipped."""
        counts = self._statuses
        return ", ".join(
            f"{counts[s]:,} {_STATUSES[s]}" for s in _STATUSES if counts[s] or s == "ok"
        )

    def stored(self) -> str:
        first, later = self.written, self._rewritten
        return (
            f"{first.stored:,} stored, {first.deleted + later.deleted:,} deleted, "
            f"{later.stored + later.stale:,} with the id of an earlier row, "
            f"{first.stale:,} superseded by what was stored before"
        )

    def _unlabelled(self, id_: str | None, status: str, **more: Any) -> ResultLine:
        version = self._classifier.version
        return ResultLine(id_, status, None, None, [], False, version, None, **more)

    def _store_rows(self, store: Store, batch: RowBatch) -> list[Result]:
        """Gives a result for each row. The neighbours of one that is refused are stored."""
        # A later row is a later version even if the clock is set back meanwhile.
        self._arrival = max(self._arrival, time.time_ns() // 1000)
        events, valid = batch.events(self._arrival), batch.reviews.valid_mask()
        labels = label_events(self._classifier, events)
        extended = with_former_ids_deleted(events, batch.reviews, batch.former_ids)
        repeated = self._repeats.count(zip(events.source, events.id, strict=True)) > 0

        def write(source: Events, places: Any) -> Written:
            if source is events and len(places) == len(events):
                return store.write(conceal_events(events, batch.mapping), labels)
            some = Events(*([column[at] for at in places] for column in astuple(source)))
            its_labels = label_events(self._classifier, some)
            return store.write(conceal_events(some, batch.mapping), its_labels)

        def write_part(part: slice) -> None:
            if len(first := np.flatnonzero(~repeated[part]) + part.start):
                self.written += write(events, first)
            if len(later := np.flatnonzero(repeated[part]) + part.start):
                self._rewritten += write(events, later)

        for at, reason in write_by_halves(write_part, range(len(events))).items():
            batch.refuse(events.kafka_offset[at], reason)
        if len(extended) > len(events):
            write(extended, range(len(events), len(extended)))
        results = iter(self._classifier.results(labels.scores))
        return [next(results) if is_valid else _NO_RESULT for is_valid in valid]


def refuse_row_numbers(store: Store, batch: RowBatch) -> None:
    """Ids that only count each export's rows would overwrite the reviews of the last export."""
    ids, sources, texts = batch.reviews.id[:100], batch.reviews.source, batch.reviews.text
    if ids[:10] in (_COUNTING[:10], _COUNTING[1:]) and not batch.reviews.updated_at.any():
        new = {(str(sources[at]), str(id_)): texts[at] for at, id_ in enumerate(ids)}
        with store.transaction(read_only=True) as connection:
            held = find(connection, _HELD_TEXTS, new)
        others = [row.text != new[row.source, row.id] for row in held if row.text]
        if sum(others) >= max(10, 0.9 * len(others)):
            raise FileError(
                f"the ids count the rows, and other texts are stored under them. {ASK_ID}"
            )
