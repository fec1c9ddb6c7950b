"""Each text's topics as a JSON array, joined from parts that are encoded once."""

from collections.abc import Sequence

import numpy as np
from msgspec.json import encode

from reviewstream.model.choosing import STEPS, Chosen
from reviewstream.model.results import Topic

_SCORES = np.array([encode(step / STEPS).decode() for step in range(STEPS + 1)], object)


class TopicsJson:
    """Gives what encoding a list of `Topic`s would, without making them."""

    def __init__(self, topics: Sequence[str], sentiments: Sequence[str]) -> None:
        starts = [_around_score(topic, None)[0] for topic in topics]
        ends = [_around_score("", sentiment)[1] for sentiment in (*sentiments, None)]
        self._starts = np.array([[f",{start}", f"[{start}"] for start in starts], object).ravel()
        self._ends = np.array([[end, f"{end}]\n"] for end in ends], object).ravel()

    def __call__(self, chosen: Chosen) -> list[str]:
        """For the texts that have a topic."""
        between = np.zeros(len(chosen.topics) + 1, np.int64)
        between[chosen.offsets] = 1  # two texts
        parts = np.empty((len(chosen.topics), 3), object)
        parts[:, 0] = self._starts[2 * chosen.topics + between[:-1]]
        parts[:, 1] = _SCORES[np.rint(chosen.strengths * STEPS).astype(np.int64)]
        parts[:, 2] = self._ends[2 * chosen.topic_sentiments + between[1:]]
        return "".join(parts.ravel().tolist()).split("\n")[:-1]


def _around_score(topic: str, sentiment: str | None) -> list[str]:
    # A quote within a name is escaped, so no name can hold this.
    before, after = encode(Topic(topic, 0.5, sentiment)).decode().split(',"score":0.5')
    return [f'{before},"score":', after]
