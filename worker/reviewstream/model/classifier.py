"""Turns scores into labels: for storing, as columns, and for people, as one result a text."""

import gc
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise, repeat
from operator import setitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reviewstream.model.backends import Backend, backend_for
from reviewstream.model.bundle import Bundle
from reviewstream.model.choosing import NONE, Chosen, choose
from reviewstream.model.explain import Explanation, explain
from reviewstream.model.inputs import as_texts, check_texts
from reviewstream.model.results import Counts, Labels, Result, Scores, Topic
from reviewstream.model.scorer import Scorer
from reviewstream.model.status import STATUSES
from reviewstream.model.topics_json import TopicsJson

_SLICE = 8192  # texts that `classify` scores at a time, which bounds its working memory


class Classifier(Scorer):
    def __init__(self, bundle: Bundle, backend: Callable[[Any], Backend] = backend_for) -> None:
        super().__init__(bundle, backend)
        self._status_names = _lookup(STATUSES)
        self._sentiment_names = _lookup(self.sentiments)
        self._topic_names = _lookup(self.topics)
        self._topics_json = TopicsJson(self.topics, self.sentiments)
        self._given_columns = [(s, self.sentiments.index(s)) for s in self.given_sentiments]
        self._no_shares = dict.fromkeys(self.given_sentiments)

    def classify(self, texts: Iterable[str | None]) -> list[Result]:
        """One result for each text, in order. A null is an empty text."""
        results: list[Result] = []
        remaining = iter(as_texts(texts))
        # Results hold no cycles, yet making them would have the collector walk all of torch.
        collecting = gc.isenabled()
        gc.disable()
        try:
            while batch := list(islice(remaining, _SLICE)):
                results += self.results(self.score(check_texts(batch, len(results))))
        finally:
            if collecting:
                gc.enable()
        return results

    def classify_columns(self, texts: Iterable[str | None]) -> dict[str, list[Any]]:
        """Flat columns for a data frame, each with an entry for each text."""
        results = self.classify(texts)
        return {
            "status": [r.status for r in results],
            "language": [r.language for r in results],
            "sentiment": [r.sentiment for r in results],
            "sentiment_confidence": [
                max(r.sentiment_scores.values()) if r.sentiment_scores else None for r in results
            ],
            "topic": [r.topics[0].topic if r.topics else None for r in results],
            "topics": ["; ".join([each.topic for each in r.topics]) or None for r in results],
        }

    def explain(self, text: str) -> Explanation:
        """The labels of a text, and the phrases that caused them."""
        return explain(self, text, self.classify([text])[0])

    def results(self, scores: Scores) -> list[Result]:
        return list(map(Result, *self.result_columns(scores)))

    def result_columns(self, scores: Scores) -> list[list[Any]]:
        """One for each field of a `Result`."""
        chosen = self._choose(scores)
        shares: list[Any] = list(map(dict.copy, repeat(self._no_shares, len(scores.status))))
        columns = chosen.shares.tolist()
        for name, column in self._given_columns:
            any(map(setitem, shares, repeat(name), columns[column]))  # a loop that runs in C
        sentiments = self._sentiment_names[chosen.sentiment].tolist()
        for row in () if all(sentiments) else _abstained(chosen):
            shares[row] = None
        return [
            self._status_names.take(scores.status).tolist(),
            sentiments,
            shares,
            self._topics_of(chosen),
            scores.truncated.tolist(),
            [self.version] * len(shares),
            scores.language.tolist(),
        ]

    def label(self, texts: Sequence[str]) -> Labels:
        scores = self.score(texts)
        chosen = self._choose(scores)
        confidence = chosen.shares.max(axis=0, initial=0).tolist()
        for row in _abstained(chosen):
            confidence[row] = None
        with_topics = (chosen.offsets[:-1] < chosen.offsets[1:]).nonzero()[0]
        best, topics = np.full(len(texts), NONE), np.empty(len(texts), object)
        best[with_topics] = chosen.topics[chosen.offsets[with_topics]]
        topics[with_topics] = self._topics_json(chosen)
        return Labels(
            status=self._status_names.take(scores.status).tolist(),
            sentiment=self._sentiment_names[chosen.sentiment].tolist(),
            sentiment_confidence=confidence,
            topic=self._topic_names[best].tolist(),
            topics=topics.tolist(),
            truncated=scores.truncated.tolist(),
            language=scores.language.tolist(),
            model_version=self.version,
            scores=scores,
            counts=Counts(
                _count(scores.status, STATUSES),
                _count(chosen.sentiment, self.sentiments),
                _count(best, self.topics),
            ),
        )

    def _choose(self, scores: Scores) -> Chosen:
        return choose(scores, self.thresholds, self.rival_groups, self.always_a_topic)

    def _topics_of(self, chosen: Chosen) -> list[list[Topic]]:
        if not len(chosen.topics):
            return [[] for _ in range(len(chosen.sentiment))]
        found = list(
            map(
                Topic,
                self._topic_names[chosen.topics].tolist(),
                chosen.strengths.tolist(),
                self._sentiment_names[chosen.topic_sentiments].tolist(),
            )
        )
        return [found[start:stop] for start, stop in pairwise(chosen.offsets.tolist())]


def _abstained(chosen: Chosen) -> list[int]:
    rows: list[int] = (chosen.sentiment == NONE).nonzero()[0].tolist()
    return rows


def _count(indices: NDArray[Any], names: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(indices - NONE, minlength=1 + len(names))[1:]
    return dict(zip(names, counts.tolist(), strict=True))


def _lookup(names: Sequence[str]) -> NDArray[np.object_]:
    return np.array([*names, None], object)
