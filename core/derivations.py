"""What a decoder returns."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Derivations:
    """Translations of a batch's sentences: in order of sentence, and best first within each."""

    sentence: Array  # int32[derivations]
    text: Text  # the target units of each
    options: Ragged  # the options that each is made of, in the order of their target words
    values: Array  # float64[derivations, weights]: the features, unweighted
    scores: Array  # float64[derivations]
    traces: Ragged | None = None  # for each, whatever the decoder's `explain` needs

    def joined(self, sentence: Array, parts: Ragged) -> Derivations:
        """One derivation for each row of `parts`, made of those that it lists."""
        words, options = (rows.take(parts.values) for rows in (self.text.ids, self.options))
        values, scores = self.values.take(parts.values, axis=0), self.scores[parts.values]
        if len(scores) > parts.size:
            values, scores = (np.add.reduceat(column, parts.offsets[:-1]) for column in (values, scores))
        text = Text(Ragged(words.values, words.offsets[parts.offsets]), self.text.vocabulary).compact()
        return Derivations(
            sentence, text, Ragged(options.values, options.offsets[parts.offsets]), values, scores
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Derivations]) -> Derivations:
        """The derivations of several batches, whose sentences are already numbered as one."""
        return cls(
            np.concatenate([part.sentence for part in parts]),
            Text.concatenate([part.text for part in parts]),
            Ragged.concatenate([part.options for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )
