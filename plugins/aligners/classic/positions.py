"""Tables over the absolute positions of a link and the lengths of its sentences, for Models 2 and 3.

A table is indexed by `[given length - 1, generated length - 1, j, i]`, and its last column is the empty word.
A sentence of over `BINS` words is cut into that many bins, whose words share alike. So a table stays small,
and serves any length.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Ragged, kernel, runs
from phraseloom.plugins.aligners.classic.grids import Grids, grid_of

BINS = 16
SHAPE = (BINS, BINS, BINS, BINS + 1)


class Bins(NamedTuple):
    """For each token of a side."""

    numbers: Array  # uint8
    shares: Array  # float32: one over the number of words in its bin

    @classmethod
    def of(cls, sentences: Ragged) -> Bins:
        lengths = sentences.lengths
        places, lengths = runs(np.zeros_like(lengths), lengths).values, np.repeat(lengths, lengths)
        numbers = places * lengths.clip(max=BINS) // lengths
        bins = np.cumsum(np.diff(numbers, prepend=0).astype(bool) | (places == 0))
        return cls(numbers.astype(np.uint8), (1 / np.bincount(bins)[bins]).astype(np.float32))

    def whole(self) -> Bins:
        """For the side that a table is conditioned on, where each word gets all of its bin's probability."""
        return Bins(self.numbers, np.ones_like(self.shares))


def within_lengths() -> Array:
    """A table with ones for the links that its lengths allow, the empty word's included."""
    given, generated, j, i = np.ogrid[tuple(map(slice, SHAPE))]
    allowed: Array = (j <= generated) & ((i <= given) | (i == BINS))
    return allowed.astype(np.float64)


def shares(counts: Array, axis: int) -> Array:
    """Counts as float32 probabilities along an axis, or zeros where there are none."""
    totals = counts.sum(axis, keepdims=True)
    return np.divide(counts, np.where(totals > 0, totals, 1), dtype=np.float32)


@kernel
def weigh_positions(grids: Grids, table: Array, given: Bins, generated: Bins) -> None:
    """Multiply each cell by its probability in a table."""
    for pair in range(len(grids.scores)):
        grid, first, start = grid_of(grids, pair), grids.given.offsets[pair], grids.generated.offsets[pair]
        matrix = table[min(len(grid.given), BINS) - 1, min(len(grid.generated), BINS) - 1]
        numbers, parts = given.numbers[first:], given.shares[first:]
        for j in range(len(grid.generated)):
            row, part = matrix[generated.numbers[start + j]], generated.shares[start + j]
            for i in range(len(grid.given)):
                grid.cells[j, i] *= row[numbers[i]] * parts[i] * part
            grid.nulls[j] *= row[BINS]


def count_positions(grids: Grids) -> Array:
    """The sums of the posteriors, laid out as a table."""
    counts = np.zeros(SHAPE, np.float32)
    _count(grids, Bins.of(grids.given), Bins.of(grids.generated), counts)
    return counts


@kernel
def _count(grids: Grids, given: Bins, generated: Bins, counts: Array) -> None:
    for pair in range(len(grids.scores)):
        grid, start = grid_of(grids, pair), grids.generated.offsets[pair]
        matrix = counts[min(len(grid.given), BINS) - 1, min(len(grid.generated), BINS) - 1]
        numbers = given.numbers[grids.given.offsets[pair] :]
        for j in range(len(grid.generated)):
            row = matrix[generated.numbers[start + j]]
            for i in range(len(grid.given)):
                row[numbers[i]] += grid.cells[j, i]
            row[BINS] += grid.nulls[j]
