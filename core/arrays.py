"""Rows of unequal length, and hashing: what every other data type is made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from phraseloom.intrinsics import prefetch
from phraseloom.kernel import kernel

Array: TypeAlias = NDArray[Any]
"""Any array. The comment beside each use gives its type and shape."""

Int: TypeAlias = Any
"""An integer in a kernel, where Python's and NumPy's are one type."""

Float: TypeAlias = Any
"""A float in a kernel."""

Records: TypeAlias = Any
"""A structured array, in a kernel."""

Record: TypeAlias = Any
"""An element of a structured array. A kernel reads and writes its fields in place, as attributes."""


class Ragged(NamedTuple):
    """Rows of unequal length. Row `i` is `values[offsets[i]:offsets[i + 1]]`. Kernels can take one."""

    values: Array
    offsets: Array  # int64[rows + 1], from 0 to len(values)

    @classmethod
    def from_lengths(cls, values: Array, lengths: Array) -> Ragged:
        return cls(values, offsets_of(lengths))

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]], dtype: DTypeLike = np.int32) -> Ragged:
        return cls.from_lengths(np.array(list(chain.from_iterable(rows)), dtype), lengths_of(rows))

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        values = np.concatenate([part.values for part in parts])
        return cls.from_lengths(values, np.concatenate([part.lengths for part in parts]))

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def rows(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def take(self, rows: Array | range) -> Ragged:
        """The given rows, in the given order. A run of rows shares this one's values."""
        if isinstance(rows, range) and rows.step == 1:
            offsets = self.offsets[rows.start : rows.stop + 1]
            return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])
        starts = self.offsets[:-1].take(rows)
        return self.slices(starts, self.offsets[1:].take(rows) - starts)

    def slices(self, starts: Array, lengths: Array) -> Ragged:
        """Rows of the given lengths, copied from the given int64 places in `values`."""
        offsets = offsets_of(lengths)
        copied = Ragged(np.empty(offsets[-1], self.values.dtype), offsets)
        _copy_slices(self.values, starts, copied)
        return copied

    def keep(self, wanted: Array) -> Ragged:
        """The same rows, with only the values where `wanted` is true."""
        return Ragged(self.values[wanted], offsets_of(wanted)[self.offsets])

    def sums(self) -> Array:
        """The sum of each row, as int64 or float64."""
        totals = np.zeros(len(self.values) + 1, np.float64 if self.values.dtype.kind == "f" else np.int64)
        np.cumsum(self.values, out=totals[1:], dtype=totals.dtype)
        return np.diff(totals[self.offsets])

    def hashes(self) -> Array:
        """A uint64 for each row of int32 values: `extend_hash` over them, starting from `EMPTY_HASH`."""
        hashes = np.empty(self.size, np.uint64)
        _hash_rows(self, hashes)
        return hashes


@kernel
def _copy_slices(values: Array, starts: Array, copied: Ragged) -> None:
    for row in range(len(starts)):
        prefetch(values, starts[min(row + 16, len(starts) - 1)])
        shift = starts[row] - copied.offsets[row]
        for place in range(copied.offsets[row], copied.offsets[row + 1]):
            copied.values[np.uint64(place)] = values[np.uint64(place + shift)]


def lengths_of(rows: Iterable[Sized]) -> Array:
    return np.fromiter(map(len, rows), np.int64)


def offsets_of(lengths: Array) -> Array:
    """Where each row starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs(starts: Array, ends: Array) -> Ragged:
    """A row `range(start, end)` for each start and end."""
    lengths = ends - starts
    offsets = offsets_of(lengths)
    values = np.repeat(starts - offsets[:-1], lengths)
    values += np.arange(len(values))
    return Ragged(values, offsets)


EMPTY_HASH = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel(inline=True)
def extend_hash(hashed: Int, value: Int) -> Int:
    """The uint64 hash of a sequence, from that of all but its last integer. Saved models depend on it."""
    mixed = (np.uint64(hashed) ^ np.uint64(value)) * _MULTIPLIER
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(29))


@kernel
def _hash_rows(rows: Ragged, hashes: Array) -> None:
    for row in range(len(hashes)):
        hashed = EMPTY_HASH
        for place in range(rows.offsets[row], rows.offsets[row + 1]):
            hashed = extend_hash(hashed, rows.values[place])
        hashes[row] = hashed


def number_keys(keys: Array) -> tuple[Array, Array]:
    """Number 64-bit keys in order of first appearance, in linear time.

    Returns the int32 number of each key, and the place where each number first appears.
    """
    slots = np.zeros(1 << (len(keys) * 3 // 2).bit_length(), np.int32)
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    count = _number_keys(np.ascontiguousarray(keys).view(np.uint64), slots, numbers, firsts)
    return numbers, firsts[:count].copy()


def number_rows(matrix: Array) -> tuple[Array, Array]:
    """Number the rows of a float32 matrix. Returns the numbers, and the rows that they stand for."""
    bits = Ragged(matrix.view(np.int32).ravel(), np.arange(0, matrix.size + 1, matrix.shape[1]))
    numbers, firsts = number_keys(bits.hashes())
    return numbers, matrix.take(firsts, axis=0)


@kernel
def _number_keys(keys: Array, slots: Array, numbers: Array, firsts: Array) -> int:
    """A slot holds one more than the place where its key first appears."""
    mask, count = len(slots) - 1, 0
    for place in range(len(keys)):
        prefetch(slots, np.int64(extend_hash(EMPTY_HASH, keys[min(place + 16, len(keys) - 1)])) & mask)
        slot = np.int64(extend_hash(EMPTY_HASH, keys[place])) & mask
        while slots[slot] != 0 and keys[slots[slot] - 1] != keys[place]:
            slot = (slot + 1) & mask
        if slots[slot] == 0:
            slots[slot] = place + 1
            numbers[place], firsts[count] = count, place
            count += 1
        else:
            numbers[place] = numbers[slots[slot] - 1]
    return count
