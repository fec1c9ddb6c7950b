"""The `[text]` table of a recipe, made into the rules and vocabulary that a bundle records."""

import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from nltk.stem import SnowballStemmer, WordNetLemmatizer

from reviewstream.errors import ReviewstreamError
from reviewstream.text.rules import TextRules, default_rules
from reviewstream.text.tokens import Tokenizer
from reviewstream.text.vocabulary import RESERVED, Vocabulary
from reviewstream_trainer.data.corpus import NLTK_CORPORA, downloaded
from reviewstream_trainer.settings import Size


class TextSettings(Struct, frozen=True, forbid_unknown_fields=True):
    words: Size = 30_000  # the most frequent ones form the vocabulary
    min_count: Size = 2
    max_tokens: Size = 400
    lowercase: bool = True
    keep_numbers: bool = True
    keep_punctuation: bool = True
    keep_links: bool = False
    stop_words: str | None = None  # the language of one of NLTK's lists
    stemmer: str | None = None
    lemmatise: bool = False  # with WordNet, so in English only

    def __post_init__(self) -> None:
        if self.stemmer not in (None, *SnowballStemmer.languages):
            raise ValueError(f"the stemmer must be one of {', '.join(SnowballStemmer.languages)}")


def rules_for(settings: TextSettings, texts: Iterable[str], data: Path) -> TextRules:
    """Stop words and the lemmas of these texts are copied in, so that serving needs neither."""
    rules = default_rules(
        max_tokens=settings.max_tokens,
        lowercase=settings.lowercase,
        keep_numbers=settings.keep_numbers,
        keep_punctuation=settings.keep_punctuation,
        keep_links=settings.keep_links,
        stop_words=_stop_words(settings.stop_words, data) if settings.stop_words else (),
    )
    lemmas = _lemmas(_counts(texts, rules)) if settings.lemmatise else {}
    return replace(rules, lemmas=lemmas, stemmer=settings.stemmer)


def frequent_words(texts: Iterable[str], rules: TextRules, settings: TextSettings) -> list[str]:
    """A vocabulary for these texts."""
    counts = _counts(texts, rules)
    # A stretched word, such as `sooo`, is counted and later read as its usual spelling.
    plain = Vocabulary([word for word, _ in counts.most_common()]).plain(list(counts))
    merged: Counter[str] = Counter()
    for word, count in zip(plain, counts.values(), strict=True):
        merged[word] += count
    common = merged.most_common(settings.words)
    return [*RESERVED, *(word for word, count in common if count >= settings.min_count)]


def _counts(texts: Iterable[str], rules: TextRules) -> Counter[str]:
    return Counter(chain.from_iterable(map(Tokenizer(rules).tokens, texts)))


def _stop_words(language: str, data: Path) -> tuple[str, ...]:
    with downloaded(data, f"{NLTK_CORPORA}/stopwords.zip") as path, zipfile.ZipFile(path) as lists:
        return tuple(lists.read(f"stopwords/{language}").decode().split())


def _lemmas(words: Iterable[str]) -> dict[str, str]:
    """Each word as a verb, and then as a noun: with no sentence to tag, there is no telling."""
    lemmatise = WordNetLemmatizer().lemmatize
    try:
        lemmas = {word: lemmatise(lemmatise(word, "v"), "n") for word in sorted(words)}
    except LookupError:
        raise ReviewstreamError(
            "lemmatising needs WordNet: run `python -m nltk.downloader wordnet`"
        ) from None
    return {word: lemma for word, lemma in lemmas.items() if lemma != word}
