import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from reviewstream.cli.main import main
from reviewstream.model.bundle import read_bundle
from testbed.kafka import COMMAND


def run(monkeypatch, *arguments, **variables):
    monkeypatch.setattr(sys, "argv", ["reviewstream", *arguments])
    monkeypatch.setattr(os, "environ", os.environ | variables)
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def test_a_flag_can_come_from_a_variable_or_from_a_file_that_one_names(monkeypatch, tmp_path):
    (tmp_path / "secret").write_text(f"sqlite:///{tmp_path}/b.db\n")
    assert not run(monkeypatch, "migrate", REVIEWSTREAM_DB=f"sqlite:///{tmp_path}/a.db")
    monkeypatch.undo()
    assert not run(monkeypatch, "migrate", REVIEWSTREAM_DB_FILE=str(tmp_path / "secret"))
    assert sorted(file.name for file in tmp_path.glob("*.db")) == ["a.db", "b.db"]


def test_our_errors_are_one_line(monkeypatch, tmp_path):
    message = run(monkeypatch, "explain", "good", "--model", str(tmp_path / "none"))
    assert message == f"error: there is no model folder at {tmp_path / 'none'}"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from reviewstream.cli.main import build; build()", "torch numpy sqlalchemy kafka"),
        ("import reviewstream.stream.service", "gensim sklearn reviewstream_trainer"),
    ],
)
def test_help_loads_nothing_heavy_and_the_worker_no_trainer(code, unwanted):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert not set(unwanted.split()) & set(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="reads what GNU OpenMP prints")
def test_a_commands_idle_threads_do_not_spin(tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    (file := tmp_path / "reviews.csv").write_text("text\ngood\n")
    command = [*COMMAND, "label", file, "--model", tiny_bundle]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "GOMP_SPINCOUNT = '0'" in printed


def test_a_missing_file_of_a_variable_fails_only_the_commands_that_read_it(monkeypatch, tmp_path):
    missing = {"REVIEWSTREAM_DB_FILE": str(tmp_path / "none")}
    for arguments in (["--help"], ["migrate", "--help"], ["schema", "event"]):
        assert not run(monkeypatch, *arguments, **missing)
    assert not run(monkeypatch, "migrate", "--db", f"sqlite:///{tmp_path}/a.db", **missing)
    assert run(monkeypatch, "migrate", **missing) == (
        f"error: cannot read {tmp_path / 'none'}, which REVIEWSTREAM_DB_FILE names: "
        "No such file or directory"
    )


def test_the_version_names_the_package_and_the_built_in_model(monkeypatch, capsys):
    assert not run(monkeypatch, "--version")
    expected = (
        f"reviewstream {version('reviewstream')}, with the model {read_bundle().manifest.version}"
    )
    assert capsys.readouterr().out.strip() == expected
