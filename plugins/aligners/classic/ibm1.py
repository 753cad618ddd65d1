"""IBM Model 1: translation probabilities and nothing else."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import Symmetriser
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Model, rounds_option
from phraseloom.plugins.aligners.classic.grids import Grids, normalise
from phraseloom.plugins.aligners.symmetrisers import GrowDiag


@attrs.frozen(eq=False)
class Model1(Model):
    """Every link is as likely as any other, until the words are known."""

    title = "Model 1"

    def infer(self, grids: Grids) -> None:
        normalise(grids)
        grids.scores[:] -= grids.generated.lengths * np.log(grids.given.lengths + 1)


@attrs.frozen(kw_only=True)
class Ibm1(ClassicAligner):
    """IBM Model 1, which links words by their translation probabilities and ignores their order.

    rounds: Rounds of training.
    """

    model = Model1

    rounds: int = rounds_option(5)

    def fit(self, em: Em) -> Sequence[Model1]:
        return em.train([Model1()] * 2, self.rounds)

    def symmetriser(self) -> Symmetriser:
        return GrowDiag()
