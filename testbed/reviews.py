"""Hand-made reviews and labels, to write to a store without a model."""

import json

from sqlalchemy import text

from reviewstream.events.event import DeadLetter, Events
from reviewstream.model.results import Labels
from reviewstream.store.tables import LABELS

WORDS = [
    *("great", "love", "terrible", "broken", "fine", "not", "really", "the", "is", "and", "it"),
    *("delivery", "price", "battery", "support", "app", "crashes", "refund", "fast", "late", "😡"),
]
NOON = 1_767_268_800_000_000  # 2026-01-01 12:00 UTC
DAY = 86_400_000_000


def review(id, text="Crashes on login.", at=0, topics=("bugs", "price"), **changes):
    """One version of a review with its labels, `at` microseconds past NOON."""
    sentiment = changes.get("sentiment", "negative")
    listed = [{"topic": name, "score": 0.75, "sentiment": sentiment} for name in topics]
    return {
        **dict.fromkeys(("title", "product", "rating", "attributes")),
        **dict.fromkeys(("created_at", "own_time", "arrival"), NOON + at),
        **{"dated": True, "from_file": False, "language": "en"},
        **{"source": "app", "id": id, "text": text, "deleted": False},
        **{"kafka_topic": "reviews", "kafka_partition": 0, "kafka_offset": at},
        **{"status": "ok", "sentiment": sentiment, "sentiment_confidence": 0.9, "truncated": False},
        "topic": topics[0] if topics else None,
        "topics": json.dumps(listed) if topics else None,
    } | changes


def deletion(id, at=0, **changes):
    return review(id, "", at, deleted=True, **changes)


def letter(offset, value=b"not json", reason="not JSON", source="app", at=0):
    return DeadLetter("reviews", 0, offset, (NOON + at) // 1000, None, value, source, reason)


def write(store, *versions, letters=(), model_version="old", **options):
    events = Events(**{n: [v[n] for v in versions] for n in Events.__struct_fields__})
    columns = {name: [v[name] for v in versions] for name in LABELS}
    labels = Labels(**columns, model_version=model_version, scores=None, counts=None)
    return store.write(events, labels, letters, **options)


def query(store, statement):
    """The rows of a query as tuples; of a one-column query, as plain values."""
    with store.transaction() as connection:
        result = connection.execute(text(statement) if isinstance(statement, str) else statement)
        rows = [tuple(row) for row in result] if result.returns_rows else []
    return [row[0] if len(row) == 1 else row for row in rows]
