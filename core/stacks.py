"""Stacks of integers, each named by one integer, for states that are larger than one.

Equal stacks get equal names, so hypotheses that hold them recombine. 0 is the empty stack.
A name fits 31 bits, and lasts until the end of its sentence. A step finds the table in `move.stacks`.
"""

from phraseloom.arrays import EMPTY_HASH, Int, extend_hash
from phraseloom.kernel import kernel
from phraseloom.slots import Slots, claim

Stacks = Slots


@kernel(inline=True)
def push(stacks: Stacks, stack: Int, value: Int) -> Int:
    """The stack with one more value on top."""
    place, _ = claim(stacks, extend_hash(extend_hash(EMPTY_HASH, stack), value))
    stacks.entries[place].value, stacks.entries[place].link = value, stack
    return place + 1


@kernel(inline=True)
def top(stacks: Stacks, stack: Int) -> Int:
    """The value on top of a stack that isn't empty."""
    return stacks.entries[stack - 1].value


@kernel(inline=True)
def pop(stacks: Stacks, stack: Int) -> Int:
    """A stack that isn't empty, without its top value."""
    return stacks.entries[stack - 1].link
