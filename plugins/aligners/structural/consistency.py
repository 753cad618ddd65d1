"""What two correspondences score for their distance in each tree, as a table over both distances."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, Records, kernel
from phraseloom.plugins.aligners.structural.forest import FARTHEST, Forest, distance

SHAPE = FARTHEST + 1, FARTHEST + 1
_DISTANCES = np.arange(FARTHEST + 1).clip(1)
_PRIOR = 5.0
"""How many observations the fixed function counts as, in each cell of the learned one."""


def closeness() -> Array:
    """The paper's baseline, which can't punish anything."""
    return np.asarray(np.add.outer(1 / _DISTANCES, 1 / _DISTANCES))


def fixed(far: int) -> Array:
    """Positive for near and near, 0 for far and far, and negative for near and far.

    Nearness falls from 1 to 0 with the log of the distance, since one edge more says less on a long path.
    """
    near = np.maximum(1 - np.log(_DISTANCES) / np.log(far), 0)
    return np.asarray(np.minimum.outer(near, near) - abs(np.subtract.outer(near, near)))


def estimated(observed: Array, expected: Array, prior: Array) -> Array:
    """The log of how much more often two distances go together than they would by chance."""
    return np.asarray(np.log((observed + _PRIOR * np.exp(prior)) / (expected + _PRIOR)))


def count_distances(source: Forest, target: Forest, chosen: Records, offsets: Array) -> Array:
    """How often each two distances part two correspondences, and how often they would by chance.

    Chance is the same sentences, with the second correspondence's target swapped for another's. So short
    sentences, in which everything is near, teach nothing false.
    """
    counts = np.zeros((2, *SHAPE))
    _count(source, target, chosen, offsets, np.zeros((2, FARTHEST + 1)), counts)
    return counts


@kernel
def _count(
    source: Forest, target: Forest, chosen: Records, offsets: Array, seen: Array, counts: Array
) -> None:
    for pair in range(len(offsets) - 1):
        own = chosen[offsets[pair] : offsets[pair + 1]]
        for one in own:
            for length in range(FARTHEST + 1):
                seen[0, length] = seen[1, length] = 0
            for other in own:
                if other.start != one.start:
                    i = distance(source, one.start, one.end, other.start, other.end)
                    j = distance(
                        target, one.target_start, one.target_end, other.target_start, other.target_end
                    )
                    counts[0, i, j] += 1
                    seen[0, i] += 1
                    seen[1, j] += 1
            for i in range(FARTHEST + 1):
                for j in range(FARTHEST + 1):
                    counts[1, i, j] += seen[0, i] * seen[1, j] / max(len(own) - 1, 1)
