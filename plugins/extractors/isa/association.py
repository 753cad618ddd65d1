"""How strongly words go together. Zhang's formula is not known to us, so those here are phraseloom's own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Literal

import attrs
import numpy as np

from phraseloom.api import Array, Corpus, Links, Ragged, Text, Training
from phraseloom.plugins.aligners.lexicon import Counts, add_counts, count_links, prior_counts
from phraseloom.plugins.association import log_likelihood_ratio
from phraseloom.plugins.extractors.meetings import Grids, Measure, PairValues, grid_shards
from phraseloom.plugins.extractors.rectangles import Cuts, cut
from phraseloom.plugins.extractors.tiles import block_links


def weighted_pmi(both: Array, first: Array, second: Array, total: float) -> Array:
    """Pointwise mutual information in bits, times the probability of meeting. 0 unless the words attract."""
    weighted: Array = both / total * np.log2(both * total / (first * second)).clip(0)
    return weighted


_MEASURES: dict[str, Measure] = {"llr": log_likelihood_ratio, "pmi": weighted_pmi}


@attrs.frozen(kw_only=True)
class Associating:
    """What the plugins of integrated segmentation and alignment share.

    measure: The association of two words: their log-likelihood ratio (llr), or their pointwise mutual
        information times their probability of meeting (pmi).
    tension: By how much the log of an association falls from a pair's diagonal to its far corners.
    balance: Whether, to find rectangles, each cell is divided by the geometric mean of its row's sum and its
        column's, so that a word with many partners gives way.
    rounds: How often the association is measured again, counting only words that share a rectangle.
    threshold: The share of its seed that each cell of a rectangle must reach, where words are linked.
    max_side: The most words on either side of a rectangle.
    """

    measure: Literal["llr", "pmi"] = "llr"
    tension: float = attrs.field(default=1.5, validator=[attrs.validators.ge(0), attrs.validators.le(50)])
    balance: bool = True
    rounds: int = attrs.field(default=1, validator=attrs.validators.ge(0))
    threshold: float = attrs.field(default=0.7, validator=[attrs.validators.gt(0), attrs.validators.le(1)])
    max_side: int = attrs.field(default=4, validator=[attrs.validators.ge(1), attrs.validators.le(20)])

    def associate(self, training: Training) -> PairValues:
        """The association of each source word with each target word."""
        corpus, workers, priors = training.corpus, training.workers, training.priors
        # Each prior is a sentence pair of one word a side.
        known = Corpus(_append(corpus.source, priors.source), _append(corpus.target, priors.target))
        weights = np.concatenate([np.ones(len(corpus)), priors.counts])
        association = PairValues.measured(known, self._measure, workers, weights)
        for number in range(1, self.rounds + 1):
            label = f"Finding rectangles, round {number} of {self.rounds}"
            parts = workers.spread(partial(self._count, association, corpus), grid_shards(corpus), label)
            shared = PairValues.of(add_counts(chain(parts, [prior_counts(training)])))
            association = self._remeasure(shared, known, weights)
        return association

    def grids(self, association: PairValues, corpus: Corpus) -> Grids:
        """The association matrix of each pair."""
        return association.grids(corpus).slanted(self.tension)

    def cut(self, grids: Grids, thresholds: Sequence[float]) -> Cuts:
        """The rectangles at each of some ascending thresholds."""
        return cut(grids.balanced() if self.balance else grids, thresholds, self.max_side)

    def link(self, grids: Grids) -> Links:
        """All the cells of the rectangles at `threshold`."""
        return block_links(self.cut(grids, [self.threshold]).rectangles.values, len(grids.widths))

    def _measure(self, both: Array, first: Array, second: Array, total: float) -> Array:
        """One more pair, an empty one, lets words attract that are in every other."""
        return _MEASURES[self.measure](both, first, second, total + 1)

    def _count(self, association: PairValues, corpus: Corpus, shard: range) -> Counts:
        some = corpus.take(shard)
        return count_links(some, self.link(self.grids(association, some)))

    def _remeasure(self, shared: PairValues, corpus: Corpus, weights: Array) -> PairValues:
        """The events are now tokens, not sentence pairs."""
        source, target = (
            np.bincount(text.ids.values, np.repeat(weights, text.lengths))
            for text in (corpus.source, corpus.target)
        )
        first, second = source[shared.targets.owners], target[shared.targets.values]
        both = np.minimum(shared.values, np.minimum(first, second))
        values = self._measure(both, first, second, source.sum() + target.sum())
        return PairValues(shared.targets, values.astype(np.float32))


def _append(text: Text, words: Array) -> Text:
    return Text(Ragged.concatenate([text.ids, Ragged(words, np.arange(len(words) + 1))]), text.vocabulary)
