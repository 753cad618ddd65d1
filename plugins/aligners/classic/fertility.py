"""How many words each given word generates, and how many the empty word does.

Both are kept as gains: the factor by which one more word changes an alignment's probability. What the models
rule out gets a tiny gain in place of 0. So climbing repairs a start that is impossible, and a pair with no
possible alignment still has a finite score.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Ragged, Text, kernel
from phraseloom.plugins.aligners.classic.cepts import NOBODY, Cepts, open_cepts
from phraseloom.plugins.aligners.classic.grids import Grid, Grids, grid_of

MOST = 9
"""The highest fertility."""
_FREQUENT = 4000
"""How many words have a distribution of their own. The others share row 0."""
_PRIOR = 64.0
_IMPOSSIBLE = 1e-12


class Fertility(NamedTuple):
    rows: Array  # int32[words + 1]
    gains: (
        Array  # float64[row, fertility]: column 0 is the probability of none, and the last is for any excess
    )
    insertion: float  # the probability that the empty word adds a word after each of the others

    @classmethod
    def of(cls, rows: Array, probabilities: Array, insertion: float) -> Fertility:
        """A cept's words can come in any order, so fertility `n` has a factor of `n!`."""
        gains = np.full((len(probabilities), MOST + 2), _IMPOSSIBLE)
        gains[:, 0] = probabilities[:, 0]
        gains[:, 1:-1] = np.arange(1, MOST + 1) * probabilities[:, 1:] / probabilities[:, :-1]
        return cls(rows, gains, insertion)


def fertility_rows(text: Text) -> Array:
    """The row of each word in a table of fertilities, and last that of unseen words."""
    frequent = np.argsort(-text.frequencies(), kind="stable")[:_FREQUENT]
    rows = np.zeros(len(text.vocabulary) + 1, np.int32)
    rows[frequent] = np.arange(len(frequent)) + 1
    return rows


def estimate_fertilities(counts: Array) -> Array:
    """Probabilities from counts, drawn toward those of all words."""
    counts = counts.clip(min=0)
    usual = counts.sum(0) + 0.1 ** np.arange(MOST + 1)
    counts += _PRIOR * usual / usual.sum()
    probabilities: Array = counts / counts.sum(1, keepdims=True)
    return probabilities


@kernel(inline=True)
def _row(rows: Array, word: Int) -> Int:
    return np.uint32(rows[np.uint64(min(word, len(rows) - 1))])


@kernel(inline=True)
def gain(fertility: Fertility, grid: Grid, i: Int, size: Int) -> float:
    """The factor for growing cept `i` from `size - 1` words to `size`."""
    if i < len(grid.given):
        return float(fertility.gains[_row(fertility.rows, grid.given[i]), min(size, MOST + 1)])
    others, odds = len(grid.generated) - size, fertility.insertion / (1 - fertility.insertion) ** 2
    if size > others:
        return _IMPOSSIBLE
    return float(odds * (others - size + 2) * (others - size + 1) / ((others + 1) * size))


@kernel
def log_fertilities(fertility: Fertility, grid: Grid, cepts: Cepts) -> float:
    """The log of all that an alignment's probability owes to the sizes of its cepts."""
    total = len(grid.generated) * math.log(1 - fertility.insertion)
    for i in range(len(grid.given) + 1):
        for size in range(i == len(grid.given), cepts.sizes[i] + 1):
            total += math.log(gain(fertility, grid, i, size))
    return total


def count_fertilities(rows: Array, grids: Grids, neighbours: Ragged | None) -> Array:
    """The expected number of each fertility: in neighbourhoods, or else with each link independent."""
    counts = np.zeros((rows.max() + 1, MOST + 1))
    if neighbours is None:
        _count_independent(rows, grids, np.empty(MOST + 1), counts)
    else:
        _count_neighbours(rows, grids, neighbours, Cepts.room_for(grids), counts)
    return counts


@kernel
def _count_independent(rows: Array, grids: Grids, product: Array, counts: Array) -> None:
    """The counts are the coefficients of the product of `1 - p + p x` over a word's posteriors `p`."""
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        for i in range(len(grid.given)):
            for size in range(MOST + 1):
                product[size] = size == 0
            for j in range(len(grid.generated)):
                posterior = grid.cells[j, i]
                if posterior > 1e-4:
                    for size in range(MOST, 0, -1):
                        product[size] += posterior * (product[size - 1] - product[size])
                    product[0] *= 1 - posterior
            for size in range(MOST + 1):
                counts[_row(rows, grid.given[i]), size] += product[size]


@kernel
def _count_neighbours(rows: Array, grids: Grids, neighbours: Ragged, cepts: Cepts, counts: Array) -> None:
    """Count the centre's fertilities in full. Each move then shifts its weight in the two that it changes."""
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        open_cepts(cepts, grid)
        for i in range(len(grid.given)):
            counts[_row(rows, grid.given[i]), min(cepts.sizes[i], MOST)] += 1
        for near in neighbours.values[neighbours.offsets[pair] : neighbours.offsets[pair + 1]]:
            for i, step in (grid.links[near.word], -1), (near.link, 1):
                if near.partner == NOBODY and i < len(grid.given):
                    row = counts[_row(rows, grid.given[i])]
                    row[min(cepts.sizes[i], MOST)] -= near.weight
                    row[min(cepts.sizes[i] + step, MOST)] += near.weight
