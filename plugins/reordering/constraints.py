"""Constraints on the order that need no tree."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import REFUSE, Batch, Learned, Move, Reordering, Steps, kernel, pop, push, top

_HALF, _LOW = 32, (1 << 32) - 1


@attrs.frozen(kw_only=True)
class IbmConstraint(Reordering):
    """Makes each phrase start at one of the first few words that are still untranslated.

    window: How many of those words there are to choose from. 1 keeps the source order.
    """

    window: int = attrs.field(default=4, validator=[attrs.validators.ge(1), attrs.validators.le(10_000)])

    def weights(self) -> dict[str, float]:
        return {}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(self.window, span=_within_window, refuses_by_coverage=True)


@kernel(inline=True)
def _within_window(window: int, state: int, move: Move) -> tuple[float, int]:
    skipped = move.start - move.gap
    if skipped >= window:
        for word in range(move.gap, move.start):
            skipped -= move.covered[np.uint64(word)]
    return 0.0, state if skipped < window else REFUSE


@attrs.frozen(kw_only=True)
class Itg(Reordering):
    """Allows only the orders that come of swapping the children of some binary tree over the phrases."""

    def weights(self) -> dict[str, float]:
        return {}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(span=_shift_reduce)


@kernel(inline=True)
def _shift_reduce(data: tuple[()], stack: int, move: Move) -> tuple[float, int]:
    """The state is a stack of blocks, which merge when they meet. One that is jumped over never could."""
    start, end = move.start, move.end
    if stack:
        block = top(move.stacks, stack)
        for word in range(min(block & _LOW, end), max(block >> _HALF, start)):
            if move.covered[np.uint64(word)]:
                return 0.0, REFUSE
    while stack:
        block = top(move.stacks, stack)
        if block & _LOW != start and block >> _HALF != end:
            break
        start, end, stack = min(start, block >> _HALF), max(end, block & _LOW), pop(move.stacks, stack)
    return 0.0, push(move.stacks, stack, start << _HALF | end)
