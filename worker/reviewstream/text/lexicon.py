"""How much each common word speaks for each of a model's languages."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from reviewstream.buffers import lay_out
from reviewstream.text.table import StringIndex

MOST_LANGUAGES = 11
UNIT = 8  # a weight is in eighths of a natural logarithm
# A text in a language has, on average, at least this weight a word in it.
USUAL_WEIGHT = 36

# By Zipf's law the word at rank r has a chance of about 0.1 / r, and an unlisted one of 1e-6.
_TOP_ODDS = 1e5


class Language(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A language that a model reads, with its common words in lower case."""

    code: str  # ISO 639-1
    common_words: tuple[str, ...] = ()  # in no order, as bundle format 1 has them
    ranked_words: str = ""  # the commonest first, with a space between


class Lexicon:
    """Row `index.find(word)` of `weights` has a word's log-odds in each language, or zeros."""

    def __init__(self, languages: Sequence[Language]) -> None:
        if len(languages) > MOST_LANGUAGES:
            raise ValueError(f"a model reads at most {MOST_LANGUAGES} languages")
        lists = [each.ranked_words.split() or each.common_words for each in languages]
        data, spans = lay_out([word for words in lists for word in words])
        self.index = StringIndex(data, spans)
        rows = self.index.find(data, spans)
        self.weights: NDArray[np.uint8] = np.zeros((len(spans) + 1, MOST_LANGUAGES), np.uint8)
        for column, (language, words) in enumerate(zip(languages, lists, strict=True)):
            own, rows = np.split(rows, [len(words)])
            by_rank = UNIT * np.log(_TOP_ODDS / np.arange(2, len(own) + 2)).clip(1)
            self.weights[own, column] = by_rank if language.ranked_words else 2 * USUAL_WEIGHT
