"""Relative frequencies of phrase pairs, with the discounts of Foster, Kuhn and Johnson (2006)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import attrs
import numpy as np

from phraseloom.api import (
    PAIR_SCORES,
    Array,
    Feature,
    Groups,
    Learned,
    PhraseTable,
    PipelineError,
    Training,
    gather,
    shards,
)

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
        phrases, table, workers = training.phrases, training.phrases.table, training.workers
        groups = Groups.of(
            lambda run: (table.target[run], table.counts[run]), len(table), len(table.targets), workers
        )
        of_targets = groups.restore(gather(groups.map(_margins)))
        del groups
        runs = (table.counts[run.start : run.stop] for run in shards(len(table), _SHARD))
        discount = _SMOOTHINGS[self.smoothing](np.sum([*map(_count_counts, runs)], axis=0))

        def score(rows: range, piece: PhraseTable) -> Array:
            margins = of_targets[rows.start : rows.stop], _margins(piece.source, piece.counts)
            partners = np.multiply(*(margin[:, 1] for margin in margins), dtype=np.float64)
            kept = discount(piece.counts.astype(np.float64), partners)
            return np.column_stack([floored_log(kept / margin[:, 0]) for margin in margins])

        return {PAIR_SCORES: gather(phrases.map(score, workers, "Scoring phrases"))}


def _margins(phrases: Array, counts: Array) -> Array:
    """The count of each row's phrase and its number of partners, given all the rows of those phrases."""
    local = phrases - np.intp(phrases.min(initial=np.iinfo(np.int32).max))
    margins = np.column_stack([np.bincount(local, counts), np.bincount(local)]).astype(np.float32)
    return margins.take(local, axis=0)


def _count_counts(counts: Array) -> Array:
    return np.bincount(_times_seen(counts), minlength=_MOST + 1)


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
