"""Labels texts with a user's own topics, given only a few seed words for each.

A passage with a seed word is nearly always about its topic. So is one that reads like those and
has a word near the seeds: a network then learns the subject, not the word list.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import expit

from reviewstream.errors import ReviewstreamError
from reviewstream.model.results import Floats
from reviewstream_trainer.topics.likeness import Reader, likeness, word_nearness
from reviewstream_trainer.topics.mixture import topic_chances
from reviewstream_trainer.topics.passages import Passages

_FEWEST_TEXTS = 5  # with a seed word, and without one
_MOST_WORDS = 15  # listed for a topic
_NEAR = 0.25  # the cosine between a listed word and the topic's seeds
_TELLING = 0.55  # the share of a listed word's passages that are about the topic
_EXAMPLES = 3  # of each kind
# Support messages are about one thing and reviews about several. A passage's cluster counts for
# less the more texts have the seeds of two topics, and for nothing from this share up.
_SEVERAL_SUBJECTS = 0.2


class SeedLabels(Struct):
    topics: tuple[str, ...]
    targets: Floats  # [B, T]; over a half where a text is taken to be about the topic
    words: dict[str, list[str]]  # those added to each topic's seeds
    examples: dict[str, list[str]]  # passages with a seed word, then passages without


def label_by_seeds(
    texts: Sequence[str],
    seeds: Mapping[str, Sequence[str]],
    reader: Reader | None = None,
    seed: int = 0,
) -> SeedLabels:
    passages = Passages(texts)
    seeded = np.stack([passages.containing(words) for words in seeds.values()], 1)  # [P, T]
    _require_enough(seeds, passages.by_text(seeded))
    nearness = word_nearness(passages, list(seeds.values()), reader, seed)  # [V, T]
    odds = _log_odds(passages, seeded, nearness, reader, seed)
    found = odds > 0

    def words(column: int) -> list[str]:
        telling = (found[:, column] @ passages.counts) / (passages.counts.sum(0) + 2) > _TELLING
        near = nearness[:, column] * telling
        ranked = np.argsort(-near, kind="stable")[:_MOST_WORDS]
        return passages.spellings(ranked[near[ranked] > _NEAR].tolist())

    def examples(column: int) -> list[str]:
        surest = np.argsort(-odds[:, column], kind="stable")
        kinds = (found & seeded)[surest, column], (found & ~seeded)[surest, column]
        # Evenly spaced, so that the doubtful choices are shown as well as the surest.
        picks = (surest[kind][:: kind.sum() // _EXAMPLES + 1] for kind in kinds)
        return list(dict.fromkeys(passages.texts[index] for pick in picks for index in pick))

    return SeedLabels(
        tuple(seeds),
        expit(2 * passages.by_text(odds)).astype(np.float32),
        {topic: words(column) for column, topic in enumerate(seeds)},
        {topic: examples(column) for column, topic in enumerate(seeds)},
    )


def _log_odds(
    passages: Passages,
    seeded: NDArray[np.bool_],
    nearness: Floats,
    reader: Reader | None,
    seed: int,
) -> Floats:
    """[P, T]: above zero where a passage is taken to be about a topic.

    The weights come from a logistic regression on the training splits of six labelled corpora,
    with zero moved to where F1 was best.
    """
    nearest = np.stack(
        [passages.counts.multiply(column).max(1).toarray().ravel() for column in nearness.T], 1
    )
    if reader:
        like = likeness(reader.features(passages.texts), seeded)
        odds = 1.3 * like + np.where(seeded, 0.6, 7.5 * nearest - 4.6)
    else:
        odds = np.where(seeded, 1.6, 5.5 * nearest - 4.6)
    # Each further passage is one more chance for a text to get a topic by mistake.
    odds -= 0.6 * np.log(passages.in_text)[:, None] * ~seeded
    subjects = passages.by_text(seeded).sum(1)
    one_subject = 1 - (subjects > 1).sum() / (subjects > 0).sum() / _SEVERAL_SUBJECTS
    if one_subject > 0 and seeded.shape[1] > 2:
        cluster = topic_chances(passages.counts, seeded, seed)
        odds += one_subject * np.where(seeded, 2 * cluster - 1.7, 5.4 * cluster - 2.7)
    return np.asarray(odds, np.float32)


def _require_enough(seeds: Mapping[str, Sequence[str]], seeded: NDArray[np.bool_]) -> None:
    for topic, count in zip(seeds, seeded.sum(0).tolist(), strict=True):
        if min(count, len(seeded) - count) < _FEWEST_TEXTS:
            raise ReviewstreamError(
                f"{count:,} of the {len(seeded):,} texts have a seed word of {topic} "
                f"({', '.join(seeds[topic])}); a topic needs {_FEWEST_TEXTS} texts with one and "
                f"{_FEWEST_TEXTS} without. Change its words, or add texts"
            )
