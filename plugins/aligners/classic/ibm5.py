"""IBM Model 5: like Model 4, but words are only ever placed in vacant positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import attrs

from phraseloom.api import Array, Ragged
from phraseloom.plugins.aligners.classic.climbing import rescore
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.grids import Grids
from phraseloom.plugins.aligners.classic.ibm3 import UNTRAINED
from phraseloom.plugins.aligners.classic.ibm4 import Ibm4, Model4
from phraseloom.plugins.aligners.classic.placement import Placement, count_offsets, estimate_offsets


@attrs.frozen(eq=False, kw_only=True)
class Model5(Model4):
    """One change alters the vacancies of many cepts, so Model 4 climbs and this model rescores."""

    title = "Model 5"

    vacancies: Array = UNTRAINED

    @property
    def vacant_placement(self) -> Placement:
        return self.placement._replace(logs=self.vacancies, by_vacancies=True)

    def check(self) -> None:
        super().check()
        self.vacant_placement.check()

    def search(self, grids: Grids) -> Ragged:
        neighbours = super().search(grids)
        rescore(grids, neighbours, self.placement, self.vacant_placement)
        return neighbours

    def count(self, grids: Grids, inferred: Ragged) -> Tallies:
        return *super().count(grids, inferred), count_offsets(self.vacant_placement, grids, inferred)

    def maximise(self, tallies: Tallies) -> Self:
        return attrs.evolve(super().maximise(tallies), vacancies=estimate_offsets(tallies[-1]))


@attrs.frozen(kw_only=True)
class Ibm5(ClassicAligner):
    """IBM Model 5, which is Model 4 without its waste of probability on taken positions (Brown et al. 1993).

    It rescores the neighbours that Model 4 finds. Of over 2,000 for one pair, it rescores only those with at
    least a 2,000th of the probability.

    ibm1_rounds: Rounds of Model 1, which comes first.
    hmm_rounds: Rounds of the hidden Markov model, which comes next.
    ibm3_rounds: Rounds of Model 3, which comes after that.
    ibm4_rounds: Rounds of Model 4, which follows Model 3.
    rounds: Rounds of Model 5.
    """

    model = Model5

    ibm1_rounds: int = rounds_option(5)
    hmm_rounds: int = rounds_option(5)
    ibm3_rounds: int = rounds_option(3)
    ibm4_rounds: int = rounds_option(3)
    rounds: int = rounds_option(3)

    def fit(self, em: Em) -> Sequence[Model5]:
        teachers = Ibm4(
            ibm1_rounds=self.ibm1_rounds,
            hmm_rounds=self.hmm_rounds,
            ibm3_rounds=self.ibm3_rounds,
            rounds=self.ibm4_rounds,
        ).fit(em)
        models = [Model5(**attrs.asdict(last, recurse=False)) for last in teachers]
        return em.train(models, self.rounds, teachers)
