"""Each target makes one random case and checks what must hold for any input."""

import json
import math
import tempfile
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from kafka.record.default_records import DefaultRecordBatchBuilder

from reviewstream.backfill.reviews import open_reviews
from reviewstream.events.decoder import Decoder
from reviewstream.events.limits import MAX_ID, MAX_SOURCE
from reviewstream.events.mapping import Mapping, load_mapping, preset_names
from reviewstream.events.parsing import parse
from reviewstream.events.paths import MappingError, Picker, path_to, steps_of
from reviewstream.events.times import LATEST
from reviewstream.files.rows import FileError
from reviewstream.files.settings import FileSettings
from reviewstream.kafka.batch_records import RecordBatch, read_records
from reviewstream.text.encoder import Encoder
from reviewstream.text.lexicon import Language
from reviewstream.text.rules import default_rules
from reviewstream.text.vocabulary import RESERVED
from tests.fuzz import inputs
from tests.support.files import csv_text
from tests.support.records import ARRIVAL, records, rows_of

_BATCH_HEADER = 61
VOCABULARY = [*RESERVED, "good", "not", "do", "a", "e", "##a", "##e", "👍", ":-)", "!", "中"]


def check_storable(row):
    assert 0 < len(row["id"]) <= MAX_ID
    assert 0 < len(row["source"]) <= MAX_SOURCE
    assert isinstance(row["text"], str)
    assert row["rating"] is None or math.isfinite(row["rating"])
    assert 0 < row["created_at"] <= LATEST
    assert row["own_time"] >= 0
    # Encoding fails on a lone surrogate. What is left after escaped backslashes are real NULs.
    assert b"\\u0000" not in json.dumps(row, ensure_ascii=False).encode().replace(b"\\\\", b"")


def check_decoding(decoder, values, keys=None):
    """Every record is accounted for, and fares in a batch as it does alone."""
    together = decoder.decode(records(*values, keys=keys))
    rows = rows_of(together.events)
    assert len(rows) + len(together.dead_letters) + together.skipped == len(values)
    assert all(letter.value == values[letter.offset] for letter in together.dead_letters)
    for row in rows:
        check_storable(row)
    for row in rows_of(decoder.conceal(together).events):
        check_storable(row)
    alone = [
        decoder.decode(records(value, keys=keys and [keys[at]], first_offset=at))
        for at, value in enumerate(values)
    ]
    assert rows == [row for each in alone for row in rows_of(each.events)]
    assert together.dead_letters == [letter for each in alone for letter in each.dead_letters]


@cache
def _decoder(preset):
    plain = {None: Mapping(), "keyed": Mapping(key_is_id=True, mask=True)}
    plain["no text"] = Mapping(no_text=True)
    return Decoder({"reviews": plain.get(preset) or load_mapping(preset)})


def decoder(random):
    preset = random.choice([None, "keyed", "no text"] * 4 + preset_names())
    size = random.choice([1, 3, 8, 8, 100])
    values = [
        inputs.record(random, preset) if random.random() < 0.95 else None for _ in range(size)
    ]
    keys = [random.choice([None, b"", b"a", b"\xff", b"\0", b"k" * 600]) for _ in values]
    check_decoding(_decoder(preset), values, keys)


def _follow(value, steps):
    for step in steps:
        if not isinstance(value, dict if isinstance(step, str) else list):
            return None
        try:
            value = value[step]
        except LookupError:
            return None
    return value


def paths(random):
    key = inputs.text(random)
    assert steps_of(path_to(key)) == (key,)
    fields = random.sample(["id", "title", "created_at", "deleted"], 2)
    settings = {field: inputs.rule(random) for field in ("text", *fields)}
    settings["attributes"] = random.choice([None, {}, {"id": inputs.rule(random)}])
    settings["where"] = random.choice([[], [{"path": inputs.rule(random), "present": True}]])
    settings["envelope"] = random.choice([None, "data"])
    try:
        mapping = msgspec.convert(settings, Mapping)
    except (MappingError, msgspec.ValidationError):
        return
    values = [inputs.record(random) for _ in range(6)]
    check_decoding(Decoder({"reviews": mapping}), values)

    documents, faults = parse(values)
    picker = Picker(parse(values)[0])
    for path in mapping.paths():
        assert picker.pick(path) == [_follow(document, steps_of(path)) for document in documents]
    # Skipping the fields that no rule reads changes nothing that a rule finds.
    sound = [value for at, value in enumerate(values) if at not in faults]
    assert mapping.find(parse(sound, mapping.json_decoder())[0]) == mapping.find(parse(sound)[0])


