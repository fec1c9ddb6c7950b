"""Makes a bundle of trained networks, and writes it so that it is whole or absent."""

import os
import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from reviewstream.model.backends import TorchScriptBackend
from reviewstream.model.bundle import (
    FORMAT,
    MANIFEST,
    Bundle,
    BundleError,
    Manifest,
    Network,
    Part,
    Probe,
    checksum,
)
from reviewstream.model.scorer import Scorer
from reviewstream.text.lexicon import Language

_DRAFT = ".writing"
_PART = re.compile(r"network-[0-9a-f]{12}\.pt|vocabulary-[0-9a-f]{12}\.json")
# Between them these pass through every text rule.
_PROBE_TEXTS = (
    "",
    "bad",
    "<p>I don’t love the 2 new menus &amp; it's SOOOO slow!!! 😡 #fail</p> @help https://a.example",
    "Great food and friendly staff, but the prices were rising :) Ｗｏｕｌｄ order again… café",
)


def pack(
    name: str,
    parts: Sequence[Part],
    languages: list[Language],
    scores: Mapping[str, Any],
    training_data: Sequence[str],
) -> Bundle:
    files = [_part_files(part) for part in parts]
    networks = [
        Network(weights, vocabulary, part.text, part.heads)
        for (weights, vocabulary), part in zip(files, parts, strict=True)
    ]
    checksums = {file: checksum(content) for each in files for file, content in each.items()}
    digest = checksum(msgspec.json.encode([networks, languages, checksums]))
    manifest = Manifest(
        format=FORMAT,
        name=name,
        version=f"{name}-{digest[:8]}",
        networks=networks,
        language=languages,
        scores=dict(scores),
        training_data=list(training_data),
        checksums=checksums,
        probes=[],
    )
    expected = (
        Scorer(Bundle(manifest, list(parts)), TorchScriptBackend)
        .probe(_PROBE_TEXTS)
        .astype(float)
        .round(5)
    )
    probes = list(map(Probe, _PROBE_TEXTS, expected.tolist()))
    return Bundle(replace(manifest, probes=probes), list(parts))


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a folder that writing would harm. Call it before a long training run, too."""
    if not path.exists():
        return
    names = {file.name for file in path.iterdir()} if path.is_dir() else {path.name}
    # An empty volume will do, and so will what an interrupted write or `publish` leaves.
    others = {name for name in names if not _PART.fullmatch(name)}
    if others <= {_DRAFT, "lost+found", "previous"}:
        return
    # The manifest alone would not show a model: a web project has a manifest.json too.
    if MANIFEST not in names or others == names:
        raise BundleError(f"{path} exists and is not a model folder; name a new folder")
    if not overwrite:
        raise BundleError(f"{path} already holds a model; name a new folder or pass --overwrite")


def write_bundle(
    bundle: Bundle, path: Path, overwrite: bool = False, extras: Mapping[str, bytes] | None = None
) -> None:
    """Write the bundle and `extras` (a report, say). Other files in the folder are left alone.

    Parts are named by their content, so they go in beside the old ones, and one rename of the
    manifest switches over. So workers may be reading the folder, and it may be a mount point.
    """
    check_destination(path, overwrite)
    files = bundle_files(bundle)
    if path.exists():
        _write_files(path, {**files, **(extras or {})})
        for file in list(path.iterdir()):
            if _PART.fullmatch(file.name) and file.name not in files:
                file.unlink()
        return
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        _write_files(draft, {**files, **(extras or {})})
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with (folder / _DRAFT).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        (folder / _DRAFT).replace(folder / name)


def bundle_files(bundle: Bundle) -> dict[str, bytes]:
    """The contents of the bundle's folder by name, the manifest last."""
    files = {name: data for part in bundle.parts for name, data in _part_files(part).items()}
    manifest = msgspec.json.format(msgspec.json.encode(bundle.manifest), indent=1)
    return {**files, MANIFEST: manifest + b"\n"}


def _part_files(part: Part) -> dict[str, bytes]:
    vocabulary = msgspec.json.encode(part.vocabulary)
    return {
        f"network-{checksum(part.weights)[:12]}.pt": part.weights,
        f"vocabulary-{checksum(vocabulary)[:12]}.json": vocabulary,
    }
