"""How near a passage is to a topic: by its words' vectors, and as the starting model reads it."""

from collections.abc import Sequence

import numpy as np
import torch
from gensim.models import Word2Vec
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from torch.nn import functional

from reviewstream.model.bundle import Part
from reviewstream.model.results import Floats
from reviewstream.text.encoder import Encoder
from reviewstream.text.vocabulary import UNKNOWN
from reviewstream_trainer.networks.conv import ConvNet
from reviewstream_trainer.topics.passages import Passages

_MOST_WORDS, _WORDS_READ = 1_500_000, 600_000  # by word2vec: in one epoch, and in all if few
_BATCH = 256


class Reader:
    """What a trained network knows of words and texts."""

    def __init__(self, network: ConvNet, part: Part) -> None:
        self._network = network.eval()
        self._encoder = Encoder(part.text, part.vocabulary)

    def known_share(self, texts: Sequence[str]) -> float:
        ids = self._encoder.encode(texts).ids
        return int((ids != UNKNOWN).sum()) / max(len(ids), 1)

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's pieces; zeros for a word that the network cannot read."""
        ids, offsets = self._encoded(words)
        embedding = self._network.embedding.weight.detach()
        return functional.embedding_bag(ids, embedding, offsets[:-1], padding_idx=UNKNOWN).numpy()

    @torch.no_grad()
    def features(self, texts: Sequence[str]) -> Floats:
        """What the network's output layer reads [B, F]."""
        batches: list[torch.Tensor] = []
        output = self._network.head.output
        with output.register_forward_pre_hook(lambda _, inputs: batches.append(inputs[0])):
            for start in range(0, len(texts), _BATCH):
                self._network(*self._encoded(texts[start : start + _BATCH]))
        return torch.cat(batches).numpy()

    def _encoded(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        encoded = self._encoder.encode(texts)
        return torch.from_numpy(encoded.ids).long(), torch.from_numpy(encoded.offsets)


def likeness(features: Floats, seeded: NDArray[np.bool_]) -> Floats:
    """[P, T]: 1 for a passage like the usual one with a seed word, and 0 like one without."""
    unit = normalize(features - features.mean(0))
    with_seed, without = (
        (rows / rows.sum(0)).T.astype(np.float32) @ unit for rows in (seeded, ~seeded)
    )  # [T, F]
    gap = with_seed - without
    found: Floats = (unit @ gap.T - (without * gap).sum(1)) / ((gap * gap).sum(1) + 1e-9)
    return found


def word_nearness(
    passages: Passages, seeds: Sequence[Sequence[str]], reader: Reader | None, seed: int
) -> Floats:
    """[V, T]: each stem's cosine with a topic's seeds, and 0 for the seeds' own words.

    word2vec finds what goes together in these texts, and the reader what is alike anywhere. Either
    alone also finds many words of other subjects.
    """
    used = passages.counts.sum(0)
    spaces = [_word2vec(passages, seed)]
    if reader:
        vectors = reader.word_vectors(passages.spellings(range(len(used))))
        known = np.asarray(vectors.any(1))
        spaces.append(normalize(vectors - vectors[known].mean(0)) * known[:, None])
    vectors = normalize(np.hstack(spaces))
    rarity = np.log(len(passages.texts) / used)  # so that "not" adds little to "not delivered"
    nearness = np.zeros((len(used), len(seeds)), np.float32)
    for topic, phrases in enumerate(seeds):
        own = [passages.ids_of([phrase]) for phrase in phrases]
        centre = normalize([rarity[ids] @ vectors[ids] for ids in own]).sum(0)
        nearness[:, topic] = np.maximum(vectors @ normalize([centre])[0], 0)
        nearness[passages.ids_of(phrases), topic] = 0
    return nearness


def _word2vec(passages: Passages, seed: int) -> Floats:
    """Unit vectors. A wide window puts words together by subject, not by part of speech."""
    words = sum(map(len, passages.stems))
    sample = passages.stems[:: words // _MOST_WORDS + 1]
    epochs = int(np.clip(_WORDS_READ / words, 2, 40))
    # More threads would race, and the same seed would give other vectors.
    found = Word2Vec(
        sample, vector_size=64, sg=1, window=10, min_count=1, epochs=epochs, workers=1, seed=seed
    ).wv
    vectors = np.zeros((len(passages.ids), found.vector_size), np.float32)
    known = [stem for stem in found.index_to_key if stem in passages.ids]
    vectors[[passages.ids[stem] for stem in known]] = found[known] - found[known].mean(0)
    unit: Floats = normalize(vectors)
    return unit
