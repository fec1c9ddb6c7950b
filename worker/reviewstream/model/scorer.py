"""Runs a bundle's networks over texts and joins their outputs into one set of scores."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import regex
from msgspec.structs import astuple

from reviewstream.model import torchscript
from reviewstream.model.backends import Backend, backend_for, embedding_of
from reviewstream.model.bundle import Bundle, BundleError
from reviewstream.model.results import Floats, Scores
from reviewstream.model.status import OK, OTHER_LANGUAGE, LanguageCheck, other_readings
from reviewstream.text.encoder import Encoded, Encoder

# Processors round differently, which can move an int8 table entry by a step.
_PROBE_TOLERANCE = 0.01
# Scored at a time, which bounds working memory. Less is slower, as the stages share the cache.
_SLICE_CHARACTERS = 2_000_000
_MOST_CHARACTERS = 4000  # about the most that is read of a text
_FROM_WORST_TO_BEST = {"negative": 0, "neutral": 1, "positive": 2}


class Scorer:
    """`sentiments` and `topics` name the columns of the scores."""

    def __init__(self, bundle: Bundle, backend: Callable[[Any], Backend] = backend_for) -> None:
        self.bundle = bundle
        self.version = bundle.manifest.version
        heads = [part.heads for part in bundle.parts]
        self._sentiment_part = max((n for n, h in enumerate(heads) if h.sentiments), default=None)
        named = heads[self._sentiment_part].sentiments if self._sentiment_part is not None else ()
        every = dict.fromkeys([*named, *(name for h in heads for name in h.topic_sentiments)])
        if len(every) > len(named):
            every = dict.fromkeys(sorted(every, key=lambda s: _FROM_WORST_TO_BEST.get(s, 3)))
        self.sentiments = tuple(every)
        self.given_sentiments = named  # those that a whole text can get
        thresholds = {t: v for h in heads for t, v in zip(h.topics, h.thresholds, strict=True)}
        self.topics = tuple(thresholds)
        self.thresholds = np.array(list(thresholds.values()), np.float32)
        self.always_a_topic = any(h.always_a_topic for h in heads)
        self._least_topic = 0.0 if self.always_a_topic else float(self.thresholds.min(initial=1))
        # For each topic, a number that it shares with the topics that it competes with.
        rivals = {t: n if h.one_topic else -1 for n, h in enumerate(heads) for t in h.topics}
        self.rival_groups = np.array(list(rivals.values()), np.int64)
        self._one_network_gives_all = (
            len(heads) == 1 and bool(self.topics) and named == heads[0].topic_sentiments != ()
        )
        languages = bundle.manifest.languages
        self._check_languages = LanguageCheck(languages)
        self.languages = tuple(language.code for language in languages)

        try:
            self._encoders = [
                Encoder(part.text, part.vocabulary, () if number else languages)
                for number, part in enumerate(bundle.parts)
            ]
            for encoder, part in zip(self._encoders, bundle.parts, strict=True):
                encoder.meet(part.vocabulary)
            self._backends = [backend(torchscript.restore(part.weights)) for part in bundle.parts]
            self._check_probes()
        except (RuntimeError, ValueError, regex.error, torchscript.ScriptError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise BundleError(f"the model {self.version} does not run: {cause}") from None

    def __reduce__(self) -> tuple[type[Self], tuple[Bundle]]:
        """A pickle holds the bundle, and loading it builds the tables anew."""
        return type(self), (self.bundle,)

    def score(self, texts: Sequence[str]) -> Scores:
        """Probabilities for every text, those that the model abstains on included."""
        if len(texts) <= _SLICE_CHARACTERS // _MOST_CHARACTERS:
            return self._score_readings(texts)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        work = lengths.clip(100, _MOST_CHARACTERS).cumsum()
        cuts = (np.flatnonzero(np.diff(work // _SLICE_CHARACTERS)) + 1).tolist()
        slices = [
            self._score_readings(texts[start:stop])
            for start, stop in pairwise([0, *cuts, len(texts)])
        ]
        if not cuts:
            return slices[0]
        *arrays, tokens, unknown = zip(*map(astuple, slices), strict=True)
        fields: list[Any] = [*map(np.concatenate, arrays), sum(tokens), sum(unknown)]
        return Scores(*fields)

    def word_vectors(self) -> tuple[list[str], Floats] | None:
        """The largest vocabulary, and a vector for each entry. None for the papers' networks."""
        for part in sorted(self.bundle.parts, key=lambda part: -len(part.vocabulary)):
            for module in torchscript.restore(part.weights).modules():
                if hasattr(module, "sizes"):
                    return part.vocabulary, embedding_of(module).numpy()
        return None

    def _score_readings(self, texts: Sequence[str]) -> Scores:
        """A text that seems foreign takes the scores of another reading of it that is not."""
        scores = self._score(texts)
        if OTHER_LANGUAGE not in scores.status.tobytes():
            return scores
        foreign = np.flatnonzero(scores.status == OTHER_LANGUAGE).tolist()
        if parts := [(row, part) for row in foreign for part in other_readings(texts[row])]:
            again = self._score([part for _, part in parts])
            for at, (row, _) in enumerate(parts):
                if again.status[at] == OK and scores.status[row] != OK and again.language[at]:
                    for whole, part in zip(astuple(scores)[:-2], astuple(again), strict=False):
                        whole[row] = part[at]
        return scores

    def _score(self, texts: Sequence[str]) -> Scores:
        first, *others = encoded = [encoder.encode(texts) for encoder in self._encoders]
        truncated = first.truncated
        for other in others:
            truncated |= other.truncated
        return Scores(
            *self._forward(encoded, self._least_topic),
            *self._check_languages(texts, first),
            truncated,
            len(first.ids),
            first.unknown_tokens,
        )

    def probe(self, texts: Sequence[str]) -> Floats:
        """Every output of the networks, a row a text."""
        outputs = self._forward([encoder.encode(texts) for encoder in self._encoders], 0.0)
        return np.hstack([output.reshape(len(texts), -1) for output in outputs])

    def _forward(self, encoded: list[Encoded], least_topic: float) -> tuple[Floats, Floats, Floats]:
        if self._one_network_gives_all:
            return self._backends[0](encoded[0].ids, encoded[0].offsets, least_topic)
        size = len(encoded[0].truncated)
        sentiment = np.zeros((size, len(self.sentiments)), np.float32)
        topics = np.zeros((size, len(self.topics)), np.float32)
        topic_sentiment = np.zeros((size, len(self.topics), len(self.sentiments)), np.float32)
        inherits = np.ones(len(self.topics), np.bool_)
        for number, (backend, each) in enumerate(zip(self._backends, encoded, strict=True)):
            heads = self.bundle.parts[number].heads
            outputs = backend(each.ids, each.offsets, least_topic)
            if number == self._sentiment_part:
                sentiment = self._widen(outputs[0], heads.sentiments)
            if heads.topics:
                columns = _columns(heads.topics, self.topics)
                topics[:, columns] = outputs[1][:, : len(heads.topics)]
                inherits[columns] = not heads.topic_sentiments
                if heads.topic_sentiments:
                    topic_sentiment[:, columns] = self._widen(outputs[2], heads.topic_sentiments)
        if inherits.any():
            topic_sentiment[:, inherits] = sentiment[:, None]
        return sentiment, topics, topic_sentiment

    def _widen(self, output: Floats, names: tuple[str, ...]) -> Floats:
        """A head's output under all the bundle's sentiments, of which it may know only some."""
        if output.shape[-1] != len(names):
            raise ValueError(f"a network gives {output.shape[-1]} sentiments, not {len(names)}")
        if names == self.sentiments:
            return output
        wide = np.zeros((*output.shape[:-1], len(self.sentiments)), np.float32)
        wide[..., _columns(names, self.sentiments)] = output
        return wide

    def _check_probes(self) -> None:
        probes = self.bundle.manifest.probes
        if probes:
            found = self.probe([probe.text for probe in probes])
            expected = np.array([probe.scores for probe in probes])
            if found.shape != expected.shape or not abs(found - expected).max() <= _PROBE_TOLERANCE:
                raise ValueError("its test texts do not get the scores that its manifest records")


def _columns(names: tuple[str, ...], among: tuple[str, ...]) -> slice | list[int]:
    return slice(None) if names == among else [among.index(name) for name in names]
