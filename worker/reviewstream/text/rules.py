"""The preprocessing settings that a bundle records, so that serving repeats what training did."""

import re
from typing import Any

from msgspec import Struct


class TextRules(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str  # finds the tokens of a chunk; its one group matches an emoticon
    max_tokens: int = 400  # a longer text is labelled from its start, and marked truncated
    lowercase: bool = True
    keep_numbers: bool = True
    keep_punctuation: bool = True  # emoji and emoticons too
    keep_links: bool = False  # as the one token `<link>`
    stop_words: tuple[str, ...] = ()  # negations are kept even if listed
    lemmas: dict[str, str] = {}
    stemmer: str | None = None  # "porter", or a language of NLTK's Snowball stemmers


def default_rules(**changes: Any) -> TextRules:
    """Rules that split as NLTK's tweet tokenizer does: emoticons, words, numbers, ellipses.

    The pattern is recorded rather than imported when serving, so that a new NLTK cannot change a
    trained model's tokens.
    """
    from nltk.tokenize import casual

    verbose = f"(?P<emoticon>{casual.EMOTICONS})|{casual.REGEXPS[-1]}"
    return TextRules(pattern=re.sub(r"\s+(#.*)?", "", verbose), **changes)
