"""A convolution over words and its largest window in each text, with a quick backward pass.

Only the largest window has a gradient, so on a CPU the backward pass visits one window a filter
rather than every token, which makes a training step several times faster than torch's operators.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from reviewstream.compiled import compiled
from reviewstream.model.pooling import BLOCK, max_pool
from reviewstream.model.results import Floats

Ints = NDArray[np.int32]
SparseRows = tuple[Floats, Ints, Ints]  # values, their columns, and where each row starts

_NO_WINNER = -1


def owners(offsets: Tensor) -> Tensor:
    """The text that each token belongs to."""
    return torch.repeat_interleave(offsets[1:] - offsets[:-1])


def windows(ids: Tensor, offsets: Tensor, width: int) -> Tensor:
    """For each token, the rows [N, W] of its window in a table laid out as `id * W + position`."""
    tokens, left = ids.shape[0], (width - 1) // 2
    line = functional.pad(ids * width, (width, 2 * width))  # token n is at n + width
    columns = []
    for position in range(width):
        shift = position - left
        column = line[width + shift : tokens + 2 * width + shift] + position
        # Near its text's ends a window sees PAD, not the next text.
        for distance in range(min(shift, 0), max(shift, 0)):
            edges = offsets - distance - 1
            column.index_fill_(0, edges[edges >= 0], position)
        columns.append(column[:tokens])
    return torch.stack(columns, 1)


def bias_rows(offsets: Tensor, buckets: Tensor) -> Tensor:
    """For each token, `a * N + b` from the buckets of its distances from its text's two ends."""
    owner, farthest = owners(offsets), buckets.shape[0] - 1
    token = torch.arange(owner.shape[0], device=offsets.device)
    from_start = buckets[(token - offsets[owner]).clamp(max=farthest)].long()
    from_end = buckets[(offsets[owner + 1] - 1 - token).clamp(max=farthest)].long()
    return from_start * (buckets[-1].long() + 1) + from_end


def pool(
    words: Tensor, kernel: Tensor, biases: Tensor, buckets: Tensor, ids: Tensor, offsets: Tensor
) -> Tensor:
    """Each text's largest window [B, F] after a ReLU, as `max_pool` defines it.

    `ids` are rows of `words` [U, E], whose first is padding, all zeros. `kernel` is [W, F, E].
    """
    inputs = (words, kernel, biases, buckets, ids, offsets)
    if words.device.type != "cpu":
        return pool_with_torch(*inputs)
    pooled: Tensor = _Pool.apply(*inputs)  # type: ignore[no-untyped-call]
    return pooled


def pool_with_torch(
    words: Tensor, kernel: Tensor, biases: Tensor, buckets: Tensor, ids: Tensor, offsets: Tensor
) -> Tensor:
    table = functional.linear(words, kernel.flatten(0, 1)).float().view(-1, kernel.shape[1])
    sums = functional.embedding_bag(windows(ids, offsets, len(kernel)), table, mode="sum")
    sums = sums + biases.flatten(0, 1)[bias_rows(offsets, buckets)]
    zeros = sums.new_zeros(len(offsets) - 1, sums.shape[1])
    return zeros.scatter_reduce(0, owners(offsets)[:, None].expand_as(sums), sums, "amax")


