"""A dense layer in 16-bit integers: quicker than floats, and the same for a row in any batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.model.results import Floats

_OUTPUTS = 32  # at a time; their weights stay in the first-level cache for all the rows
_WEIGHTS = 2 * _OUTPUTS
_ROWS = 64  # at a time, so that their sums stay in the cache
_LARGEST_INPUT = 2047
_SMALLEST = int(np.float32(1e-20).view(np.int32))  # stands in for the largest of a row of zeros
_LARGEST_SUM = 2**30 // _LARGEST_INPUT  # of one output's weights, so that no int32 overflows


class Dense:
    """`inputs @ weight.T + bias`, clipped to `bounds`. Spare outputs fill up the last block."""

    def __init__(self, weight: Floats, bias: Floats, bounds: tuple[float, float]) -> None:
        spare = -len(weight) % _OUTPUTS
        weight = np.pad(weight, ((0, spare), (0, weight.shape[1] % 2)))
        steps = np.maximum(abs(weight).max(1) / 32767, abs(weight).sum(1) / _LARGEST_SUM)
        self._steps = np.maximum(steps, 1e-30).astype(np.float32)
        rounded = np.rint(weight / self._steps[:, None])
        # [block of outputs, pair of inputs, output, 2]
        blocks = rounded.reshape(len(weight) // _OUTPUTS, _OUTPUTS, -1, 2).swapaxes(1, 2)
        self._weights = simd.aligned_zeros(blocks.shape, np.int16)
        self._weights[:] = blocks
        self._bias = np.pad(bias, (0, spare)).astype(np.float32)
        self._bounds = bounds

    def __call__(self, inputs: NDArray[Any]) -> Floats:
        return _multiply(inputs, self._weights, self._steps, self._bias, *self._bounds)


@compiled
def _multiply(
    exact_inputs: NDArray[Any],
    weights: NDArray[np.int16],
    steps: Floats,
    bias: Floats,
    lowest: float,
    highest: float,
) -> Floats:
    size, low, high = len(steps), np.float32(lowest), np.float32(highest)
    outputs = np.empty((len(exact_inputs), size), np.float32)
    room = min(_ROWS, len(outputs) + len(outputs) % 2)
    inputs, input_steps = (
        np.zeros((room, 2 * weights.shape[1]), np.int16),
        np.empty(room, np.float32),
    )
    sums = np.empty((room, size), np.int32)
    for first in range(0, len(outputs), _ROWS):
        some = outputs[first : first + _ROWS]
        _quantise(exact_inputs[first : first + _ROWS], inputs, input_steps)
        _sum_products(inputs[: len(some) + len(some) % 2], weights, sums)
        for row in range(len(some)):
            step = input_steps[row]
            for column in range(size):
                output = np.float32(sums[row, column]) * step * steps[column] + bias[column]
                some[row, column] = min(max(output, low), high)
    return outputs


@compiled
def _quantise(inputs: NDArray[Any], rounded: NDArray[np.int16], steps: Floats) -> None:
    """Write as many of the inputs as fit as integers, and each row's step."""
    used = min(rounded.shape[1], inputs.shape[1])
    floats = np.empty(used, np.float32)
    bits = floats.view(np.int32)
    for row in range(len(inputs)):
        for column in range(used):
            floats[column] = inputs[row, column]
        largest = np.int32(_SMALLEST)
        for column in range(used):  # without their signs, floats are in the order of their bits
            largest = max(largest, np.int32(bits[column] & 0x7FFF_FFFF))
        steps[row] = np.int32(largest).view(np.float32) / np.float32(_LARGEST_INPUT)
        scale = np.float32(1) / steps[row]
        for column in range(used):
            rounded[row, column] = np.int32(np.rint(floats[column] * scale))


@compiled_in_place
def _sum_products(
    inputs: NDArray[np.int16], weights: NDArray[np.int16], sums: NDArray[np.int32]
) -> None:
    size, pairs = sums.shape[1], weights.shape[1]
    for block in range(len(weights)):
        # Two rows at a time, so that each load of weights is used twice.
        for row in range(0, len(inputs), 2):
            here = row * size + block * _OUTPUTS
            first = second = simd.zeros_like(simd.load(sums, here, _OUTPUTS))
            for pair in range(pairs):
                some = simd.load(weights, (block * pairs + pair) * _WEIGHTS, _WEIGHTS)
                at = 2 * (row * pairs + pair)
                first = simd.add_dot_pairs(first, some, simd.load(inputs, at, 2))
                second = simd.add_dot_pairs(second, some, simd.load(inputs, at + 2 * pairs, 2))
            simd.store(sums, here, first)
            simd.store(sums, here + size, second)
