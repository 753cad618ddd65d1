"""Sending work to other machines: pickles whose large arrays and vocabularies go through a shared folder.

Each is written once, known by the digest of its content, and mapped by whoever opens the parcel. An answer
that mentions one refers to it by its folder, and so doesn't carry it back.
"""

from __future__ import annotations

import functools
import io
import pickle
import shutil
import uuid
import weakref
from pathlib import Path
from typing import Any

import attrs
import cloudpickle
import numpy as np
import xxhash

from phraseloom import memory
from phraseloom.storage import read_tree, write_tree
from phraseloom.text import Vocabulary

_LARGE_ARRAY, _LARGE_VOCABULARY = 1 << 16, 1 << 10


@attrs.frozen(eq=False)
class Parcel:
    """A value on the shared disk, and the large things in it."""

    path: Path
    contents: dict[str, Any]  # by the folder that holds each

    def seal(self, value: Any) -> bytes:
        """Pickle a shard or an answer."""
        names, buffer = {id(item): name for name, item in self.contents.items()}, io.BytesIO()
        pickler = cloudpickle.Pickler(buffer)
        pickler.persistent_id = lambda item: names.get(id(item))
        pickler.dump(value)
        return buffer.getvalue()

    def unseal(self, sealed: bytes) -> Any:
        unpickler = pickle.Unpickler(io.BytesIO(sealed))
        unpickler.persistent_load = self.contents.__getitem__  # type: ignore[method-assign]
        return unpickler.load()


class Depot:
    """The shared folder. A thing stays in it while a parcel holds it, and the last parcel is kept."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._claims: weakref.WeakValueDictionary[str, _Claim] = weakref.WeakValueDictionary()
        self._fixed: dict[int, tuple[Any, _Claim]] = {}  # By identity. These needn't be read again.
        self._last: Parcel | None = None

    def pack(self, value: Any) -> Parcel:
        parcel = Parcel(self._new_path(), {})
        claims: dict[int, tuple[Any, _Claim]] = {}

        def shelve(item: Any) -> str | None:
            if not _is_large(item):
                return None
            key = id(item)
            _, claim = claims[key] = claims.get(key) or self._fixed.get(key) or (item, self._claim(item))
            parcel.contents[claim.name] = item
            return claim.name

        with parcel.path.open("wb") as file:
            pickler = _Packer(file)
            pickler.persistent_id = shelve
            pickler.dump(value)
        weakref.finalize(parcel, _discard, parcel.path, claims)
        self._last, self._fixed = parcel, {key: kept for key, kept in claims.items() if _is_fixed(kept[0])}
        return parcel

    def _claim(self, item: Any) -> _Claim:
        digest = _digest(item)
        claim = self._claims[digest] = self._claims.get(digest) or _Claim(self._new_path(), item)
        return claim

    def _new_path(self) -> Path:
        """None is used twice, since a worker may still have mapped what was there and has been removed."""
        return self._folder / uuid.uuid4().hex


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        """A worker has a working directory of its own."""
        return (Path, (str(item.absolute()),)) if isinstance(item, Path) else super().reducer_override(item)


@functools.lru_cache(maxsize=2)
def open_parcel(path: Path) -> tuple[Any, Parcel]:
    """On a worker: the value that was packed, and the means to answer."""
    parcel = Parcel(path, {})

    def fetch(name: str) -> Any:
        if (item := _opened.get(name)) is None:
            item = _opened[name] = read_tree(Path(name), verify=False)
        return parcel.contents.setdefault(name, item)

    with path.open("rb") as file:
        unpickler = pickle.Unpickler(file)
        unpickler.persistent_load = fetch  # type: ignore[method-assign]
        return unpickler.load(), parcel


_opened: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class _Claim:
    """Keeps a thing on the shared disk for as long as it lives."""

    def __init__(self, folder: Path, item: Any) -> None:
        self.name = str(folder)
        write_tree(folder, item)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)


def _discard(path: Path, claims: dict[int, Any]) -> None:
    path.unlink(missing_ok=True)
    claims.clear()


def _is_large(item: Any) -> bool:
    if type(item) is np.ndarray:
        return item.nbytes >= _LARGE_ARRAY and item.flags.c_contiguous and not item.dtype.hasobject
    return type(item) is Vocabulary and len(item) >= _LARGE_VOCABULARY


def _is_fixed(item: Any) -> bool:
    return isinstance(item, Vocabulary) or memory.is_stored(item)


def _digest(item: Any) -> str:
    if isinstance(item, Vocabulary):
        return "words-" + xxhash.xxh3_128_hexdigest("\n".join(item.words).encode())
    hasher = xxhash.xxh3_128(f"{item.dtype.descr} {item.shape}".encode())
    hasher.update(item.reshape(-1).view(np.uint8).data)
    return hasher.hexdigest()
