"""The cost and the limit of jumps in the source."""

from typing import Literal

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Learned,
    Links,
    Move,
    Outline,
    Ragged,
    Reordering,
    Steps,
    Training,
    kernel,
    require,
    shards,
)

_SHORTEST, _LONGEST = 6, 16
"""The range of the limit that is chosen from the links."""
_REACHED = 0.95
"""The share of the training pairs' jumps over more than one word that half the limit covers. The other half
is for the phrases that are translated before the search jumps back."""


@attrs.frozen(kw_only=True)
class Distortion(Reordering):
    """Charges for each source word that is jumped over, and limits how far a jump can go.

    limit: The longest jump, in words. 0 keeps the source order, and none allows any. auto takes, from 6
        to 16, what the word links of the corpus call for.
    """

    adjustable = ("limit",)

    limit: int | Literal["auto"] | None = attrs.field(default="auto")

    @limit.validator
    def _check_limit(self, _: object, limit: int | str | None) -> None:
        if isinstance(limit, int) and limit < 0:
            raise ValueError(f"'limit' must be >= 0, auto, or none for no limit: {limit}")

    def weights(self) -> dict[str, float]:
        return {"distance": 0.3}

    def train(self, training: Training) -> Learned:
        jumps = np.zeros(_LONGEST + 1, np.int64)
        for found in training.phrases.occurrences:
            for shard in shards(np.diff(found.links.offsets), 1 << 20):
                jumps += np.bincount(_jumps(found.links.take(shard)).clip(max=_LONGEST), minlength=len(jumps))
        jumps[:2] = 0
        wanted = 2 * np.searchsorted(jumps.cumsum(), _REACHED * jumps.sum())
        return {"limit": int(np.clip(wanted, _SHORTEST, _LONGEST))}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        require(learned.get("limit", _SHORTEST) in range(_LONGEST + 1), "its limit is out of range")

    def longest_jump(self, learned: Learned) -> int | None:
        return learned.get("limit", _SHORTEST) if self.limit == "auto" else self.limit

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(span=_jump, outlook=_jumps_to_come)


def _jumps(links: Links) -> Array:
    """How far the source position moves from each link to the next, in target order."""
    pairs = Ragged(links.source, links.offsets).owners.astype(np.int64)
    keys = np.sort((pairs << 16 | links.target) << 16 | links.source)
    jumps: Array = np.abs(np.diff(keys & 0xFFFF) - 1)[np.diff(keys >> 32) == 0]
    return jumps


@kernel(inline=True)
def _jump(data: tuple[()], state: int, move: Move) -> tuple[float, int]:
    return -abs(move.start - move.previous_end), state


@kernel(inline=True)
def _jumps_to_come(data: tuple[()], state: int, move: Move) -> float:
    """Back to the first gap, then over what is already translated (Moore and Quirk 2007)."""
    return -(abs(move.end - move.gap) + move.done - move.gap)
