"""One network from its starting point to the part of a bundle that serves it."""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from msgspec import Struct
from msgspec.structs import replace
from torch import Tensor, nn

from reviewstream.model.bundle import Heads, Part
from reviewstream.model.results import Indices
from reviewstream.text.encoder import Encoder
from reviewstream.text.rules import TextRules
from reviewstream.text.tokens import Tokenizer
from reviewstream_trainer.data.targets import Rows, Targets, encode_rows
from reviewstream_trainer.data.vocabulary import frequent_words, rules_for
from reviewstream_trainer.networks.architectures import build_network
from reviewstream_trainer.networks.ngrams import Blend, NgramTerm
from reviewstream_trainer.recipes import Recipe
from reviewstream_trainer.training.calibration import calibrate
from reviewstream_trainer.training.export import export_part, tune
from reviewstream_trainer.training.fit import Epoch, FitSettings, fit, predict
from reviewstream_trainer.training.svm import fit_ngrams
from reviewstream_trainer.training.vectors import load_vectors, train_vectors


class Start(Struct):
    """A network ready to train, and how it reads a text."""

    network: nn.Module
    vocabulary: list[str]
    rules: TextRules
    heads: Heads


class Learned(Struct):
    part: Part
    validated: Part  # never trained on the validation rows; the same one, unless it was refitted
    history: list[Epoch]
    parameters: int


def from_scratch(
    recipe: Recipe, texts: Sequence[str], heads: Heads, data: Path, vectors: Path | None
) -> Start:
    """Knows only the words of `texts`, as word2vec or the file of `vectors` places them."""
    seed = recipe.fit.seed
    rules = rules_for(recipe.text, texts, data)
    vocabulary = frequent_words(texts, rules, recipe.text)
    if vectors:
        embedding = load_vectors(vectors, vocabulary, Tokenizer(rules), seed)
    else:
        encoded = Encoder(rules, vocabulary).encode(texts)
        embedding = train_vectors(encoded, len(vocabulary), recipe.vectors, seed)
    network = build_network(recipe.network, embedding, heads, rules.max_tokens, seed)
    return Start(network, vocabulary, rules, heads)


def learn(
    start: Start,
    texts: Sequence[str],
    targets: Targets,
    sides: tuple[Indices, Indices],
    recipe: Recipe,
) -> Learned:
    """Train on the first side's rows; stop, calibrate and set thresholds on the second's."""
    rows = encode_rows(Encoder(start.rules, start.vocabulary), texts, targets)
    train, validation = map(rows.take, sides)
    words, settings = len(start.vocabulary), recipe.fit

    network = copy.deepcopy(start.network)
    history = fit(network, train, validation, settings)
    if recipe.ngrams:
        term = fit_ngrams(train, words, recipe.ngrams, settings.seed)
        scales = _scales(network, term, validation, settings, recipe.ngrams.share)
        network = Blend(network, term.scaled(scales))
    calibration, heads = tune(network, start.heads, validation, settings.exclusive_topics)
    part = validated = export_part(network, start.vocabulary, start.rules, heads, calibration)

    if recipe.refit:
        network = start.network
        fit(network, rows, None, replace(settings, epochs=len(history)), "training on all rows")
        if recipe.ngrams:
            term = fit_ngrams(rows, words, recipe.ngrams, settings.seed)
            network = Blend(network, term.scaled(scales))
        part = export_part(network, start.vocabulary, start.rules, heads, calibration)
    parameters = sum(weights.numel() for weights in network.parameters())
    return Learned(part, validated, history, parameters)


def _scales(
    network: nn.Module, term: NgramTerm, validation: Rows, settings: FitSettings, share: float
) -> Tensor:
    """The factor for each of the term's outputs that gives it this share of a calibrated blend."""
    logits = predict(network, validation)
    sentiment, topics = term(torch.from_numpy(validation.ids), torch.from_numpy(validation.offsets))
    ours = calibrate(logits, validation.targets, settings.exclusive_topics)
    theirs = calibrate(
        (sentiment, topics, logits[2]), validation.targets, settings.exclusive_topics
    )
    scales = [ours.sentiment / theirs.sentiment] * sentiment.shape[1]
    scales += [ours.topics / theirs.topics] * topics.shape[1]
    return torch.tensor(scales) * share / (1 - share)
