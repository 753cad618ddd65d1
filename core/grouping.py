"""Bringing equal keys together, a cache-sized part at a time."""

from __future__ import annotations

import numpy as np

from phraseloom.arrays import Array, Ragged, number_keys
from phraseloom.kernel import kernel

_PART = 1 << 16


def partition(keys: Array) -> list[Array]:
    """The int32 places of keys, which aren't negative, split by the keys' top bits.

    Each part's keys are lower than the next part's, and its places ascend. No part is empty.
    """
    bits = (len(keys) // _PART).bit_length()
    shift = min(max(int(keys.max(initial=0)).bit_length() - bits, 0), 63)
    parts = Ragged(np.empty(len(keys), np.int32), np.zeros((2 << bits) + 2, np.int64))
    _partition(keys, np.uint64(shift), parts)
    return [part for part in map(parts.row, range(parts.size - 1)) if len(part)]


@kernel
def _partition(keys: Array, shift: np.uint64, parts: Ragged) -> None:
    """A counting sort. Each part's cursor starts where the part does, and stops as the offset of its end."""
    sizes, cursors = parts.offsets[2:], parts.offsets[1:]
    for key in keys:
        sizes[np.uint64(key) >> shift] += 1
    for part in range(1, len(sizes)):
        sizes[part] += sizes[part - 1]
    for place in range(len(keys)):
        top = np.uint64(keys[place]) >> shift
        parts.values[cursors[top]] = place
        cursors[top] += 1


def rank_keys(keys: Array) -> tuple[Array, Array]:
    """`number_keys`, but with the numbers in ascending order of key."""
    numbers, firsts = number_keys(keys)
    order = np.argsort(keys.take(firsts))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks.take(numbers), firsts.take(order)


def join_keys(high: Array, low: Array) -> Array:
    """One uint64 key for each pair of int32 numbers, which sorts as the pairs do."""
    keys = high.astype(np.uint64)
    keys <<= 32
    keys |= low.view(np.uint32)
    return keys


def split_keys(keys: Array) -> tuple[Array, Array]:
    """Undo `join_keys`."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
