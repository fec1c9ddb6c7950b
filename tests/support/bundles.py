"""Small real bundles with seeded random weights, for tests that are not about label quality."""

import pytest
import torch

from reviewstream.model import torchscript
from reviewstream.model.bundle import Heads, Part
from reviewstream.model.packing import pack, write_bundle
from reviewstream.text.rules import default_rules
from reviewstream.text.vocabulary import RESERVED
from reviewstream_trainer.networks.conv import ConvNet, Shape
from reviewstream_trainer.networks.folded import fold
from reviewstream_trainer.networks.served import Calibration, Served

SENTIMENTS = ("negative", "neutral", "positive")
HEADS = Heads(SENTIMENTS, ("price", "service", "bugs"), (0.5, 0.5, 0.5), SENTIMENTS)
WORDS = "the a is it not good bad great love hate phone app food staff price slow crashes ! ."


def random_part(seed=0, heads=HEADS, **rules):
    vocabulary = [*RESERVED, *WORDS.split()]
    shape = Shape(
        len(vocabulary),
        len(heads.sentiments),
        len(heads.topics),
        len(heads.topic_sentiments),
        embedding=8,
        filters=16,
        hidden=0,
    )
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        network = ConvNet(shape)
        # Large weights that sum to zero make the labels vary from text to text.
        weight = network.head.output.weight
        weight.sub_(weight.mean(1, keepdim=True)).mul_(8)
    weights = torchscript.dump(Served(fold(network), Calibration()))
    return Part(weights, vocabulary, default_rules(**rules), heads)


def write_tiny_bundle(path, seed=0):
    write_bundle(pack("tiny", [random_part(seed)], [], {}, []), path)
    return path


@pytest.fixture(scope="session")
def tiny_bundle(tmp_path_factory):
    return write_tiny_bundle(tmp_path_factory.mktemp("bundles") / "tiny")
