"""chrF (Popović 2015)."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import Array, Metric, Ragged, Text, lengths_of
from phraseloom.plugins.metrics.matching import ngram_counts, ngram_matches

ORDER = 6
BETA = 2


@attrs.frozen(kw_only=True)
class Chrf(Metric):
    """The F-score of character n-grams up to 6, weighted toward recall. Equal to sacrebleu's."""

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """Each order's matches, output n-grams and reference n-grams, by the reference that suits best."""
        spelt = _characters(outputs)
        first, *others = (_compare(spelt, sentences, _characters(reference)) for reference in references)
        for other in others:
            first = np.where((self.score(other) > self.score(first))[:, None], other, first)
        return first

    def score(self, totals: Array) -> Array:
        matches, given, wanted = np.split(totals, 3, axis=-1)
        orders = ((given > 0) & (wanted > 0)).sum(axis=-1)
        precision = _ratio(_ratio(matches, given).sum(axis=-1), orders)
        recall = _ratio(_ratio(matches, wanted).sum(axis=-1), orders)
        return 100 * _ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall)


def _characters(text: Text) -> Ragged:
    """The code points of each line, without its spaces."""
    words = text.vocabulary.words
    spellings = Ragged.from_lengths(np.fromiter(map(ord, "".join(words)), np.int32), lengths_of(words))
    spelt = spellings.take(text.ids.values)
    return Ragged(spelt.values, spelt.offsets[text.ids.offsets])


def _compare(outputs: Ragged, sentences: Array, reference: Ragged) -> Array:
    wanted = ngram_counts(reference.lengths[sentences], ORDER)
    given = ngram_counts(outputs.lengths, ORDER) * (wanted > 0)
    return np.hstack([ngram_matches(outputs, sentences, [reference], ORDER), given, wanted])


def _ratio(part: Array, whole: Array) -> Array:
    """Where the whole is 0, so are the part and the ratio."""
    return part / np.where(whole > 0, whole, 1)
