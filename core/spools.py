"""Arrays that are written a part at a time, and that move to disk when they are large."""

from __future__ import annotations

import mmap
import os
import tempfile
from collections.abc import Callable, Iterable
from typing import IO, Any, TypeVar

import attrs
import numpy as np

from phraseloom import memory
from phraseloom.arrays import Array
from phraseloom.errors import PhraseloomError
from phraseloom.places import cache_folder

T = TypeVar("T")

_SHARE = 1 / 128
"""The share of the memory budget that one array may take. Work has a dozen or two in hand at once."""
_BLOCK = 1 << 22


def gather(parts: Iterable[T]) -> T:
    """Parts end to end, in little memory however large the whole is. There must be at least one.

    A part is an array, or a tuple, `Ragged`, `Links` or the like of them, whose `offsets` are carried on.
    """
    spools: list[_Spool] = []
    for part in parts:
        columns = arrays_in(part)
        if not spools:
            first, spools = part, [_Spool(name, column) for name, column in columns]
        for spool, (_, column) in zip(spools, columns, strict=True):
            spool.append(column)
    return map_arrays(first, lambda *_: spools.pop(0).finish())


def spilled(tree: T) -> T:
    """A tree with its large arrays moved to disk, so that they take memory only while they are read."""

    def spill(_: str, array: Array) -> Array:
        is_large = array.nbytes > memory.budget() * _SHARE and memory.mapping_of(array) is None
        return gather([array]) if is_large else array

    return map_arrays(tree, spill)


def arrays_in(tree: Any) -> list[tuple[str, Array]]:
    """Each array of a tree, with the name of the field that holds it."""
    found: list[tuple[str, Array]] = []

    def note(name: str, array: Array) -> Array:
        found.append((name, array))
        return array

    map_arrays(tree, note)
    return found


def map_arrays(tree: T, change: Callable[[str, Array], Array], name: str = "") -> T:
    """The same tuples, lists, dictionaries and attrs classes, with `change(field, array)` for each array."""
    kind: Any = type(tree)
    changed: Any = tree
    if isinstance(tree, np.ndarray):
        changed = change(name, tree)
    elif isinstance(tree, dict):
        changed = {key: map_arrays(item, change) for key, item in tree.items()}
    elif isinstance(tree, tuple) and hasattr(tree, "_fields"):
        changed = kind._make(map_arrays(item, change, field) for field, item in zip(tree._fields, tree))
    elif isinstance(tree, tuple | list):
        changed = kind(map_arrays(item, change) for item in tree)
    elif attrs.has(kind):
        changed = kind(
            **{f.alias: map_arrays(getattr(tree, f.name), change, f.name) for f in attrs.fields(kind)}
        )
    return changed  # type: ignore[no-any-return]


class _Spool:
    """One growing array. Its file has no name, so it is gone however the process ends."""

    def __init__(self, name: str, like: Array) -> None:
        self._dtype, self._shape, self._length = like.dtype, like.shape[1:], 0
        self._buffer = np.empty(int(memory.budget() * _SHARE), np.uint8)  # Pages never written cost nothing.
        self._filled = 0
        self._file: IO[bytes] | None = None
        self._end: int | None = None
        if name == "offsets":
            self.append(np.zeros(1, like.dtype))
            self._end = 0

    def append(self, values: Array) -> None:
        if self._end is not None:
            values, self._end = values[1:] + self._end, self._end + int(values[-1])
        content = np.ascontiguousarray(values, self._dtype).reshape(-1).view(np.uint8)
        if self._filled + len(content) > len(self._buffer):
            self._write(self._buffer[: self._filled], content)
            self._buffer, self._filled = np.empty(0, np.uint8), 0
        else:
            self._buffer[self._filled : self._filled + len(content)] = content
            self._filled += len(content)
        self._length += len(values)

    def finish(self) -> Array:
        if self._file is None:
            content = self._buffer[: self._filled]
            content = content.copy() if self._filled < _BLOCK else content
        else:
            with self._file:
                content = np.frombuffer(mmap.mmap(self._file.fileno(), 0), np.uint8)
            memory.stream(content)
        return content.view(self._dtype).reshape(self._length, *self._shape)

    def _write(self, *contents: Array) -> None:
        # The folder for temporary files comes second, because it is often held in memory itself.
        folder = cache_folder() if os.access(cache_folder(), os.W_OK) else tempfile.gettempdir()
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            for content in contents:
                for start in range(0, len(content), _BLOCK):
                    self._file.write(content[start : start + _BLOCK].data)
            self._file.flush()
        except OSError as error:
            raise PhraseloomError(
                f"Can't write to {folder}: {error.strerror}. A large corpus needs room there; "
                "PHRASELOOM_CACHE names another folder."
            ) from None
