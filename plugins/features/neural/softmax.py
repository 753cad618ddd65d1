"""A softmax that learns to keep its denominator near 1, so the search can skip it (Devlin et al. 2014)."""

import numpy as np

from phraseloom.api import Array

ABSENT = np.float32(-1e4)
"""The score of what isn't a candidate."""
FAINTEST = -30
"""The lowest exponent that is worked out. Below it lie denormal numbers, which are slow."""
_PENALTY = 0.1
"""The weight of the denominator's squared logarithm in the loss."""


def softmax_loss(scores: Array, answers: Array) -> float:
    """The loss of scores with a column for each example and a row for each candidate.

    The scores are replaced by their gradient.
    """
    right = answers, np.arange(len(answers))
    highest, earned = scores.max(axis=0), scores[right]
    scores -= highest
    np.exp(np.maximum(scores, FAINTEST, out=scores), out=scores)
    total = scores.sum(axis=0)
    excess = np.log(total) + highest
    scores *= (1 + 2 * _PENALTY * excess) / total
    scores[right] -= 1
    return float((excess - earned + _PENALTY * excess**2).sum(dtype=np.float64))
