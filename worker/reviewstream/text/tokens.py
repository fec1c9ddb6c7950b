"""What a chunk of text means as tokens. Every rule here runs once per distinct chunk."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from reviewstream.buffers import strings_at
from reviewstream.text.rules import TextRules
from reviewstream.text.scan import LINK, split

LINK_TOKEN = "<link>"
NEGATIONS = frozenset({"never", "no", "nor", "not"})

# Chunks are read as one string, so that each pattern runs once. No chunk holds a control character.
_END, _APART, _LINK = "\1\2\3"  # after a chunk, around a clitic, and for a link
_APOSTROPHES = "’‘´`ʼ"
# Joiners, variation selectors and skin tones make many spellings of one emoji or word.
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}]")
# Looking for a repeat first, and only then at what is repeated, takes a quarter of the time.
_REPEATED_MARK = re.compile(rf"([^{_END}])\1(?<![\w.])\1*")
_LONG_RUN = re.compile(rf"([^{_END}])\1\1\1(?<=[^\W\d]|\.)\1*")
_VERBS = "ai|are|ca|could|did|do|does|had|has|have|is|should|was|were|wo|would"
_ENDS_IN_T = r"(?=\w*+(?:(?<=t)|'t))"  # only spares most words the trial of each verb
_NEGATED = re.compile(rf"\b{_ENDS_IN_T}(?:(\w*)n't|({_VERBS})nt|(can)not)\b", re.IGNORECASE)
NEGATED_IN_LETTERS = ("cannot", *(f"{verb}nt" for verb in _VERBS.split("|")))
_IRREGULAR = {"ai": "is", "ca": "can", "sha": "shall", "wo": "will"}
_CLITIC = re.compile(r"('(?:d|ll|m|re|s|ve))\b", re.IGNORECASE)
_LETTER = regex.compile(r"\p{L}")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_MOST_KNOWN = 1 << 18  # chunks whose tokens are remembered


class Reading(NamedTuple):
    """Of some chunks, one after another."""

    tokens: list[str]
    words: list[str]  # as they were spelt
    # For each chunk: where its tokens end, where its words do, and its emoji and emoticons.
    counts: list[int]


class Tokenizer:
    def __init__(self, rules: TextRules) -> None:
        self.rules = rules
        # Both branches give the token as the first group. The second group is the rules' emoticon.
        clitic = f"{_APART}([^{_APART}]+){_APART}"
        self._pattern = regex.compile(f"(?|{clitic}|({_END}|{rules.pattern}))")
        self._stop_words = frozenset(rules.stop_words) - NEGATIONS
        self._stem = _stemmer(rules.stemmer)
        self.keeps_words = not (self._stop_words or self._stem or rules.lemmas)
        self._known: dict[str, list[str]] = {}

    def tokens(self, text: str) -> list[str]:
        """The tokens of a text, before any vocabulary is applied."""
        if len(self._known) > _MOST_KNOWN:
            self._known = {}
        data, spans, _, _ = split([text], self.rules)
        chunks, known = strings_at(data, spans), self._known
        if new := list(set(chunks).difference(known)):
            tokens, _words, counts = self.read(new)
            for chunk, (start, stop) in zip(new, pairwise([0, *counts[::3]]), strict=True):
                known[chunk] = tokens[start:stop]
        return [token for chunk in chunks for token in known[chunk]][: self.rules.max_tokens]

    def read(self, chunks: Sequence[str]) -> Reading:
        rules = self.rules
        tokens, words, counts = reading = Reading([], [], [])
        symbols = 0
        for token, emoticon in self._find(chunks):
            if token == _END:
                counts += len(tokens), len(words), symbols
                symbols = 0
            elif not emoticon and (token.isalpha() or _LETTER.search(token)):
                words.append(token)
                if self.keeps_words:
                    tokens.append(token)
                elif token.lower() not in self._stop_words:
                    token = rules.lemmas.get(token, token)
                    tokens.append(self._stem(token) if self._stem else token)
            elif not emoticon and token[-1].isdigit():
                if rules.keep_numbers:
                    tokens.append(token)
            elif token == _LINK:
                if rules.keep_links:
                    tokens.append(LINK_TOKEN)
            elif rules.keep_punctuation and token != "#":  # a hashtag reads as its word
                symbols += bool(emoticon or (not token.isascii() and _EMOJI.match(token)))
                tokens.append(token)
        return reading

    def _find(self, chunks: Sequence[str]) -> list[tuple[str, str]]:
        """Each token in its plain spelling, twice if it is an emoticon. _END follows each chunk."""
        text = _END.join([*chunks, ""]).replace(LINK, _LINK)
        for apostrophe in _APOSTROPHES:
            text = text.replace(apostrophe, "'")
        if not text.isascii():
            # One at a time, as most pass a quick check that the whole would fail.
            text = _END.join([unicodedata.normalize("NFKC", each) for each in text.split(_END)])
            text = _INVISIBLE.sub("", text)
            if self.rules.lowercase:
                text = text.lower()
        text = _NEGATED.sub(_spell_out, _LONG_RUN.sub(_three, text))
        text = _APART.join(_CLITIC.split(_REPEATED_MARK.sub(_one, text)))
        # Otherwise `regex` gives up the interpreter's lock, and takes it again, for each token.
        found: list[tuple[str, str]] = self._pattern.findall(text, concurrent=False)
        return found


def _one(run: re.Match[str]) -> str:
    return run[1]


def _three(run: re.Match[str]) -> str:
    return run[1] * 3


def _spell_out(negated: re.Match[str]) -> str:
    """`don't`, `dont` and `do n't` all become `do not`."""
    verb = negated[1] or negated[2] or negated[3] or ""
    return f"{_IRREGULAR.get(verb.lower(), verb)} not"


def _stemmer(name: str | None) -> Callable[[str], str] | None:
    if name is None:
        return None
    # Importing NLTK takes a second, which only bundles that stem should pay.
    from nltk.stem.snowball import SnowballStemmer

    stem: Callable[[str], str] = SnowballStemmer(name).stem
    return stem
