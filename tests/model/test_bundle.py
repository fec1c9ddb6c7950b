import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import astuple

import reviewstream
from reviewstream.model.bundle import BUILT_IN, MANIFEST, BundleError, read_bundle
from reviewstream.model.packing import pack, write_bundle
from reviewstream.model.publishing import publish
from tests.support.bundles import random_part


@pytest.fixture
def folder(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_the_built_in_model_is_whole_and_at_most_20_mb():
    assert reviewstream.load().sentiments == ("negative", "neutral", "positive")
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) <= 20_000_000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no model folder"),
        (lambda f: (f / MANIFEST).unlink(), "has no manifest.json"),
        (lambda f: (f / MANIFEST).write_text('{"format": 1'), "manifest.json is damaged"),
        (lambda f: next(f.glob("*.pt")).unlink(), "has no network-"),
        (lambda f: next(f.glob("*.pt")).write_bytes(b"half"), "does not match its checksum"),
        (lambda f: edit_manifest(f, lambda m: m.update(format=99)), "upgrade reviewstream"),
        (
            lambda f: edit_manifest(f, lambda m: m["networks"][0]["text"].update(max_tokens=1)),
            "test texts do not get the scores",
        ),
        (
            lambda f: edit_manifest(f, lambda m: m["networks"][0]["text"].update(pattern="(")),
            "does not run",
        ),
        (
            lambda f: edit_manifest(f, lambda m: m["networks"][0]["heads"]["topics"].pop()),
            "one threshold for each",
        ),
    ],
)
def test_a_damaged_bundle_is_refused_with_the_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(BundleError, match=cause):
        reviewstream.load(folder)


def test_a_model_is_replaced_only_when_asked(folder):
    other = pack("other", [random_part(1)], [], {}, [])
    with pytest.raises(BundleError, match="--overwrite"):
        write_bundle(other, folder)
    write_bundle(other, folder, overwrite=True)
    assert read_bundle(folder) == other
    assert list(folder.parent.iterdir()) == [folder]


def test_a_folder_of_other_files_is_never_replaced(tiny_bundle, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / MANIFEST).write_text('{"name": "a web app"}')
    with pytest.raises(BundleError, match="not a model"):
        write_bundle(read_bundle(tiny_bundle), tmp_path, overwrite=True)


def test_replacing_a_model_keeps_the_users_own_files_beside_it(folder):
    (folder / "reviews.csv").write_text("mine")
    other = pack("other", [random_part(1)], [], {}, [])
    write_bundle(other, folder, overwrite=True)
    assert (folder / "reviews.csv").read_text() == "mine"
    assert [file.name for file in folder.glob("*.pt")] == [other.manifest.networks[0].weights]


def test_a_failed_write_leaves_nothing(tiny_bundle, tmp_path):
    with pytest.raises(FileNotFoundError):
        write_bundle(read_bundle(tiny_bundle), tmp_path / "new", extras={"no/such/folder": b""})
    assert list(tmp_path.iterdir()) == []


def test_a_bundle_of_format_1_gives_the_scores_that_it_recorded_and_can_be_published(tmp_path):
    released = read_bundle(Path(__file__).parents[1] / "trainer/format-1")
    publish(released, tmp_path)
    model = reviewstream.load(tmp_path)
    assert model.bundle.manifest == released.manifest
    assert released.manifest.format == 1
    texts, scores = zip(*map(astuple, released.manifest.probes), strict=True)
    np.testing.assert_allclose(model.probe(texts), scores, atol=1e-4)
