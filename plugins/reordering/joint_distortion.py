"""The jumps that the joint phrase model learned, as the distortion model (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Batch, Float, Learned, Move, Outline, Steps, Training, check_array, kernel
from phraseloom.plugins.extractors.joint.odds import REACH, jump_score
from phraseloom.plugins.extractors.joint.phrases import JUMPS, JointPhrases
from phraseloom.plugins.reordering.distortion import Distortion


@attrs.frozen(kw_only=True)
class JointDistortion(Distortion):
    """The log probability of each jump in the source, by the distribution that joint-phrases learned.

    It takes the place of distortion. Jumps forwards and backwards have probabilities of their own, and each
    is divided by that of not jumping, so keeping the source order is free.
    """

    needs = ("phrase pairs", JUMPS)

    def weights(self) -> dict[str, float]:
        return {"probability": 0.3}

    def train(self, training: Training) -> Learned:
        jumps = training.learned_by(JointPhrases)["jumps"]
        return super().train(training) | {"jumps": jumps - jumps[len(jumps) // 2]}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        super().check_learned(learned, outline)
        check_array(learned["jumps"], np.float64, 2 * REACH + 1)

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(learned["jumps"], span=_jump, outlook=_jumps_to_come, finish=_last_jump)


@kernel(inline=True)
def _jump(jumps: Array, state: int, move: Move) -> tuple[Float, int]:
    return jump_score(jumps, move.previous_end, move.start), state


@kernel(inline=True)
def _jumps_to_come(jumps: Array, state: int, move: Move) -> Float:
    """Back to the first gap, then over what is already translated."""
    return jump_score(jumps, move.end, move.gap) + jump_score(jumps, move.gap, move.done)


@kernel(inline=True)
def _last_jump(jumps: Array, state: int, move: Move) -> Float:
    return jump_score(jumps, move.end, move.done)
