"""A hash table for kernels, which is emptied in constant time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Int, Records
from phraseloom.kernel import kernel

_ENTRY = np.dtype([("key", np.uint64), ("value", np.int64), ("link", np.int32), ("epoch", np.int32)])


class FullError(Exception):
    """A kernel ran out of room. Its caller makes more, and calls it again."""


class Slots(NamedTuple):
    """Entries found by a 64-bit hash. The `value` and `link` of each are the user's."""

    entries: Records
    clock: Array  # int64[2]: the current epoch, and the entries made in it

    @classmethod
    def with_room(cls, entries: int) -> Slots:
        return cls(np.zeros(2 << entries.bit_length(), _ENTRY), np.array([1, 0], np.int64))

    @property
    def is_full(self) -> bool:
        """Whether it was this table that raised a `FullError`."""
        return bool(2 * self.clock[1] > len(self.entries))


@kernel(inline=True)
def claim(slots: Slots, key: Int) -> tuple[Int, bool]:
    """The place of a uint64 hash's entry, and whether it is new."""
    entries, epoch, mask = slots.entries, slots.clock[0], np.uint64(len(slots.entries) - 1)
    place = key & mask
    while entries[place].epoch == epoch:
        if entries[place].key == key:
            return np.int64(place), False
        place = (place + np.uint64(1)) & mask
    slots.clock[1] += 1
    if 2 * slots.clock[1] > len(entries):
        raise FullError
    entries[place].key, entries[place].epoch = key, epoch
    return np.int64(place), True


@kernel(inline=True)
def forget(slots: Slots) -> None:
    """Remove every entry."""
    slots.clock[0] += 1
    slots.clock[1] = 0
