"""The cost and the limit of jumps in the source."""

import attrs

from phraseloom.api import Batch, Learned, Move, Reordering, Steps, kernel


@attrs.frozen(kw_only=True)
class Distortion(Reordering):
    """Charges for each source word that is jumped over, and limits how far a jump can go.

    limit: The longest jump, in words. 0 keeps the source order, and none allows any.
    """

    limit: int | None = attrs.field(default=6)

    @limit.validator
    def _check_limit(self, _: object, limit: int | None) -> None:
        if limit is not None and limit < 0:
            raise ValueError(f"'limit' must be >= 0, or none for no limit: {limit}")

    def weights(self) -> dict[str, float]:
        return {"distance": 0.3}

    def longest_jump(self, learned: Learned) -> int | None:
        return self.limit

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return Steps(span=_jump, outlook=_jumps_to_come)


@kernel(inline=True)
def _jump(data: tuple[()], state: int, move: Move) -> tuple[float, int]:
    return -abs(move.start - move.previous_end), state


@kernel(inline=True)
def _jumps_to_come(data: tuple[()], state: int, move: Move) -> float:
    """Back to the first gap, then over what is already translated (Moore and Quirk 2007)."""
    return -(abs(move.end - move.gap) + move.done - move.gap)
