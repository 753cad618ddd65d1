"""Constraints on the order that need no tree."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import REFUSE, Batch, Learned, Move, Reordering, Steps, kernel
from phraseloom.plugins.reordering.merging import shift_reduce, top_block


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
        return Steps(span=_merge_blocks)


@kernel(inline=True)
def _merge_blocks(data: tuple[()], stack: int, move: Move) -> tuple[float, int]:
    """The state is a stack of blocks, which merge when they meet. One that is jumped over never could."""
    if stack:
        left, right = top_block(stack, move)
        for word in range(min(right, move.end), max(left, move.start)):
            if move.covered[np.uint64(word)]:
                return 0.0, REFUSE
    return 0.0, shift_reduce(stack, move)
