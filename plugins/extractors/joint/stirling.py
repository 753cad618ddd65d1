"""How likely two spans are to form a concept when every alignment is as likely as any other."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array

_LONGEST = 100
"""Longer pairs are left out of the estimate, which takes time in the cube of this."""


def log_stirling(longest: int) -> Array:
    """[n, k]: the log of the number of ways to split n words into k groups."""
    table = np.full((longest + 1, longest + 1), -np.inf)
    table[0, 0] = 0
    log_groups = np.log(np.arange(1, longest + 1))
    for n in range(1, longest + 1):
        table[n, 1:] = np.logaddexp(log_groups + table[n - 1, 1:], table[n - 1, :-1])
    return table


def log_alignments(longest: int) -> Array:
    """[l, m]: the log of the number of ways to group l words and m words, and pair the groups."""
    stirling = log_stirling(longest)
    table, log_orders = np.full_like(stirling, -np.inf), np.log(np.arange(longest + 1).clip(1)).cumsum()
    for k, ways in enumerate(stirling.T):
        table[k:, k:] = np.logaddexp(table[k:, k:], log_orders[k] + np.add.outer(ways[k:], ways[k:]))
    return table


def expected_shapes(sources: Array, targets: Array, max_side: int) -> Array:
    """[a - 1, b - 1]: the expected concepts of a source and b target words, in pairs of some lengths.

    Two given spans are a concept in as many ways as the other words can be aligned.
    """
    fits = np.maximum(sources, targets) <= _LONGEST
    pairs = np.zeros((_LONGEST + 1, _LONGEST + 1))
    np.add.at(pairs, (sources[fits], targets[fits]), 1)
    (sources, targets), ways = pairs.nonzero(), log_alignments(_LONGEST)
    shapes = np.empty((max_side, max_side))
    for a, b in np.ndindex(shapes.shape):
        places = (sources - a).clip(0) * (targets - b).clip(0)
        rest = ways[(sources - a - 1).clip(0), (targets - b - 1).clip(0)]
        shapes[a, b] = pairs[sources, targets] @ (places * np.exp(rest - ways[sources, targets]))
    return shapes