@cache
def _encoder(variant):
    changes = [
        {},
        {"max_tokens": 3, "keep_links": True, "lowercase": False},
        {"keep_numbers": False, "keep_punctuation": False, "stemmer": "porter"},
    ]
    return Encoder(default_rules(**changes[variant]), VOCABULARY, [Language("en", ("good", "not"))])


def scanner(random):
    encoder = _encoder(random.randrange(3))
    texts = [
        random.choice(["", " "]).join(inputs.text(random) for _ in range(random.randint(1, 4)))
        for _ in range(random.choice([0, 1, 2, 10]))
    ]
    encoded = encoder.encode(texts)
    ids, offsets = encoded.ids, encoded.offsets
    assert (offsets[0], offsets[-1], len(offsets)) == (0, len(ids), len(texts) + 1)
    assert ((np.diff(offsets) >= 0) & (np.diff(offsets) <= encoder.rules.max_tokens)).all()
    assert ((ids > 0) & (ids < len(VOCABULARY))).all()
    for at, text in enumerate(texts):
        alone = encoder.encode([text])
        assert alone.ids.tolist() == ids[offsets[at] : offsets[at + 1]].tolist()
        assert alone.truncated[0] == encoded.truncated[at]
        assert alone.totals[0].tolist() == encoded.totals[at].tolist()


def files(random):
    columns = ["text", *random.sample(["id", "stars", "date", "updated", "source", "x", ""], 4)]
    rows = [[inputs.text(random) for _ in columns] for _ in range(random.randrange(6))]
    objects = [dict(zip(columns, row, strict=True)) | inputs.document(random) for row in rows]
    content = random.choice(
        [
            csv_text([columns, *rows], delimiter=random.choice(",;\t")),
            "\n".join(map(json.dumps, objects)),
            json.dumps(
                random.choice([objects, {"data": objects}]), indent=random.choice([None, 1])
            ),
        ]
    ).encode(random.choice(["utf-8", "utf-8", "utf-16"]), "replace")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, random.choice(["a", "a", "a.csv", "a.json", "a.jsonl"]))
        path.write_bytes(inputs.damaged(random, content))
        try:
            with open_reviews(path, FileSettings(source="s")) as file:
                batches = list(file.batches())
        except FileError:
            return
    for batch in batches:
        sent = rows_of(Decoder().decode(records(*batch.messages()[1])).events)
        stored = rows_of(batch.events(ARRIVAL))
        assert len(stored) + len(batch.problems) == len(batch.numbers)
        for one, other in zip(sent, stored, strict=True):
            check_storable(other)
            assert all(one[name] == other[name] for name in one if not name.startswith("kafka"))


def batches(random):
    """Kafka's record batches, as the compiled reader meets them once their checksum has passed."""
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 20)
    contents = [None, b"", b"a", random.randbytes(200)]
    written = [random.choices(contents, k=2) for _ in range(random.randint(1, 5))]
    for offset, (key, value) in enumerate(written):
        builder.append(offset, random.randrange(2**41), key, value, [("h", b"v")] * (offset % 2))
    sound = bytes(builder.build())[_BATCH_HEADER:]
    body, count = inputs.damaged(random, sound), len(written) + random.choice([0, 0, 0, -1, 1])
    intact = (body, count) == (sound, len(written))
    try:
        *_, keys, values = read_records([RecordBatch(body, count)])
    except ValueError:
        assert not intact
    else:
        assert not intact or list(map(list, zip(keys, values, strict=True))) == written


TARGETS = {target.__name__: target for target in (decoder, paths, scanner, files, batches)}
