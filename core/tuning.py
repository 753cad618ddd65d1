"""The rounds of tuning: translate the dev set, add to the candidates, and let the tuner fit the weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence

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
"""The gain in the objective, in points, that is worth translating the dev set for."""


@attrs.frozen(eq=False)
class Tuned:
    """The outcome of tuning. Scores are each metric's on the dev set, in the order of the metrics."""

    weights: Array
    scores: list[float]
    starting_scores: list[float]
    rounds: int  # how often the dev set was translated


@attrs.frozen(eq=False)
class _Trial:
    """Weights, and what the decoder really made of them."""

    weights: Array
    outputs: Text
    objective: float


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
    aims = [metric for metric in metrics if metric.weight]
    if not aims:
        raise PipelineError("Tuning needs a metric with a weight above 0.")
    if not len(references):
        raise InputError("The dev set is empty.")
    random = np.random.default_rng(seed)
    weights = np.array(weights, np.float64)
    size = np.abs(weights).sum() or 1.0
    trials: list[_Trial] = []
    candidates = None
    with task("Tuning", tuner.rounds) as advance:
        while True:
            last = len(trials) + 1 == tuner.rounds
            derivations = translate(weights, 1 if last else tuner.nbest)
            outputs = derivations.text.take(np.searchsorted(derivations.sentence, np.arange(len(references))))
            trials.append(_Trial(weights, outputs, float(mix(aims, _scores(aims, outputs, references)))))
            log.debug("Round %d of tuning reached %.2f.", len(trials), trials[-1].objective)
            advance()
            if last:
                break
            candidates = (
                Candidates.of(derivations, [references], aims)
                if candidates is None
                else candidates.merged(derivations)
            )
            fitted = tuner.fit(candidates, weights, random, workers)
            if candidates.judge(fitted) < candidates.judge(weights) + _WORTHWHILE:
                break
            weights = fitted * (size / np.abs(fitted).sum())
    best = max(trials, key=lambda trial: trial.objective)
    if best is trials[0]:
        notice("Nothing improved on the dev set in tuning, so the weights are unchanged.")
    scores, starting_scores = (_scores(metrics, trial.outputs, references) for trial in (best, trials[0]))
    return Tuned(best.weights, scores, starting_scores, len(trials))


def _scores(metrics: Sequence[Metric], outputs: Text, references: Text) -> list[float]:
    sentences = np.arange(len(outputs), dtype=np.int32)
    return [
        float(metric.score(metric.statistics(outputs, sentences, [references]).sum(axis=0)))
        for metric in metrics
    ]
