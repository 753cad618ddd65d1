"""The values that extractors and decoders add to a translation's score, tuned like any feature's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from phraseloom.errors import PipelineError
from phraseloom.hooks import Decoder, Extractor, Feature, Learned
from phraseloom.workers import shards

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

        scores_pairs = (
            getattr(type(self.owner), "score_pairs", Extractor.score_pairs) is not Extractor.score_pairs
        )
        if not scores_pairs and not self.is_merged:
            return {}
        phrases, table = training.phrases, training.phrases.table
        scores = np.empty((len(table), len(self.weights())), np.float32)

        def score(shard: range) -> None:
            rows = slice(shard.start, shard.stop)
            columns = {name: getattr(table, name)[rows] for name in ("source", "target", "pattern", "counts")}
            scores[rows] = self.score_pairs(training.learned[self.name], attrs.evolve(table, **columns))

        training.workers.run(score, shards(len(table), 1 << 18), "Scoring phrases")
        if self.is_merged:
            scores[phrases.rows[phrases.names.index(self.name)], -1] = 1
        return {PAIR_SCORES: scores}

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
