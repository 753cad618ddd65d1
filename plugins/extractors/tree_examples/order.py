"""Whether two neighbouring nodes change places in translation: logistic regression on hashed clues."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes, mix
from phraseloom.plugins.reordering.logistic import fit_swaps

_SIZE = 1 << 18
"""The number of weights."""

_RATE, _DAMPING = 0.15, 0.1


def clues(nodes: Nodes, words: Array, left: Array, right: Array) -> Array:
    """int32[joins, clues]: the weights that have a say in joining each left node to its right one."""

    def described(node: Array) -> tuple[Array, ...]:
        places = nodes.start[node], nodes.top[node], nodes.end[node] - 1
        return nodes.label[node], nodes.tag[node], *(words[place] for place in places)

    label, tag, first, top, last = described(left)
    next_label, next_tag, next_first, next_top, next_last = described(right)
    pairs = [
        (label, next_label),
        (tag, next_tag),
        (label, next_tag),
        (tag, next_label),
        (first, label),
        (top, label),
        (last, label),
        (last, next_tag),
        (last, next_last),
        (label, next_last),
        (next_first, next_label),
        (next_top, next_label),
    ]
    return np.column_stack([mix(kind, *pair) % _SIZE for kind, pair in enumerate(pairs)]).astype(np.int32)


def log_probabilities(weights: Array, found: Array) -> Array:
    """For the clues of some joins: a row for keeping the order, and a row for changing it."""
    odds = weights[found].sum(axis=1, dtype=np.float64)
    logs: Array = -np.logaddexp(0, np.stack([odds, -odds]))
    return logs


def untrained() -> tuple[Array, Array]:
    """Weights and sums of squared gradients, for `learn` to change."""
    return np.zeros(_SIZE, np.float32), np.full(_SIZE, _DAMPING, np.float32)


def learn(found: Array, is_swapped: Array, weights: Array, squares: Array) -> None:
    """A step for each join."""
    fit_swaps(found, is_swapped, weights, squares, _RATE)
