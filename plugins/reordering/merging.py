"""A stack of source spans, in which neighbours merge into blocks."""

import numpy as np

from phraseloom.api import Int, Move, kernel, pop, push, top

_HALF, _LOW = 32, (1 << 32) - 1


@kernel(inline=True)
def top_block(stack: Int, move: Move) -> tuple[Int, Int]:
    """The start and end of the last block of a stack that isn't empty."""
    block = top(move.stacks, stack)
    return block >> _HALF, block & _LOW


@kernel(inline=True)
def shift_reduce(stack: Int, move: Move) -> Int:
    """The stack with the move's span on top, merged with each block that it meets."""
    start, end = move.start, move.end
    while stack:
        left, right = top_block(stack, move)
        if right == start:
            start = left
        elif left == end:
            end = right
        else:
            break
        stack = np.int64(pop(move.stacks, stack))
    return push(move.stacks, stack, start << _HALF | end)
