"""Labelled texts, whatever they were read from: their targets, and which are held out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reviewstream.files.columns import plain
from reviewstream.model.bundle import Heads
from reviewstream.model.results import Indices
from reviewstream.text.rules import default_rules
from reviewstream.text.tokens import Tokenizer
from reviewstream_trainer.data.targets import Targets

SENTIMENTS = ("negative", "neutral", "positive")
NO_TOPIC = ""


class Example(Struct, frozen=True):
    """None means not labelled; no topics at all is the empty tuple."""

    text: str
    sentiment: str | None = None
    topics: tuple[str, ...] | None = None


def heads_of(examples: Sequence[Example]) -> Heads:
    """The labels that occur, in alphabetical order."""
    topic_sets = [example.topics for example in examples if example.topics is not None]
    names = sorted({topic for topics in topic_sets for topic in topics})
    return Heads(
        sentiments=tuple(sorted({example.sentiment for example in examples if example.sentiment})),
        topics=tuple(names),
        always_a_topic=bool(topic_sets) and all(topic_sets),
        one_topic=len(names) > 1 and all(len(topics) < 2 for topics in topic_sets),
    )


def topic_outputs(heads: Heads) -> tuple[str, ...]:
    """A network that chooses one topic or none has a last, unnamed output for none."""
    return (
        (*heads.topics, NO_TOPIC) if heads.one_topic and not heads.always_a_topic else heads.topics
    )


def with_model_spelling(examples: Sequence[Example], topics: Sequence[str]) -> list[Example]:
    """With topics such as `Feature request` spelt as a model spells them, `feature_request`."""
    own = {plain(topic) or topic: topic for topic in topics}
    return [
        replace(e, topics=e.topics and tuple(dict.fromkeys(own.get(plain(t), t) for t in e.topics)))
        for e in examples
    ]


def targets_of(examples: Sequence[Example], heads: Heads) -> Targets:
    topics = topic_outputs(heads)
    targets = Targets.unknown(
        len(examples), len(heads.sentiments), len(topics), len(heads.topic_sentiments)
    )
    for row, example in enumerate(examples):
        if example.sentiment is not None:
            targets.sentiment[row] = [name == example.sentiment for name in heads.sentiments]
        if example.topics is not None:
            targets.topics[row] = [name in (example.topics or [NO_TOPIC]) for name in topics]
    return targets


def duplicate_groups(examples: Sequence[Example]) -> list[list[int]]:
    """The rows grouped by text, whatever its case, punctuation, markup, links and mentions."""
    tokenizer = Tokenizer(default_rules())
    groups = defaultdict(list)
    for row, example in enumerate(examples):
        tokens = tokenizer.tokens(example.text)
        groups[" ".join(filter(str.isalnum, tokens)) or "".join(tokens)].append(row)
    return list(groups.values())


def split(
    examples: Sequence[Example], groups: list[list[int]], share: float, seed: int
) -> tuple[Indices, Indices]:
    """Rows to train on, and about `share` of each class to hold out.

    A group stays on one side, and every label keeps a row to train on.
    """
    labels = [{example.sentiment, *(example.topics or ())} - {None} for example in examples]
    counts = Counter(label for row in labels for label in row)

    def rarest(group: list[int]) -> tuple[int, str]:
        return min(((counts[label], str(label)) for label in labels[group[0]]), default=(0, ""))

    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    held = np.zeros(len(examples), bool)
    trained: set[str | None] = set()
    owed = 0.0
    for group in sorted(shuffled, key=rarest):
        owed += share
        of_group = set().union(*(labels[row] for row in group))
        if owed >= 1 and of_group <= trained:
            held[group] = True
            owed -= 1
        else:
            trained |= of_group
            owed = min(owed, 1)  # or the next class would be held out in place of rare ones
    return np.flatnonzero(~held), np.flatnonzero(held)
