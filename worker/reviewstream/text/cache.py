"""Remembers each chunk's token ids, its counts and its weight in each language."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.buffers import Strings
from reviewstream.text.lexicon import MOST_LANGUAGES
from reviewstream.text.table import SEED, Slots, empty_slots, find_or_add

CAPACITY = 1 << 18  # chunks; about 28 MB when full, and then it starts again
# The columns of a chunk's row, which fills one cache line.
START, SIZE, WORDS, SYMBOLS, UNKNOWN_TOKENS, LANGUAGES = range(6)
COLUMNS = LANGUAGES + MOST_LANGUAGES
# Ids that may be read at any START. Copying a fixed few beats a loop whose length is mispredicted.
AT_ONCE = 4

Rows = NDArray[np.int32]  # [C, COLUMNS]
# Fills in the rows of new chunks, and gives their ids, which will be kept from a given START on.
ChunkReader = Callable[[Strings, Rows, int], NDArray[np.int32]]


class ChunkCache:
    """A chunk's ids are `ids[row[START] : row[START] + row[SIZE]]`."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._clear(capacity)

    def find(self, chunks: Strings, read: ChunkReader) -> NDArray[np.uint32]:
        """The number of each chunk's row, valid until the next call."""
        data, spans = chunks
        found = np.empty(len(spans), np.uint32)
        try:
            while True:
                new = np.empty((min(len(spans), len(self.rows) - self._used), 2), np.int64)
                count = find_or_add(data, spans, SEED, self._slots, self._used, found, new)
                if count >= 0:
                    break
                # Full. Only a batch that overfills an empty table gets a larger one.
                self._clear(self._capacity if self._used else 2 * len(self.rows))
            if count:
                rows = self.rows[self._used : self._used + count]
                self._append(read(Strings(data, new[:count]), rows, self._ids_used))
                self._used += count
        except BaseException:
            self._clear(self._capacity)  # an interrupt must not leave rows half filled
            raise
        return found

    def _clear(self, capacity: int) -> None:
        self._slots: Slots = empty_slots(capacity)
        self._used = self._ids_used = 0
        self.rows: Rows = simd.aligned_zeros((capacity, COLUMNS), np.int32)
        self.ids = np.empty(4 * capacity, np.int32)

    def _append(self, ids: NDArray[np.int32]) -> None:
        start, stop = self._ids_used, self._ids_used + len(ids)
        if stop + AT_ONCE > len(self.ids):
            self.ids = np.resize(self.ids, 2 * stop + AT_ONCE)
        self.ids[start:stop] = ids
        self._ids_used = stop
