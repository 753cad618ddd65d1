"""The cells of a corpus that either direction of an aligner believes in, and the links that they give."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Alignment, Array, Links

CELL = np.dtype(
    [
        ("source", POSITION),
        ("target", POSITION),
        ("forward", np.float32),  # the posterior that the target word picks this source word
        ("reverse", np.float32),
        ("score", np.float32),  # the probability of the link, all things considered
    ]
)

_MAJORITY = 0.501
"""Just over a half, so that rounding can't give a word two links in one direction."""


class Posteriors(NamedTuple):
    """The cells of each pair, sorted by source position and then by target position. Kernels can fill one."""

    cells: Array  # CELL[cells]
    offsets: Array  # int64[pairs + 1]
    scores: Array  # float32[pairs]

    @classmethod
    def empty(cls, pairs: int, room: int) -> Posteriors:
        return cls(np.empty(room, CELL), np.zeros(pairs + 1, np.int64), np.empty(pairs, np.float32))

    def trimmed(self) -> Posteriors:
        """Without the room that wasn't filled."""
        return Posteriors(self.cells[: self.offsets[-1]], self.offsets, self.scores)

    def links(self, scores: Array, least: float) -> Links:
        """The cells whose score, in a column of one for each, is above `least`."""
        kept = (scores > least).nonzero()[0]
        source, target = self.cells["source"][kept], self.cells["target"][kept]
        return Links(source, target, scores[kept], kept.searchsorted(self.offsets))

    def alignment(self) -> Alignment:
        """Each direction links a word where most of its posterior lies, or leaves it alone."""
        return Alignment(
            self.links(self.cells["forward"], _MAJORITY),
            self.links(self.cells["reverse"], _MAJORITY),
            self.links(self.cells["score"], 0),
            self.scores,
        )
