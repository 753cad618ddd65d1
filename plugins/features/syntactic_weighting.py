"""A preference for phrase pairs that are subtrees (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import PAIR_SCORES, TREES, Array, Batch, Feature, Learned, PhraseTable, Training
from phraseloom.plugins.extractors.syntactic import are_syntactic
from phraseloom.plugins.features.phrase_probability import DIRECTIONS, floored_log


@attrs.frozen(kw_only=True)
class SyntacticWeighting(Feature):
    """Counts a pair twice wherever it is a subtree, on each side that has trees.

    Two values are what that adds to the log of each relative frequency. They start with the weights of
    `phrase-probability`, so the untuned model has the paper's doubled counts. The third, `syntactic`, counts
    the output's syntactic phrases: those that were a subtree somewhere in training. `explain` lists them.
    Translating needs no trees.

    factor: What a syntactic occurrence counts as. At 1, with `literal`, the feature only reports.
    literal: Give just the logs of the new relative frequencies, to take the place of `phrase-probability`.
        Tuning then can't undo the doubling or add to it.
    """

    needs = ("phrase pairs", TREES)

    factor: float = attrs.field(default=2.0, validator=[attrs.validators.ge(1e-6), attrs.validators.le(1e6)])
    literal: bool = False

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(DIRECTIONS, 0.2) | ({} if self.literal else {"syntactic": 0.0})

    def train(self, training: Training) -> Learned:
        phrases, table, workers = training.phrases, training.phrases.table, training.workers
        labels = [are_syntactic(found, workers).view(np.uint8)[:, None] for found in phrases.occurrences]
        counts = np.zeros((len(table), 2), np.float32)
        for rows, tallies in phrases.tally(labels, 2, lambda *tallied: tallied, workers):
            counts[rows.start : rows.stop] = tallies
        others, syntactic = counts.T
        scores = _log_frequencies(table, others + self.factor * syntactic)
        if not self.literal:
            scores = np.column_stack([scores - _log_frequencies(table, table.counts), syntactic > 0])
        return {PAIR_SCORES: scores, "syntactic": syntactic > 0}

    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        pairs = batch.options.pair[options]
        syntactic = pairs[batch.gather(learned["syntactic"])[pairs]].tolist()
        lines = [f"{' '.join(batch.sources[pair])} → {' '.join(batch.targets[pair])}" for pair in syntactic]
        return [*lines, f"{len(syntactic)} of {len(pairs)} phrases are syntactic"]


def _log_frequencies(table: PhraseTable, counts: Array) -> Array:
    """A column for each of the `DIRECTIONS`."""
    givens = table.target, table.source
    return np.column_stack([floored_log(counts / np.bincount(given, counts)[given]) for given in givens])
