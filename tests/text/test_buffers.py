import struct

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewstream.buffers import bytes_at, lay_out, strings_at, with_lengths

# MessagePack's headers change at these lengths, of a string and of a list.
lengths = st.sampled_from([15, 16, 31, 32, 255, 256, 65_535, 65_536])
columns = st.lists(st.none() | st.text() | lengths.map("x".__mul__), max_size=20)
seeded = settings(max_examples=100, derandomize=True, deadline=None)


@seeded
@given(columns, st.binary(max_size=9))
@example(["é"] * 65_536, b"")
def test_strings_come_back_as_they_were_laid_out(strings, after):
    data, spans = lay_out(strings, after)
    assert data.tobytes().startswith(after)
    assert strings_at(data, spans) == strings
    assert bytes_at(data, spans) == [x if x is None else x.encode() for x in strings]
    assert set(data[spans.max(axis=1)]) <= {ord(" ")}


@seeded
@given(columns)
def test_each_string_follows_its_length_and_a_null_has_minus_one(strings):
    expected = [
        struct.pack(">i", -1) if x is None else struct.pack(">i", len(x.encode())) + x.encode()
        for x in strings
    ]
    assert with_lengths(strings, b"head") == b"".join([b"head", *expected])


def test_any_sequence_of_any_kind_of_string_will_do():
    assert strings_at(*lay_out(np.array(["good", "très bien"]))) == ["good", "très bien"]


@pytest.mark.parametrize("value", [5, 1.5, b"bytes", ["nested"], object()])
def test_what_is_no_string_is_refused(value):
    with pytest.raises(TypeError):
        lay_out(["good", value])
