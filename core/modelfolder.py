"""The folder in which a model is saved: a manifest, the weights, and a tree of arrays for each plugin."""

from __future__ import annotations

import json
import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from phraseloom import registry
from phraseloom.errors import ModelError, PipelineError, suggest
from phraseloom.files import read_lines
from phraseloom.folders import building
from phraseloom.hooks import Learned
from phraseloom.options import plain
from phraseloom.pipeline import Pipeline
from phraseloom.storage import read_tree, write_tree

FORMAT = 1
TABLE, WORDS = "_table", "_words"
"""The subfolders of the core. Those of plugins have the plugins' names."""
_MANIFEST, _WEIGHTS = "manifest.json", "weights.toml"
_WEIGHTS_HEADER = (
    "# A translation's score is the sum of each feature's value times its weight. You may edit these.\n\n"
)


class Saved(NamedTuple):
    pipeline: Pipeline
    parts: Mapping[str, Learned]  # by subfolder


def check_destination(path: Path, holds: str) -> None:
    """Refuse to write where that would lose anything but an earlier "model" or "aligner"."""
    parent = next(parent for parent in [*path.resolve().parents, Path(path.anchor)] if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise ModelError(f"Can't write {path}: {parent} is not a writable folder.")
    if not path.exists():
        return
    if Path.cwd().resolve() == path.resolve():
        raise ModelError(
            f"{path} is the working directory, which can't be replaced. Name a folder inside it."
        )
    if path.is_dir() and not any(path.iterdir()):
        return
    try:
        manifest = _manifest(path)
    except ModelError:
        manifest = {}
    if manifest.get("phraseloom") != holds:
        raise ModelError(f"{path} exists and is not a phraseloom {holds}, so it won't be replaced.")
    ours = {_MANIFEST, _WEIGHTS, ".DS_Store", *manifest["parts"]}
    if others := sorted(entry.name for entry in path.iterdir() if entry.name not in ours):
        raise ModelError(
            f"{path} holds {others[0]}, which is not part of the model. Move it, or write elsewhere."
        )


def write(
    path: Path, holds: str, saved: Saved, weights: Mapping[str, Mapping[str, float]] | None = None
) -> None:
    check_destination(path, holds)
    parts = {name: part for name, part in saved.parts.items() if part}
    pipeline = plain(saved.pipeline.to_dict(), lambda file: file.name)
    manifest = {"phraseloom": holds, "format": FORMAT, "pipeline": pipeline, "parts": list(parts)}
    try:
        with building(path) as folder:
            folder.mkdir()
            for name, part in parts.items():
                write_tree(folder / name, part)
            if weights is not None:
                (folder / _WEIGHTS).write_text(
                    _WEIGHTS_HEADER + tomli_w.dumps(weights), "utf-8", newline="\n"
                )
            (folder / _MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8", newline="\n")
    except OSError as error:
        raise ModelError(f"Can't write {path}: {error.strerror or error}") from None


def read(path: Path, *holds: str) -> Saved:
    """Open a folder that holds one of some things: a "model" or an "aligner"."""
    manifest = _manifest(path)
    if manifest["format"] > FORMAT:
        raise ModelError(f"{path} has format {manifest['format']}, which needs a newer phraseloom.")
    if manifest["phraseloom"] not in holds:
        raise ModelError(f"{path} is a saved {manifest['phraseloom']}, and this needs a saved {holds[0]}.")
    listed, known = manifest["pipeline"].get("plugins"), registry.names()
    for name in listed if isinstance(listed, list) else ():
        if name not in known:  # So a manifest that names a file never gets it run.
            raise ModelError(
                f"{path} needs the plugin '{name}'. Install its package or, if it is in a file, add "
                '--with FILE.py (in Python, Model.load(path, ["FILE.py"])).'
            )
    try:
        pipeline = Pipeline.from_dict(manifest["pipeline"])
    except PipelineError as error:
        raise ModelError(f"{path} can't be used here. {error}") from None
    return Saved(pipeline, {name: read_tree(path / name) for name in manifest["parts"]})


def read_weights(path: Path, pipeline: Pipeline) -> dict[str, dict[str, float]]:
    file = path / _WEIGHTS
    try:
        given = tomllib.loads("\n".join(read_lines(file)))
    except tomllib.TOMLDecodeError as error:
        raise ModelError(f"{file}: {error}") from None
    wanted = pipeline.weights()
    for feature, table in given.items():
        if feature not in wanted or not isinstance(table, dict):
            raise ModelError(f"{file}: the model has no feature [{feature}]. {suggest(feature, wanted)}")
        for name in table.keys() - wanted[feature].keys():
            raise ModelError(f"{file}: {feature} has no weight '{name}'. {suggest(name, wanted[feature])}")
    for feature, table in wanted.items():
        for name in table:
            weight = given.get(feature, {}).get(name)
            if type(weight) not in (int, float) or not math.isfinite(weight):
                raise ModelError(f"{file}: [{feature}] needs a finite number for '{name}'.")
    return {
        feature: {name: float(given[feature][name]) for name in table} for feature, table in wanted.items()
    }


def _manifest(path: Path) -> dict[str, Any]:
    if not path.is_dir():
        raise ModelError(f"There is no model folder {path}")
    try:
        manifest: dict[str, Any] = json.loads((path / _MANIFEST).read_bytes())
        shape = {"phraseloom": str, "format": int}
        if manifest["format"] <= FORMAT:
            shape |= {"pipeline": dict, "parts": list}
        if all(isinstance(manifest[key], kind) for key, kind in shape.items()):
            manifest["parts"] = [Path(name).name for name in manifest.get("parts", ())]
            return manifest
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise ModelError(f"{path} is not a phraseloom model: its {_MANIFEST} is missing or damaged.")
