"""Whether a difference between two systems is more than noise.

A score moves with the sentences that happen to be in the test set, and with the seed that tuned the system
(Clark, Dyer, Lavie and Smith 2011). Resampling sentences measures the first. The second shows only in the
spread of a few runs, which is itself uncertain, so the test is a t-test with few degrees of freedom when
that spread dominates, and the paired bootstrap's z-test when it doesn't.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from phraseloom.arrays import Array
from phraseloom.errors import InputError
from phraseloom.workers import shards

LEVEL = 0.05
"""A difference is significant below this p, and intervals miss the truth this often."""
RESAMPLES = 2000
_DRAWS_PER_BLOCK = 500_000
_ROUNDING = 1e-9


class Runs(NamedTuple):
    """A system's scores on one test set, and on resamples of it that are the same for every system."""

    scores: Array  # float64[runs]
    resampled: Array  # float64[RESAMPLES, runs]
    sentences: int

    @classmethod
    def of(cls, statistics: Array, score: Callable[[Array], Array]) -> Runs:
        """From a metric's `score`, and its statistics in the shape [runs, sentences, columns]."""
        runs, sentences, columns = statistics.shape
        check_size(sentences)
        rows = statistics.transpose(1, 0, 2).reshape(sentences, -1).astype(np.float64)
        random, totals = np.random.default_rng(0), []
        for block in shards(RESAMPLES, _DRAWS_PER_BLOCK // sentences + 1):
            draws = random.integers(sentences, size=(len(block), sentences))
            draws += np.arange(len(block))[:, None] * sentences
            totals.append(np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape) @ rows)
        resampled = score(np.concatenate(totals).reshape(RESAMPLES, runs, columns))
        return cls(score(statistics.sum(axis=1)), resampled, sentences)


class Difference(NamedTuple):
    """A difference of means, its 95% confidence interval, and the two-sided p for there being none."""

    value: float
    low: float
    high: float
    p: float


class TTest(NamedTuple):
    """Student's test of paired scores."""

    difference: float  # the mean
    t: float
    p: float


def check_size(sentences: int) -> None:
    if sentences < 2:
        raise InputError(f"Comparing systems takes at least 2 test sentences, not {sentences}.")


def difference(system: Runs, baseline: Runs) -> Difference:
    """How far a system's mean is above a baseline's, with both test sentences and runs taken as random.

    The variance is that of Obuchowski and Rockette's model with Hillis's floor, and the degrees of freedom
    are Satterthwaite's. A system with one run adds no tuning noise.
    """
    paired = system.resampled.mean(axis=1) - baseline.resampled.mean(axis=1)
    from_sentences = paired.var(ddof=1) * system.sentences / (system.sentences - 1)
    uncertainty, excess = from_sentences**2 / (system.sentences - 1), 0.0
    for runs in system, baseline:
        if (count := len(runs.scores)) > 1:
            from_runs = runs.scores.var(ddof=1) / count
            # Runs also differ by luck on single sentences, which the resampling has already counted.
            counted = (runs.resampled - runs.resampled.mean(axis=0)).var(axis=1, ddof=1).mean() / count
            excess += from_runs - counted
            uncertainty += from_runs**2 / (count - 1)
    value, variance = float(system.scores.mean() - baseline.scores.mean()), from_sentences + max(excess, 0)
    freedom = variance**2 / uncertainty if uncertainty else 1.0
    margin = float(stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(variance))
    return Difference(value, value - margin, value + margin, _student(value, variance, freedom).p)


def t_test(scores: Array, baseline: Array) -> TTest:
    """Compare two outputs by their scores on each sentence."""
    check_size(len(scores))
    differences = scores - baseline
    return _student(float(differences.mean()), differences.var(ddof=1) / len(scores), len(scores) - 1)


def _student(value: float, variance: float, freedom: float) -> TTest:
    if (error := np.sqrt(variance)) > _ROUNDING:
        t = value / error
    else:
        t = np.copysign(np.inf, value) if abs(value) > _ROUNDING else 0.0
    return TTest(value, float(t), float(2 * stdtr(freedom, -abs(t))))


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, raised so that a false finding among them all is as unlikely as in one test (Holm 1979)."""
    order = np.argsort(ps)
    corrected = np.empty(len(ps))
    corrected[order] = np.maximum.accumulate(np.take(ps, order) * np.arange(len(ps), 0, -1))
    return [min(float(p), 1.0) for p in corrected]


def format_p(p: float) -> str:
    """Three decimals, which never round to the other side of the level."""
    return "<0.001" if p < 0.001 else f"{min(p, LEVEL - 0.001) if p < LEVEL else p:.3f}"
