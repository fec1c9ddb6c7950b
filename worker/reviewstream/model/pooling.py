"""The convolution and its max pooling as one loop, for training in floats and serving in bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.compiled import compiled

# Filters pooled at a time. Their sums fit the registers, and the common words' rows the cache.
BLOCK = 64
_HALF = BLOCK // 2
_AHEAD = 32  # tokens; their rows are fetched from memory while earlier ones are added


def max_pool(
    table: NDArray[Any],
    biases: NDArray[Any],
    buckets: NDArray[np.uint8],
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    winners: NDArray[np.int32] | None = None,
) -> NDArray[Any]:
    """Each text's largest window [B, F], or zero if that is more, as a ReLU would give.

    Each token is the middle of a window, which sees id 0 beyond the text's ends. A window is the
    sum of `table[:, id, position]` [F / BLOCK, V, W, BLOCK] over its tokens, and of `biases[a, b]`
    [N, N, F], where a and b are the `buckets` of its distances from the text's start and end.
    Where a window wins, its token's place in `ids` is written to `winners` [B, F].

    A table of floats takes biases of floats. One from `store_as_bytes` takes int16, less the
    BYTE_ZERO of each position.
    """
    # The length of a tuple is known to the compiler, which then unrolls the loop over it.
    return _max_pool(table, biases, buckets, ids, offsets, (0,) * table.shape[2], winners)


@compiled
def store_as_bytes(rows: NDArray[np.float32], table: NDArray[np.uint8], first: int) -> None:
    """Write the whole numbers [N, W, F] of the ids from `first` on, paired for `simd.add_row`."""
    pairs = table.view(np.uint16)
    padded = np.zeros(len(table) * BLOCK, np.int32)
    for word in range(len(rows)):
        for position in range(table.shape[2]):
            for column in range(rows.shape[2]):
                padded[column] = rows[word, position, column]
            for block in range(len(table)):
                for lane in range(_HALF):
                    low = padded[np.uint64(block * BLOCK + lane)] + simd.BYTE_ZERO
                    high = padded[np.uint64(block * BLOCK + _HALF + lane)] + simd.BYTE_ZERO
                    pairs[block, first + word, position, lane] = high << 8 | low


@compiled
def _max_pool(
    table: NDArray[Any],
    biases: NDArray[Any],
    buckets: NDArray[np.uint8],
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    positions: tuple[int, ...],
    winners: NDArray[np.int32] | None,
) -> NDArray[Any]:
    width, filters = len(positions), biases.shape[2]
    gap = width // 2
    rows, bias_rows = _line_up(ids, offsets, width, buckets, len(biases), filters)
    pooled = np.empty((len(offsets) - 1, filters), biases.dtype)
    for block in range(0, filters, BLOCK):
        part = table[block // BLOCK]
        for text in range(len(pooled)):
            here = text * filters + block
            best = simd.zeros_like(simd.load(biases, 0, BLOCK))
            for token in range(offsets[text], offsets[text + 1]):
                first = token + text * gap
                coming = rows[np.uint64(first + _AHEAD)]
                window = simd.zeros_like(best)
                for position in range(width):
                    simd.prefetch(part, coming + position * BLOCK)
                    row = rows[np.uint64(first + position)] + position * BLOCK
                    window = simd.add_row(window, part, row)
                bias = simd.load(biases, bias_rows[np.uint64(token)] + block, BLOCK)
                window = simd.add(simd.settle(window), bias)
                if winners is not None:
                    before = simd.load(winners, here, BLOCK)
                    simd.store(winners, here, simd.where_greater(window, best, token, before))
                best = simd.maximum(window, best)
            simd.store(pooled, here, best)
    return pooled


@compiled
def _line_up(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    width: int,
    buckets: NDArray[np.uint8],
    bucket_count: int,
    filters: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each token's rows start, with padding between the texts, and where its biases do."""
    gap, farthest = width // 2, len(buckets) - 1
    rows = np.zeros(len(ids) + len(offsets) * gap + width + _AHEAD, np.int64)
    bias_rows = np.empty(len(ids), np.int64)
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for token in range(start, stop):
            place = token + text * gap + (width - 1) // 2
            rows[np.uint64(place)] = ids[np.uint64(token)] * width * BLOCK
            from_start = buckets[np.uint64(min(token - start, farthest))]
            from_end = buckets[np.uint64(min(stop - 1 - token, farthest))]
            bias_rows[np.uint64(token)] = (from_start * bucket_count + from_end) * filters
    return rows, bias_rows
