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
from phraseloom.errors import PhraseloomError, PipelineError
from phraseloom.places import cache_folder
from phraseloom.text import Vocabulary

T = TypeVar("T")

_SHARE = 1 / 128
"""The share of the memory budget that one array may take. Work has a dozen or two in hand at once."""
_BLOCK = 1 << 22


def gather(parts: Iterable[T]) -> T:
    """Parts end to end, in little memory however large the whole is. There must be at least one.

    A part is an array, or a tuple, `Ragged`, `Links` or the like of them, whose `offsets` are carried on.
    The first part sets the dtypes. Whatever isn't an array, such as a vocabulary, must be the same in all.
    """
    columns: list[_Spool | _Constant] | None = None
    for part in parts:
        leaves = _leaves(part)
        if columns is None:
            first = part
            columns = [
                _Spool(n, leaf) if isinstance(leaf, np.ndarray) else _Constant(leaf) for n, leaf in leaves
            ]
        for column, (_, leaf) in zip(columns, leaves, strict=True):
            column.append(leaf)
    if columns is None:
        raise PipelineError("gather needs at least one part.")
    return _map_leaves(first, lambda *_: columns.pop(0).finish())


def spilled(tree: T) -> T:
    """A tree with its large arrays moved to disk, so that they take memory only while they are read."""

    def spill(_: str, leaf: Any) -> Any:
        is_large = isinstance(leaf, np.ndarray) and leaf.nbytes > memory.budget() * _SHARE
        return gather([leaf]) if is_large and memory.mapping_of(leaf) is None else leaf

    return _map_leaves(tree, spill)


def arrays_in(tree: Any) -> list[tuple[str, Array]]:
    """Each array of a tree, with the name of the field that holds it."""
    return [(name, leaf) for name, leaf in _leaves(tree) if isinstance(leaf, np.ndarray)]


def _leaves(tree: Any) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []

    def note(name: str, leaf: Any) -> Any:
        found.append((name, leaf))
        return leaf

    _map_leaves(tree, note)
    return found


def _map_leaves(tree: T, change: Callable[[str, Any], Any], name: str = "") -> T:
    """The same tuples, lists, dictionaries and attrs classes, with `change(field, leaf)` for all else."""
    kind: Any = type(tree)
    changed: Any
    if isinstance(tree, dict):
        changed = {key: _map_leaves(item, change, key) for key, item in tree.items()}
    elif isinstance(tree, tuple) and hasattr(tree, "_fields"):
        changed = kind._make(_map_leaves(item, change, field) for field, item in zip(tree._fields, tree))
    elif isinstance(tree, tuple | list):
        changed = kind(_map_leaves(item, change) for item in tree)
    elif attrs.has(kind):
        changed = kind(
            **{f.alias: _map_leaves(getattr(tree, f.name), change, f.name) for f in attrs.fields(kind)}
        )
    else:
        changed = change(name, tree)
    return changed  # type: ignore[no-any-return]


@attrs.frozen
class _Constant:
    """What every part has beside its arrays."""

    _value: Any

    def append(self, value: Any) -> None:
        if value is not self._value and _content(value) != _content(self._value):
            raise PipelineError(f"gather joins only arrays, but its parts differ in {type(value).__name__}.")

    def finish(self) -> Any:
        return self._value


def _content(value: Any) -> Any:
    return value.words if isinstance(value, Vocabulary) else value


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
            if values[0]:
                raise PipelineError(f"gather was given offsets that start at {values[0]}, and not at 0.")
            values, self._end = values[1:] + np.int64(self._end), self._end + int(values[-1])
        cast = np.ascontiguousarray(values, self._dtype)
        if cast.shape[1:] != self._shape or (values.dtype != cast.dtype and (cast != values).any()):
            raise PipelineError(
                f"gather can't join {values.dtype}{list(values.shape)} to "
                f"{self._dtype}{[self._length, *self._shape]}. Give every part the same type."
            )
        content = cast.reshape(-1).view(np.uint8)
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
                for start in range(0, len(content), memory.WRITE_SIZE):
                    self._file.write(content[start : start + memory.WRITE_SIZE].data)
            self._file.flush()
        except OSError as error:
            raise PhraseloomError(
                f"Can't write to {folder}: {error.strerror}. A large corpus needs room there; "
                "PHRASELOOM_CACHE names another folder."
            ) from None
