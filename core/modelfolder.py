"""The folder in which a model is saved: a manifest, the weights, and a tree of arrays for each plugin."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from phraseloom import registry
from phraseloom.consistency import Outline, check_contents, check_index, check_pair_values
from phraseloom.errors import ModelError, PipelineError, suggest
from phraseloom.files import read_lines
from phraseloom.fingerprint import digest
from phraseloom.folders import building
from phraseloom.hooks import Aligner, Extractor, Feature, Learned, Plugin, Segmenter
from phraseloom.lookup import Index
from phraseloom.memory import limit_memory, release
from phraseloom.options import files_of, plain
from phraseloom.pipeline import Pipeline
from phraseloom.storage import INDEX, StoredTree, blaming, member, write_tree
from phraseloom.text import Vocabulary
from phraseloom.verified import Record
from phraseloom.workers import Workers

FORMAT = 1
TABLE, WORDS = "_table", "_words"
"""The subfolders of the core. Those of plugins have the plugins' names."""
_MANIFEST, _WEIGHTS = "manifest.json", "weights.toml"
_NOT_SAVED = "(not saved)"
"""A subfolder that never exists. The files that a loaded model's options name are there."""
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
    if Path.cwd().resolve() == path.resolve() or os.path.ismount(path.resolve()):
        what = "a mount point" if os.path.ismount(path.resolve()) else "the working directory"
        raise ModelError(f"{path} is {what}, which can't be replaced. Name a folder inside it.")
    if path.is_dir() and not any(path.iterdir()):
        return
    try:
        manifest = _manifest(path)
    except ModelError:
        manifest = {}
    if manifest.get("phraseloom") != holds:
        raise ModelError(f"{path} exists and is not a phraseloom {holds}, so it won't be replaced.")
    if others := sorted(_strangers(path, manifest["parts"])):
        raise ModelError(
            f"{path} holds {others[0]}, which is not part of the model. Move it, or write elsewhere."
        )


def _strangers(path: Path, parts: Sequence[str]) -> Iterator[Path]:
    for entry in path.rglob("*"):
        match entry.relative_to(path).parts:
            case [*_, ".DS_Store"]:
                pass
            case [name] if name in (_MANIFEST, _WEIGHTS, *parts):
                pass
            case [part, name] if part in parts and (name == INDEX or name.endswith(".npy")):
                pass
            case _:
                yield entry.relative_to(path)


def write(
    path: Path, holds: str, saved: Saved, weights: Mapping[str, Mapping[str, float]] | None = None
) -> None:
    check_destination(path, holds)
    parts = {name: part for name, part in saved.parts.items() if part}
    pipeline = plain(saved.pipeline.to_dict(), lambda file: file.name)
    manifest = {"phraseloom": holds, "format": FORMAT, "pipeline": pipeline, "parts": list(parts)}
    try:
        with building(path) as folder, limit_memory():
            folder.mkdir()
            manifest["digest"] = _digest(
                manifest, [write_tree(folder / n, part) for n, part in parts.items()]
            )
            if weights is not None:
                (folder / _WEIGHTS).write_text(
                    _WEIGHTS_HEADER + tomli_w.dumps(weights), "utf-8", newline="\n"
                )
            (folder / _MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8", newline="\n")
            release()  # The check reads the same again, from the new files.
            _check_written(folder, manifest, saved.pipeline, path)
    except OSError as error:
        raise ModelError(f"Can't write {path}: {error.strerror or error}") from None


def _check_written(folder: Path, manifest: Mapping[str, Any], pipeline: Pipeline, path: Path) -> None:
    """What wouldn't load never replaces what does. It also spares the first load its checks."""
    try:
        _read_parts(folder, manifest, pipeline)
    except ModelError as error:
        raise ModelError(f"Can't write {path}: {str(error).replace(f'{folder}{os.sep}', '')}") from None


def read(path: Path, *holds: str, plugins: Iterable[type[Plugin] | str] = ()) -> Saved:
    """Open a folder that holds one of some things, a "model" or an "aligner", given some more plugins."""
    for plugin in plugins:
        registry.register(plugin)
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
                '--with FILE.py (in Python, load(path, ["FILE.py"])).'
            )
    try:
        pipeline = Pipeline.from_dict(manifest["pipeline"])
    except PipelineError as error:
        raise ModelError(f"{path} can't be used here. {error}") from None
    return Saved(_without_files(pipeline, path), _read_parts(path, manifest, pipeline))


