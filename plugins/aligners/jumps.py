"""The jump table of one direction: how far the next link lies from the last.

Each frequent word has a row, which serves it in two ways. Its first `DISTANCES` columns weigh the jumps that
leave the word. The rest are gains, for when the word is the one being linked: how much likelier it makes each
of the `NEAR` shortest jumps, and any other. So an ending learns to stay with the word before it.
"""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array
from phraseloom.plugins.aligners.lanes import LANES

BOUNDARY, RARE = 0, 1
"""The row for the ends of a sentence, and the row of all words without their own."""
FREQUENT = 300
ROWS = RARE + 1 + FREQUENT

CENTRE = 24 + LANES
"""The column for staying in place. The `LANES` columns at each end all stand for any longer jump, and
must be equal."""
DISTANCES = 2 * CENTRE + 1
FIRST_NEAR, NEAR = -1, 4
"""The jumps with gains of their own are `range(FIRST_NEAR, FIRST_NEAR + NEAR)`."""
COLUMNS = DISTANCES + NEAR + 1

_DISTANCE_PRIOR, _GAIN_PRIOR = 150, 30
_FLATTENING = 0.85
"""The power that the weights are raised to. Jumps learned from the model's own links are too sure."""


def first_jumps() -> Array:
    """Tables for both directions that lean a little toward keeping the order."""
    jumps = np.ones((2, ROWS, COLUMNS), np.float32)
    distances = np.abs(np.arange(DISTANCES) - CENTRE - 1).clip(max=CENTRE - LANES)
    jumps[..., :DISTANCES] = (1 + distances) ** -0.5
    return jumps


def estimate_jumps(counts: Array) -> Array:
    """Tables from counts in the same layout."""
    distances, near = np.split(counts.clip(min=0).astype(np.float64), [DISTANCES], axis=-1)
    for tail in distances[..., :LANES], distances[..., -LANES:]:
        tail[:] = tail.mean(-1, keepdims=True) / 2
    weights = _shares(distances + _DISTANCE_PRIOR * _usual(distances)) ** _FLATTENING
    gains = _shares(near + _GAIN_PRIOR * _usual(near)) / _usual(near)
    return np.concatenate([weights, gains], axis=-1, dtype=np.float32)


def _usual(counts: Array) -> Array:
    return _shares(counts[..., RARE:, :].sum(-2, keepdims=True) + 0.01)


def _shares(counts: Array) -> Array:
    shares: Array = counts / counts.sum(-1, keepdims=True)
    return shares
