"""BLEU (Papineni, Roukos, Ward and Zhu 2002)."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.api import Array, Metric, Text
from phraseloom.plugins.metrics.matching import ngram_counts, ngram_matches, numbered_like
from phraseloom.plugins.segmenters.unspaced import is_tight

ORDER = 4


@attrs.frozen(kw_only=True)
class Bleu(Metric):
    """The precision of word n-grams up to 4, with a penalty for short output. Equal to sacrebleu's.

    tokeniser: Which of sacrebleu's tokenisers splits raw text: 13a, intl, zh (for Chinese), char (for
        other text without spaces) or none. auto is char for a script without spaces, and otherwise 13a.
    """

    tokeniser: str = attrs.field(
        default="auto", validator=attrs.validators.in_(("auto", "13a", "intl", "zh", "char", "none"))
    )

    def tokenise(self, text: Text) -> Text:
        from sacrebleu.metrics import BLEU

        name = self.tokeniser if self.tokeniser != "auto" else "char" if is_tight(text) else "13a"
        split = BLEU(tokenize=name).tokenizer
        if name != "13a":
            return Text.from_lines(map(split, text.lines()))
        text = text.compact()  # Its rules never look past a space, so each distinct word is split once.
        return text.expand(Text.from_lines(w if w.isalnum() else split(w) for w in text.vocabulary.words))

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
        return np.where(totals[..., -2] > 0, _bleu(totals, ORDER), 0.0)

    def score_sentences(self, rows: Array) -> Array:
        """With the effective order: a short output is judged only by the orders that it has."""
        return _bleu(rows, np.maximum((rows[..., ORDER:-1] > 0).sum(axis=-1), 1))


def _bleu(totals: Array, orders: Array | int) -> Array:
    """The score with the geometric mean over so many orders. One with no n-gram has a precision of 1."""
    matches, ngrams, wanted = totals[..., :ORDER], totals[..., ORDER:-1], totals[..., -1]
    defined, present = matches[..., 0] > 0, ngrams > 0
    ngrams = np.where(present, ngrams, 1)
    if (missing := matches <= 0).any():
        # As in NIST's mteval, the orders with no match get 1/2, 1/4, ... of one.
        matches = np.where(missing, 0.5 ** (missing.cumsum(axis=-1) * present), matches)
    brevity = np.exp(np.minimum(1 - wanted / ngrams[..., 0], 0))
    return np.where(defined, 100 * brevity * (matches / ngrams).prod(axis=-1) ** (1 / orders), 0.0)
