"""IBM Model 4: each cept is placed relative to the one before, by the classes of their words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from phraseloom.api import Array, Ragged, Text
from phraseloom.plugins.aligners.classic.climbing import climb
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.fertility import count_fertilities, estimate_fertilities
from phraseloom.plugins.aligners.classic.grids import Grids
from phraseloom.plugins.aligners.classic.ibm3 import UNTRAINED, FertilityModel, Ibm3
from phraseloom.plugins.aligners.classic.placement import CLASSES, Placement, count_offsets, estimate_offsets
from phraseloom.plugins.classes import induce_classes


@attrs.frozen(eq=False, kw_only=True)
class Model4(FertilityModel):
    """Offsets are counted in words."""

    title = "Model 4"

    given_classes: Array
    generated_classes: Array
    offsets: Array = UNTRAINED

    @property
    def placement(self) -> Placement:
        return Placement(self.offsets, self.given_classes, self.generated_classes)

    def check(self) -> None:
        super().check()
        self.placement.check()

    def search(self, grids: Grids) -> Ragged:
        return climb(grids, self.fertility, self.placement)

    def count(self, grids: Grids, inferred: Ragged) -> Tallies:
        return count_fertilities(self.rows, grids, inferred), count_offsets(self.placement, grids, inferred)

    def maximise(self, tallies: Tallies) -> Self:
        return attrs.evolve(
            self, fertilities=estimate_fertilities(tallies[0]), offsets=estimate_offsets(tallies[1])
        )


def _classes(text: Text) -> Array:
    return np.append(induce_classes(text, CLASSES), np.int32(CLASSES))


@attrs.frozen(kw_only=True)
class Ibm4(ClassicAligner):
    """IBM Model 4, the model of GIZA++: fertilities, and word order by induced classes (Brown et al. 1993).

    ibm1_rounds: Rounds of Model 1, which comes first.
    hmm_rounds: Rounds of the hidden Markov model, which comes next.
    ibm3_rounds: Rounds of Model 3, which comes after that.
    rounds: Rounds of Model 4.
    """

    model = Model4

    ibm1_rounds: int = rounds_option(5)
    hmm_rounds: int = rounds_option(5)
    ibm3_rounds: int = rounds_option(3)
    rounds: int = rounds_option(3)

    def fit(self, em: Em) -> Sequence[Model4]:
        teachers = Ibm3(
            ibm1_rounds=self.ibm1_rounds, hmm_rounds=self.hmm_rounds, rounds=self.ibm3_rounds
        ).fit(em)
        classes = list(em.workers.map(_classes, [em.corpus.source, em.corpus.target], "Finding word classes"))
        models = [
            Model4(jumps=last.jumps, rows=last.rows, given_classes=given, generated_classes=generated)
            for last, given, generated in zip(teachers, classes, reversed(classes))
        ]
        return em.train(models, self.rounds, teachers)
