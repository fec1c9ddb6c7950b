"""Guards the private parts of Numba that `compiled.py` uses."""

import importlib.util
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from reviewstream.compiled import compiled_in_place

SOURCE = "from reviewstream.compiled import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a compiled function anew, as each start of a program does."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "doubling.py").write_text(SOURCE)

    def imported():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return module.double

    return imported


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cache_file_that_is_cut_short_is_compiled_past_and_replaced(start, tmp_path, kind, kept):
    start()
    [file] = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert not start().stats.cache_hits
    assert start().stats.cache_hits


def test_a_cache_that_cannot_be_written_is_done_without(start, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    start()


def test_a_later_start_runs_the_model_without_importing_the_compilers_libraries():
    script = (
        "import sys, reviewstream; reviewstream.load().label(['Zażółć gęślą', 'sooo l’été']);"
        "print('scipy.linalg' in sys.modules)"
    )
    for _ in range(2):  # the first may have to compile
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.strip() == b"False"


def test_a_loop_in_place_is_compiled_without_reference_counting():
    def allocate():
        return np.zeros(1)

    assert numba.njit(allocate)().tolist() == [0]
    with pytest.raises(numba.TypingError, match="Only accept returning of array passed into"):
        compiled_in_place(allocate)()
