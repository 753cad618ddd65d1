"""The values that extractors and decoders add to a translation's score, tuned like any feature's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from phraseloom.hooks import Decoder, Extractor, Feature, Learned

if TYPE_CHECKING:
    from phraseloom.batch import Batch, Proposals
    from phraseloom.training import Training

ORIGIN = "origin"
"""The value that counts an extractor's pairs, when a table is merged from several."""


@attrs.frozen
class OwnValues(Feature):
    """Stands among the features for an extractor or a decoder."""

    name: str
    owner: Extractor | Decoder
    is_merged: bool = False

    def weights(self) -> dict[str, float]:
        return self.owner.weights() | ({ORIGIN: 0.0} if self.is_merged else {})

    def train(self, training: Training) -> Learned:
        from phraseloom.weighted import PAIR_SCORES

        if not self.is_merged:
            return {}
        phrases = training.phrases
        scores = np.zeros((len(phrases.table), len(self.weights())), np.float32)
        scores[phrases.rows[phrases.names.index(self.name)], -1] = 1
        return {PAIR_SCORES: scores}

    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        found = self.owner.propose(learned, batch) if isinstance(self.owner, Extractor) else None
        if found is None or not self.is_merged:
            return found
        return found._replace(values=np.column_stack([found.values, np.ones(len(found.values))]))
