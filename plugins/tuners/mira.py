"""Batch MIRA with hope and fear candidates (Cherry and Foster 2012)."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Candidates, Int, Tuner, Workers, kernel

if TYPE_CHECKING:
    from numpy.random import Generator

_FEW = 250
"""A dev set with fewer sentences than this moves the weights less, in proportion."""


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

    It is quicker than mert and fits the dev set's accidents less. The features are whitened and the gains
    standardised, so the options suit any features and any metric.

    epochs: Passes over the candidates in each round.
    step: How far one pass may move the weights. Larger steps fit the dev set more closely.
    """

    epochs: int = attrs.field(default=10, validator=attrs.validators.ge(1))
    step: float = attrs.field(default=4.0, validator=[attrs.validators.gt(0), attrs.validators.lt(np.inf)])

    def fit(self, candidates: Candidates, weights: Array, random: Generator, workers: Workers) -> Array:
        """The running average of the weights, after the pass where it picked best."""
        totals = candidates.totals(candidates.picks(weights))
        if not (unit := float(candidates.contrasts(candidates.gains(totals)).std())):
            return weights
        # Model scores start out as widely spread as the gains.
        start = weights / (candidates.length(weights) or 1)
        sentences = len(candidates.offsets) - 1
        learner = _Learner(
            weights=start.astype(np.float32),
            total=start.copy(),
            whitening=_whitening(candidates.spread),
            direction=np.empty_like(start),
            step=self.step / max(sentences, _FEW),
        )
        best, highest = weights, -np.inf
        for _ in range(self.epochs):
            # Gains are taken against the whole dev set as it now stands, which gets its length right.
            lists = _Lists(candidates.values, candidates.gains(totals) / unit, candidates.offsets)
            _learn(learner, lists, random.permutation(sentences))
            totals = candidates.totals(candidates.picks(learner.total))
            if (objective := float(candidates.objective(totals))) > highest:
                best, highest = learner.total.copy(), objective
        return best


def _whitening(spread: Array) -> Array:
    """The inverse of the spread, shrunk so that features that hardly vary or that move together stay tame."""
    variances = spread.diagonal()
    return np.linalg.pinv(spread + np.diag(0.05 * variances + 0.1 * np.median(variances)))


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
