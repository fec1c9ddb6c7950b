from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewstream.buffers import Strings, strings_at
from reviewstream.text import cache
from reviewstream.text.bare import sort_out
from reviewstream.text.cache import ChunkCache
from reviewstream.text.encoder import Encoder
from reviewstream.text.lexicon import USUAL_WEIGHT, Language
from reviewstream.text.rules import default_rules
from reviewstream.text.scan import MAX_CHUNK_BYTES, split
from reviewstream.text.tokens import Tokenizer
from reviewstream.text.vocabulary import RESERVED, UNKNOWN, Vocabulary

RULES = default_rules(max_tokens=20)
WORDS = [*RESERVED, "so", "good", "god", "not", "do", "cafe", "epic", "!", "👍", "soo"]
PIECES = [*WORDS, "##f", "##fail", "##s", "##ai"]

fragments = st.sampled_from(
    [
        "good",
        "don't",
        "http://",
        "@",
        "<b>",
        "&amp;",
        ".",
        "!",
        "’",
        "👍",
        "好",
        "é",
        " ",
        "www",
        "\0",
    ]
)
texts = st.lists(fragments | st.text(max_size=4), max_size=30).map("".join)
seeded = settings(max_examples=150, derandomize=True, deadline=None)


def rows(encoded):
    return [encoded.ids[start:stop].tolist() for start, stop in pairwise(encoded.offsets)]


def spelt(text, vocabulary):
    return " ".join(vocabulary[each] for each in Encoder(RULES, vocabulary).encode([text]).ids)


@pytest.mark.parametrize(
    ("text", "vocabulary", "expected"),
    [
        ("SOOOO GOOOOD!!!", WORDS, "so good !"),
        ("café", WORDS, "cafe"),
        ("#epicfails", WORDS, "<unk>"),
        ("#epicfails", PIECES, "epic ##fail ##s"),
        ("epicx", PIECES, "<unk>"),
        ("fail", PIECES, "<unk>"),
    ],
)
def test_a_word_with_no_entry_gets_its_nearest_spelling(text, vocabulary, expected):
    assert spelt(text, vocabulary) == expected


def test_words_symbols_and_unknown_tokens_are_counted():
    encoded = Encoder(RULES, WORDS, [Language("en", ("good",))]).encode(
        ["Goood stuff 👍 :) 12", "", "www.a.example"]
    )
    assert encoded.totals[:, cache.WORDS].tolist() == [2, 0, 0]
    assert encoded.totals[:, cache.LANGUAGES].tolist() == [2 * USUAL_WEIGHT, 0, 0]
    assert encoded.totals[:, cache.SYMBOLS].tolist() == [2, 0, 0]
    assert encoded.unknown_tokens == 3


def test_only_a_text_past_the_limit_is_truncated():
    encoded = Encoder(RULES, WORDS).encode(["good " * 20, "good " * 21, "good " * 100_000])
    assert [len(row) for row in rows(encoded)] == [20, 20, 20]
    assert encoded.truncated.tolist() == [False, True, True]


@seeded
@given(st.lists(texts, max_size=6))
def test_a_text_is_encoded_the_same_alone_and_in_a_batch(batch):
    alone = [rows(Encoder(RULES, PIECES).encode([text]))[0] for text in batch]
    assert rows(Encoder(RULES, PIECES).encode(batch)) == alone


@seeded
@given(texts)
def test_serving_sees_the_tokens_that_training_saw(text):
    tokens = Tokenizer(RULES).tokens(text)
    vocabulary = [*RESERVED, *dict.fromkeys(tokens)]
    [ids] = rows(Encoder(RULES, vocabulary).encode([text]))
    assert len(ids) == len(tokens)
    for token, found in zip(tokens, ids, strict=True):
        stretched = any(letter * 3 in token for letter in token)
        assert stretched or (found != UNKNOWN and vocabulary[found] == token)


@seeded
@given(st.lists(st.lists(texts, max_size=4), max_size=6))
def test_a_cache_that_keeps_filling_up_gives_the_same_answers(batches):
    cramped = Encoder(RULES, PIECES)
    cramped._cache = ChunkCache(capacity=4)
    for batch in batches:
        assert rows(cramped.encode(batch)) == rows(Encoder(RULES, PIECES).encode(batch))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"antozZ'éÉ1жЖµʼ好", "ca", "do", "wo", "aa"]), max_size=12).map(
        "".join
    )
)
def test_no_rule_changes_a_word_that_is_marked_bare(word):
    tokenizer, chunks = Tokenizer(RULES), split([word], RULES)
    bare, _ = sort_out(tokenizer, Strings(chunks.data, chunks.spans))
    for chunk in strings_at(chunks.data, chunks.spans[bare]):
        assert tokenizer.read([chunk]) == ([chunk], [chunk], [1, 1, 0])
        assert Vocabulary(WORDS).plain([chunk]) == [chunk]


@seeded
@given(texts)
def test_chunks_read_together_give_the_tokens_that_each_gives_alone(text):
    tokenizer, chunks = Tokenizer(RULES), split([text], RULES)
    each = strings_at(chunks.data, chunks.spans)
    alone, together = [tokenizer.read([chunk]).tokens for chunk in each], tokenizer.read(each)
    ends = [0, *together.counts[::3]]
    assert [together.tokens[start:stop] for start, stop in pairwise(ends)] == alone


@seeded
@given(st.lists(texts, max_size=6))
def test_meeting_words_beforehand_changes_no_text(batch):
    prepared = Encoder(RULES, PIECES)
    prepared.meet([*PIECES, *batch])
    assert rows(prepared.encode(batch)) == rows(Encoder(RULES, PIECES).encode(batch))


@seeded
@given(st.lists(st.text("abcdefghijklmnopqrstuvwxyzé", min_size=1, max_size=30), max_size=9))
def test_the_scan_cuts_words_of_any_length_at_their_ends(words):
    chunks = split([" ".join(words), "{".join(word * 2 for word in words)], RULES)
    doubled = [chunk for word in words for chunk in ("{", word * 2)][1:]
    if all(len(word.encode()) <= MAX_CHUNK_BYTES for word in doubled):
        assert strings_at(chunks.data, chunks.spans) == words + doubled


def test_threads_may_share_an_encoder():
    batches = [[f"good w{n}x{k} epics" for k in range(300)] for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        found = list(map(rows, pool.map(Encoder(RULES, PIECES).encode, batches)))
    assert found == [rows(Encoder(RULES, PIECES).encode(batch)) for batch in batches]
