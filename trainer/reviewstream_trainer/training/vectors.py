"""Word vectors to start an embedding from: trained with gensim, or read from a file."""

import gzip
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from msgspec import Struct
from sklearn.feature_extraction.text import HashingVectorizer

from reviewstream.errors import ReviewstreamError
from reviewstream.model.results import Floats
from reviewstream.progress import progress_bar
from reviewstream.text.encoder import Encoded, Ids
from reviewstream.text.tokens import Tokenizer
from reviewstream.text.vocabulary import PAD
from reviewstream_trainer.settings import Count, Share, Size

SPREAD = 0.3  # the standard deviation that the learning rates were chosen for
_SPELLING = 128  # dimensions, which a word's runs of letters are hashed into
_MOST_FILE_WORDS = 500_000  # files list common words first; all of Google's would take 3.6 GB


class VectorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    dimensions: Size = 128
    epochs: Count = 5  # with none, the embedding starts at random
    skip_gram: bool = False
    window: Size = 5
    sample: Share = 1e-3  # words more frequent than this are thinned out
    unlabelled: bool = False  # learn from the corpus's unlabelled texts too


class _Sentences(Struct):
    """Texts as gensim reads them in each epoch, without ever holding them all as strings."""

    texts: Encoded

    def __iter__(self) -> Iterator[list[int]]:
        for start, stop in pairwise(self.texts.offsets):
            yield self.texts.ids[start:stop].tolist()


def train_vectors(texts: Encoded, words: int, settings: VectorSettings, seed: int) -> Floats:
    """word2vec vectors for the ids below `words`."""
    if not settings.epochs:
        return _embedding({}, words, settings.dimensions, seed)
    model = Word2Vec(
        vector_size=settings.dimensions,
        sg=settings.skip_gram,
        window=settings.window,
        sample=settings.sample,
        min_count=1,
        seed=seed,
        workers=1,  # more threads would race, and the same seed would give other vectors
    )
    counts = {word: count for word, count in enumerate(np.bincount(texts.ids).tolist()) if count}
    model.build_vocab_from_freq(counts)
    rates = np.linspace(model.alpha, model.min_alpha, settings.epochs + 1)
    with progress_bar("word vectors", settings.epochs) as advance:
        for first, last in pairwise(rates):
            model.train(
                _Sentences(texts),
                total_words=len(texts.ids),
                epochs=1,
                start_alpha=first,
                end_alpha=last,
            )
            advance(1)
    found = dict(zip(model.wv.index_to_key, model.wv.vectors, strict=True))
    return _embedding(found, words, settings.dimensions, seed)


def for_new_topics(embedding: Floats, vocabulary: Sequence[str], ids: Ids, texts: int) -> Floats:
    """Another task's embedding beside each word's spelling, and larger for words rare in `ids`.

    That task has drawn together words that it had no need to tell apart, such as `card` and
    `account`. Spelling parts them again, and still joins `transfer` to `transferred`.
    """
    spelling = HashingVectorizer(
        analyzer="char_wb", ngram_range=(3, 5), n_features=_SPELLING, dtype=np.float32
    ).transform(vocabulary)
    vectors: Floats = np.hstack([embedding * (SPREAD / embedding.std()), 3 * spelling.toarray()])
    rarity = np.log(texts / (np.bincount(ids, minlength=len(vocabulary)) + 1)).clip(0.3)
    vectors *= (0.7 * rarity / rarity[ids].mean())[:, None]
    vectors[PAD] = 0
    return vectors


def load_vectors(path: Path, vocabulary: Sequence[str], tokenizer: Tokenizer, seed: int) -> Floats:
    """The vectors of a word2vec (text or binary) or GloVe file, gzipped or not."""
    ids = {token: index for index, token in enumerate(vocabulary)}
    found: dict[int, Floats] = {}
    try:
        for word, vector in _entries(path):
            if word in ids:
                found[ids[word]] = np.array(vector, np.float32)
            # `Paris` stands in for `paris`, and `loved` for the stem `love`.
            elif len(tokens := tokenizer.tokens(word)) == 1 and tokens[0] in ids:
                found.setdefault(ids[tokens[0]], np.array(vector, np.float32))
        if not found:
            raise ValueError("it has none of the texts' words")
        return _embedding(found, len(vocabulary), len(next(iter(found.values()))), seed)
    except (ValueError, EOFError) as error:
        raise ReviewstreamError(
            f"cannot use {path} as word2vec or GloVe vectors: {error}"
        ) from None


def _entries(path: Path) -> Iterator[tuple[str, Sequence[bytes] | Floats]]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        first, second = file.readline(), file.readline()
        header = len(first.split()) == 2  # word2vec's has the count and the size; GloVe has none
        size = int(first.split()[1]) if header else len(first.split()) - 1
        if size < 2:
            raise ValueError("its first line is neither a header nor a word and its numbers")
        if header and not (len(second.split()) > size and second.split()[-1].isascii()):
            binary = KeyedVectors.load_word2vec_format(
                str(path), binary=True, limit=_MOST_FILE_WORDS, unicode_errors="replace"
            )
            yield from zip(binary.index_to_key, binary.vectors, strict=True)
            return
        # gensim's text reader fails on GloVe's few words that hold a space.
        lines = chain([second] if header else [first, second], file)
        for line in islice(filter(bytes.strip, lines), _MOST_FILE_WORDS):
            word, *numbers = line.rstrip().rsplit(b" ", size)
            yield word.decode(errors="replace"), numbers


def _embedding(found: dict[int, Floats], words: int, dimensions: int, seed: int) -> Floats:
    """The found vectors, centred and brought to one scale, and random ones for other words."""
    random = np.random.default_rng(seed)
    embedding = random.normal(0, SPREAD / 3, (words, dimensions)).astype(np.float32)
    if len(found) > 1:
        vectors = np.stack(list(found.values()))
        vectors -= vectors.mean(0)
        embedding[list(found)] = vectors * (SPREAD / vectors.std())
    embedding[PAD] = 0
    return embedding
