"""Relative frequencies of phrase pairs, with the discounts of Foster, Kuhn and Johnson (2006)."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, TypeAlias

import attrs
import numpy as np

from phraseloom.api import PAIR_SCORES, Array, Feature, Learned, PipelineError, Training

DIRECTIONS = ("source-given-target", "target-given-source")

_Discount: TypeAlias = Callable[[Array, Array], Array]
"""Discounts the counts of pairs. It is also given the product of their two phrases' numbers of partners."""

_MOST = 10  # counts from here up are all alike to a discount
_SHARD = 1 << 16


def floored_log(probabilities: Array) -> Array:
    """Natural logs as float32, no lower than -100."""
    logs: Array = np.log(np.maximum(probabilities, np.exp(-100.0)))
    return logs.astype(np.float32)


@attrs.frozen(kw_only=True)
class PhraseProbability(Feature):
    """The log probability of each phrase of a pair, given the other.

    smoothing: How the counts of rare pairs are discounted: none, good-turing or kneser-ney.
    extra_scores: How many more scores each pair of an imported table has, such as an old table's 2.718.
    """

    smoothing: Literal["none", "good-turing", "kneser-ney"] = attrs.field(
        default="kneser-ney", validator=attrs.validators.in_(("none", "good-turing", "kneser-ney"))
    )
    extra_scores: int = attrs.field(default=0, validator=attrs.validators.ge(0))

    def weights(self) -> dict[str, float]:
        return dict.fromkeys([*DIRECTIONS, *(f"extra-{n + 1}" for n in range(self.extra_scores))], 0.2)

    def train(self, training: Training) -> Learned:
        if self.extra_scores:
            raise PipelineError("phrase-probability: only an imported table has extra_scores.")
        table = training.phrases.table
        # Runs of rows that hold all the pairs of their source phrases.
        starts = np.unique(np.searchsorted(table.source, table.source[::_SHARD])).tolist()
        runs = [slice(*ends) for ends in pairwise([*starts, len(table)])]

        target_totals, target_partners = np.zeros(len(table.targets)), np.zeros(len(table.targets), np.int32)
        seen = np.zeros(_MOST + 1, np.int64)
        for rows in runs:
            np.add.at(target_totals, table.target[rows], table.counts[rows].astype(np.float64))
            np.add.at(target_partners, table.target[rows], np.int32(1))
            seen += np.bincount(_times_seen(table.counts[rows]), minlength=len(seen))

        discount = _SMOOTHINGS[self.smoothing](seen)
        scores = np.empty((len(table), 2), np.float32)

        def score(rows: slice) -> None:
            source, target = table.source[rows] - np.intp(table.source[rows.start]), table.target[rows]
            counts = table.counts[rows].astype(np.float64)
            kept = discount(counts, np.bincount(source).take(source) * target_partners.take(target))
            scores[rows, 0] = floored_log(kept / target_totals.take(target))
            scores[rows, 1] = floored_log(kept / np.bincount(source, counts).take(source))

        training.workers.run(score, runs, "Scoring phrases")
        return {PAIR_SCORES: scores}


def _times_seen(counts: Array) -> Array:
    """Counts as whole numbers from 1 to `_MOST`."""
    times: Array = np.ceil(np.minimum(counts, _MOST))
    return times.astype(np.intp)


# Each smoothing is made from `seen`: how many pairs were seen each number of times.


def _unsmoothed(seen: Array) -> _Discount:
    return lambda counts, partners: counts


def _good_turing(seen: Array) -> _Discount:
    """Scale counts up to 8 by factors that never fall as the count rises, as Moses does."""
    factors = np.ones(_MOST + 1)
    factors[0] = 0.01
    for k in range(1, 9):
        factors[k] = np.clip((k + 1) / k * (seen[k + 1] + 0.1) / (seen[k] + 0.1), factors[k - 1], 1)
    return lambda counts, partners: counts * factors.take(_times_seen(counts))


def _kneser_ney(seen: Array) -> _Discount:
    """Take a fixed amount from each count, and give back more to phrases that have many partners."""
    amounts, pairs = _kneser_ney_amounts(seen), seen.sum()

    def discount(counts: Array, partners: Array) -> Array:
        taken = amounts.take(counts.clip(1, 3).astype(np.intp) - 1) * np.minimum(counts, 1)
        kept: Array = counts - taken * (1 - partners / pairs)
        return kept

    return discount


def _kneser_ney_amounts(seen: Array) -> Array:
    """For counts of 1, 2 and more. A table too small to estimate them gets fixed ones."""
    if seen[1:4].all():
        k = np.arange(1, 4)
        amounts: Array = k - (k + 1) * seen[1] / (seen[1] + 2 * seen[2]) * seen[k + 1] / seen[k]
        if amounts.min() >= 0:
            return amounts.clip(max=k - 0.1)
    return np.array([0.5, 1, 1.5])


_SMOOTHINGS = {"none": _unsmoothed, "good-turing": _good_turing, "kneser-ney": _kneser_ney}
