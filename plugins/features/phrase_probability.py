"""Relative frequencies of phrase pairs, with the discounts of Foster, Kuhn and Johnson (2006) as Moses has them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import attrs
import numpy as np

from phraseloom.api import Array, Feature, Learned, PhraseTable, Training, shards

DIRECTIONS = ("source-given-target", "target-given-source")

_Discounted: TypeAlias = Callable[[slice], Array]
"""Gives the discounted counts of a run of rows."""

_MOST = 10  # counts from here up are all alike to a discount


def floored_log(probabilities: Array) -> Array:
    """Natural logs, no lower than -100."""
    logs: Array = np.log(np.maximum(probabilities, np.exp(-100.0)))
    return logs


@attrs.frozen(kw_only=True)
class PhraseProbability(Feature):
    """The log probability of each phrase of a pair, given the other.

    smoothing: How the counts of rare pairs are discounted: none, good-turing or kneser-ney.
    """

    scores_copies = False

    smoothing: Literal["none", "good-turing", "kneser-ney"] = attrs.field(
        default="kneser-ney", validator=attrs.validators.in_(("none", "good-turing", "kneser-ney"))
    )

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(DIRECTIONS, 0.2)

    def train(self, training: Training) -> Learned:
        table, workers = training.phrases.table, training.workers
        discounted = _SMOOTHINGS[self.smoothing](table)
        sides = [(table.target, len(table.targets)), (table.source, len(table.sources))]
        totals = list(workers.map(lambda side: _totals(*side, table.counts), sides))
        scores = np.empty((len(table), 2), np.float32)

        def score(rows: slice) -> None:
            counts = discounted(rows)
            for column, (given, _) in enumerate(sides):
                scores[rows, column] = floored_log(counts / totals[column].take(given[rows]))

        workers.run(score, _runs(len(table)), "Scoring phrases")
        return {"pair-scores": scores}


def _runs(rows: int) -> list[slice]:
    return [slice(shard.start, shard.stop) for shard in shards(rows, 1 << 16)]


def _totals(phrase: Array, phrases: int, counts: Array) -> Array:
    """The sum of each phrase's counts. `np.bincount` would copy both columns whole."""
    totals = np.zeros(phrases)
    for rows in _runs(len(phrase)):
        np.add.at(totals, phrase[rows], counts[rows].astype(np.float64))
    return totals.astype(np.float32)


def _times_seen(counts: Array) -> Array:
    """Counts as whole numbers from 1 to `_MOST`."""
    return np.ceil(np.minimum(counts, _MOST)).astype(np.intp)


def _counts_of_counts(table: PhraseTable) -> Array:
    """How many pairs were seen each number of times."""
    parts = [np.bincount(_times_seen(table.counts[rows]), minlength=_MOST + 1) for rows in _runs(len(table))]
    total: Array = np.sum(parts, axis=0)
    return total


def _unsmoothed(table: PhraseTable) -> _Discounted:
    return lambda rows: table.counts[rows]


def _good_turing(table: PhraseTable) -> _Discounted:
    """Scale counts up to 8 by factors that never fall as the count rises."""
    seen = _counts_of_counts(table) + 0.1
    factors = np.ones(_MOST + 1)
    factors[0] = 0.01
    for k in range(1, 9):
        factors[k] = np.clip((k + 1) / k * seen[k + 1] / seen[k], factors[k - 1], 1)
    return lambda rows: table.counts[rows] * factors[_times_seen(table.counts[rows])]


def _kneser_ney(table: PhraseTable) -> _Discounted:
    """Take a fixed amount from each count, and give back more to phrases that have many partners."""
    discounts = _kneser_ney_discounts(_counts_of_counts(table))
    once = np.broadcast_to(np.float32(1), len(table))
    source_partners = _totals(table.source, len(table.sources), once)
    target_partners = _totals(table.target, len(table.targets), once)

    def discounted(rows: slice) -> Array:
        counts = table.counts[rows]
        taken = discounts[np.clip(counts, 1, 3).astype(np.intp) - 1] * np.minimum(counts, 1)
        share = source_partners.take(table.source[rows]) * target_partners.take(table.target[rows])
        result: Array = counts - taken + taken * share / len(table)
        return result

    return discounted


def _kneser_ney_discounts(seen: Array) -> Array:
    """For counts of 1, 2 and more. A table too small to estimate them gets fixed ones."""
    if seen[1:4].all():
        k = np.arange(1, 4)
        discounts: Array = k - (k + 1) * seen[1] / (seen[1] + 2 * seen[2]) * seen[k + 1] / seen[k]
        if discounts.min() >= 0:
            return discounts.clip(max=k - 0.1)
    return np.array([0.5, 1, 1.5])


_SMOOTHINGS = {"none": _unsmoothed, "good-turing": _good_turing, "kneser-ney": _kneser_ney}
