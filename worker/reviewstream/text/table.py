"""A hash table of short byte strings, for compiled code.

A string is known by a 63-bit hash alone, so no text is kept. The hash is seeded anew in each
process; two of 250,000 strings share one with a chance of about 1 in 250 million.
"""

import secrets

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.buffers import Bytes, Spans
from reviewstream.compiled import compiled, compiled_in_place

Keys = NDArray[np.uint64]
Slots = NDArray[np.uint64]  # [a power of two, 2]: a key, or zero if empty, and its value

_AHEAD = 48  # keys; their slots are fetched from memory while earlier ones are compared
SEED = np.uint64(secrets.randbits(64))


def empty_slots(strings: int) -> Slots:
    """Room for that many strings in a table at most half full."""
    return np.zeros((2 << (strings - 1).bit_length(), 2), np.uint64)


class StringIndex:
    """Numbers strings from one up, and finds them in a buffer without making Python strings."""

    def __init__(self, data: Bytes, spans: Spans) -> None:
        self._slots = empty_slots(len(spans))
        numbers = np.empty(len(spans), np.uint32)
        find_or_add(data, spans, SEED, self._slots, 1, numbers, np.empty_like(spans))

    def find(self, data: Bytes, spans: Spans) -> NDArray[np.int32]:
        """Each string's number, or zero."""
        return find(data, spans, SEED, self._slots, 0)


@compiled
def find_or_add(
    data: Bytes,
    spans: Spans,
    seed: np.uint64,
    slots: Slots,
    first: int,
    found: NDArray[np.uint32],
    new: Spans,
) -> int:
    """Fill `found` with each string's number. New ones are numbered from `first`, and put in `new`.

    Gives how many were new, or -1 if `new` is too short for them.
    """
    keys, count = _keys_of(data, spans, seed), 0
    for at in range(len(keys)):
        slot = _slot_ahead(slots, keys, at)
        if slots[slot, 0] == 0:
            if count == len(new):
                return -1
            slots[slot, 0], slots[slot, 1] = keys[at], first + count
            new[count, 0], new[count, 1] = spans[at, 0], spans[at, 1]
            count += 1
        found[at] = slots[slot, 1]
    return count


@compiled
def find(
    data: Bytes, spans: Spans, seed: np.uint64, slots: Slots, missing: int
) -> NDArray[np.int32]:
    keys, numbers = _keys_of(data, spans, seed), np.empty(len(spans), np.int32)
    for at in range(len(keys)):
        slot = _slot_ahead(slots, keys, at)
        numbers[at] = np.int64(slots[slot, 1]) if slots[slot, 0] else missing
    return numbers


@compiled
def _keys_of(data: Bytes, spans: Spans, seed: np.uint64) -> Keys:
    """A pass of its own, so that the look-ups after it can wait for memory several at a time."""
    keys = np.empty(len(spans), np.uint64)
    for row in range(len(spans)):
        keys[row] = key_of(data, spans[row, 0], spans[row, 1], seed)
    return keys


@compiled_in_place
def _slot_ahead(slots: Slots, keys: Keys, at: int) -> np.uint64:
    """The slot of `keys[at]`. That of a later key is fetched from memory meanwhile."""
    prefetch_slot(slots, keys[np.uint64(min(at + _AHEAD, len(keys) - 1))])
    return np.uint64(slot_of(slots, keys[at]))


@compiled_in_place
def key_of(data: Bytes, start: int, stop: int, seed: np.uint64) -> np.uint64:
    key = seed
    while stop - start > 8:
        key = _mix(key ^ simd.as_number(simd.load(data, start, 8)))
        start += 8
    last = simd.as_number(simd.load(data, start, 8)) << np.uint64(8 * (8 - (stop - start)))
    return _mix(key ^ last) | np.uint64(1)


@compiled_in_place
def slot_of(slots: Slots, key: np.uint64) -> int:
    """The slot that holds the key, or else the empty one that would."""
    slot = _first_slot(slots, key)
    while slots[slot, 0] != key and slots[slot, 0] != 0:
        slot = slot + 1 & len(slots) - 1
    return slot


@compiled_in_place
def prefetch_slot(slots: Slots, key: np.uint64) -> None:
    simd.prefetch(slots, 2 * _first_slot(slots, key))


@compiled_in_place
def _first_slot(slots: Slots, key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(32))) & len(slots) - 1


@compiled_in_place
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
