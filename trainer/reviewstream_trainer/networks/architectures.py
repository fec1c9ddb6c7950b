"""The `[network]` table of a recipe: which architecture, and its sizes."""

from typing import Annotated

import torch
from msgspec import Meta, Struct
from torch import nn

from reviewstream.model.bundle import Heads
from reviewstream.model.results import Floats
from reviewstream_trainer.data.examples import topic_outputs
from reviewstream_trainer.networks.conv import ConvNet, Shape
from reviewstream_trainer.networks.papers import (
    ArticleCnn,
    ArticleLstm,
    PaddedNet,
    PaperCnn,
    PaperCnnLstm,
)
from reviewstream_trainer.settings import Count, Share, Size

Sizes = Annotated[tuple[Size, ...], Meta(min_length=1)]


class _Settings(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    dropout: Share = 0.3


class FoldedSettings(_Settings, frozen=True, tag="folded"):
    filters: Size = 256
    window: Size = 3
    averages: Count = 0
    hidden: Count = 0


class PaperCnnSettings(_Settings, frozen=True, tag="paper-cnn"):
    filters: Sizes = (128, 64, 32)
    window: Size = 3
    hidden: Size = 80


class PaperCnnLstmSettings(_Settings, frozen=True, tag="paper-cnn-lstm"):
    filters: Size = 64
    window: Size = 3
    hidden: Size = 64


class ArticleCnnSettings(_Settings, frozen=True, tag="article-cnn"):
    filters: Sizes = (64, 64, 64)
    window: Size = 3


class ArticleLstmSettings(_Settings, frozen=True, tag="article-lstm"):
    hidden: Size = 64


NetworkSettings = (
    FoldedSettings
    | PaperCnnSettings
    | PaperCnnLstmSettings
    | ArticleCnnSettings
    | ArticleLstmSettings
)


def build_network(
    settings: NetworkSettings, embedding: Floats, heads: Heads, length: int, seed: int
) -> ConvNet | PaddedNet:
    """An untrained network for texts of up to `length` tokens, starting from this embedding."""
    torch.manual_seed(seed)
    words, dimensions = embedding.shape
    outputs = len(heads.sentiments), len(topic_outputs(heads))
    network: ConvNet | PaddedNet
    if isinstance(settings, FoldedSettings):
        shape = Shape(
            words,
            *outputs,
            embedding=dimensions,
            filters=settings.filters,
            width=settings.window,
            averages=settings.averages,
            hidden=settings.hidden,
        )
        network = ConvNet(shape, settings.dropout)
    else:
        network = PaddedNet(words, dimensions, *_body(settings, dimensions, length), *outputs)
        if isinstance(settings, PaperCnnSettings):
            # Sigmoid outputs vary little around 0.5, so centre the weights and scale them up.
            weight = network.output.weight.data
            weight.sub_(weight.mean(1, keepdim=True)).mul_(8)
    network.embedding.weight.data.copy_(torch.from_numpy(embedding))
    return network


def _body(
    sizes: PaperCnnSettings | PaperCnnLstmSettings | ArticleCnnSettings | ArticleLstmSettings,
    dimensions: int,
    length: int,
) -> tuple[nn.Module, int]:
    """The body, and how many features it gives."""
    body: nn.Module
    match sizes:
        case PaperCnnSettings():
            channels = (dimensions, *sizes.filters)
            body = PaperCnn(channels, sizes.window, length, sizes.hidden, sizes.dropout)
        case PaperCnnLstmSettings():
            body = PaperCnnLstm(
                dimensions, sizes.filters, sizes.window, sizes.hidden, sizes.dropout
            )
        case ArticleLstmSettings():
            body = ArticleLstm(dimensions, sizes.hidden, sizes.dropout)
        case ArticleCnnSettings():
            body = ArticleCnn((dimensions, *sizes.filters), sizes.window, sizes.dropout)
            return body, sizes.filters[-1]
    return body, sizes.hidden
