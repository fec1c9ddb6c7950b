"""The bundle that training starts from: its networks made trainable, and its outputs kept."""

from collections.abc import Sequence

import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from reviewstream.model import torchscript
from reviewstream.model.bundle import Bundle, Heads, Part
from reviewstream.text.encoder import Encoder
from reviewstream.text.vocabulary import Vocabulary
from reviewstream_trainer.data.examples import topic_outputs
from reviewstream_trainer.data.vocabulary import TextSettings, frequent_words
from reviewstream_trainer.networks.architectures import build_network
from reviewstream_trainer.networks.conv import ConvNet
from reviewstream_trainer.networks.folded import unfold
from reviewstream_trainer.networks.ngrams import Blend, NgramTerm, TfIdf
from reviewstream_trainer.networks.served import Calibration
from reviewstream_trainer.recipes import Recipe
from reviewstream_trainer.training.train import Start
from reviewstream_trainer.training.vectors import for_new_topics


def reopen(part: Part, dropout: float) -> tuple[ConvNet | Blend, Calibration] | None:
    """The network as it was before export. None for the papers' architectures."""
    served = torchscript.restore(part.weights)
    calibration = Calibration(
        served.sentiment_temperature,
        served.topic_temperature,
        served.topic_sentiment_temperature,
        served.exclusive_topics,
    )
    inner = served.network
    term = getattr(inner, "term", None)
    folded = inner if term is None else inner.network
    if not hasattr(folded, "sizes"):
        return None
    network = unfold(folded, dropout)
    if term is None:
        return network, calibration
    held = term.features
    features = TfIdf(held.keys, held.weights, held.words, held.longest)
    return Blend(network, NgramTerm(features, term.table, term.bias, term.sentiments)), calibration


def cnn_of(part: Part) -> ConvNet | None:
    """Without any n-gram term. None for the papers' architectures."""
    reopened = reopen(part, dropout=0)
    return reopened and next(m for m in reopened[0].modules() if isinstance(m, ConvNet))


def knows(base: Bundle, heads: Heads) -> bool:
    """Whether the base gives these topics, and a sentiment if that is asked for."""
    topics = {topic for part in base.parts for topic in part.heads.topics}
    has_sentiment = any(part.heads.sentiments for part in base.parts)
    return topics >= set(heads.topics) and (has_sentiment or not heads.sentiments)


def from_base(base: Bundle, recipe: Recipe, texts: Sequence[str], heads: Heads) -> Start | None:
    """A network with the base's words and the texts' own. None if the base cannot be reopened.

    For labels that the base knows it is the base's network. For others it is the recipe's, over
    the base's embedding: filters that were shaped by another task only get in the way.
    """
    labels = set(_outputs(heads))
    part = max(base.parts, key=lambda part: len(labels & set(_outputs(part.heads))))
    if not knows(base, heads):
        part = base.parts[0]  # later ones were shaped by other topics
    if not (old := cnn_of(part)):
        return None
    torch.manual_seed(recipe.fit.seed)
    vocabulary, embedding = _with_new_words(part, old.embedding.weight.data, texts, recipe.text)
    if not knows(base, heads):
        length, seed = part.text.max_tokens, recipe.fit.seed
        ids = Encoder(part.text, vocabulary).encode(texts).ids
        vectors = for_new_topics(embedding.numpy(), vocabulary, ids, len(texts))
        fresh = build_network(recipe.network, vectors, heads, length, seed)
        return Start(fresh, vocabulary, part.text, heads)

    shape = replace(
        old.shape,
        vocabulary=len(vocabulary),
        sentiments=len(heads.sentiments),
        topics=len(topic_outputs(heads)),
        topic_sentiments=0,
    )
    network = ConvNet(shape, recipe.network.dropout)
    weights = old.state_dict() | {"embedding.weight": embedding}
    places = {label: at for at, label in enumerate(_outputs(part.heads, old.shape.sentiments))}
    for name in ("head.output.weight", "head.output.bias"):
        rows = zip(_outputs(heads), network.state_dict()[name], strict=True)
        weights[name] = torch.stack(
            [weights[name][places[label]] if label in places else row for label, row in rows]
        )
    network.load_state_dict(weights)
    return Start(network, vocabulary, part.text, heads)


def _outputs(heads: Heads, unnamed: int = 0) -> list[tuple[str, str]]:
    """The labels in the order of a network's outputs, which may begin with unused sentiments."""
    sentiments = heads.sentiments or ("",) * unnamed
    topics = [("topic", name) for name in topic_outputs(heads)]
    return [("sentiment", name) for name in sentiments] + topics


def _with_new_words(
    part: Part, embedding: Tensor, texts: Sequence[str], settings: TextSettings
) -> tuple[list[str], Tensor]:
    """A new word starts as the mean of the pieces that it was read as, and a little apart."""
    words = frequent_words(texts, part.text, settings)
    plain, known = Vocabulary(part.vocabulary).plain(words), set(part.vocabulary)
    added = [word for word, usual in zip(words, plain, strict=True) if usual not in known]
    pieces = Encoder(part.text, part.vocabulary).encode(added)
    ids, offsets = torch.from_numpy(pieces.ids), torch.from_numpy(pieces.offsets)
    means = functional.embedding_bag(ids.long(), embedding, offsets[:-1])
    noise = torch.randn_like(means) * embedding.std() / 3
    return [*part.vocabulary, *added], torch.cat([embedding, means + noise])


def without(parts: Sequence[Part], sentiment: bool = False, topics: bool = False) -> list[Part]:
    """The same networks with those outputs unused, less any that then gives nothing."""
    kept = []
    for part in parts:
        heads = Heads(part.heads.sentiments) if topics else part.heads
        heads = replace(heads, sentiments=()) if sentiment else heads
        if heads.sentiments or heads.topics:
            kept.append(replace(part, heads=heads))
    return kept
