"""Batch MIRA with hope and fear candidates (Cherry and Foster 2012)."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Candidates, Int, Tuner, Workers, kernel

if TYPE_CHECKING:
    from numpy.random import Generator


class _Lists(NamedTuple):
    values: Array  # float32[candidates, weights]
    gains: Array  # float32[candidates]
    offsets: Array


class _Learner(NamedTuple):
    weights: Array  # float32[weights]
    total: Array  # float64[weights]: the sum of the weights after each sentence
    whitening: Array  # float64[weights, weights]: turns a difference of values into a direction
    direction: Array  # float64[weights]: room for one
    step: float


@attrs.frozen(kw_only=True)
class Mira(Tuner):
    """Learns to score good candidates above bad ones, by a margin that grows with the difference.

    epochs: Passes over the candidates in each round.
    step: The largest update for one sentence.
    """

    epochs: int = attrs.field(default=12, validator=attrs.validators.ge(1))
    step: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    sharpness: float = 2.0

    def fit(self, candidates: Candidates, weights: Array, random: Generator, workers: Workers) -> Array:
        spread = candidates.spread
        totals = candidates.totals(candidates.picks(weights))
        unit = candidates.contrasts(candidates.gains(totals)).std()
        if unit == 0:
            return weights
        variances = spread.diagonal()
        whitening = np.linalg.pinv(spread + np.diag(0.05 * variances + 0.01 * np.median(variances)))
        start = weights * self.sharpness / (np.sqrt(max(weights @ spread @ weights, 0)) or 1)
        learner = _Learner(
            start.astype(np.float32),
            start.copy(),
            whitening,
            start.copy(),
            self.step / (len(candidates.offsets) - 1),
        )
        best, highest = weights, -np.inf
        for _ in range(self.epochs):
            lists = _Lists(candidates.values, candidates.gains(totals) / np.float32(unit), candidates.offsets)
            _learn(learner, lists, random.permutation(len(candidates.offsets) - 1))
            totals = candidates.totals(candidates.picks(learner.total))
            if (objective := float(candidates.objective(totals))) > highest:
                best, highest = learner.total.copy(), objective
        return best


@kernel(fastmath=True)
def _learn(learner: _Learner, lists: _Lists, sentences: Array) -> None:
    """Move the weights toward each sentence's hope and away from its fear, at most to the margin."""
    weights, direction = learner.weights, learner.direction
    for sentence in sentences:
        hope, fear = _hope_and_fear(lists, weights, sentence)
        hoped, feared = lists.values[hope], lists.values[fear]
        loss, norm = np.float64(lists.gains[hope] - lists.gains[fear]), 0.0
        for i in range(len(weights)):
            direction[i] = 0
            for j in range(len(weights)):
                direction[i] += learner.whitening[i, j] * (hoped[j] - feared[j])
            loss -= weights[i] * (hoped[i] - feared[i])
            norm += direction[i] * (hoped[i] - feared[i])
        step = min(learner.step, loss / norm) if loss > 0 and norm > 0 else 0.0
        for i in range(len(weights)):
            weights[i] += step * direction[i]
            learner.total[i] += weights[i]


@kernel(fastmath=True)
def _hope_and_fear(lists: _Lists, weights: Array, sentence: Int) -> tuple[Int, Int]:
    """The candidates with the highest model score plus gain, and the highest model score minus gain."""
    hope = fear = int(lists.offsets[sentence])
    most_hoped = most_feared = -np.inf
    for candidate in range(lists.offsets[sentence], lists.offsets[sentence + 1]):
        values, gain, score = lists.values[candidate], lists.gains[candidate], np.float32(0)
        for i in range(len(weights)):
            score += weights[i] * values[i]
        if score + gain > most_hoped:
            hope, most_hoped = candidate, score + gain
        if score - gain > most_feared:
            fear, most_feared = candidate, score - gain
    return hope, fear
