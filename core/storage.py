"""Trees of arrays on disk, for models and the stage cache. Nothing in them is code.

A folder holds `index.json`, which describes the tree, and a `.npy` file for each array. The index has a
digest of each file, so damage is an error and never a wrong result.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.corpus import Corpus
from phraseloom.errors import ModelError
from phraseloom.fingerprint import digest, file_digest
from phraseloom.links import Alignment, Links
from phraseloom.table import Occurrences, Phrases, PhraseTable
from phraseloom.text import Text, Vocabulary
from phraseloom.trees import Trees

_INDEX = "index.json"
_MAPPING: Literal["c"] | None = None if os.name == "nt" else "c"
"""Copy-on-write, because numba would compile every kernel again for read-only arrays. Windows can't replace
a folder while a file in it is mapped, so there the arrays are read."""
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Ragged, Text, Trees, Corpus, Links, Alignment, Occurrences, PhraseTable, Phrases)
}


def write_tree(folder: Path, tree: Any) -> None:
    """Write a tree of the values that `Learned` allows into a new folder."""
    folder.mkdir()
    description = _Writer(folder).write(tree, "")
    index = {"digest": digest(json.dumps(description)), "tree": description}
    (folder / _INDEX).write_text(json.dumps(index, indent=1) + "\n", "utf-8", newline="\n")


def read_tree(folder: Path, *, verify: bool = True) -> Any:
    """Read what `write_tree` wrote. The arrays are mapped, and changing them doesn't change the files."""
    try:
        index = json.loads(_inside(folder, _INDEX).read_bytes())
        if index["digest"] != digest(json.dumps(index["tree"])):
            raise ValueError(f"{_INDEX} has changed")
        return _read(folder, index["tree"], verify)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"{folder} is damaged: {error}") from None


@attrs.define
class _Writer:
    folder: Path
    taken: set[str] = attrs.Factory(set)

    def write(self, value: Any, name: str) -> Any:
        if value is None or isinstance(value, bool | int | float | str | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return self._array(value, name)
        if isinstance(value, Vocabulary):
            return {"words": self._array(np.frombuffer("\n".join(value.words).encode(), np.uint8), name)}
        if _TYPES.get(kind := type(value).__name__) is type(value):
            fields = value._asdict() if isinstance(value, Ragged) else attrs.asdict(value, recurse=False)
            return {"type": kind, **self.write(fields, name)}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"fields": {key: self.write(item, f"{name}.{key}") for key, item in value.items()}}
        if type(value) in (list, tuple):
            return [self.write(item, f"{name}.{place}") for place, item in enumerate(value)]
        raise ModelError(f"A plugin learned a {kind} ({name[1:]}), which can't be saved. See `Learned`.")

    def _array(self, array: Array, name: str) -> dict[str, str]:
        name = re.sub(r"[^a-z0-9_.-]", "_", name[1:101].lower()) or "array"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        file = self.folder / f"{name}.npy"
        np.save(file, np.asarray(array, order="C"), allow_pickle=False)
        return {"file": file.name, "digest": file_digest(file)}


def _read(folder: Path, description: Any, verify: bool) -> Any:
    if isinstance(description, list):
        return [_read(folder, item, verify) for item in description]
    if not isinstance(description, dict):
        return description
    if "file" in description:
        file = _inside(folder, description["file"])
        if verify and file_digest(file) != description["digest"]:
            raise ValueError(f"{file.name} has changed")
        return np.asarray(np.load(file, mmap_mode=_MAPPING, allow_pickle=False))
    if "words" in description:
        text = _read(folder, description["words"], verify).tobytes().decode()
        return Vocabulary(text.split("\n") if text else ())
    fields = {key: _read(folder, item, verify) for key, item in description["fields"].items()}
    return _TYPES[description["type"]](**fields) if "type" in description else fields


def _inside(folder: Path, name: str) -> Path:
    file = folder / name
    if file.resolve().parent != folder.parent.resolve() / folder.name:
        raise ValueError(f"{name} leads outside it")
    return file
