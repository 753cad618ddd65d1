"""From the association of words to the probability of a phrase."""

from __future__ import annotations

import math
from typing import Literal

import attrs
import numpy as np

from phraseloom.api import (
    BOX,
    PAIR_SCORES,
    Array,
    Corpus,
    Feature,
    Learned,
    Occurrences,
    Phrases,
    PhraseTable,
    Ragged,
    Records,
    Training,
    Workers,
    gather,
    kernel,
)
from phraseloom.plugins.extractors.isa.association import Associating
from phraseloom.plugins.extractors.meetings import Grids, PairValues, cell, grid_of, grid_shards
from phraseloom.plugins.extractors.tiles import of_shard
from phraseloom.plugins.features.phrase_probability import DIRECTIONS

FLOOR = 1e-7
"""The least that a word contributes to its phrase's probability."""
_LABEL = "Converting associations"


@attrs.frozen(kw_only=True)
class IsaProbability(Associating, Feature):
    """The log probability of each phrase given the other, from the association of their words.

    It is the product over a phrase's words of their mean probability given each word of the other. It scores
    any extractor's pairs. The formulas are phraseloom's reconstruction of Zhang's two conversions.

    conversion: A word's probability is its share of the other word's association with the whole vocabulary
        (ibm1), or with the sentence in which the pair occurs (context).
    """

    conversion: Literal["ibm1", "context"] = "ibm1"
    rounds: int = attrs.field(default=0, validator=attrs.validators.ge(0))

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(DIRECTIONS, 0.1)

    def train(self, training: Training) -> Learned:
        convert = self._over_vocabulary if self.conversion == "ibm1" else self._over_occurrences
        return {PAIR_SCORES: convert(self.associate(training), training.phrases, training.workers)}

    def _over_vocabulary(self, association: PairValues, phrases: Phrases, workers: Workers) -> Array:
        source, target = (
            np.bincount(words, association.values, len(text.vocabulary))
            for words, text in zip(association.pairs, (phrases.table.sources, phrases.table.targets))
        )
        parts = phrases.map(
            lambda _, piece: over_vocabulary(association, (source, target), piece), workers, _LABEL
        )
        return gather(parts)

    def _over_occurrences(self, association: PairValues, phrases: Phrases, workers: Workers) -> Array:
        """The mean of each row's probabilities in context, by the counts of its occurrences."""
        totals, sums = np.zeros(len(phrases.table)), np.zeros((2, len(phrases.table)))
        for found, rows in zip(phrases.occurrences, phrases.rows):
            counts = np.ones(len(rows)) if found.counts is None else found.counts
            totals += np.bincount(rows, counts, len(totals))
            for total, logs in zip(sums, self._in_context(association, found, workers).T):
                total += np.bincount(rows, np.exp(logs, dtype=np.float64) * counts, len(totals))
        means = np.maximum(sums / np.maximum(totals, FLOOR), np.finfo(np.float64).tiny)
        return np.array(np.log(means).T, np.float32)

    def _in_context(self, association: PairValues, found: Occurrences, workers: Workers) -> Array:
        def convert(shard: range) -> Array:
            return in_context(self.grids(association, found.corpus.take(shard)), of_shard(found.boxes, shard))

        return gather(workers.map(convert, grid_shards(found.corpus), _LABEL))


def over_vocabulary(association: PairValues, totals: tuple[Array, Array], table: PhraseTable) -> Array:
    """float32[rows, 2]: the log probabilities of each pair's source and of its target, in IBM 1's style.

    `totals` are the sums of each source word's associations, and of each target word's.
    """
    pairs = Corpus(table.sources.take(table.source), table.targets.take(table.target))
    boxes = np.zeros(len(pairs), BOX)
    boxes["sentence"] = np.arange(len(pairs))
    boxes["source_end"], boxes["target_end"] = pairs.source.lengths, pairs.target.lengths
    of_tokens = totals[0][pairs.source.ids.values], totals[1][pairs.target.ids.values]
    return _convert(association.grids(pairs), boxes, *of_tokens)


def in_context(grids: Grids, boxes: Array) -> Array:
    """The same for some boxes, with each association as a share of its column or its row."""
    return _convert(grids, boxes, *grids.totals())


def _convert(grids: Grids, boxes: Array, source_totals: Array, target_totals: Array) -> Array:
    """The totals are those that divide the cells of each source token, and of each target token."""
    source, target = (
        Ragged.from_lengths(np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0), lengths)
        for totals, lengths in ((source_totals, grids.heights), (target_totals, grids.widths))
    )
    logs = np.empty((len(boxes), 2), np.float32)
    _multiply(grids, boxes, source, target, logs)
    return logs


@kernel
def _multiply(grids: Grids, boxes: Records, source: Ragged, target: Ragged, logs: Array) -> None:
    for index in range(len(boxes)):
        box = boxes[index]
        grid, of_source, of_target = grid_of(grids, box.sentence), 0.0, 0.0
        rows, columns = range(box.source_start, box.source_end), range(box.target_start, box.target_end)
        source_scales = source.values[source.offsets[box.sentence] :]
        target_scales = target.values[target.offsets[box.sentence] :]
        for i in rows:
            total = 0.0
            for j in columns:
                total += cell(grid, i, j) * target_scales[j]
            of_source += math.log(max(total / max(len(columns), 1), FLOOR))
        for j in columns:
            total = 0.0
            for i in rows:
                total += cell(grid, i, j) * source_scales[i]
            of_target += math.log(max(total / len(rows), FLOOR))
        logs[index, 0], logs[index, 1] = of_source, of_target
