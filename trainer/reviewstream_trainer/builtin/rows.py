"""The texts that the student learns from, with their targets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct

from reviewstream.errors import ReviewstreamError
from reviewstream.model.results import Indices
from reviewstream_trainer.builtin.contrasts import contrasts
from reviewstream_trainer.builtin.taught import (
    Labelled,
    Taught,
    labelled_targets,
    read_rows,
    taught_targets,
)
from reviewstream_trainer.data.targets import Targets

DEV = "dev.jsonl.xz"

_LABELLED_REPEATS = 3  # in an epoch
_CONTRAST_DRAWS = 40
_CONTRAST_REPEATS = 2
_MENTIONED = 0.35  # a topic with a smaller chance has no sentiment to learn


class TaughtRows(Struct):
    texts: list[str]
    languages: list[str]
    whole: list[bool]  # not a part of another row, nor two joined
    repeats: Indices  # how often an epoch shows the row
    targets: Targets

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            [text for part in parts for text in part.texts],
            [language for part in parts for language in part.languages],
            [whole for part in parts for whole in part.whole],
            np.concatenate([part.repeats for part in parts]),
            Targets.join([part.targets for part in parts]),
        )


def training_files(taught: Path) -> list[Path]:
    files = sorted(path for path in taught.glob("*.jsonl.xz") if path.name != DEV)
    if not files or not (taught / DEV).is_file():
        raise ReviewstreamError(f"{taught} must hold {DEV} and at least one other .jsonl.xz file")
    return files


def labelled_rows(folder: Path) -> list[Labelled]:
    paths = sorted([*folder.glob("model-*.jsonl.xz"), *folder.glob("reviews/*.jsonl.xz")])
    if not paths:
        raise ReviewstreamError(f"{folder} has no reviews/*.jsonl.xz and no model-*.jsonl.xz")
    return [row for path in paths for row in read_rows(path, Labelled)]


def training_rows(files: Sequence[Path], labelled: Sequence[Labelled]) -> TaughtRows:
    """Where a taught text has topic labels of its own, they count as much as the teacher's."""
    own = {row.text: row for row in labelled if row.split == "train" and row.topics is not None}
    written = contrasts(_CONTRAST_DRAWS)
    contrasting = TaughtRows(
        [row.text for row in written],
        [row.lang for row in written],
        [True] * len(written),
        np.full(len(written), _CONTRAST_REPEATS),
        labelled_targets(written),
    )
    return TaughtRows.join([*(read_taught(path, own) for path in files), contrasting])


def read_taught(path: Path, own: dict[str, Labelled]) -> TaughtRows:
    rows = read_rows(path, Taught)
    targets = taught_targets(rows)
    whole = [row.kind == "whole" for row in rows]
    repeats = np.ones(len(rows), np.int64)
    both = np.flatnonzero([row.kind == "whole" and row.text in own for row in rows])
    repeats[both] = _LABELLED_REPEATS
    labels = labelled_targets([own[rows[index].text] for index in both])
    for head in ("sentiment", "topics", "topic_sentiment"):
        taught, given = getattr(targets, head), getattr(labels, head)
        # Each of fmin and fmax gives the known one where the other is unknown.
        taught[both] = (np.fmin(taught[both], given) + np.fmax(taught[both], given)) / 2
    targets.topic_sentiment[targets.topics < _MENTIONED] = np.nan
    texts, languages = [row.text for row in rows], [row.lang for row in rows]
    return TaughtRows(texts, languages, whole, repeats, targets)
