"""What a network should say of each text, and the encoded rows that it trains on."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from reviewstream.model.results import Floats, Indices
from reviewstream.text.encoder import Encoder


class Targets(Struct):
    """Probabilities, hard or soft, for B texts. NaN means unknown, and teaches nothing.

    In a softmax head a NaN class is left out of that row's softmax, so `[0, nan, 1]` says
    "positive, not negative" and nothing of neutral.
    """

    sentiment: Floats  # [B, S]
    topics: Floats  # [B, T]
    topic_sentiment: Floats  # [B, T, S]
    weights: Floats  # [B]

    @classmethod
    def unknown(cls, rows: int, sentiments: int, topics: int, topic_sentiments: int = 0) -> Self:
        """Targets with no label yet, to fill in."""
        return cls(
            np.full((rows, sentiments), np.nan, np.float32),
            np.full((rows, topics), np.nan, np.float32),
            np.full((rows, topics, topic_sentiments), np.nan, np.float32),
            np.ones(rows, np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def take(self, rows: Indices) -> "Targets":
        return Targets(*(column[rows] for column in astuple(self)))


class Rows(Struct):
    """Texts as flat token ids, with their targets. Text i is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: Indices
    targets: Targets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.offsets, other.offsets[1:] + len(self.ids)]),
            Targets.join([self.targets, other.targets]),
        )

    def take(self, rows: Indices) -> "Rows":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return Rows(self.ids[places], offsets, self.targets.take(rows))


def encode_rows(encoder: Encoder, texts: Sequence[str], targets: Targets) -> Rows:
    encoded = encoder.encode(texts)
    return Rows(encoded.ids, encoded.offsets, targets)
