"""The student's vocabulary, and the vector that each entry starts from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch.nn import functional

from reviewstream.model.results import Floats
from reviewstream.text.tokens import Tokenizer
from reviewstream.text.vocabulary import PIECE, RESERVED
from reviewstream_trainer.training.vectors import SPREAD

_WORDS = 110_000
_PIECES = 4_500
_LETTERS = 70  # each is a piece, so that any word in these letters can be spelt
_SHORTEST_STEM = 3
_COMMON = 40_000  # the entries that decide which directions of the vectors are kept
_STRETCHED = re.compile(r"([^\W\d])\1\1")


def choose_vocabulary(texts: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    """The words that the most texts use, commonest first, and then word pieces."""
    counts = Counter[str]()
    for text in texts:
        tokens = list(dict.fromkeys(tokenizer.tokens(text)))
        # A word that is a whole text has a label of its own, which is worth three mentions.
        counts.update(tokens * 3 if len(tokens) == 1 else tokens)
    # A stretched spelling is read as its plain one, so it needs no entry.
    words = [word for word, _ in counts.most_common() if not _STRETCHED.search(word)]
    return [*RESERVED, *words[:_WORDS], *(PIECE + piece for piece in _pieces(words))]


def _pieces(words: Sequence[str]) -> list[str]:
    """Single letters, and the commonest remainders of words that start with another word."""
    known = set(words[:_WORDS])
    endings = Counter[str]()
    for word in filter(str.isalpha, words):
        cuts = (cut for cut in reversed(range(_SHORTEST_STEM, len(word))) if word[:cut] in known)
        if cut := next(cuts, None):
            endings[word[cut:]] += 1
    letters = Counter(filter(str.isalnum, "".join(words))).most_common(_LETTERS)
    return list(dict.fromkeys(piece for piece, _ in letters + endings.most_common()))[:_PIECES]


def first_embedding(vocabulary: Sequence[str], encoder: str, size: int) -> Floats:
    """The sum of a Hugging Face encoder's input vectors for each entry, in `size` columns."""
    from transformers import AutoModel, AutoTokenizer

    spellings = [entry.removeprefix(PIECE) for entry in vocabulary]
    tokens = AutoTokenizer.from_pretrained(encoder)(spellings, add_special_tokens=False).input_ids
    table = AutoModel.from_pretrained(encoder).get_input_embeddings().weight.detach().float()
    ids = torch.tensor([token for entry in tokens for token in entry])
    lengths = torch.tensor(list(map(len, tokens)))
    centred = table - table[ids[: lengths[:_COMMON].sum()]].mean(0)
    sums = functional.embedding_bag(ids, centred, lengths.cumsum(0) - lengths, mode="sum")
    vectors = functional.normalize(sums).numpy()

    reduced = (
        PCA(min(size, *vectors.shape), random_state=0).fit(vectors[:_COMMON]).transform(vectors)
    )
    # Partly whitened: the first directions stay the strongest, without drowning the rest.
    reduced /= np.sqrt(reduced.std(0))
    embedding: Floats = (reduced * SPREAD / reduced.std()).astype(np.float32)
    # Read as a word of its own, a piece says too much: `##ill` is not `ill`.
    embedding[[entry.startswith(PIECE) for entry in vocabulary]] *= 0.3
    embedding[: len(RESERVED)] = 0
    return embedding
