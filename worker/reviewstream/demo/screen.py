"""The demo's running totals, and how they are drawn. Review text is never read as markup."""

import math
import time
from collections import Counter, defaultdict, deque
from threading import Lock

import msgspec
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from reviewstream.model.results import Topic
from reviewstream.pipeline import Batch
from reviewstream.store.store import Written

RECORD_OVERHEAD = 100  # more bytes than Kafka adds to a record that travels alone
_LATEST = 12
_read_topics = msgspec.json.Decoder(list[Topic]).decode


class Seen(msgspec.Struct):
    text: str
    sentiment: str | None
    status: str
    topics: list[Topic]


class Tally:
    """The worker's thread adds to it. Hold `lock` to read more than one number."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.started = self.updated = 0.0  # when the first and the latest batch were stored
        self.records = self.bytes = self.dead_letters = 0
        self.written = Written()
        self.sentiments: Counter[str | None] = Counter()
        self.languages: Counter[str | None] = Counter()
        self.topics: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        self.latest: deque[Seen] = deque(maxlen=_LATEST)
        self._next_offsets: dict[int, int] = {}

    def add(self, batch: Batch, written: Written) -> None:
        events, labels, records = batch.decoded.events, batch.labels, batch.records
        rows = [row for row, deleted in enumerate(events.deleted) if not deleted]
        topics = {row: _read_topics(labels.topics[row] or "[]") for row in rows}
        with self.lock:
            self.updated = time.monotonic()
            self.started = self.started or self.updated
            self.written += written
            self.dead_letters += len(batch.decoded.dead_letters)
            self.languages.update(labels.language[row] for row in rows)
            for row, found in topics.items():
                self.sentiments[labels.sentiment[row]] += 1
                for topic in found:
                    self.topics[topic.topic][topic.sentiment] += 1
            self.latest.extend(
                Seen(events.text[row], labels.sentiment[row], labels.status[row], topics[row])
                for row in rows[-_LATEST:]
            )
            for partition, offset, key, value in zip(
                records.partition, records.offset, records.key, records.value, strict=True
            ):
                # A record that is delivered again must not pass for one still unread.
                if offset >= self._next_offsets.get(partition, 0):
                    self._next_offsets[partition] = offset + 1
                    self.records += 1
                    self.bytes += len(key or b"") + len(value or b"") + RECORD_OVERHEAD

    @property
    def rate(self) -> float | None:
        """Events a second, once there has been long enough to tell."""
        elapsed = self.updated - self.started
        return self.records / elapsed if elapsed > 0.2 else None


# Each has its own glyph, so the bars can be read without colour.
_LOOKS = {"negative": ("red", "█"), "neutral": ("yellow", "░"), "positive": ("green", "▒")}
_OTHER = ("bright_black", "·")
_FIXED_LINES = 12
_CHART_WIDTH = 38  # the least that a chart of topics needs


def progress_line(tally: Tally, total: int | None, rate: float | None) -> str:
    if not tally.records:
        return "starting the broker and the worker…"
    parts = [f"{tally.records:,}{f' of {total:,}' if total else ''} events"]
    if tally.rate:
        parts.append(f"{tally.rate:,.0f} a second{' (paced)' if rate else ''}")
    if tally.dead_letters:
        parts.append(f"{tally.dead_letters:,} dead letters")
    return ", ".join(parts)


def summary(tally: Tally, progress: str, width: int, height: int) -> RenderableType:
    heading = Text.assemble(("reviewstream demo", "bold"), "  ", progress, no_wrap=True)
    if not tally.sentiments:
        return heading
    spare = max(height - _FIXED_LINES, 2)
    with tally.lock:
        topics = sorted(tally.topics.items(), key=lambda each: -each[1].total())
        columns = 2 if width >= 2 * _CHART_WIDTH + 2 else 1
        rows = min(math.ceil(len(topics) / columns), spare * 2 // 3)
        return Group(
            heading,
            "",
            _sentiments(tally.sentiments, max(min(width - 42, 40), 5)),
            _languages(tally.languages) if any(tally.languages) else Group(),
            Group("", _topics(topics[: rows * columns], rows, width // columns))
            if rows
            else Group(),
            "",
            _latest(tally, spare - rows, width),
        )


def _sentiments(counts: Counter[str | None], bar_width: int) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Sentiment", width=15, no_wrap=True)
    table.add_column("Reviews", width=9, justify="right")
    table.add_column("Share", width=8, justify="right")
    table.add_column(width=bar_width, no_wrap=True, overflow="crop")
    for name in _in_order(counts):
        bar = _bar(Counter({name: counts[name]}), bar_width / max(counts.values()))
        share = f"{counts[name] / counts.total():.0%}"
        table.add_row(_coloured(name or "unlabelled", name), f"{counts[name]:,}", share, bar)
    return table


def _languages(counts: Counter[str | None]) -> Text:
    shares = (f"{code} {n / counts.total():.0%}" for code, n in counts.most_common() if code)
    return Text.assemble((f"{'Languages':17}", "bold"), "  ".join(shares), no_wrap=True)


def _topics(topics: list[tuple[str, Counter[str | None]]], rows: int, width: int) -> Table:
    """Charts of `rows` topics side by side, each of this width."""
    bar_width = max(min(width - 30, 30), 5)
    scale = bar_width / topics[0][1].total()
    charts = []
    for start in range(0, len(topics), rows):
        chart = Table(box=None, padding=(0, 1, 0, 0))
        chart.add_column("Topic", width=15, no_wrap=True)
        chart.add_column("Count", width=6, justify="right", no_wrap=True)
        chart.add_column("Neg.", width=4, justify="right")
        chart.add_column(width=bar_width, no_wrap=True, overflow="crop")
        for name, counts in topics[start : start + rows]:
            share = f"{counts['negative'] / counts.total():.0%}"
            chart.add_row(Text(name), str(counts.total()), share, _bar(counts, scale))
        charts.append(chart)
    grid = Table.grid(padding=(0, 1))
    grid.add_row(*charts)
    return grid


def _latest(tally: Tally, rows: int, width: int) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Latest", width=11, no_wrap=True)
    table.add_column("Topics", width=18, no_wrap=True)
    table.add_column("Text", width=max(width - 33, 5), no_wrap=True)
    for seen in list(tally.latest)[-rows:]:
        # Control characters would reach the terminal as commands.
        text = "".join(c if c.isprintable() else " " for c in seen.text[:width])
        topics = Text(", ").join(_coloured(t.topic, t.sentiment) for t in seen.topics)
        table.add_row(_coloured(seen.sentiment or seen.status, seen.sentiment), topics, Text(text))
    return table


def _bar(counts: Counter[str | None], scale: float) -> Text:
    bar = Text()
    for name in _in_order(counts):
        colour, glyph = _LOOKS.get(name or "", _OTHER)
        bar.append(glyph * round(counts[name] * scale), colour)
    return bar


def _coloured(words: str, sentiment: str | None) -> Text:
    return Text.assemble((words, _LOOKS.get(sentiment or "", _OTHER)[0]))


def _in_order(counts: Counter[str | None]) -> list[str | None]:
    return sorted(counts, key=lambda name: (name is None, name))
