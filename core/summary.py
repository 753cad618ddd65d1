"""What happened while a model was trained or tuned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from phraseloom.console import counted


class Stage(NamedTuple):
    name: str
    seconds: float
    cached: bool


@attrs.frozen
class Summary:
    """Not saved with the model, whose bytes don't depend on the clock. `str` gives a report."""

    pairs_read: int = 0
    pairs_dropped: int = 0
    pairs_held_out: int = 0
    phrase_pairs: int = 0
    stages: Sequence[Stage] = ()
    dev_scores: Mapping[str, float] = attrs.Factory(dict)  # by metric, on units

    @property
    def pairs_used(self) -> int:
        return self.pairs_read - self.pairs_dropped - self.pairs_held_out

    def __str__(self) -> str:
        lines = []
        if self.pairs_read:
            held_out = f", {self.pairs_held_out:,} held out" if self.pairs_held_out else ""
            used, learned = counted(self.pairs_used, "pair"), counted(self.phrase_pairs, "phrase pair")
            lines.append(f"Used {used} ({self.pairs_dropped:,} dropped{held_out}) and learned {learned}.")
        width = max((len(stage.name) for stage in self.stages), default=0)
        lines += [
            f"  {name:{width}} {seconds:6.1f} s{' (cached)' * cached}"
            for name, seconds, cached in self.stages
        ]
        if self.dev_scores:
            lines.append(
                "Dev " + ", ".join(f"{name.upper()} {score:.2f}" for name, score in self.dev_scores.items())
            )
        return "\n".join(lines)
