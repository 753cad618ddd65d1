"""Values for pairs of words or phrases, worked out from the sentence pairs in which they meet."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import Array, Corpus, Float, Int, Links, Ragged, Workers, kernel, shards
from phraseloom.plugins.aligners.lexicon import Counts, holders

Measure: TypeAlias = Callable[[Array, Array, Array, float], Array]
"""Values for pairs of words, from how many sentence pairs hold both, the first, the second, and anything."""

_SHARD_CELLS = 2e5


class PairValues(NamedTuple):
    """A sparse matrix that kernels can read, with a row for each source item."""

    targets: Ragged  # int32: those of each source, ascending
    values: Array  # float32, beside `targets.values`

    @classmethod
    def of(cls, matrix: Counts) -> PairValues:
        matrix.eliminate_zeros()
        matrix.sort_indices()
        targets = Ragged(matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))
        return cls(targets, matrix.data.astype(np.float32))

    @classmethod
    def measured(
        cls, corpus: Corpus, measure: Measure, workers: Workers, weights: Array | None = None
    ) -> PairValues:
        """Measure each two words that meet, and drop zeros. A sentence pair counts once, or as its weight."""
        weights = np.ones(len(corpus)) if weights is None else weights
        source, target = workers.map(holders, [corpus.source, corpus.target])
        source_counts, target_counts = np.asarray(source @ weights), np.asarray(target @ weights)
        total = float(weights.sum())
        source.data = weights.astype(np.float32)[source.indices]
        target = target.T.tocsr()

        def count(words: range) -> PairValues:
            met = source[words.start : words.stop] @ target
            firsts = np.repeat(source_counts[words.start : words.stop], np.diff(met.indptr))
            met.data = measure(met.data.astype(np.float64), firsts, target_counts[met.indices], total)
            return cls.of(met)

        costs = source.astype(np.bool_) @ np.diff(target.indptr)
        targets, values = zip(*workers.map(count, shards(costs, 2e6), "Pairing words"))
        return cls(Ragged.concatenate(targets), np.concatenate(values))

    @property
    def pairs(self) -> tuple[Array, Array]:
        """The source and the target of each value."""
        return self.targets.owners, self.targets.values

    def keep(self, wanted: Array) -> PairValues:
        return PairValues(self.targets.keep(wanted), self.values[wanted])

    def grids(self, corpus: Corpus) -> Grids:
        """The values of each sentence pair's words."""
        heights, widths = corpus.source.lengths, corpus.target.lengths
        cells = Ragged.from_lengths(np.empty(heights @ widths, np.float32), heights * widths)
        grids = Grids(cells, heights, widths)
        _fill(self, corpus.source.ids, corpus.target.ids, grids.cells.values)
        return grids


class Grids(NamedTuple):
    """A matrix for each of some sentence pairs, with a row for each source word."""

    cells: Ragged  # float32
    heights: Array  # int64[pairs]: the length of the source
    widths: Array  # int64[pairs]: that of the target

    def slanted(self, tension: float) -> Grids:
        """A copy whose logs fall by `tension` from each grid's diagonal to its far corners."""
        cells = np.empty_like(self.cells.values)
        _slant(self, float(tension), cells)
        return self._replace(cells=Ragged(cells, self.cells.offsets))

    def balanced(self) -> Grids:
        """A copy with each cell divided by the geometric mean of its row's sum and its column's."""
        rows, columns = (totals.clip(np.finfo(np.float32).tiny) ** -0.5 for totals in self.totals())
        cells = np.empty_like(self.cells.values)
        _scale(self, rows, columns, cells)
        return self._replace(cells=Ragged(cells, self.cells.offsets))

    def at(self, links: Links) -> Array:
        """The cell of each link."""
        pairs = Ragged(links.source, links.offsets).owners
        values: Array = self.cells.values[
            self.cells.offsets[pairs] + links.source * self.widths[pairs] + links.target
        ]
        return values

    def totals(self) -> tuple[Array, Array]:
        """The sum of each row of each grid, and that of each column."""
        rows, columns = np.zeros(self.heights.sum()), np.zeros(self.widths.sum())
        _add_cells(self, rows, columns)
        return rows, columns


class Grid(NamedTuple):
    """One of `Grids`."""

    cells: Array
    height: Int
    width: Int


def grid_shards(corpus: Corpus) -> list[range]:
    """Runs of pairs whose grids fit a processor's cache."""
    return shards(corpus.source.lengths * corpus.target.lengths, _SHARD_CELLS)


@kernel(inline=True)
def grid_of(grids: Grids, pair: Int) -> Grid:
    cells = grids.cells.values[grids.cells.offsets[pair] : grids.cells.offsets[pair + 1]]
    return Grid(cells, grids.heights[pair], grids.widths[pair])


@kernel(inline=True)
def cell(grid: Grid, source: Int, target: Int) -> Float:
    return grid.cells[np.uint64(source * grid.width + target)]


@kernel(inline=True)
def look_up(table: PairValues, source: Int, target: Int) -> Float:
    """The value of a pair, or 0. Either number may be past those that the table knows."""
    targets, offsets = table.targets
    if source >= len(offsets) - 1:
        return np.float32(0)
    entry = offsets[np.uint64(source)]
    size = offsets[np.uint64(source + 1)] - entry
    while size > 1:
        half = size >> 1
        entry += half * (targets[np.uint64(entry + half)] <= target)
        size -= half
    return table.values[np.uint64(entry)] if size and targets[np.uint64(entry)] == target else np.float32(0)


@kernel
def _fill(table: PairValues, source: Ragged, target: Ragged, cells: Array) -> None:
    place = 0
    for pair in range(len(source.offsets) - 1):
        for word in source.values[source.offsets[pair] : source.offsets[pair + 1]]:
            for other in target.values[target.offsets[pair] : target.offsets[pair + 1]]:
                cells[np.uint64(place)] = look_up(table, word, other)
                place += 1


@kernel
def _slant(grids: Grids, tension: float, cells: Array) -> None:
    place = 0
    for pair in range(len(grids.widths)):
        grid = grid_of(grids, pair)
        step = math.exp(-tension / grid.width)
        for i in range(grid.height):
            factor = math.exp(tension * ((i + 0.5) / grid.height - 0.5 / grid.width))
            for j in range(grid.width):
                cells[np.uint64(place)] = cell(grid, i, j) * min(factor, 1 / factor)
                factor *= step
                place += 1


@kernel
def _add_cells(grids: Grids, rows: Array, columns: Array) -> None:
    for pair in range(len(grids.widths)):
        grid = grid_of(grids, pair)
        for i in range(grid.height):
            for j in range(grid.width):
                rows[i] += cell(grid, i, j)
                columns[j] += cell(grid, i, j)
        rows, columns = rows[grid.height :], columns[grid.width :]


@kernel
def _scale(grids: Grids, rows: Array, columns: Array, cells: Array) -> None:
    for pair in range(len(grids.widths)):
        grid = grid_of(grids, pair)
        for i in range(grid.height):
            for j in range(grid.width):
                cells[np.uint64(i * grid.width + j)] = cell(grid, i, j) * rows[i] * columns[j]
        rows, columns, cells = rows[grid.height :], columns[grid.width :], cells[len(grid.cells) :]
