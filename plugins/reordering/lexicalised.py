"""Each phrase pair's own liking for following or swapping with its neighbours."""

from __future__ import annotations

from typing import Literal, NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Int,
    Learned,
    Move,
    Outline,
    Reordering,
    Scores,
    Steps,
    Training,
    check_below,
    kernel,
    require,
)
from phraseloom.plugins.reordering.merging import shift_reduce, top_block
from phraseloom.plugins.reordering.orientations import LEFT, MONO, RIGHT, SWAP, orientation_scores

_NAMES = {"msd": ("monotone", "swap", "discontinuous"), "mslr": ("monotone", "swap", "left", "right")}
_HALF, _LOW = 32, (1 << 32) - 1


@attrs.frozen(kw_only=True)
class LexicalisedReordering(Reordering):
    """Scores whether each phrase pair follows, swaps with or jumps from the one before and the one after.

    model: What counts as the neighbour: a linked word, an extracted phrase, or (hierarchical) a block of
        any size.
    orientations: msd tells monotone, swap and discontinuous apart; mslr splits the last into left and right.
    smoothing: Added to the count of each orientation.
    moses_quirks: Count the forward orientations of the phrase and hierarchical models as Moses does.
    """

    model: Literal["word", "phrase", "hierarchical"] = "hierarchical"
    orientations: Literal["msd", "mslr"] = "mslr"
    smoothing: float = attrs.field(default=0.5, validator=[attrs.validators.gt(0), attrs.validators.le(1e6)])
    moses_quirks: bool = False

    def weights(self) -> dict[str, float]:
        return {
            f"{side}-{name}": 0.3 for side in ("backward", "forward") for name in _NAMES[self.orientations]
        }

    def train(self, training: Training) -> Learned:
        scores = orientation_scores(
            training.phrases,
            self.model,
            self.orientations,
            self.smoothing,
            self.moses_quirks,
            training.workers,
        )
        # Row 0 is for pairs that have no scores, and for the start of the sentence.
        distributions = np.pad(scores.distributions, ((1, 0), (0, 0)))
        return {
            "distributions": distributions,
            "backward": scores.backward + 1,
            "forward": scores.forward + 1,
        }

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        rows, width = learned["distributions"].shape
        require(rows and width == len(_NAMES[self.orientations]), "it has other orientations")
        for side in "backward", "forward":
            check_below(learned[side], rows)

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        distributions = learned["distributions"]
        backward = distributions.take(batch.gather(learned["backward"]), axis=0)
        data = _Data(distributions, backward, batch.gather(learned["forward"]), self.model == "hierarchical")
        return Steps(data, span=_orient, option=_choose)


class _Data(NamedTuple):
    distributions: Array  # float32[distinct, orientations]
    backward: Array  # float32[pairs, orientations]
    forward: Array  # for each pair, its row of `distributions`
    hierarchical: bool


# The low half of a state is the stack of blocks that the hierarchical model merges. The high half is the
# last pair's forward distribution or, between the two steps, the backward orientation.


@kernel(inline=True)
def _orient(data: _Data, state: int, move: Move) -> tuple[Scores, int]:
    """Charge the last pair's forward score, and the lead's backward score as a stand-in for the option's."""
    width, stack = data.distributions.shape[1], state & _LOW
    backward = forward = _orientation(move.previous_start, move.previous_end, move)
    if data.hierarchical:
        # A gap that is still open may yet be filled by the block that starts with this phrase.
        if forward == RIGHT and not move.covered[np.uint64(move.previous_end)]:
            forward = MONO
        elif forward == LEFT and not move.covered[np.uint64(move.previous_start - 1)]:
            forward = SWAP
        if stack:
            left, right = top_block(stack, move)
            backward = _orientation(left, right, move)
        stack = shift_reduce(stack, move)
    backward, forward = min(backward, width - 1), min(forward, width - 1)
    scores = (
        (backward, data.backward[np.uint64(move.lead), np.uint64(backward)]),
        (width + forward, data.distributions[np.uint64(state >> _HALF), np.uint64(forward)]),
    )
    return scores, backward << _HALF | stack


@kernel(inline=True)
def _choose(data: _Data, state: int, move: Move) -> tuple[Scores, Int]:
    backward, pair = np.uint64(state >> _HALF), np.uint64(move.pair)
    correction = float(data.backward[pair, backward]) - float(data.backward[np.uint64(move.lead), backward])
    return ((state >> _HALF, correction),), np.int64(data.forward[pair]) << _HALF | state & _LOW


@kernel(inline=True)
def _orientation(start: Int, end: Int, move: Move) -> int:
    if move.start >= end:
        return MONO if move.start == end else RIGHT
    return SWAP if move.end == start else LEFT
