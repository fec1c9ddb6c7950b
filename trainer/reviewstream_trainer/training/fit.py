"""The one training loop, for every architecture."""

import copy
import math
import time
from collections.abc import Iterator

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import astuple, replace
from torch import Tensor, nn

from reviewstream.model.results import Indices
from reviewstream.progress import progress_bar
from reviewstream.text.vocabulary import UNKNOWN
from reviewstream_trainer.data.targets import Rows, Targets
from reviewstream_trainer.settings import Amount, Count, Share, Size
from reviewstream_trainer.training.calibration import calibrate
from reviewstream_trainer.training.losses import Logits, best_is_true, head_loss


class FitSettings(Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Size = 6  # the learning rates fall to zero over these
    patience: Size = 3  # stop after this many epochs with no better validation loss
    batch_size: Size = 32
    batch_tokens: Count = 0  # in place of `batch_size`: texts of like length, with this many tokens
    learning_rate: Amount = 2e-3
    embedding_learning_rate: Amount = 7e-4  # a higher one overfits
    weight_decay: Amount = 0.01
    word_dropout: Share = 0.0  # the share of tokens read as unknown
    label_smoothing: Share = 0.0
    topic_weight: Amount = 1.0
    topic_sentiment_weight: Amount = 1.0
    exclusive_topics: bool = False  # one softmax over the topics, not a sigmoid each
    batch_by_length: bool = False  # for networks that pad
    seed: int = 0


class Epoch(Struct):
    """Accuracy is how often a head's best class is a true one, over sentiment and topics."""

    loss: float
    accuracy: float
    validation_loss: float | None  # after calibration, as the model would be served
    validation_accuracy: float | None
    seconds: float


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def fit(
    network: nn.Module,
    train: Rows,
    validation: Rows | None,
    settings: FitSettings,
    title: str = "training",
) -> list[Epoch]:
    """Train in place, on a GPU if there is one. The best epoch's weights end up on the CPU."""
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    network.to(device())
    if settings.batch_tokens:
        batches = min(math.ceil(len(train.ids) / settings.batch_tokens), len(train))
        settings = replace(settings, batch_size=math.ceil(len(train) / batches))
    else:
        batches = math.ceil(len(train) / settings.batch_size)
    steps = settings.epochs * batches
    schedules = _schedules(network, settings, steps)
    history: list[Epoch] = []
    best_loss, best_epoch, best_weights = math.inf, 0, None

    with progress_bar(title, steps) as advance:
        for epoch in range(settings.epochs):
            started = time.perf_counter()
            network.train()
            results = []
            for rows in _batches(train, settings, random):
                batch = train.take(rows)
                batch.ids[random.random(len(batch.ids)) < settings.word_dropout] = UNKNOWN
                results.append(_step(network, batch, schedules, settings))
                advance(1)
            losses, hits = map(torch.cat, zip(*results, strict=True))
            loss, accuracy = (
                _validate(network, validation, settings) if validation else (None, None)
            )
            seconds = time.perf_counter() - started
            history.append(Epoch(_mean(losses), _mean(hits), loss, accuracy, seconds))
            if loss is None:
                continue
            if loss < best_loss:
                best_loss, best_epoch = loss, epoch
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= settings.patience:
                advance(steps // settings.epochs * (settings.epochs - epoch - 1))
                break

    if best_weights:
        network.load_state_dict(best_weights)
    network.zero_grad()
    network.cpu().eval()
    return history


@torch.no_grad()
def predict(network: nn.Module, rows: Rows, batch_size: int = 64) -> Logits:
    """The logits of every row, on the CPU."""
    network.eval()
    by_length = np.argsort(np.diff(rows.offsets), kind="stable")
    batches = np.array_split(by_length, len(rows) // batch_size + 1)
    outputs = [_forward(network, rows.take(batch)) for batch in batches]
    back = torch.from_numpy(np.argsort(by_length))
    sentiment, topics, of_topics = (torch.cat(h).cpu()[back] for h in zip(*outputs, strict=True))
    return sentiment, topics, of_topics


def _schedules(
    network: nn.Module, settings: FitSettings, steps: int
) -> list[torch.optim.lr_scheduler.LambdaLR]:
    """Adam, warming up and then falling to zero. A step updates only the words of its batch."""
    tables = [m.weight for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse]
    rest = [p for p in network.parameters() if not any(p is table for table in tables)]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(
            rest, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
    ]
    for table in tables:
        table.requires_grad_(settings.embedding_learning_rate > 0)
    if tables and settings.embedding_learning_rate:
        optimizers.append(torch.optim.SparseAdam(tables, settings.embedding_learning_rate))

    def share(step: int) -> float:
        return min((step + 1) / (0.05 * steps), 1 - step / steps)

    return [torch.optim.lr_scheduler.LambdaLR(optimizer, share) for optimizer in optimizers]


def _batches(rows: Rows, settings: FitSettings, random: np.random.Generator) -> Iterator[Indices]:
    lengths = np.diff(rows.offsets)
    if settings.batch_by_length or settings.batch_tokens:
        order = np.argsort(lengths * random.uniform(0.9, 1.1, len(rows)))
    else:
        order = random.permutation(len(rows))
    if settings.batch_tokens:
        numbers = np.maximum(lengths[order].cumsum() - 1, 0) // settings.batch_tokens
    else:
        numbers = np.arange(len(rows)) // settings.batch_size
    batches = np.split(order, np.flatnonzero(np.diff(numbers)) + 1)
    for number in random.permutation(len(batches)):
        yield batches[number]


def _step(
    network: nn.Module,
    batch: Rows,
    schedules: list[torch.optim.lr_scheduler.LambdaLR],
    settings: FitSettings,
) -> tuple[Tensor, Tensor]:
    logits = _forward(network, batch)
    losses, hits = _measure(logits, batch.targets, settings, settings.label_smoothing)
    network.zero_grad()
    torch.autograd.backward(losses.sum() / settings.batch_size)
    for schedule in schedules:
        schedule.optimizer.step()
        schedule.step()
    return losses.detach(), hits


def _forward(network: nn.Module, rows: Rows) -> Logits:
    place = next(network.parameters()).device
    # Where there are bfloat16 instructions, matrix products are several times faster.
    if place.type == "cuda":
        halve = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        halve = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast(place.type, torch.bfloat16, enabled=halve):
        sentiment, topics, topic_sentiment = network(
            torch.from_numpy(rows.ids).to(place), torch.from_numpy(rows.offsets).to(place)
        )
    return sentiment.float(), topics.float(), topic_sentiment.float()


def _measure(
    logits: Logits, targets: Targets, settings: FitSettings, smoothing: float = 0.0
) -> tuple[Tensor, Tensor]:
    """The weighted loss of each row, and the hits of the sentiment and topic heads."""
    *wanted, weights = (torch.from_numpy(a).to(logits[0].device) for a in astuple(targets))
    shares = (1.0, settings.topic_weight, settings.topic_sentiment_weight)
    softmax = (True, settings.exclusive_topics, True)
    losses = torch.stack(
        [
            shares[head] * head_loss(logits[head], wanted[head], softmax[head], smoothing)
            for head in range(3)
            if wanted[head].numel()
        ]
    )
    hits = torch.cat([best_is_true(logits[head].detach(), wanted[head]) for head in range(2)])
    return losses.sum(0) * weights, hits


def _validate(network: nn.Module, rows: Rows, settings: FitSettings) -> tuple[float, float]:
    """Raw loss rises with mere overconfidence, which calibration removes, so this follows it."""
    logits = predict(network, rows)
    by = calibrate(logits, rows.targets, settings.exclusive_topics)
    scaled = (logits[0] / by.sentiment, logits[1] / by.topics, logits[2] / by.topic_sentiment)
    losses, hits = _measure(scaled, rows.targets, settings)
    return _mean(losses), _mean(hits)


def _mean(values: Tensor) -> float:
    return float(values.sum()) / max(len(values), 1)
