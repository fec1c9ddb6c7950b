"""Deals with labels that are too rare to learn, or outnumbered."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from reviewstream.errors import ReviewstreamError
from reviewstream.model.results import Floats
from reviewstream_trainer.data.examples import SENTIMENTS, Example

FEWEST_ROWS = 20
MOST_LABELS = 1000
_FEW = 10  # rows of a label
_STRAY = 5  # an unusual sentiment with fewer rows is taken for a typing mistake
_OUTNUMBERED = 4  # times, by the largest class


def learnable(examples: Sequence[Example]) -> tuple[list[Example], list[str]]:
    """The examples without the labels that can teach nothing, and notes on what is thin."""
    notes = []
    sentiments = Counter(example.sentiment for example in examples if example.sentiment)
    strays = {n: rows for n, rows in sentiments.items() if rows < _STRAY and n not in SENTIMENTS}
    if strays:
        notes.append(f"Skipped as mistyped sentiments: {_counted(strays.items())}.")
    kept = sentiments.keys() - strays
    if len(kept) == 1:
        notes.append(f"Every sentiment is {kept.pop()}, so there is none to learn.")
    topic_sets = {example.topics for example in examples} - {None}
    if len(topic_sets) == 1:
        notes.append("Every row has the same topics, so there are none to learn.")
    cleaned = [
        Example(
            example.text,
            example.sentiment if example.sentiment in kept else None,
            example.topics if len(topic_sets) > 1 else None,
        )
        for example in examples
    ]
    cleaned = [e for e in cleaned if e.sentiment is not None or e.topics is not None]
    if len(cleaned) < FEWEST_ROWS:
        needed = f"training needs {FEWEST_ROWS} labelled rows, and has {len(cleaned)}."
        raise ReviewstreamError(" ".join([needed, *notes]))
    for task, counts in _counts(cleaned).items():
        if len(counts) > MOST_LABELS:
            raise ReviewstreamError(
                f"the {task} column has {len(counts):,} different labels, and the limit is "
                f"{MOST_LABELS:,}; is it free text? Name another with --{task}-column"
            )
        if counts:
            notes.append(f"{task.capitalize()}: {_counted(counts.most_common())}.")
        if rare := [(name, rows) for name, rows in counts.most_common() if rows < _FEW]:
            notes.append(f"With under {_FEW} rows, these will be unreliable: {_counted(rare)}.")
    return cleaned, notes


def row_weights(examples: Sequence[Example]) -> Floats:
    """Rows of an outnumbered label count for more, by the square root of the shortfall."""
    counts = _counts(examples)
    fair = {task: max(rows.values(), default=0) / _OUTNUMBERED for task, rows in counts.items()}
    shortfalls = [
        max([1, *(fair[task] / counts[task][name] for task, name in _labels(example))])
        for example in examples
    ]
    weights = np.sqrt(shortfalls)
    return np.array(weights / weights.mean(), np.float32)


def _labels(example: Example) -> list[tuple[str, str]]:
    topics = [("topics", topic) for topic in example.topics or ()]
    return [("sentiment", example.sentiment), *topics] if example.sentiment else topics


def _counts(examples: Sequence[Example]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {"sentiment": Counter(), "topics": Counter()}
    for example in examples:
        for task, name in _labels(example):
            counts[task][name] += 1
    return counts


def _counted(counts: Iterable[tuple[str, int]], most: int = 8) -> str:
    listed = [f"{name[:40]} ({rows:,})" for name, rows in counts]
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most)
