"""Trees of arrays on disk, for models and the stage cache. Nothing in them is code.

A folder holds `index.json`, which describes the tree, and a `.npy` file for each array. The index has a
digest of each file, so damage is an error and never a wrong result.
"""

from __future__ import annotations

import errno
import io
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import xxhash

from phraseloom.arrays import Array, Ragged
from phraseloom.corpus import Corpus
from phraseloom.errors import ModelError, PhraseloomError
from phraseloom.fingerprint import digest, file_digest
from phraseloom.links import Alignment, Links
from phraseloom.memory import WRITE_SIZE, mark_stored
from phraseloom.table import Occurrences, Phrases, PhraseTable
from phraseloom.text import Text, Vocabulary
from phraseloom.trees import Trees

INDEX = "index.json"
_MAPPING: Literal["c"] | None = None if os.name == "nt" else "c"
"""Copy-on-write, because numba would compile every kernel again for read-only arrays. Windows can't replace
a folder while a file in it is mapped, so there the arrays are read."""
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Ragged, Text, Trees, Corpus, Links, Alignment, Occurrences, PhraseTable, Phrases)
}


def write_tree(folder: Path, tree: Any) -> str:
    """Write a tree of the values that `Learned` allows into a new folder. Returns its digest."""
    folder.mkdir()
    description = _Writer(folder).write(tree, "")
    whole = digest(json.dumps(description))
    index = json.dumps({"digest": whole, "tree": description}, indent=1)
    (folder / INDEX).write_text(index + "\n", "utf-8", newline="\n")
    return whole


def read_tree(folder: Path, *, verify: bool = True) -> Any:
    """Read what `write_tree` wrote. The arrays are mapped, and changing them doesn't change the files."""
    stored = StoredTree(folder)
    for file in stored.files if verify else ():
        stored.verify(file)
    return stored.read()


class StoredTree:
    """A folder that `write_tree` wrote. Making one reads only the index."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with blaming(folder):
            index = json.loads(member(member(folder.parent, folder.name), INDEX).read_bytes())
            self._description, self.digest = index["tree"], digest(json.dumps(index["tree"]))
            if index["digest"] != self.digest:
                raise ValueError(f"{INDEX} has changed")
            self.files = {member(folder, name): wanted for name, wanted in _files(self._description)}

    def verify(self, file: Path) -> None:
        with blaming(self.folder):
            if file_digest(file) != self.files[file]:
                raise ValueError(f"{file.name} has changed")

    def read(self) -> Any:
        with blaming(self.folder):
            return _read(self.folder, self._description)


def member(folder: Path, name: str) -> Path:
    """A file or a folder that lies in `folder` itself, where someone else may have chosen the name."""
    path = folder / name
    if path.name != name or name == "..":
        raise ValueError(f"{name} leads outside it")
    if stat.S_IFMT(path.lstat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        raise ValueError(f"{name} is a link or a special file, and may lead outside it")
    return path


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    """Report whatever goes wrong in this block as the fault of a folder. Damage can raise anything."""
    try:
        yield
    except (ModelError, MemoryError):
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.EACCES, errno.ENOMEM, errno.EMFILE):
            raise ModelError(f"Can't read {folder}: {error}") from None
        if isinstance(error, ValueError | OSError | PhraseloomError):
            raise ModelError(f"{folder} is damaged: {error}") from None
        raise ModelError(f"{folder} is damaged, or the code that reads it has a fault: {error!r}") from error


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
        return {"file": f"{name}.npy", "digest": _save(self.folder / f"{name}.npy", array)}


def _save(path: Path, array: Array) -> str:
    """Write a `.npy` file, and return its digest. Unlike `np.save`, it stops on Ctrl-C and names errors."""
    array, header, hasher = np.asarray(array, order="C"), io.BytesIO(), xxhash.xxh3_128()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    content = array.reshape(-1).view(np.uint8).data
    with path.open("wb") as file:
        for block in (
            header.getbuffer(),
            *(content[at : at + WRITE_SIZE] for at in range(0, len(content), WRITE_SIZE)),
        ):
            file.write(block)
            hasher.update(block)
    return hasher.hexdigest()


def _files(description: Any) -> Iterator[tuple[str, str]]:
    """The name and the digest of each file."""
    match description:
        case {"file": name}:
            yield name, description["digest"]
        case {"words": words}:
            yield from _files(words)
        case {"fields": fields}:
            yield from _files(list(fields.values()))
        case list():
            for item in description:
                yield from _files(item)


def _read(folder: Path, description: Any) -> Any:
    match description:
        case {"file": name}:
            array = np.load(folder / name, mmap_mode=_MAPPING, allow_pickle=False)
            if not (array.flags.c_contiguous and array.flags.aligned):
                raise ValueError(f"{name} is not laid out as phraseloom writes arrays")
            mark_stored(array)
            return np.asarray(array)
        case {"words": words}:
            text = _read(folder, words).tobytes().decode()
            return Vocabulary(text.split("\n") if text else ())
        case dict():
            fields = {key: _read(folder, item) for key, item in description["fields"].items()}
            return _TYPES[description["type"]](**fields) if "type" in description else fields
        case list():
            return [_read(folder, item) for item in description]
    return description
