"""Expectation-maximisation for the aligners that count only the links they believe in.

The classic models count every cell of every pair, and so have a driver of their own, in `classic.em`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from phraseloom.api import Alignment, Array, Corpus, Links, Training, shards
from phraseloom.plugins.aligners.lexicon import Counts, add_counts, count_links

Expect: TypeAlias = Callable[[Corpus, Links | None], tuple[Links, Array]]
"""The E step of a shard, given its links from the round before, if there was one. It returns links scored by
their expected counts, and an array of whatever else the model counts."""

_SHARD_CELLS = 1e6


class Em:
    """Runs a model's E steps. The M steps between them are the model's own.

    Only links that a model believes in are counted, so memory follows the number of words, not of cells.
    Shards are summed in a fixed order, which gives the same bytes for any number of workers.
    """

    def __init__(self, training: Training) -> None:
        corpus, self.workers = training.corpus, training.workers
        cells = corpus.source.lengths * corpus.target.lengths
        self.shards = [corpus.take(rows) for rows in shards(cells, _SHARD_CELLS)]
        self.links: list[Links | None] = [None] * len(self.shards)

    def count(self, expect: Expect, label: str, stride: int = 1) -> tuple[Counts, Array]:
        """One round: the expected links between each two words, and the model's other counts."""

        def work(shard: int) -> tuple[Counts, Array]:
            links, others = expect(self.shards[shard], self.links[shard])
            self.links[shard] = links
            return count_links(self.shards[shard], links), others

        chosen = range(stride // 2, len(self.shards), stride)
        counts, others = zip(*self.workers.map(work, chosen, label))
        return add_counts(counts, self.workers), sum(others[1:], others[0].astype(np.float64))

    def finish(self, align: Callable[[Corpus], Alignment]) -> Alignment:
        """Align the corpus with the trained model."""
        self.links = [None] * len(self.shards)
        return Alignment.concatenate(list(self.workers.map(align, self.shards, "Linking words")))
