"""Expectation-maximisation for the aligners that count only the links they believe in.

The classic models count every cell of every pair, and so have a driver of their own, in `classic.em`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from phraseloom.api import Alignment, Array, Corpus, Links, Training, gather, shards
from phraseloom.plugins.aligners.lexicon import Counts, CountSum, count_links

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
        self._corpus, self._workers = training.corpus, training.workers
        self.shards = shards(self._corpus.source.lengths * self._corpus.target.lengths, _SHARD_CELLS)
        self._links: dict[range, Links] = {}

    def count(self, expect: Expect, label: str, stride: int = 1) -> tuple[Counts, Array]:
        """One round: the expected links between each two words, and the model's other counts."""
        corpus, chosen = self._corpus, self.shards[stride // 2 :: stride]
        total, others = CountSum(), np.zeros(())

        def work(shard: tuple[range, Links | None]) -> tuple[Links, Counts, Array]:
            some = corpus.take(shard[0])
            links, other = expect(some, shard[1])
            return links, count_links(some, links), other

        def add_up() -> Iterator[Links]:
            nonlocal others
            tasks = [(rows, self._links.pop(rows, None)) for rows in chosen]
            for links, counts, other in self._workers.spread(work, tasks, label):
                total.add(counts)
                others = others + other.astype(np.float64)
                yield links

        links, start = gather(add_up()), 0
        for rows in chosen:
            self._links[rows], start = links.take(range(start, start + len(rows))), start + len(rows)
        return total.result(), others

    def finish(self, align: Callable[[Corpus], Alignment]) -> Alignment:
        """Align the corpus with the trained model."""
        corpus, self._links = self._corpus, {}
        return gather(
            self._workers.spread(lambda rows: align(corpus.take(rows)), self.shards, "Linking words")
        )
