"""The NIST score (Doddington 2002)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Metric, Ragged, Text
from phraseloom.plugins.metrics.bleu import Bleu
from phraseloom.plugins.metrics.matching import ngram_counts, numbered_like

ORDER = 5
_BETA = np.log(0.5) / np.log(2 / 3) ** 2
"""Output of two thirds of the references' length loses half its score."""


class _Ngrams(NamedTuple):
    """The n-grams of one order in some lines."""

    starts: Array  # int64: places in the lines' words
    numbers: Array  # int64: among the references' n-grams of this order


@attrs.frozen(kw_only=True)
class Nist(Metric):
    """The information in the word n-grams up to 5 that a reference shares, so that rare ones count more.

    It is in bits for each n-gram, and not in percent: good output scores about 8. The information is
    estimated from all the references, so scores on different test sets can't be compared.

    tokeniser: What splits raw text, as for bleu: 13a, intl, zh, char or none.
    """

    tokeniser: str = attrs.field(default="13a", validator=attrs.fields(Bleu).tokeniser.validator)

    def tokenise(self, text: Text) -> Text:
        return Bleu(tokeniser=self.tokeniser).tokenise(text)

    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """The information matched and the n-grams in each order, and the references' mean length."""
        wanted = Text.concatenate(references)
        matched = _matched(numbered_like(wanted, outputs), sentences, wanted, len(references[0]))
        lengths = np.mean([reference.lengths for reference in references], axis=0)
        return np.column_stack([*matched, ngram_counts(outputs.lengths, ORDER), lengths[sentences]])

    def score(self, totals: Array) -> Array:
        return np.asarray(_by_order(totals).sum(axis=-1))

    def details(self, totals: Array) -> dict[str, float]:
        return {f"nist-{n}": share for n, share in enumerate(_by_order(totals).tolist(), 1)}


def _by_order(totals: Array) -> Array:
    information, ngrams, wanted = totals[..., :ORDER], totals[..., ORDER:-1], totals[..., -1:]
    ratio = np.clip(ngrams[..., :1] / np.maximum(wanted, 1e-9), 1e-9, 1)
    return np.asarray(np.exp(_BETA * np.log(ratio) ** 2) * information / np.maximum(ngrams, 1))


def _matched(outputs: Ragged, sentences: Array, references: Text, lines: int) -> Iterator[Array]:
    """For each order, the information that each output matches. `references` are end to end, `lines` each."""
    wanted, words = references.ids, len(references.vocabulary)
    theirs, ours = (
        _Ngrams(np.arange(len(t.values)), np.zeros(len(t.values), int)) for t in (wanted, outputs)
    )
    counts, owners = np.array([len(wanted.values)]), outputs.owners
    for n in range(ORDER):
        starts, keys = _extended(wanted, theirs, n, words)
        known, numbers, longer = np.unique(keys, return_inverse=True, return_counts=True)
        theirs, information, counts = (
            _Ngrams(starts, numbers),
            np.log2(counts[known // words] / longer),
            longer,
        )
        starts, keys = _extended(outputs, ours, n, words)
        numbers = _find(known, keys)
        ours = _Ngrams(starts[numbers >= 0], numbers[numbers >= 0])

        row, ngram, count = _tally(wanted.owners, theirs, len(known))
        allowed, places = np.unique(row % lines * len(known) + ngram, return_inverse=True)
        most = np.zeros(len(allowed) + 1, int)  # The last is for n-grams that the sentence's references lack.
        np.maximum.at(most, places, count)
        row, ngram, count = _tally(owners, ours, len(known))
        clipped = np.minimum(
            count, most[_find(allowed, sentences[row].astype(np.int64) * len(known) + ngram)]
        )
        yield np.bincount(row, clipped * information[ngram], outputs.size)


def _extended(lines: Ragged, ngrams: _Ngrams, length: int, words: int) -> tuple[Array, Array]:
    """The starts and keys of the n-grams that add one word of the references to those of some length."""
    fits = ngrams.starts + length < np.repeat(lines.offsets[1:], lines.lengths)[ngrams.starts]
    starts, numbers = ngrams.starts[fits], ngrams.numbers[fits]
    last = lines.values[starts + length]
    return starts[last >= 0], (numbers * words + last)[last >= 0]


def _find(known: Array, keys: Array) -> Array:
    """The place of each key among sorted ones, or -1."""
    places = np.searchsorted(known, keys)
    return np.where(np.append(known, -1)[places] == keys, places, -1)


def _tally(owners: Array, ngrams: _Ngrams, kinds: int) -> tuple[Array, Array, Array]:
    """Each row and n-gram that occur together, and how often."""
    keys, counts = np.unique(
        owners[ngrams.starts].astype(np.int64) * kinds + ngrams.numbers, return_counts=True
    )
    return keys // kinds, keys % kinds, counts
