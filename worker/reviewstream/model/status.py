"""Each text's language, and whether a model abstains on it: for nothing to read, or its language.

Common words settle most texts. The identifier, which costs more, is asked about the rest.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewstream.compiled import compiled, places_of
from reviewstream.model.identifier import identifier
from reviewstream.model.results import Floats, Indices
from reviewstream.text.cache import LANGUAGES, SYMBOLS, WORDS, Rows
from reviewstream.text.encoder import Encoded
from reviewstream.text.lexicon import UNIT, USUAL_WEIGHT, Language

STATUSES = ("ok", "empty", "no_words", "other_language")
OK, EMPTY, NO_WORDS, OTHER_LANGUAGE = range(len(STATUSES))

# In log-odds. Slang and misspellings give some language a lead of about 5; a sentence, 30 or more.
FOREIGN_LEAD = 8.0
_LEAD_OVER_WORDS = 4.0  # enough to abstain, once a text's ranked words have counted against it
_FIRST_LANGUAGE_LEAD = UNIT  # "ok" and "top" go to the language that a model lists first
_SPELLING_WEIGHT = 0.15  # of the identifier's log-odds, whose n-grams overlap, beside the words'
_WORDS_WEIGHT = 0.25  # of the words' log-odds, against a foreign language's lead
_SCORE_OUT_OF = re.compile(r"(?<![\d/.,])\d{1,3}(?:[.,]\d)? ?/ ?(?:5|10|100)(?![\d/])")
_BETWEEN_VERSIONS = re.compile(r"\((?:Original|Translated by \w+)\)|\n")
_STYLED_LETTER = re.compile(r"[\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d6a3]")  # wide or bold
_SHORTEST_TRANSLATION = 0.3  # of the whole text
_MOST_SEARCHED = 20_000  # characters

Small = NDArray[np.int8]


class LanguageCheck:
    def __init__(self, languages: Sequence[Language]) -> None:
        self._own = [language.code for language in languages]
        self._codes = np.array([*self._own, None], object)
        ranked = languages and languages[0].ranked_words
        self._lead = _LEAD_OVER_WORDS if ranked else FOREIGN_LEAD

    def __call__(self, texts: Sequence[str], encoded: Encoded) -> tuple[Small, NDArray[np.object_]]:
        """Each text's index into STATUSES, and its language's code or None."""
        totals = encoded.totals
        statuses, found, doubtful = _by_common_words(totals, len(self._own))
        for row in np.flatnonzero(statuses).tolist() if NO_WORDS in statuses.tobytes() else ():
            if not texts[row].strip():
                statuses[row] = EMPTY
            elif _SCORE_OUT_OF.search(texts[row]):
                statuses[row] = OK
        if not len(doubtful):
            return statuses, self._codes[found]
        known, (own, codes) = identifier(), self._with_the_identifiers
        scores = known.scores_of(encoded.chunks, doubtful)
        _by_spelling(doubtful, scores, known.handicaps, own, self._lead, totals, statuses, found)
        return statuses, codes[found]

    @cached_property
    def _with_the_identifiers(self) -> tuple[Indices, NDArray[np.object_]]:
        """The model's languages among the identifier's, and the codes of both."""
        codes = identifier().codes
        own = np.array(list(map(codes.index, self._own)))
        return own, np.array([*self._own, *codes, None], object)


def other_readings(text: str) -> list[str]:
    """For a text that seems foreign: its plain letters, or parts that may translate the rest."""
    if _STYLED_LETTER.search(text, 0, _MOST_SEARCHED):
        return [unicodedata.normalize("NFKC", text)]
    if "\n" not in text and "(" not in text:
        return []
    parts = _BETWEEN_VERSIONS.split(text[:_MOST_SEARCHED])
    shortest = _SHORTEST_TRANSLATION * sum(map(len, parts))
    return [p for p in parts if len(p) >= shortest and len(p.split()) > 2] if parts[1:] else []


@compiled
def _by_common_words(totals: Rows, languages: int) -> tuple[Small, Indices, Indices]:
    """Statuses, languages (-1 for none), and the texts whose language is in doubt."""
    texts = len(totals)
    found = np.full(texts, -1)
    statuses, doubtful = np.zeros(texts, np.int8), np.zeros(texts, np.bool_)
    for text in range(texts):
        words = totals[text, WORDS]
        statuses[text] = OK if words + totals[text, SYMBOLS] else NO_WORDS
        if words and languages:
            best, most = 0, totals[text, LANGUAGES] + _FIRST_LANGUAGE_LEAD
            for language in range(1, languages):
                if totals[text, LANGUAGES + language] > most:
                    best, most = language, totals[text, LANGUAGES + language]
            found[text] = best
            doubtful[text] = totals[text, LANGUAGES + best] <= USUAL_WEIGHT * words
    return statuses, found, places_of(doubtful)


@compiled
def _by_spelling(
    texts: Indices,
    scores: Floats,
    handicaps: Floats,
    own: Indices,
    lead: float,
    totals: Rows,
    statuses: Small,
    found: Indices,
) -> None:
    """`own` are the model's languages among the identifier's, which are numbered after them."""
    for row, text in enumerate(texts):
        best, most, ours = 0, -np.inf, -np.inf
        for language in range(len(own)):
            spelling = scores[row, own[language]]
            words = (
                totals[text, LANGUAGES + language] + _FIRST_LANGUAGE_LEAD * (language == 0)
            ) / UNIT
            if words + _SPELLING_WEIGHT * spelling > most:
                best, most = language, words + _SPELLING_WEIGHT * spelling
            ours = max(ours, spelling + _WORDS_WEIGHT * totals[text, LANGUAGES + language] / UNIT)
        other, theirs = 0, -np.inf
        for language in range(len(handicaps)):
            if scores[row, language] - handicaps[language] > theirs:
                other, theirs = language, scores[row, language] - handicaps[language]
        if theirs - ours > lead:
            statuses[text], best = OTHER_LANGUAGE, len(own) + other
        found[text] = best
