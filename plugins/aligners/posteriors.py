"""The cells of a corpus that either direction of an aligner believes in, and the links that they give."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Alignment, Array, Links

CELL = np.dtype(
    [("source", POSITION), ("target", POSITION), ("forward", np.float32), ("reverse", np.float32)]
)
"""Two places in a pair of sentences, and the posterior of a link between them in each direction."""

_MAJORITY = 0.501


class Posteriors(NamedTuple):
    """The cells of each pair, sorted by source position and then by target position."""

    cells: Array  # CELL[cells]
    offsets: Array  # int64[pairs + 1]
    scores: Array  # float32[pairs]

    def links(self, scores: Array, least: float) -> Links:
        """The cells whose score is above `least`."""
        kept = (scores > least).nonzero()[0]
        cells = self.cells
        return Links(
            cells["source"][kept], cells["target"][kept], scores[kept], kept.searchsorted(self.offsets)
        )

    def alignment(self) -> Alignment:
        """Each direction links a word where most of its posterior lies, or leaves it alone."""
        forward, reverse = self.cells["forward"], self.cells["reverse"]
        candidates = self.links((forward + reverse) / 2, 0.02)
        return Alignment(
            self.links(forward, _MAJORITY), self.links(reverse, _MAJORITY), candidates, self.scores
        )
