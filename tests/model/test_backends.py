"""The compiled loops against the TorchScript network that defines them."""

from itertools import accumulate

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewstream.model import torchscript
from reviewstream.model.backends import CompiledBackend, TorchScriptBackend, backend_for
from reviewstream.model.dense import Dense
from reviewstream_trainer.networks.conv import ConvNet, Shape
from reviewstream_trainer.networks.folded import fold
from reviewstream_trainer.networks.ngrams import Blend, NgramTerm, TfIdf
from reviewstream_trainer.networks.served import Calibration, Served

VOCABULARY = 50
short = st.lists(st.integers(1, VOCABULARY - 1), max_size=12)
long = st.builds(lambda ids, times: ids * times, short, st.integers(1, 100))
batches = st.lists(st.one_of(short, short, long), max_size=7)
SHAPES = {
    "narrower than a block": {"filters": 15, "width": 1, "hidden": 0},
    "a last block part full": {"filters": 200, "width": 4, "hidden": 7, "averages": 5},
    "the built-in model's kind": {"filters": 256, "width": 5, "hidden": 64, "distances": 6},
}


def flat(batch):
    ids = np.array([token for text in batch for token in text], np.int32)
    return ids, np.array([0, *accumulate(map(len, batch))])


@pytest.fixture(scope="module", params=[*SHAPES, "with n-grams"])
def served(request):
    torch.manual_seed(0)
    sizes = SHAPES.get(request.param, {"filters": 128})
    network = ConvNet(Shape(VOCABULARY, 3, 4, 3, embedding=8, **sizes))
    with torch.no_grad():
        network.ends.normal_()
        network.head.output.weight.mul_(3)
    folded = fold(network)
    if request.param not in SHAPES:
        features = TfIdf(torch.arange(VOCABULARY), torch.rand(VOCABULARY), VOCABULARY, 1)
        folded = Blend(folded, NgramTerm(features, torch.randn(VOCABULARY, 7), torch.randn(7), 3))
    calibration = Calibration(0.7, 1.3, 2.0, exclusive_topics="averages" in sizes)
    loaded = torchscript.restore(torchscript.dump(Served(folded, calibration)))
    compiled = backend_for(loaded)
    assert isinstance(compiled, CompiledBackend)
    return compiled, TorchScriptBackend(loaded)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(batches)
def test_the_compiled_loops_equal_the_torchscript_network_in_any_batch(served, batch):
    compiled, defined = served
    together = compiled(*flat(batch))
    for ours, theirs in zip(together, defined(*flat(batch)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.002)
    for row, text in enumerate(batch):
        for alone, among in zip(compiled(*flat([text])), together, strict=True):
            assert np.array_equal(alone[0], among[row])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(batches, st.floats(0, 1))
def test_only_an_unlikely_topic_goes_without_its_sentiments(served, batch, least):
    compiled, _ = served
    _, topics, every = compiled(*flat(batch))
    some = compiled(*flat(batch), least)[2]
    likely = topics >= np.float32(least)
    assert np.array_equal(some[likely], every[likely])
    assert not some[~likely].any()


@pytest.mark.parametrize("size", [1, 255, 4096])
def test_a_dense_layer_does_not_overflow_on_its_largest_inputs(size):
    weight, inputs = np.ones((3, size), np.float32), np.full((2, size), 1e4, np.float32)
    weight[1], inputs[1] = -1, -1e4
    found = Dense(weight, np.zeros(3, np.float32), (-np.inf, np.inf))(inputs)[:, :3]
    np.testing.assert_allclose(found, inputs @ weight.T, rtol=0.005)
