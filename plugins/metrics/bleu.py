"""BLEU (Papineni, Roukos, Ward and Zhu 2002)."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import Array, Metric, Text
from phraseloom.plugins.metrics.matching import ngram_counts, ngram_matches, numbered_like

ORDER = 4


@attrs.frozen(kw_only=True)
class Bleu(Metric):
    """The precision of word n-grams up to 4, with a penalty for short output. Equal to sacrebleu's.

    tokeniser: Which of sacrebleu's tokenisers splits raw text: 13a, intl, zh (for Chinese), char (for
        other text without spaces) or none.
    """

    tokeniser: str = attrs.field(
        default="13a", validator=attrs.validators.in_(("13a", "intl", "zh", "char", "none"))
    )

    def tokenise(self, text: Text) -> Text:
        from sacrebleu.metrics import BLEU

        return Text.from_lines(map(BLEU(tokenize=self.tokeniser).tokenizer, text.lines()))

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """The matches of each order, the n-grams of each order, and the nearest reference's length."""
        numbered = [numbered_like(outputs, reference) for reference in references]
        matches = ngram_matches(outputs.ids, sentences, numbered, ORDER)
        # Sorted, so that the shorter of two equally near references wins.
        lengths = np.sort(np.column_stack([reference.lengths for reference in references]))[sentences]
        nearest = np.abs(lengths - outputs.lengths[:, None]).argmin(axis=1, keepdims=True)
        return np.hstack(
            [matches, ngram_counts(outputs.lengths, ORDER), np.take_along_axis(lengths, nearest, axis=1)]
        )

    def score(self, totals: Array) -> Array:
        matches, ngrams, wanted = totals[..., :ORDER], totals[..., ORDER:-1], totals[..., -1]
        defined = (matches[..., 0] > 0) & (ngrams[..., -1] > 0)
        ngrams = np.where(ngrams > 0, ngrams, 1)
        if (missing := matches <= 0).any():
            # As in NIST's mteval, the orders with no match get 1/2, 1/4, ... of one.
            matches = np.where(missing, 0.5 ** missing.cumsum(axis=-1), matches)
        brevity = np.exp(np.minimum(1 - wanted / ngrams[..., 0], 0))
        return np.where(defined, 100 * brevity * (matches / ngrams).prod(axis=-1) ** (1 / ORDER), 0.0)
