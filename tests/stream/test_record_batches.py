"""Our reading of record batches, against kafka-python's own."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords
from kafka.record.util import calc_crc32c

from reviewstream.kafka.batch_records import RecordBatch, read_records
from reviewstream.kafka.kafka_python_records import Fetched, join_parts

PARTITION = TopicPartition("reviews", 3)
field = st.none() | st.binary(max_size=200)
headers = st.lists(st.tuples(st.text(max_size=3), field), max_size=2)
# The step between offsets is above one where compaction has left gaps.
record = st.tuples(st.integers(1, 3), st.integers(1, 2**45), field, field, headers)
codec = st.sampled_from([0, 1, 2, 3, 4, "old format"])
logs = st.lists(st.tuples(codec, st.lists(record, min_size=1, max_size=6)), max_size=5)


def log_bytes(batches):
    log, offset = b"", 0
    for compression, records in batches:
        base = offset
        old = compression == "old format"
        if old:
            builder = LegacyRecordBatchBuilder(1, 0, 1 << 20)
        else:
            builder = DefaultRecordBatchBuilder(2, compression, False, -1, -1, -1, 1 << 20)
        for step, timestamp, key, value, notes in records:
            offset += step
            if old:
                builder.append(offset - 1, timestamp, key, value)
            else:
                builder.append(offset - 1 - base, timestamp, key, value, notes)
        built = bytes(builder.build())
        log += built if old else base.to_bytes(8, "big") + built[8:]
    return log


def read_all(kind, log, start, limit):
    fetched, rows = kind(start, PARTITION, MemoryRecords(log)), []
    while fetched:
        rows += filter(None, fetched.take(limit))
    return rows, fetched.next_fetch_offset


def rows_of(batches):
    records, _ = join_parts([(PARTITION, batch) for batch in batches if batch])
    return list(zip(records.offset, records.timestamp_ms, records.key, records.value, strict=True))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(logs, st.integers(0, 8), st.integers(1, 20))
def test_rows_and_position_are_those_that_kafka_python_gives(batches, start, limit):
    log = log_bytes(batches)
    theirs, position = read_all(Fetcher.PartitionRecords, log, start, limit)
    parts, our_position = read_all(Fetched, log, start, limit)
    assert rows_of(parts) == [(r.offset, r.timestamp, r.key, r.value) for r in theirs]
    assert our_position == max(position, start)


def transactional(offset, producer, kind):
    """A batch of one record, or a marker, or a marker that compaction has emptied."""
    builder = DefaultRecordBatchBuilder(2, 0, True, producer, 0, 0, 1 << 20)
    if kind != "emptied":
        key = {"abort": b"\0\0\0\0", "commit": b"\0\0\0\1"}.get(kind)
        builder.append(0, 1, key, b"%d" % offset, [])
    batch = bytearray(builder.build())
    batch[:8] = offset.to_bytes(8, "big")
    if kind != "record":
        batch[22] |= DefaultRecordBatchBuilder.CONTROL_MASK
    batch[17:21] = calc_crc32c(batch[21:]).to_bytes(4, "big")
    return bytes(batch)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from(["record", "record", "abort", "commit"]))
    ),
    st.integers(1, 5),
)
def test_only_the_records_of_committed_transactions_are_read(steps, limit):
    steps += [(producer, "commit") for producer in range(3)]
    pending, committed, aborted = defaultdict(list), [], []
    for offset, (producer, kind) in enumerate(steps):
        if kind == "record":
            pending[producer].append(offset)
        elif (offsets := pending.pop(producer, [])) and kind == "abort":
            aborted.append(SimpleNamespace(producer_id=producer, first_offset=offsets[0]))
        else:
            committed += offsets
    log = b"".join(transactional(offset, *step) for offset, step in enumerate(steps))
    parts, position = read_all(partial(Fetched, aborted_transactions=aborted), log, 0, limit)
    assert [offset for offset, *_ in rows_of(parts)] == sorted(committed)
    assert position == len(steps)


def test_a_control_batch_that_compaction_has_emptied_is_passed_over():
    log = transactional(0, 7, "emptied") + transactional(1, 7, "record")
    parts, position = read_all(partial(Fetched, isolation_level=1), log, 0, 10)
    assert (rows_of(parts), position) == ([(1, 1, None, b"1")], 2)


def test_large_records_use_up_a_polls_limit_by_their_size():
    log = log_bytes([(4, [(1, 5, None, b"a" * 100_000, [])])] * 50)
    taken = Fetched(0, PARTITION, MemoryRecords(log)).take(600)
    assert len(taken) >= 600
    assert [offset for offset, *_ in rows_of(taken)] == [0, 1, 2]


def test_the_brokers_timestamp_stands_for_every_record():
    body = log_bytes([(0, [(1, 5, None, b"a", []), (1, 9, None, b"b", [])])])[61:]
    assert list(read_records([RecordBatch(body, 2, 0, 77, True)]).timestamps) == [77, 77]


def test_a_damaged_batch_is_an_error_once_those_before_it_are_read():
    log = log_bytes([(0, [(1, 5, None, value, [])]) for value in (b"sound", b"abc")])
    fetched = Fetched(0, PARTITION, MemoryRecords(log.replace(b"abc", b"abd")))
    assert rows_of(fetched.take(10)) == [(0, 5, None, b"sound")]
    with pytest.raises(CorruptRecordError, match="reviews partition 3, at offset 1"):
        fetched.take(10)


def test_each_record_keeps_its_partition_and_one_with_none_wanted_has_no_end():
    body = log_bytes([(0, [(1, 5, None, b"a", []), (1, 5, None, b"b", [])])])[61:]
    records, ends = join_parts(
        [
            (("app", 1), RecordBatch(body, 2, 10, first_wanted=11)),
            (("app", 2), RecordBatch(body, 2, 20, first_wanted=22)),
            (("shop", 1), RecordBatch(body, 2, 30)),
            (("app", 1), RecordBatch(body, 2, 12)),
            (("shop", 2), RecordBatch(body, 2, 40, first_wanted=42)),
        ]
    )
    assert list(zip(records.topic, records.partition, records.offset, strict=True)) == [
        *(("app", 1, 11), ("shop", 1, 30), ("shop", 1, 31), ("app", 1, 12), ("app", 1, 13))
    ]
    assert ends == {("app", 1): 14, ("shop", 1): 32}


def test_a_malformed_record_is_an_error_that_names_its_batch():
    body = log_bytes([(0, [(1, 5, None, b"abc", [])])])[61:]
    with pytest.raises(CorruptRecordError, match="reviews partition 3, at offset 8"):
        rows_of([RecordBatch(body, 1, 7), RecordBatch(body[:-1], 1, 8)])


def test_a_batch_that_the_fetch_cut_short_is_left_for_the_next():
    log = log_bytes([(0, [(1, 5, None, b"abc", [])])] * 2)
    for end in range(len(log) // 2, len(log)):
        parts, position = read_all(Fetched, log[:end], 0, 10)
        assert (rows_of(parts), position) == ([(0, 5, None, b"abc")], 1)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(record, min_size=1, max_size=3), st.data())
def test_malformed_records_are_refused_or_stay_within_the_batch(records, data):
    body = bytearray(log_bytes([(0, records)])[61:])
    body[data.draw(st.integers(0, len(body) - 1))] = data.draw(st.integers(0, 255))
    with suppress(ValueError):
        *_, keys, values = read_records([RecordBatch(bytes(body), len(records))])
        assert sum(len(each or b"") for each in keys + values) < len(body)
