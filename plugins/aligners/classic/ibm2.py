"""IBM Model 2: a link's probability depends on the positions of its words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from phraseloom.api import Array, check_array
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Model, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.grids import Grids, normalise
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.aligners.classic.positions import (
    SHAPE,
    Bins,
    count_positions,
    shares,
    weigh_positions,
    within_lengths,
)

_LEAST_COUNT = 1e-6
"""Added to every count, which leaves unseen lengths uniform."""


@attrs.frozen(eq=False)
class Model2(Model):
    """Each generated position has a distribution over the given ones."""

    title = "Model 2"

    positions: Array = attrs.Factory(lambda: shares(within_lengths(), axis=-1))

    def check(self) -> None:
        check_array(self.positions, np.float32, *SHAPE)

    def infer(self, grids: Grids) -> None:
        weigh_positions(grids, self.positions, Bins.of(grids.given), Bins.of(grids.generated).whole())
        normalise(grids)

    def count(self, grids: Grids, inferred: None) -> Tallies:
        return [count_positions(grids)]

    def maximise(self, tallies: Tallies) -> Self:
        return attrs.evolve(self, positions=shares(tallies[0] + _LEAST_COUNT * within_lengths(), axis=-1))


@attrs.frozen(kw_only=True)
class Ibm2(ClassicAligner):
    """IBM Model 2, which adds to Model 1 a table of which positions tend to be linked.

    In a sentence of over 16 words, neighbouring positions share their entries.

    ibm1_rounds: Rounds of Model 1, which comes first.
    rounds: Rounds of Model 2.
    """

    model = Model2

    ibm1_rounds: int = rounds_option(5)
    rounds: int = rounds_option(5)

    def fit(self, em: Em) -> Sequence[Model2]:
        Ibm1(rounds=self.ibm1_rounds).fit(em)
        return em.train([Model2()] * 2, self.rounds)
