"""IBM Model 3: each word chooses how many words to generate, and then where to put them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from phraseloom.api import Array, Ragged, check_array, check_below, check_between, require
from phraseloom.plugins.aligners.classic.climbing import climb, share_out
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Model, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.fertility import (
    MOST,
    Fertility,
    count_fertilities,
    estimate_fertilities,
    fertility_rows,
)
from phraseloom.plugins.aligners.classic.grids import Grids
from phraseloom.plugins.aligners.classic.hmm import Hmm, HmmModel
from phraseloom.plugins.aligners.classic.placement import NO_PLACEMENT
from phraseloom.plugins.aligners.classic.positions import (
    BINS,
    SHAPE,
    Bins,
    count_positions,
    shares,
    weigh_positions,
    within_lengths,
)

_INSERTION = 0.02
_UNIFORM = 0.2
"""The share of the distortion probabilities that is spread evenly."""
UNTRAINED = np.empty(0, np.float32)
"""Stands for a table until a model's first M step. The round before that has a teacher."""


@attrs.frozen(eq=False, kw_only=True)
class FertilityModel(Model):
    """What Models 3 to 5 share. Each climb starts from the HMM's Viterbi path, under today's translations."""

    smoothing = HmmModel.smoothing

    jumps: Array  # the HMM's
    rows: Array  # each given word's row of `fertilities`
    fertilities: Array = UNTRAINED

    @property
    def fertility(self) -> Fertility:
        return Fertility.of(self.rows, self.fertilities, _INSERTION)

    def check(self) -> None:
        HmmModel(self.jumps).check()
        check_array(self.fertilities, np.float64, None, MOST + 1)
        check_between(self.fertilities, np.finfo(np.float64).tiny, 1)
        check_below(self.rows, len(self.fertilities))
        require(len(self.rows), "it has no fertilities")

    @abstractmethod
    def search(self, grids: Grids) -> Ragged:
        """Climb from the grids' links, and return the neighbours with their ratios."""

    def infer(self, grids: Grids) -> Ragged:
        HmmModel(self.jumps).link(grids)
        neighbours = self.search(grids)
        share_out(grids, neighbours)
        return neighbours


@attrs.frozen(eq=False, kw_only=True)
class Model3(FertilityModel):
    """Each given position has a distribution over the generated ones."""

    title = "Model 3"

    distortions: Array = UNTRAINED

    def check(self) -> None:
        super().check()
        check_array(self.distortions, np.float32, *SHAPE)
        check_between(self.distortions, 0, 2)

    def search(self, grids: Grids) -> Ragged:
        weigh_positions(grids, self.distortions, Bins.of(grids.given).whole(), Bins.of(grids.generated))
        return climb(grids, self.fertility, NO_PLACEMENT)

    def count(self, grids: Grids, inferred: Ragged | Array) -> Tallies:
        """In the first round it is the HMM that has inferred, and there are no neighbours."""
        neighbours = inferred if isinstance(inferred, Ragged) else None
        return count_fertilities(self.rows, grids, neighbours), count_positions(grids)

    def maximise(self, tallies: Tallies) -> Self:
        allowed = within_lengths()
        distortions = (1 - _UNIFORM) * shares(tallies[1] + allowed, axis=2) + _UNIFORM * shares(
            allowed, axis=2
        )
        distortions[..., BINS] = 1
        return attrs.evolve(self, fertilities=estimate_fertilities(tallies[0]), distortions=distortions)


@attrs.frozen(kw_only=True)
class Ibm3(ClassicAligner):
    """IBM Model 3, which learns how many words each word translates into (Brown et al. 1993).

    It climbs from the hidden Markov model's best alignment, and counts the neighbours of the one it reaches.
    A step moves a link by at most 200 words. Unlike in the paper, p1 is fixed at 0.02 here and in Models 4
    and 5, and positions are binned in sentences of over 16 words.

    ibm1_rounds: Rounds of Model 1, which comes first.
    hmm_rounds: Rounds of the hidden Markov model, which comes next.
    rounds: Rounds of Model 3.
    """

    model = Model3

    ibm1_rounds: int = rounds_option(5)
    hmm_rounds: int = rounds_option(5)
    rounds: int = rounds_option(3)

    def fit(self, em: Em) -> Sequence[Model3]:
        teachers = Hmm(ibm1_rounds=self.ibm1_rounds, rounds=self.hmm_rounds).fit(em)
        sides = em.corpus.source, em.corpus.target
        models = [Model3(jumps=hmm.jumps, rows=fertility_rows(given)) for hmm, given in zip(teachers, sides)]
        return em.train(models, self.rounds, teachers)