def _table(words: Tensor, kernel: Tensor) -> Tensor:
    """Each word's product with each position of each filter, in the blocks of `max_pool`."""
    padded = functional.pad(kernel, (0, 0, 0, -kernel.shape[1] % BLOCK))
    blocks = padded.view(len(kernel), -1, BLOCK, kernel.shape[2]).transpose(0, 1)
    products = words @ blocks.flatten(1, 2).mT
    return products.float().contiguous().view(len(blocks), len(words), len(kernel), BLOCK)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        words, kernel, biases, buckets, ids, offsets = (x.detach().contiguous() for x in inputs)
        filters = kernel.shape[1]
        padded = functional.pad(biases, (0, -filters % BLOCK))
        winners = torch.full((len(offsets) - 1, padded.shape[2]), _NO_WINNER, dtype=torch.int32)
        arrays = (_table(words, kernel), padded, buckets, ids.int(), offsets, winners)
        pooled = max_pool(*(each.numpy() for each in arrays))
        context.saved = (words, kernel, biases, buckets, ids, offsets, winners[:, :filters])
        return torch.from_numpy(pooled)[:, :filters].contiguous()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        words, kernel, biases, buckets, ids, offsets, winners = context.saved
        by_filter = (each.T.contiguous().numpy() for each in (gradients[0], winners))
        to_windows = _to_winners(*by_filter)
        word_at = (windows(ids, offsets, len(kernel)) // len(kernel)).T.int().contiguous()
        to_table = _to_words(*to_windows, word_at.numpy())
        to_biases = _to_biases(*to_windows, bias_rows(offsets, buckets).numpy(), len(biases) ** 2)
        return (
            _multiply(_transposed(*to_table, len(words)), kernel.flatten(0, 1)),
            _multiply(to_table, words).view_as(kernel),
            torch.from_numpy(to_biases).T.reshape_as(biases),
            *(None, None, None),
        )


def _multiply(sparse: SparseRows, dense: Tensor) -> Tensor:
    values, columns, starts = map(torch.from_numpy, sparse)
    return functional.embedding_bag(
        columns, dense, starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


# These loops index with unsigned numbers, which spares Numba a check for negative ones, and write
# each entry before deciding to keep it, since a branch would often be mispredicted.


@compiled
def _to_winners(gradient: Floats, winners: Ints) -> SparseRows:
    """The gradient [F, N] of each window's sum, from that [F, B] of the pooled features."""
    values, windows = np.empty(gradient.size, np.float32), np.empty(gradient.size, np.int32)
    starts, size = np.zeros(len(gradient) + 1, np.int32), 0
    for f in range(len(gradient)):
        for text in range(gradient.shape[1]):
            values[np.uint64(size)], windows[np.uint64(size)] = gradient[f, text], winners[f, text]
            size += (gradient[f, text] != 0) & (winners[f, text] != _NO_WINNER)
        starts[f + 1] = size
    return values[:size], windows[:size], starts


@compiled
def _to_words(values: Floats, windows: Ints, starts: Ints, word_at: Ints) -> SparseRows:
    """The gradient [W * F, U] of the table, where `word_at` [W, N] has each window's words."""
    width, filters = len(word_at), len(starts) - 1
    spread = np.empty(width * len(values), np.float32)
    words = np.empty(len(spread), np.int32)
    new_starts, size = np.zeros(width * filters + 1, np.int32), 0
    for position in range(width):
        for f in range(filters):
            for entry in range(np.uint32(starts[f]), np.uint32(starts[f + 1])):
                word = word_at[position, np.uint32(windows[entry])]
                spread[np.uint64(size)], words[np.uint64(size)] = values[entry], word
                size += word != 0
            new_starts[position * filters + f + 1] = size
    return spread[:size], words[:size], new_starts


@compiled
def _to_biases(
    values: Floats, windows: Ints, starts: Ints, rows: NDArray[np.int64], size: int
) -> Floats:
    """The gradient [F, size] of the biases, where `rows` [N] has each window's."""
    gradient = np.zeros((len(starts) - 1, size), np.float32)
    for f in range(len(gradient)):
        for entry in range(np.uint32(starts[f]), np.uint32(starts[f + 1])):
            gradient[f, np.uint64(rows[np.uint32(windows[entry])])] += values[entry]
    return gradient


@compiled
def _transposed(values: Floats, columns: Ints, starts: Ints, width: int) -> SparseRows:
    """By a counting sort, for a matrix of `width` columns."""
    free = np.zeros(width + 1, np.int32)
    for column in columns:
        free[np.uint32(column + 1)] += 1
    new_starts = free.cumsum().astype(np.int32)
    free[:] = new_starts
    new_values, rows = np.empty_like(values), np.empty_like(columns)
    for row in range(len(starts) - 1):
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            column = np.uint32(columns[entry])
            place = np.uint32(free[column])
            new_values[place], rows[place] = values[entry], row
            free[column] = place + 1
    return new_values, rows, new_starts
