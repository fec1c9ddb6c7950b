"""What a model says of texts: as arrays, as columns to store, and as one result a text."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


class Scores(Struct):
    """Probabilities for B texts, in the order of the classifier's `sentiments` and `topics`."""

    sentiment: NDArray[np.float32]  # [B, S]
    topics: NDArray[np.float32]  # [B, T]
    topic_sentiment: NDArray[np.float32]  # [B, T, S]; may be zeros for a topic not given
    status: NDArray[np.int8]  # [B], an index into `status.STATUSES`
    language: NDArray[np.object_]  # [B], an ISO 639-1 code or None
    truncated: NDArray[np.bool_]  # [B]
    tokens: int
    unknown_tokens: int


class Topic(Struct, gc=False):
    topic: str
    score: float
    sentiment: str | None


class Result(Struct, gc=False):
    """The labels of one text. With no sentiment from a model that has one, `status` says why."""

    status: str
    sentiment: str | None
    sentiment_scores: dict[str, float] | None
    topics: list[Topic]  # best first
    truncated: bool  # only the start of the text was read
    model_version: str
    language: str | None  # ISO 639-1


class Counts(Struct):
    """How many of a batch's texts have each label."""

    status: dict[str, int]
    sentiment: dict[str, int]
    topic: dict[str, int]  # the best one


class Labels(Struct):
    """The labels of a batch, as the columns that are stored."""

    status: Sequence[str]
    sentiment: Sequence[str | None]
    sentiment_confidence: Sequence[float | None]
    topic: Sequence[str | None]  # the best one
    topics: Sequence[str | None]  # a JSON array of `Topic`s, best first; None for no topic
    truncated: Sequence[bool]
    language: Sequence[str | None]
    model_version: str
    scores: Scores  # what the columns were made from
    counts: Counts
