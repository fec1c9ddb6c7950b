"""Names a group with a phrase that its own writers used."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reviewstream.insights.quotes import presentable
from reviewstream.insights.themes.passages import Passage
from reviewstream.insights.themes.space import Space, Vectors
from reviewstream.insights.themes.words import NOT, WORD, Lexicon, Role, plain
from reviewstream.model.results import Floats

if TYPE_CHECKING:
    from reviewstream.model.classifier import Classifier

_PASSAGES_READ = 60
_LONGEST = 6  # words
_SHORTLIST = 50
_SEEDS = 6
_WIDESPREAD = 0.06  # of all passages: such a word alone is no seed
_COMMON = 0.3  # of a group's passages share some word, or the group is only leftovers
# What a name may not span: a link, what masking left, and the end of a clause.
_BREAK = re.compile(r"(?:https?://|www\.|@)\S+|\[\w+\]|[^\w\s'-]|\s-|-\s")
_OPENERS = (Role.CONTENT, Role.NEGATION, Role.SETTING)

Terms = tuple[str, ...]


class Taste(NamedTuple):
    """What counts in a name, beside its nearness to the centre."""

    use_power: float  # of the passages that have the phrase
    term_power: float  # of the passages that have its rarest term
    word_cost: float
    lone_term_cost: float
    complaint_bonus: float


SUBJECT = Taste(0.08, 0.12, 0.02, 0.3, 0.3)  # for a lasting theme, which is broad
EVENT = Taste(0.05, 0.04, 0.015, 0.5, 0.6)  # for a rising one, which must say what happened


class Naming(NamedTuple):
    name: str
    terms: Terms
    seeds: list[str]  # short phrases that find the group's passages


def name_group(
    space: Space,
    passages: Sequence[Passage],
    centre: Vectors,
    taste: Taste,
    classifier: "Classifier",
) -> Naming | None:
    """None if the passages, which come most central first, have too little in common.

    The name is the phrase that is nearest the centre, with credit for being used often, for being
    short, and for reading as a complaint: "charged twice" says more than "credit card".
    """
    read = passages[:_PASSAGES_READ]
    wordings: defaultdict[Terms, Counter[str]] = defaultdict(Counter)
    uses, term_uses = Counter[Terms](), Counter[str]()
    for passage in read:
        found = dict(_phrases(passage.text, space.lexicons[passage.language]))
        for wording, terms in found.items():
            wordings[terms][wording] += 1
        uses.update(set(found.values()))
        term_uses.update({term for terms in found.values() for term in terms})
    commonest = max((count for term, count in term_uses.items() if term != NOT), default=0)
    if commonest < max(3, _COMMON * len(read)):
        return None

    # A word that only one customer used is no part of what they all say.
    phrases = [terms for terms in wordings if all(term_uses[term] > 1 for term in terms)]
    texts = [_usual_wording(wordings[terms]) for terms in phrases]
    # A wording that several people chose is also more likely to be good language.
    used = np.array([uses[t] * wordings[t][text] for t, text in zip(phrases, texts, strict=True)])
    rarest = np.array([min(term_uses[term] for term in terms) for terms in phrases])
    words = np.array([text.count(" ") + 1 for text in texts])
    lone = np.array([len(set(terms)) == 1 for terms in phrases]) * np.where(words > 1, 0.6, 1)
    merit = (
        space.place(phrases).dot(centre)[:, 0] * used**taste.use_power * rarest**taste.term_power
    )
    merit *= 1 - taste.word_cost * words - taste.lone_term_cost * lone

    shortlist = np.argsort(-merit, kind="stable")[:_SHORTLIST]
    bonus = 1 + taste.complaint_bonus * _negativity([texts[n] for n in shortlist], classifier)
    best = shortlist[(merit[shortlist] * bonus).argmax()]

    seeds: dict[frozenset[str], str] = {}
    for n in shortlist:
        # A seed that holds a better one would find nothing more.
        fresh = not any(better <= set(phrases[n]) for better in seeds)
        telling = uses[phrases[n]] > (_COMMON * len(read) if lone[n] else 1)
        everywhere = lone[n] and space.spread(phrases[n][0]) > _WIDESPREAD
        if fresh and telling and not everywhere and words[n] <= 3:
            seeds[frozenset(phrases[n])] = min(wordings[phrases[n]], key=len)
    return Naming(texts[best], phrases[best], list(seeds.values())[:_SEEDS])


def _phrases(text: str, lexicon: Lexicon) -> Iterator[tuple[str, Terms]]:
    """Each run of words in a clause that could stand alone, with its terms."""
    for clause in _BREAK.split(plain(presentable(text))):
        found = list(WORD.finditer(clause))
        words = [lexicon[match[0]] for match in found]
        for first in (n for n, word in enumerate(words) if word.role in _OPENERS):
            terms: Terms = ()
            for last in range(first, min(first + _LONGEST, len(words))):
                role, term = words[last]
                if role in (Role.JOIN, Role.VERDICT):
                    break
                terms += (term,) if term else ()
                follows_content = last > first and words[last - 1].role is Role.CONTENT
                if role is Role.CONTENT or (role is Role.PARTICLE and follows_content):
                    yield clause[found[first].start() : found[last].end()], terms


def _usual_wording(wordings: Counter[str]) -> str:
    """The fullest that is common: "something went wrong" for "wrong", if many say so."""
    most = max(wordings.values())
    common = [
        wording
        for wording, count in wordings.items()
        if count == most > 1 or count >= max(3, most / 2)
    ]
    if not common:
        return min(wordings, key=lambda wording: wording.count(" "))
    return max(common, key=lambda wording: (wording.count(" "), wordings[wording]))


def _negativity(phrases: list[str], classifier: "Classifier") -> Floats:
    if "negative" not in classifier.given_sentiments:
        return np.zeros(len(phrases), np.float32)
    return classifier.score(phrases).sentiment[:, classifier.sentiments.index("negative")]
