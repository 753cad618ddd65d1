"""Features that count: words, to set the length of the output, and phrases, to set their size."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Feature, Learned, PhraseTable


@attrs.frozen(kw_only=True)
class WordPenalty(Feature):
    """Scores -1 for each target word, so that a negative weight favours longer output."""

    def weights(self) -> dict[str, float]:
        return {"weight": -1.0}

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        return np.negative(table.targets.lengths, dtype=np.float32)[table.target]


@attrs.frozen(kw_only=True)
class PhrasePenalty(Feature):
    """Scores 1 for each phrase, so that a negative weight favours fewer and longer phrases."""

    def weights(self) -> dict[str, float]:
        return {"weight": 0.2}

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        return np.ones(len(table), np.float32)
