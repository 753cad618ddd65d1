"""A shard as one direction's model sees it: a dense matrix for each pair, and nothing of the table.

Given word `i` generates word `j` of the other sentence. A model finds translation probabilities in the grids,
and leaves posteriors in their place.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Alignment, Array, Corpus, Int, Ragged, kernel, prefetch
from phraseloom.plugins.aligners.classic.table import FLOOR, FORWARD, REVERSE, Table
from phraseloom.plugins.aligners.posteriors import Posteriors

_LEAST_CANDIDATE = 0.025
_AHEAD = np.uint64(48)
"""How many cells ahead an entry is fetched."""


class Grids(NamedTuple):
    """Some pairs in one direction."""

    given: Ragged  # int32 words
    generated: Ragged
    cells: Ragged  # float32: a matrix [j, i] for each pair
    nulls: Array  # float32[generated tokens]: the empty word's column of those matrices
    links: Array  # int16[generated tokens]: the best `i`. The empty word comes after the given ones.
    scores: Array  # float32[pairs]: log likelihoods


class Grid(NamedTuple):
    """One pair of `Grids`, as views."""

    given: Array
    generated: Array
    cells: Array  # [j, i]
    nulls: Array
    links: Array


@kernel
def grid_of(grids: Grids, pair: Int) -> Grid:
    given, generated, cells, nulls, links, _ = grids
    start, stop = generated.offsets[pair], generated.offsets[pair + 1]
    words = given.values[given.offsets[pair] : given.offsets[pair + 1]]
    matrix = cells.values[cells.offsets[pair] : cells.offsets[pair + 1]].reshape(stop - start, len(words))
    return Grid(words, generated.values[start:stop], matrix, nulls[start:stop], links[start:stop])


def look_up(table: Table, corpus: Corpus, entries: Ragged) -> tuple[Grids, Grids]:
    """Both directions of some pairs, whose cells have these entries."""

    def empty(given: Ragged, generated: Ragged, nulls: Array) -> Grids:
        cells = Ragged(np.empty(len(entries.values), np.float32), entries.offsets)
        links, scores = np.empty(len(generated.values), POSITION), np.zeros(len(corpus), np.float32)
        return Grids(given, generated, cells, nulls.take(generated.values, mode="clip"), links, scores)

    forward = empty(corpus.source.ids, corpus.target.ids, table.target_nulls)
    reverse = empty(corpus.target.ids, corpus.source.ids, table.source_nulls)
    _gather(table.probabilities, entries.values, forward, reverse)
    return forward, reverse


@kernel
def _gather(probabilities: Array, entries: Array, forward: Grids, reverse: Grids) -> None:
    last = np.uint64(len(entries) - 1)
    for pair in range(len(forward.scores)):
        grid, cell = grid_of(forward, pair), np.uint64(forward.cells.offsets[pair])
        for i in range(len(grid.given)):
            for j in range(len(grid.generated)):
                prefetch(probabilities, 2 * np.int64(entries[min(cell + _AHEAD, last)]))
                entry = entries[cell]
                grid.cells[j, i] = probabilities[entry, FORWARD]
                reverse.cells.values[cell] = probabilities[entry, REVERSE]
                cell += np.uint64(1)


@kernel
def add_posteriors(counts: Array, entries: Array, forward: Grids, reverse: Grids) -> None:
    """Add each cell to the counts of its entry."""
    last = np.uint64(len(entries) - 1)
    for pair in range(len(forward.scores)):
        grid, cell = grid_of(forward, pair), np.uint64(forward.cells.offsets[pair])
        for i in range(len(grid.given)):
            for j in range(len(grid.generated)):
                prefetch(counts, 2 * np.int64(entries[min(cell + _AHEAD, last)]))
                entry = entries[cell]
                counts[entry, FORWARD] += grid.cells[j, i]
                counts[entry, REVERSE] += reverse.cells.values[cell]
                cell += np.uint64(1)


@kernel(fastmath=True)
def normalise(grids: Grids) -> None:
    """The posteriors and likelihood of a model in which each word picks its link by itself."""
    for pair in range(len(grids.scores)):
        grid, likelihood = grid_of(grids, pair), 0.0
        for j in range(len(grid.generated)):
            row, total = grid.cells[j], grid.nulls[j]
            for i in range(len(row)):
                total += row[i]
            for i in range(len(row)):
                row[i] /= total
            grid.nulls[j] /= total
            likelihood += math.log(total)
        grids.scores[pair] = likelihood


@kernel
def pick_links(grids: Grids) -> None:
    """Give each word its likeliest link."""
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        for j in range(len(grid.generated)):
            row = grid.cells[j]
            link, best = len(row), grid.nulls[j]
            for i in range(len(row)):
                if row[i] > best:
                    link, best = i, row[i]
            grid.links[j] = link


def alignment_of(forward: Grids, reverse: Grids) -> Alignment:
    """Each direction's links, and candidates that are scored by the mean of the two posteriors."""
    found = Posteriors.empty(len(forward.scores), len(forward.cells.values))
    _list_cells(forward, reverse, found)
    found = found.trimmed()
    scores = (forward.scores / forward.generated.lengths + reverse.scores / reverse.generated.lengths) / 2
    links = (found.links(found.cells[column], 0) for column in ("forward", "reverse", "score"))
    return Alignment(next(links), next(links), next(links), scores.astype(np.float32))


@kernel
def _list_cells(forward: Grids, reverse: Grids, found: Posteriors) -> None:
    """A direction's posterior is listed only for its links."""
    size = 0
    for pair in range(len(forward.scores)):
        there, back = grid_of(forward, pair), grid_of(reverse, pair)
        for i in range(len(there.given)):
            row = back.cells[i]
            for j in range(len(row)):
                first, second = there.cells[j, i], row[j]
                if first + second > 2 * _LEAST_CANDIDATE or there.links[j] == i or back.links[i] == j:
                    cell = found.cells[size]
                    first, second = min(max(first, FLOOR), 1.0), min(max(second, FLOOR), 1.0)
                    cell.source, cell.target, cell.score = i, j, (first + second) / 2
                    cell.forward, cell.reverse = first * (there.links[j] == i), second * (back.links[i] == j)
                    size += 1
        found.offsets[pair + 1] = size
