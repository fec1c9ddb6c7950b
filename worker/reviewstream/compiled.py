"""Numba's compiler, with the settings that all our compiled loops share."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., object])

_DAMAGE = (OSError, EOFError, pickle.UnpicklingError)


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, but a damaged file or a full disk costs only the time to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own first imports all that compiling needs, which takes 0.5 s and 30 MB.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except _DAMAGE:
            with suppress(OSError):
                self.flush()  # an empty index, which the next save fills
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(*_DAMAGE):
            super().save_overload(*arguments)


def compiled(function: Function, **options: bool) -> Function:
    """Compile on first use and keep the result on disk, so that later starts are quick."""
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written, as in a read-only container
        dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)


def compiled_in_place(function: Function) -> Function:
    """The same for a function that allocates nothing, which spares it reference counting."""
    return compiled(function, _nrt=False, forceinline=True)


@compiled
def places_of(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For compiled code, where `np.flatnonzero` would have Numba import SciPy's algebra."""
    places, count = np.empty(len(mask), np.int64), 0
    for place in range(len(mask)):
        places[np.uint64(count)] = place
        count += mask[place]
    return places[:count]
