"""Logistic regression on hashed clues, for whether two things change places in translation."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, kernel


@kernel
def fit_swaps(clues: Array, is_swap: Array, odds: Array, squares: Array, rate: float) -> None:
    """One pass of AdaGrad over rows of int32 clues, each of which is a place in `odds`.

    `squares` sums each place's squared gradients. It starts above 0, which damps the first steps.
    """
    for pair in range(len(clues)):
        total = 0.0
        for slot in clues[pair]:
            total += odds[slot]
        error = is_swap[pair] - 1 / (1 + np.exp(-total))
        for slot in clues[pair]:
            squares[slot] += error * error
            odds[slot] += rate * error / np.sqrt(squares[slot])
