"""Values of any JSON type to those of a field. Each reader gives None for what it cannot read."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from reviewstream.events.limits import MAX_RATING

_RATING = re.compile(
    r"(-?\d{1,9}(?:[.,]\d{1,2}|\.\d{3,20})?(?:E[+-]\d\d)?)"
    r" ?(?:(?:/|out of|of) ?5(?:\.0)?)? ?(?:stars?|★)?",
    re.IGNORECASE,
)
_FLAGS = {"true": True, "yes": True, "y": True, "t": True, "1": True, "1.0": True}
_FLAGS |= {"false": False, "no": False, "n": False, "f": False, "0": False, "0.0": False}
_EXACT_FLOATS = 2**53
_FEW = 64


def read_column(values: list[Any], usual: Any, read: Callable[[Any], Any]) -> list[Any]:
    """Convert values of the `usual` list type in C, and the others with `read`.

    The list is halved until few values share the slow path with an unusual one.
    """
    try:
        converted: list[Any] = msgspec.convert(values, usual)
    except msgspec.ValidationError:
        if len(values) <= _FEW:
            return list(map(read, values))
        half = len(values) // 2
        return read_column(values[:half], usual, read) + read_column(values[half:], usual, read)
    return converted


def read_string(value: Any) -> str | None:
    return value if type(value) is str else None


def read_name(limit: int, value: Any) -> str | None:
    """An id, source, product or title. A number counts only if its digits are exact."""
    if type(value) is int:
        value = str(value)
    elif type(value) is float and abs(value) < _EXACT_FLOATS:
        value = repr(value).removesuffix(".0")
    return value if type(value) is str and 0 < len(value) <= limit else None


def number_as_written(digits: str) -> str | float:
    """A `float_hook` for reading ids, among which 1.10 is not 1.1. But 1001.0 is 1001."""
    whole = re.fullmatch(r"-?\d+\.0+|.*[eE].*", digits)
    return float(digits) if whole else digits


def read_rating(value: Any) -> float | None:
    """A number, also as `4,5`, `4 stars`, `4/5` or `★★★★☆`."""
    if type(value) is str:
        return _rating_in(value) if len(value) <= 40 else None
    return float(value) if type(value) in (int, float) and abs(value) <= MAX_RATING else None


@lru_cache(maxsize=256)
def _rating_in(text: str) -> float | None:
    if match := _RATING.fullmatch(text.strip()):
        return read_rating(float(match[1].replace(",", ".")))
    return float(text.count("★")) if set(text.replace("☆", "").replace(" ", "")) == {"★"} else None


def read_flag(value: Any) -> bool | None:
    return _FLAGS.get(str(value).strip().lower()) if type(value) not in (dict, list) else None


def without_nul(strings: list[Any], short: bool = True) -> list[Any]:
    """PostgreSQL stores no NUL, so the replacement character takes its place."""
    # Short strings are searched quickest as one.
    searched = ["".join(filter(None, strings))] if short else strings
    if [string for string in searched if string and "\0" in string]:
        return [string and string.replace("\0", "\ufffd") for string in strings]
    return strings
