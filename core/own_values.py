"""The values that extractors and decoders add to a translation's score, tuned like any feature's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from phraseloom.errors import PipelineError
from phraseloom.hooks import Decoder, Extractor, Feature, Learned, implements
from phraseloom.spools import gather

if TYPE_CHECKING:
    from phraseloom.arrays import Array
    from phraseloom.batch import Batch, Proposals
    from phraseloom.table import PhraseTable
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

        if not implements(self.owner, "score_pairs") and not self.is_merged:
            return {}
        phrases, learned = training.phrases, training.learned[self.name]
        is_found = self._found(training) if self.is_merged else None

        def score(rows: range, piece: PhraseTable) -> Array:
            scores = self.score_pairs(learned, piece)
            if is_found is not None:
                scores[:, -1] = is_found[rows.start : rows.stop]
            return scores

        return {PAIR_SCORES: gather(phrases.map(score, training.workers, "Scoring phrases"))}

    def _found(self, training: Training) -> Array:
        """Whether this extractor found each row of the table."""
        is_found, phrases = np.zeros(len(training.phrases.table), np.bool_), training.phrases
        is_found[phrases.rows[phrases.names.index(self.name)]] = True
        return is_found

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        scores, width = np.zeros((len(table), len(self.weights())), np.float32), len(self.owner.weights())
        own = self.owner.score_pairs(learned, table) if isinstance(self.owner, Extractor) else None
        if own is not None:
            if np.size(own) != len(table) * width or not np.isfinite(own).all():
                raise PipelineError(f"{self.name}: score_pairs must give each row a number for each weight.")
            scores[:, :width] = np.reshape(own, (len(table), width))
        return scores

    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        found = self.owner.propose(learned, batch) if isinstance(self.owner, Extractor) else None
        if found is None or not self.is_merged:
            return found
        return found._replace(values=np.column_stack([found.values, np.ones(len(found.values))]))
