"""Trains the network that ships from a teacher's answers, and packs it as a bundle."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from reviewstream.model.bundle import Bundle, Heads
from reviewstream.model.packing import pack
from reviewstream.model.results import Floats
from reviewstream.text.encoder import Encoder
from reviewstream.text.rules import default_rules
from reviewstream.text.tokens import Tokenizer
from reviewstream_trainer.builtin.rows import (
    DEV,
    TaughtRows,
    labelled_rows,
    read_taught,
    training_files,
    training_rows,
)
from reviewstream_trainer.builtin.taught import TOPICS, Labelled, labelled_targets
from reviewstream_trainer.builtin.words import choose_vocabulary, first_embedding
from reviewstream_trainer.data.examples import SENTIMENTS
from reviewstream_trainer.data.language import languages_from
from reviewstream_trainer.data.targets import encode_rows
from reviewstream_trainer.networks.conv import ConvNet, Shape
from reviewstream_trainer.networks.served import Calibration
from reviewstream_trainer.training.export import export_part, tune
from reviewstream_trainer.training.fit import FitSettings, fit

_SHAPE = Shape(
    vocabulary=0,
    sentiments=len(SENTIMENTS),
    topics=len(TOPICS),
    topic_sentiments=len(SENTIMENTS),
    embedding=128,
    filters=256,
    width=5,
    hidden=160,
    distances=12,
)
_SETTINGS = FitSettings(
    batch_size=1024,
    learning_rate=5e-3,
    embedding_learning_rate=3.5e-3,  # with a higher one, rare words learn their texts by heart
    weight_decay=0.05,
    word_dropout=0.05,
    topic_weight=0.7,
    topic_sentiment_weight=0.35,
)
_DROPOUT = 0.05
_TOPIC_LOG_ODDS = -3.0  # at the start: most texts lack most topics


def train_student(taught: Path, labels: Path | None, word_vectors: str, epochs: int) -> Bundle:
    """`labels` is the folder that the teacher learnt from, and `word_vectors` names an encoder."""
    files = training_files(taught)
    labelled = labelled_rows(labels) if labels else []
    dev = read_taught(taught / DEV, {})
    train = training_rows(files, labelled)
    texts = list(compress(train.texts, train.whole))
    languages = languages_from(texts, list(compress(train.languages, train.whole)))

    rules = default_rules()
    vocabulary = choose_vocabulary(texts, Tokenizer(rules))
    encoder = Encoder(rules, vocabulary)
    network = _untrained(first_embedding(vocabulary, word_vectors, _SHAPE.embedding))
    rows = encode_rows(encoder, train.texts, train.targets)
    rows = rows.take(np.repeat(np.arange(len(rows)), train.repeats))
    del train, texts  # gigabytes
    fit(network, rows, None, replace(_SETTINGS, epochs=epochs), "student")

    calibration, heads = _calibrated(network, encoder, dev, labelled)
    part = export_part(network, vocabulary, rules, heads, calibration)
    corpora = ", ".join(path.name.removesuffix(".jsonl.xz") for path in files)
    credits = [
        f"Model-labelled by a fine-tuned encoder, and credited in the model card: {corpora}",
        "Model-written and model-labelled examples, by a large language model",
        f"Word vectors from {word_vectors}",
    ]
    return pack("builtin", [part], languages, {}, credits)


def _untrained(embedding: Floats) -> ConvNet:
    torch.manual_seed(_SETTINGS.seed)
    words, size = embedding.shape
    network = ConvNet(replace(_SHAPE, vocabulary=words, embedding=size), dropout=_DROPOUT)
    network.embedding.weight.data.copy_(torch.from_numpy(embedding))
    network.head.output.bias.data[len(SENTIMENTS) :][: len(TOPICS)] = _TOPIC_LOG_ODDS
    return network


def _calibrated(
    network: ConvNet, encoder: Encoder, dev: TaughtRows, labelled: Sequence[Labelled]
) -> tuple[Calibration, Heads]:
    """Topics are set to match the teacher, and the sentiment's confidence to match stars."""
    heads = Heads(SENTIMENTS, TOPICS, topic_sentiments=SENTIMENTS)
    calibration, heads = tune(network, heads, encode_rows(encoder, dev.texts, dev.targets))
    if rated := [row for row in labelled if row.split == "dev" and row.rating]:
        rows = encode_rows(encoder, [row.text for row in rated], labelled_targets(rated))
        calibration = replace(calibration, sentiment=tune(network, heads, rows)[0].sentiment)
    return calibration, heads
