"""CSV and TSV, whatever the dialect."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

from reviewstream.events.limits import MAX_BYTES, TOO_LARGE
from reviewstream.files.columns import kind, role_of, text_names
from reviewstream.files.grid import HEAD_ROWS
from reviewstream.files.rows import CHUNK_BYTES, Block, Cells, FileError

# For a file of one column, whose commas are text: a noncharacter, which no file holds.
_NO_SEPARATOR = "\uffff"
_UNQUOTED = ("\t", _NO_SEPARATOR)  # these are often written with no quoting
_BACKSLASHES = {"escapechar": "\\", "doublequote": False}  # as Spark and MySQL write
_BAD_BYTE = re.compile("[\udc80-\udcff]")
NAME_ENCODING = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 for Excel's CSV"


def read_delimited(text: TextIO, expect: Sequence[str]) -> Iterator[Block]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_BYTES))
    dialect: dict[str, Any] = {}
    lines, count = list[str](), 0
    while (more := _whole_lines(text)) or lines:
        split = more.splitlines(keepends=True)  # quicker, but also ends lines at form feeds
        lines += (
            split
            if len(split) == more.count("\n") + (more[-1:] != "\n")
            else io.StringIO(more, "").readlines()
        )
        dialect = dialect or _dialect([line[:20_000] for line in lines[:HEAD_ROWS]], expect)
        # A search for one character is many times quicker than one for two.
        if "escapechar" not in dialect and "\\" in more and '\\"' in more:
            dialect |= _escapes(lines, dialect)
        rows, lines = _rows(lines, dialect, count, more_to_come=bool(more))
        if len(more) > MAX_BYTES - CHUNK_BYTES or _has_bad_bytes(more):
            rows = [_checked(cells, count + at + 1, more) for at, cells in enumerate(rows)]
        count += len(rows)
        yield from filter(None, [rows])


def _whole_lines(text: TextIO) -> str:
    """A line past the limit is cut just beyond it, so that it costs no more memory than that."""
    start, end = text.read(CHUNK_BYTES), text.readline(MAX_BYTES + 1)
    rest = end
    while len(rest) > MAX_BYTES and not rest.endswith(("\n", "\r")):
        rest = text.readline(MAX_BYTES + 1)
    return start + end


def _rows(
    lines: list[str], dialect: dict[str, Any], count: int, more_to_come: bool
) -> tuple[Block, list[str]]:
    """The rows, and the lines of one that is not yet whole."""
    rows: Block = []
    done, separator = 0, dialect["delimiter"]
    while True:
        start, reader = done, csv.reader(islice(lines, done, None), strict=True, **dialect)
        with suppress(csv.Error):
            for cells in reader:
                end = start + reader.line_num
                if end > done + 1 and separator == "\t" and _are_rows(lines[done:end], len(cells)):
                    break
                rows.append(cells)
                done = end
        if done == len(lines):
            return rows, []
        open_at_end = more_to_come and start + reader.line_num == len(lines)
        if open_at_end and sum(map(len, lines[done:])) <= MAX_BYTES:
            return rows, lines[done:]
        if len(lines[done]) > MAX_BYTES:
            rows.append(TOO_LARGE)
        elif separator in _UNQUOTED and not open_at_end:
            rows.append(lines[done].rstrip("\r\n").split(separator))
        elif start + reader.line_num == done + 1:
            rows.append("a quoted cell is not closed, or holds a quote that is not doubled")
        else:  # which of the lines that follow belong to the cell cannot be told
            problem = f"is {TOO_LARGE}, or " * open_at_end + "opens a quote that is not closed"
            raise FileError(f"row {count + len(rows) + 1} {problem} where its cell ends")
        done += 1


def _are_rows(lines: list[str], width: int) -> bool:
    """In TSV with no quoting, one text may start with a quote and a later one end with one."""
    rows = [line.split("\t") for line in lines]
    numbers = {tuple(kind(cell) == "number" for cell in cells) for cells in rows}
    return width > 1 and len(numbers) == 1 and len(rows[0]) == width


def _has_bad_bytes(text: str) -> bool:
    with suppress(UnicodeError):
        return not (text.isascii() or text.encode())
    return True


def _checked(cells: Cells | str, number: int, around: str) -> Cells | str:
    content = "".join(cells)
    if not _BAD_BYTE.search(content):
        return cells if len(content) <= MAX_BYTES else TOO_LARGE
    if len(re.findall("[^\0-\x7f\udc80-\udcff]", around)) * 2 < len(_BAD_BYTE.findall(around)):
        raise FileError(f"not text in UTF-8, from row {number}. {NAME_ENCODING}")
    return "holds bytes that are not UTF-8, as where a character is cut short"


def _dialect(head: list[str], expect: Sequence[str]) -> dict[str, Any]:
    """The separator that gives the most usual names, and then the most rows of one width.

    Sniffers judge by punctuation alone, which prose misleads.
    """

    def trial(separator: str) -> tuple[tuple[bool, float, int], dict[str, Any]]:
        rows = [cells for cells in csv.reader(head, delimiter=separator) if cells] or [[""]]
        if separator == _NO_SEPARATOR:  # one column always fits, so it yields to any other table
            name = rows[0][0].strip(" ")
            named = name in expect or bool(
                text_names([name], expect) and not set(name) & {*",\t;|"}
            )
            fit = 9 if name.lower() == "text" else 0.99 if named else 0.5
            return (named, fit, 1), {"delimiter": separator}
        headers = (at for at, cells in enumerate(rows) if cells[1:] and text_names(cells, expect))
        at = next(headers, None)
        body = rows[at:] if at != len(rows) - 1 else rows
        width, times = Counter(map(len, body)).most_common(1)[0]
        header = next(cells for cells in body if len(cells) >= width)
        known = sum(bool(role_of(name)[0]) for name in header[:200])
        spaced = width > 1 and all(name.startswith(" ") for name in header[1:])
        fit = (
            times / len(body) + (known > 1 and (at == 0 or times > 1))
            if width > 1 or at == 0
            else 0
        )
        score = at is not None and fit > 0, fit, width
        return score, {"delimiter": separator, "skipinitialspace": spaced}

    return max(map(trial, (_NO_SEPARATOR, *",\t;|")), key=lambda tried: tried[0])[1]


def _escapes(lines: list[str], dialect: dict[str, Any]) -> dict[str, Any]:
    """Backslashes escape quotes if fewer lines are amiss so, and never once quotes are doubled."""

    def amiss(**escapes: Any) -> int:
        reader, widths = csv.reader(lines, strict=True, **dialect, **escapes), Counter[int]()
        try:
            widths.update(map(len, filter(None, reader)))
        except csv.Error:
            return len(lines) - reader.line_num + 1 + widths.total() - max([0, *widths.values()])
        return widths.total() - max([0, *widths.values()])

    gain = amiss() - amiss(**_BACKSLASHES)
    return _BACKSLASHES if gain > 0 else {"escapechar": None} if gain else {}
