"""Orders that keep each subtree of the source together (Yamamoto, Okuma and Sumita 2008)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import REFUSE, SOURCE_TREES, Batch, Int, Learned, Move, Reordering, Steps, kernel
from phraseloom.plugins.reordering.subtrees import Forest, has_any, leaf, trees_of


@attrs.frozen(kw_only=True)
class IstItg(Reordering):
    """Allows only the orders that come of rearranging the children of the source tree's nodes.

    A phrase may cross a bracket, but a subtree that has been started must be finished before the search
    moves on. No limit on jumps applies.

    soft: Charge a tuned penalty for each phrase that breaks the rule, instead of forbidding it. The
        pipeline's limit on jumps then holds.
    """

    needs = ("phrase pairs", SOURCE_TREES)

    soft: bool = False

    def weights(self) -> dict[str, float]:
        return {"interruptions": 0.5} if self.soft else {}

    def lifts_limits(self) -> bool:
        return not self.soft

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(
            Forest.of(trees_of(batch)), span=_charge if self.soft else _forbid, refuses_by_coverage=True
        )


@kernel(inline=True)
def _forbid(forest: Forest, state: int, move: Move) -> tuple[float, int]:
    return 0.0, REFUSE if _interrupts(forest, move) else state


@kernel(inline=True)
def _charge(forest: Forest, state: int, move: Move) -> tuple[float, int]:
    return -1.0 if _interrupts(forest, move) else 0.0, state


@kernel(inline=True)
def _interrupts(forest: Forest, move: Move) -> bool:
    """Whether a phrase abandons a subtree that the last one was in, or leaves one open at both ends."""
    first, last = move.previous_start, move.previous_end - 1
    if last >= 0 and (
        _is_left_open(forest, move, last) or (first < last and _is_left_open(forest, move, first))
    ):
        return True
    return _is_left_open(forest, move, move.start) and _is_left_open(forest, move, move.end - 1)


@kernel(inline=True)
def _is_left_open(forest: Forest, move: Move, word: Int) -> bool:
    """Whether the largest subtree that has a word, but not the whole phrase, is unfinished afterwards."""
    node, start, end = forest.nodes[np.uint32(leaf(forest, move, word))], word, word
    while node.start > move.start or node.end < move.end:
        start, end = node.start, node.end
        node = forest.nodes[np.uint32(node.parent)]
    return has_any(move, max(start, move.gap), min(end, move.start), False) or has_any(
        move, max(start, move.end), end, False
    )
