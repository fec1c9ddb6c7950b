"""What every file format is read into."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import repeat
from typing import Any

from msgspec import Struct

from reviewstream.errors import ReviewstreamError
from reviewstream.events.parsing import Document, Faults

# A chunk ends at either, so that memory does not depend on the length of the file or its rows.
CHUNK_ROWS = 2000
CHUNK_BYTES = 900_000  # under half of MAX_BYTES, so that few chunks could hide too long a row

Cells = list[str]
Block = list[Cells | str]  # for each row its cells, or the reason why it has none


class FileError(ReviewstreamError):
    """A file that cannot be read without guessing."""


class Chunk(Struct, dict=True):
    """Neighbouring rows. Blank ones are left out, and a faulty one is there but empty."""

    numbers: list[int]  # a spreadsheet's row, a line of JSON Lines, or a place in a JSON array
    faults: Faults
    documents: list[Document] = []  # from JSON,
    raw: list[bytes] = []  # with the text of each
    columns: dict[str, tuple[Any, ...]] = {}  # from a table; None where a row ends early

    @cached_property
    def rows(self) -> list[Document]:
        cells = zip(*self.columns.values(), strict=True)
        return self.documents or list(map(dict, map(zip, repeat(self.columns), cells)))


class Table(Struct):
    """An open file, which can be read through once."""

    name: str
    columns: list[str] = []  # for JSON, the keys of the first rows
    chunks: Iterator[Chunk] = iter(())
    sample: list[Document] = []  # the first rows, against which a guess is checked
    is_json: bool = False  # or Parquet; otherwise every cell is a string
    share_read: Callable[[], float | None] = lambda: None  # how far through the file, if known
    notes: list[str] = []  # what was worked out rather than given
    not_data: dict[str, list[int]] = {}  # the rows that `chunks` has left out so far, by reason

    def rows(self) -> Iterator[tuple[int, Document]]:
        """Each row with its number, for a caller that cannot go on past a faulty one."""
        for chunk in self.chunks:
            for at, number in enumerate(chunk.numbers):
                if at in chunk.faults:
                    raise FileError(f"{self.name}, row {number}: {chunk.faults[at]}")
                yield number, chunk.rows[at]

    def left_out(self) -> list[str]:
        """Phrases such as "2 above the header (row 1, 2)"."""
        return [
            f"{len(rows):,} {why} (row {', '.join(map(str, rows[:5]))}{', …' * (len(rows) > 5)})"
            for why, rows in self.not_data.items()
        ]


def split_topics(cell: str, is_name: Callable[[str], object] = lambda part: False) -> list[str]:
    """Semicolons and line breaks always divide. Bars, then commas, divide what is not a name."""
    parts = cell.replace("\n", ";").split(";")
    for separator in "|,":
        divided = ([p] if separator not in p or is_name(p) else p.split(separator) for p in parts)
        parts = [part for some in divided for part in some]
    return parts
