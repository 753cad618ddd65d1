"""The model of fast_align: Model 2 with one parameter, for how closely links keep to the diagonal."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from phraseloom.api import Array, Float, kernel
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Model, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.grids import Grids, grid_of, normalise
from phraseloom.plugins.aligners.classic.table import Smoothing

_NULL = 0.08
_TENSIONS = (0.1, 14.0)


@attrs.frozen(eq=False)
class DiagonalModel(Model):
    """A link weighs `exp(-tension * distance)`, where that is between its words' relative positions."""

    title = "Diagonal model"
    smoothing = Smoothing(each=0.01, variational=True)

    tension: float = 4.0

    def infer(self, grids: Grids) -> Array:
        moments = np.empty((len(grids.nulls), 2), np.float32)
        _weigh(grids, self.tension, np.empty((2, grids.given.lengths.max(initial=0)), np.float32), moments)
        normalise(grids)
        return moments

    def count(self, grids: Grids, inferred: Array) -> Tallies:
        """The first two derivatives of the expected log likelihood, with respect to the tension."""
        mean, variance = (inferred * (1 - grids.nulls[:, None])).sum(0, dtype=np.float64)
        return [np.array([mean - _total_distance(grids), -variance])]

    def maximise(self, tallies: Tallies) -> Self:
        """One step of Newton's method. With only one-word sentences there is no curvature, nor any slope."""
        slope, curvature = tallies[0]
        tension = self.tension - slope / min(curvature, -1e-3)
        return attrs.evolve(self, tension=float(np.clip(tension, *_TENSIONS)))


@kernel(fastmath=True)
def _weigh(grids: Grids, tension: float, powers: Array, moments: Array) -> None:
    """Multiply by the prior, and note the mean and variance of each word's distance under it."""
    rising, falling = powers[0], powers[1]
    for pair in range(len(grids.scores)):
        grid, start = grid_of(grids, pair), grids.generated.offsets[pair]
        step = np.float32(1 / len(grid.given))
        for i in range(len(grid.given)):
            rising[i] = math.exp(np.float32(tension * (i + 1) * step))
            falling[i] = 1 / rising[i]
        for j in range(len(grid.generated)):
            row, place = grid.cells[j], np.float32((j + 1) / len(grid.generated))
            up = math.exp(np.float32(tension) * place)
            down = np.float32(1) / up
            mass = mean = square = np.float32(0)
            for i in range(len(row)):
                weight = min(rising[i] * down, falling[i] * up)
                distance = abs(np.float32(i + 1) * step - place)
                row[i] *= weight
                mass, mean, square = (
                    mass + weight,
                    mean + weight * distance,
                    square + weight * distance * distance,
                )
            for i in range(len(row)):
                row[i] *= np.float32(1 - _NULL) / mass
            grid.nulls[j] *= _NULL
            moments[start + j, 0], moments[start + j, 1] = mean / mass, square / mass - (mean / mass) ** 2


@kernel(fastmath=True)
def _total_distance(grids: Grids) -> Float:
    """The sum of each link's distance times its posterior."""
    total: Float = 0.0
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        step = np.float32(1 / len(grid.given))
        for j in range(len(grid.generated)):
            row, place, mean = grid.cells[j], np.float32((j + 1) / len(grid.generated)), np.float32(0)
            for i in range(len(row)):
                mean += row[i] * abs(np.float32(i + 1) * step - place)
            total += mean
    return total


@attrs.frozen(kw_only=True)
class Diagonal(ClassicAligner):
    """The model of `fast_align -d -o -v`, which favours links near the diagonal (Dyer et al. 2013).

    It learns how strongly to favour them, and estimates translation probabilities by variational Bayes.

    rounds: Rounds of training. fast_align counts the final linking too, so this is one less than its -I.
    """

    model = DiagonalModel

    rounds: int = rounds_option(4)

    def fit(self, em: Em) -> Sequence[DiagonalModel]:
        return em.train([DiagonalModel()] * 2, self.rounds)
