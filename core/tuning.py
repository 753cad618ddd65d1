"""The rounds of tuning: translate the dev set, add to the candidates, and let the tuner fit the weights.

Candidates only show what the decoder does near the weights that found them. Further off, a tuner may count
on a gain where the decoder finds something absurd that no list holds. So each round stays in a trust region
round the best weights so far, which narrows when a round disappoints and widens again when one pays.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.candidates import Candidates, mix
from phraseloom.console import log, notice, task
from phraseloom.derivations import Derivations
from phraseloom.errors import InputError, PipelineError
from phraseloom.hooks import Metric, Tuner
from phraseloom.text import Text
from phraseloom.workers import Workers

_WORTHWHILE = 0.1
"""The gain on the candidates, in points of the objective, that is worth translating the dev set for."""
_REACH = 0.6
"""How far one round may move the weights, relative to their `Candidates.length`."""


@attrs.frozen(eq=False)
class Tuned:
    """The outcome of tuning. Scores are each metric's on the dev set, in the order of the metrics."""

    weights: Array
    scores: list[float]


@attrs.frozen(eq=False)
class _Trial:
    """Weights, and what the decoder really made of them."""

    weights: Array
    outputs: Text
    objective: float

    @classmethod
    def of(cls, weights: Array, found: Derivations, references: Text, aims: Sequence[Metric]) -> _Trial:
        outputs = found.text.take(np.searchsorted(found.sentence, np.arange(len(references))))
        return cls(weights, outputs, float(mix(aims, _scores(aims, outputs, references))))


def tune(
    translate: Callable[[Array, int], Derivations],
    references: Text,
    weights: Array,
    tuner: Tuner,
    metrics: Sequence[Metric],
    seed: int,
    workers: Workers,
) -> Tuned:
    """Find the weights that translate the dev set best, with the L1 norm of the starting ones.

    `translate(weights, nbest)` decodes the whole dev set. Its words are compared with the references' as
    they are, without `Metric.tokenise`.
    """
    aims = aims_among(metrics)
    if not len(references):
        raise InputError("The dev set is empty.")
    random = np.random.default_rng(seed)
    weights = np.array(weights, np.float64)
    norm, reach, rounds = np.abs(weights).sum() or 1.0, _REACH, 1
    with task("Tuning", tuner.rounds) as advance:
        found = translate(weights, tuner.nbest)
        first = best = _Trial.of(weights, found, references, aims)
        candidates = Candidates.of(found, [references], aims)
        while rounds < tuner.rounds:
            advance()
            fitted = tuner.fit(candidates, best.weights, random, workers)
            weights = _toward(best.weights, fitted, candidates.length, reach)
            if candidates.judge(weights) < candidates.judge(best.weights) + _WORTHWHILE:
                break
            weights = weights * (norm / np.abs(weights).sum())
            rounds += 1
            found = translate(weights, tuner.nbest if rounds < tuner.rounds else 1)
            candidates = candidates.merged(found)
            trial = _Trial.of(weights, found, references, aims)
            log.debug("Round %d of tuning reached %.2f.", rounds, trial.objective)
            if trial.objective > best.objective:
                best, reach = trial, min(2 * reach, _REACH)
            else:
                reach /= 2
    if best is first:
        notice("Nothing improved on the dev set in tuning, so the weights are unchanged.")
    return Tuned(best.weights, _scores(metrics, best.outputs, references))


def aims_among(metrics: Iterable[Metric]) -> list[Metric]:
    """The metrics that tuning aims at, of which there must be one."""
    if not (aims := [metric for metric in metrics if metric.weight]):
        raise PipelineError("Tuning needs a metric with a weight above 0.")
    return aims


def _toward(start: Array, goal: Array, length: Callable[[Array], float], reach: float) -> Array:
    """Weights at most `reach` from `start` on the way to `goal`, with both scaled to length 1."""
    if not np.isfinite(goal).all() or not length(goal):
        return start
    if not length(start):
        return goal
    start, goal = start / length(start), goal / length(goal)
    return start + (goal - start) * (reach / max(length(goal - start), reach))


def _scores(metrics: Sequence[Metric], outputs: Text, references: Text) -> list[float]:
    sentences = np.arange(len(outputs), dtype=np.int32)
    return [
        float(metric.score(metric.statistics(outputs, sentences, [references]).sum(axis=0)))
        for metric in metrics
    ]
