"""Whether two neighbouring nodes change places in translation: logistic regression on hashed clues."""

from __future__ import annotations

import math

import numpy as np

from phraseloom.api import Array, kernel
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes, mix

SIZE = 1 << 18
"""The number of weights."""

_RATE = 0.15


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
    return np.column_stack([mix(kind, *pair) % SIZE for kind, pair in enumerate(pairs)]).astype(np.int32)


def log_probabilities(weights: Array, found: Array) -> Array:
    """For the clues of some joins: a row for keeping the order, and a row for changing it."""
    odds = weights[found].sum(axis=1, dtype=np.float64)
    logs: Array = -np.logaddexp(0, np.stack([odds, -odds]))
    return logs


@kernel
def learn(found: Array, is_swapped: Array, weights: Array, squares: Array) -> None:
    """A step of AdaGrad for each join. `squares` sums each weight's squared gradients."""
    for join in range(len(found)):
        odds = 0.0
        for clue in found[join]:
            odds += weights[clue]
        error = is_swapped[join] - 1 / (1 + math.exp(-odds))
        for clue in found[join]:
            squares[clue] += error * error
            weights[clue] += _RATE * error / math.sqrt(squares[clue] + 0.1)
