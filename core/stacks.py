"""Stacks of integers, each named by one integer, for states that are larger than one.

Equal stacks get equal names, so hypotheses that hold them recombine. 0 is the empty stack.
A name lasts until the end of its sentence.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.arrays import EMPTY_HASH, Array, Int, extend_hash
from phraseloom.kernel import kernel


class FullError(Exception):
    """A kernel ran out of room. Its caller makes more, and calls it again."""


class Stacks(NamedTuple):
    """A hash table of cells. A stack's name is the slot of its top cell."""

    cells: Array  # int64[slots, 3]: the value, the stack below it, and the epoch in which it was made
    clock: Array  # int64[2]: the current epoch, and the cells made in it

    @classmethod
    def with_room(cls, bits: int) -> Stacks:
        return cls(np.zeros((1 << bits, 3), np.int64), np.array([1, 0], np.int64))


@kernel(inline=True)
def push(stacks: Stacks, stack: Int, value: Int) -> Int:
    """The stack with one more value on top."""
    cells, epoch, mask = stacks.cells, stacks.clock[0], len(stacks.cells) - 1
    slot = np.int64(extend_hash(extend_hash(EMPTY_HASH, stack), value)) & mask
    while slot == 0 or cells[slot, 2] == epoch:
        if slot != 0 and cells[slot, 0] == value and cells[slot, 1] == stack:
            return slot
        slot = (slot + 1) & mask
    stacks.clock[1] += 1
    if 2 * stacks.clock[1] > mask:
        raise FullError
    cells[slot, 0], cells[slot, 1], cells[slot, 2] = value, stack, epoch
    return slot


@kernel(inline=True)
def top(stacks: Stacks, stack: Int) -> Int:
    """The value on top of a stack that isn't empty."""
    return stacks.cells[stack, 0]


@kernel(inline=True)
def pop(stacks: Stacks, stack: Int) -> Int:
    """The stack without its top value."""
    return stacks.cells[stack, 1]


@kernel(inline=True)
def forget(stacks: Stacks) -> None:
    """Free every stack."""
    stacks.clock[0] += 1
    stacks.clock[1] = 0
