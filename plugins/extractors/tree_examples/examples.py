"""The store of examples, and the counting that fills it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Learned, Ragged, number_keys

STORED_PART = np.dtype([("key", np.uint64), ("place", np.int16), ("width", np.int16), ("slot", np.int32)])
"""A slot or a phrase pair, as in `PART`. A pair has `width` source words. Its key mixes that with the hash of
its target words."""

VALUES = "target-given-source", "source-given-target", "rarity", "size", "target-fragment"
"""The log probability of each side given the other, 1 / the count, the square of the number of source words,
and the share of occurrences whose target side is a fragment of a tree."""


class Tally(NamedTuple):
    """Examples as they are counted, with an entry in each field for each."""

    key: Array  # uint64: a hash of the next two
    pattern: Array  # uint64: the source side's words and slots
    target: Array  # uint64: the target side's
    counts: Array
    connected: Array  # how much of the count is for fragments of the target tree
    surroundings: Array  # the union of the bits from `surroundings`
    parts: Ragged  # STORED_PART, in the order of the target

    def summed(self) -> Tally:
        """Each example once, with the parts of its first occurrence."""
        numbers, firsts = number_keys(self.key)
        hashes = (column[firsts] for column in (self.key, self.pattern, self.target))
        sums = (np.bincount(numbers, column) for column in (self.counts, self.connected))
        surroundings = self.surroundings[firsts]
        np.bitwise_or.at(surroundings, numbers, self.surroundings)
        return Tally._make([*hashes, *sums, surroundings, self.parts.take(firsts)])

    def stored(self, limit: int) -> Learned:
        """The `limit` commonest examples of each pattern, in order of pattern, with their `VALUES`."""
        backward = np.log(self.counts / self._totals(self.target))
        order = np.lexsort((-backward, -self.counts, self.pattern))
        patterns = self.pattern[order]
        order = order[np.arange(len(order)) - np.searchsorted(patterns, patterns) < limit]
        counts, parts = self.counts[order], self.parts.take(order)
        values = np.empty((len(order), len(VALUES)), np.float32)
        values[:, 0] = np.log(counts / self._totals(self.pattern)[order])
        values[:, 1] = backward[order]
        values[:, 2] = 1 / counts
        values[:, 3] = np.add.reduceat(parts.values["width"], parts.offsets[:-1]) ** 2
        values[:, 4] = self.connected[order] / counts
        return {
            "patterns": self.pattern[order],
            "surroundings": self.surroundings[order],
            "counts": counts.astype(np.int32),
            "values": values,
            "parts": parts,
        }

    def _totals(self, side: Array) -> Array:
        numbers = number_keys(side)[0]
        return np.bincount(numbers, self.counts)[numbers]