def _without_files(pipeline: Pipeline, path: Path) -> Pipeline:
    """A manifest's word is no reason to read a file. One that is needed again must be named again."""
    if not any(file for plugin in pipeline.plugins.values() for file in files_of(plugin)):
        return pipeline
    if os.path.lexists(path / _NOT_SAVED):
        raise ModelError(f"{path} holds {_NOT_SAVED}, which is not part of the model. Remove it.")
    return Pipeline.from_dict(plain(pipeline.to_dict(), lambda file: str(path / _NOT_SAVED / file.name)))


def _digest(manifest: Mapping[str, Any], parts: Iterable[str]) -> str:
    """Ties the pipeline and the parts to each other."""
    return digest(json.dumps([manifest["pipeline"], manifest["parts"], *parts]))


def _read_parts(path: Path, manifest: Mapping[str, Any], pipeline: Pipeline) -> dict[str, Learned]:
    """Map the arrays. They are read in full only if these very files haven't passed their checks before."""
    with blaming(path):
        stored = {name: StoredTree(member(path, name)) for name in manifest["parts"]}
        found = _digest(manifest, (tree.digest for tree in stored.values()))
        if manifest.get("digest", found) != found:
            raise ValueError(f"its {_MANIFEST} has changed, or a subfolder is from another model")
        owners = {file: tree for tree in stored.values() for file in tree.files}
        record = Record([path / _MANIFEST, *owners, *(tree.folder / INDEX for tree in stored.values())])
        is_new, workers = not record.exists(), Workers(None if record.is_large else 1)
        if is_new:
            workers.run(lambda file: owners[file].verify(file), owners, "checking the model")
        parts = {name: tree.read() for name, tree in stored.items()}
        _check_shapes(path, parts, pipeline)
        if is_new:
            workers.run(lambda name: _check_part(path / name, parts[name]), parts)
            _check_plugins(path, parts, pipeline)
            record.keep()
    return parts


def _check_shapes(path: Path, parts: Mapping[str, Learned], pipeline: Pipeline) -> None:
    if TABLE not in parts:
        if not all(isinstance(parts.get(WORDS, {}).get(side), Vocabulary) for side in ("source", "target")):
            raise ValueError("it has neither a phrase table nor an aligner's words")
        return
    for name, feature in pipeline.features().items():
        with blaming(path / name):
            check_pair_values(parts.get(name, {}), len(parts[TABLE]["table"]), len(feature.weights()))


def _check_part(folder: Path, part: Learned) -> None:
    with blaming(folder):
        check_contents(part)
        if folder.name == TABLE:
            check_index(part["table"], Index(**part["index"]))


def _check_plugins(path: Path, parts: Mapping[str, Learned], pipeline: Pipeline) -> None:
    source, target = vocabularies(parts)
    pairs = len(parts[TABLE]["table"]) if TABLE in parts else 0
    outline = Outline(len(source), len(target), pairs, list(pipeline.plugins.values()))
    for name, plugin in pipeline.plugins.items():
        with blaming(path / name):
            if isinstance(plugin, Aligner | Extractor | Feature):
                plugin.check_learned(parts.get(name, {}), outline)
            elif isinstance(plugin, Segmenter):
                for side in filter(None, parts[name].values()):
                    plugin.check_learned(side, outline)


def vocabularies(parts: Mapping[str, Learned]) -> tuple[Vocabulary, Vocabulary]:
    """The source and target words of a saved model or aligner."""
    if TABLE in parts:
        return parts[TABLE]["table"].sources.vocabulary, parts[TABLE]["table"].targets.vocabulary
    return parts[WORDS]["source"], parts[WORDS]["target"]


def read_weights(path: Path, pipeline: Pipeline) -> dict[str, dict[str, float]]:
    with blaming(path):
        file = member(path, _WEIGHTS)
    try:
        given = tomllib.loads("\n".join(read_lines(file)))
    except (ValueError, RecursionError) as error:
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
            if type(weight) not in (int, float) or not abs(weight) < 1e30:
                raise ModelError(f"{file}: [{feature}] needs a finite number for '{name}', within ±1e30.")
    return {
        feature: {name: float(given[feature][name]) for name in table} for feature, table in wanted.items()
    }


def _manifest(path: Path) -> dict[str, Any]:
    if not path.is_dir():
        raise ModelError(f"There is no model folder {path}")
    try:
        manifest: dict[str, Any] = json.loads(member(path, _MANIFEST).read_bytes())
        shape = {"phraseloom": str, "format": int}
        if manifest["format"] <= FORMAT:
            shape |= {"pipeline": dict, "parts": list}
        if all(isinstance(manifest[key], kind) for key, kind in shape.items()):
            manifest["parts"] = list(map(str, manifest.get("parts", ())))
            return manifest
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    raise ModelError(f"{path} is not a phraseloom model: its {_MANIFEST} is missing, damaged or a link.")
