"""Places passages so that those that say the same are close.

A passage's vector has two halves: the mean of the model's word vectors, which knows that "billed"
is near "charged", and its own terms and pairs of terms, which know the words that the model lacks.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reviewstream.insights.themes.passages import Passage
from reviewstream.insights.themes.words import WORD, Lexicons, Role, plain
from reviewstream.model.results import Floats

Rows = NDArray[np.intp]
Spelling = tuple[int, str, int]  # how often a word is used, the word, and its term's number

_MEANING_SHARE = 0.6  # of a similarity; the terms have the rest
_PAIR_WEIGHT = 0.5
_RARITY_POWER = 0.5
_BLOCK = 10_000  # passages at a time, which bounds working memory
_FEW = 64  # rows, which are quicker to multiply by when dense


class WordVectors(NamedTuple):
    rows: Mapping[str, int]
    matrix: NDArray[np.float16]


class Vectors:
    """Rows that are part dense and part sparse."""

    def __init__(self, meaning: Floats, terms: Any) -> None:
        self.meaning, self.terms = meaning, terms

    def __len__(self) -> int:
        return len(self.meaning)

    def __getitem__(self, rows: Rows | slice) -> "Vectors":
        return Vectors(self.meaning[rows], self.terms[rows])

    def dot(self, others: "Vectors") -> Floats:
        """[len(self), len(others)]"""
        products: Floats = self.meaning @ others.meaning.T
        if len(others) <= _FEW:
            products += self.terms @ others.terms.T.toarray(order="C")
        else:
            columns = others.terms.T.tocsr()
            for rows in blocks(len(self), _FEW):
                products[rows] += (self.terms[rows] @ columns).toarray()
        return products

    def lengths(self) -> Floats:
        squares = np.einsum("ij,ij->i", self.meaning, self.meaning) + self.terms.power(2).sum(
            axis=1
        )
        lengths: Floats = np.sqrt(squares).clip(1e-6)
        return lengths

    def sums(self, groups: Sequence[Rows]) -> "Vectors":
        """A row for each group of rows."""
        starts = np.cumsum([0, *map(len, groups)])
        members = np.ones(starts[-1], np.float32), np.concatenate(groups), starts
        adder = sparse.csr_array(members, shape=(len(groups), len(self)))
        return Vectors(adder @ self.meaning, adder @ self.terms)

    def less(self, other: "Vectors", share: float) -> "Vectors":
        return Vectors(self.meaning - share * other.meaning, self.terms - share * other.terms)

    def unit(self) -> "Vectors":
        scale = sparse.diags_array(1 / self.lengths())
        return Vectors(scale @ self.meaning, scale @ self.terms)


class Space:
    """`vectors` has a row for each passage: of length 1, or 0 if it says too little to place."""

    def __init__(
        self, passages: Sequence[Passage], word_vectors: WordVectors, lexicons: Lexicons
    ) -> None:
        self.lexicons = lexicons
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._content = set[int]()
        ids, rows, spellings = self._read(passages)
        self._single = len(self._numbers)
        pairs, seen = np.unique(self._pairs(ids, rows)[0], return_counts=True)
        self._known_pairs = pairs[seen > 1]
        present = self._presence(ids, rows, len(passages))

        frequency = present.sum(axis=0)
        self._weights = np.log1p(len(passages) / frequency) ** _RARITY_POWER
        self._weights[self._single :] *= _PAIR_WEIGHT
        self._meanings = self._term_meanings(spellings, word_vectors)
        self._shared, self._spread = frequency > 1, frequency / len(passages)
        self._is_content = np.isin(np.arange(len(frequency)), list(self._content)).astype(
            np.float32
        )
        self._mean = np.zeros(self._meanings.shape[1], np.float32)
        self._mean = self._meaning(present[:: len(passages) // _BLOCK + 1]).mean(axis=0)
        parts = [self._place(present[rows]) for rows in blocks(len(passages), _BLOCK)]
        self.vectors = Vectors(
            np.vstack([part.meaning for part in parts]),
            sparse.vstack([part.terms for part in parts], format="csr"),
        )

    def spread(self, term: str) -> float:
        """The share of the passages that have it."""
        return float(self._spread[self._numbers[term]]) if term in self._numbers else 0.0

    def place(self, phrases: Sequence[Sequence[str]]) -> Vectors:
        """Vectors for sequences of terms that the passages have."""
        known = [[self._numbers[t] for t in terms if t in self._numbers] for terms in phrases]
        ids = np.array([number for each in known for number in each], np.intp)
        rows = np.repeat(np.arange(len(known)), [len(each) for each in known])
        return self._place(self._presence(ids, rows, len(known)))

    def _read(self, passages: Sequence[Passage]) -> tuple[Rows, Rows, list[Spelling]]:
        """Every term of every passage in order, as its number and its passage's."""
        words: defaultdict[str | None, defaultdict[str, int]]
        next_number = count().__next__
        words = defaultdict(lambda: defaultdict(next_number))
        found: list[int] = []
        lengths = []
        for passage in passages:
            written = WORD.findall(plain(passage.text))
            found += map(words[passage.language].__getitem__, written)
            lengths.append(len(written))
        numbers = np.array(found, np.intp)
        uses = np.bincount(numbers).tolist()
        term_of = np.full(len(uses), -1)
        spellings = []
        for language, numbered in words.items():
            for word, number in numbered.items():
                role, term = self.lexicons[language][word]
                if term:
                    term_of[number] = self._numbers[term]
                    spellings.append((uses[number], word, self._numbers[term]))
                    if role is Role.CONTENT:
                        self._content.add(self._numbers[term])
        ids, rows = term_of[numbers], np.repeat(np.arange(len(passages)), lengths)
        return ids[ids >= 0], rows[ids >= 0], spellings

    def _pairs(self, ids: Rows, rows: Rows) -> tuple[Rows, Rows]:
        together = rows[1:] == rows[:-1]
        return (ids[:-1] * self._single + ids[1:])[together], rows[1:][together]

    def _presence(self, ids: Rows, rows: Rows, size: int) -> Any:
        """[passages, terms and then pairs], 1 where the passage has it."""
        pairs, pair_rows = self._pairs(ids, rows)
        known = np.isin(pairs, self._known_pairs)
        columns = self._single + np.searchsorted(self._known_pairs, pairs[known])
        places = np.concatenate([rows, pair_rows[known]]), np.concatenate([ids, columns])
        shape = size, self._single + len(self._known_pairs)
        present = sparse.csr_array((np.ones(len(places[0]), np.bool_), places), shape=shape)
        return present.astype(np.float32)

    def _term_meanings(self, spellings: list[Spelling], word_vectors: WordVectors) -> Floats:
        """The vector of each term's commonest spelling that the model knows."""
        meanings = np.zeros((self._single, word_vectors.matrix.shape[1]), np.float32)
        known = word_vectors.rows
        rows = {term: known[word] for _, word, term in sorted(spellings) if word in known}
        meanings[list(rows)] = word_vectors.matrix[list(rows.values())]
        weighted: Floats = _unit(meanings) * self._weights[: self._single, None]
        return weighted

    def _meaning(self, present: Any) -> Floats:
        # Less the mean, since all of one company's complaints are somewhat alike.
        meaning = _unit(present[:, : self._single] @ self._meanings)
        return _unit(meaning - self._mean * meaning.any(axis=1, keepdims=True))

    def _place(self, present: Any) -> Vectors:
        terms = present @ sparse.diags_array(self._weights * self._shared)
        norms = np.sqrt(terms.power(2).sum(axis=1)).clip(1e-6)
        content = present @ self._is_content
        placed = (content > 0).astype(np.float32)
        return Vectors(
            self._meaning(present) * (placed * _MEANING_SHARE**0.5)[:, None],
            sparse.diags_array(placed * (1 - _MEANING_SHARE) ** 0.5 / norms) @ terms,
        ).unit()


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    return unit
