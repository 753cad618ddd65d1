"""The two-way lexicon: how often each source word is linked to each target word.

While an aligner trains, that is a sparse matrix. Every aligner saves it as `learned["lexicon"]`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import Array, Corpus, Learned, Links, Ragged, Text, Training, Workers, shards

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Counts: TypeAlias = "csr_array[np.float32, tuple[int, int]]"
"""Expected numbers of links, with a row for each source word and a column for each target word."""

_LEAST_ASSOCIATION = 0.03
_LEAST_SAVED = 0.1


class Lexicon(NamedTuple):
    """Pairs of words, by source word. Each has a count, from which both directions' probabilities follow."""

    source: Array  # int32[entries]
    target: Array  # int32[entries]
    counts: Array  # float32[entries]

    @classmethod
    def of(cls, learned: Learned) -> Lexicon:
        """The lexicon of a trained aligner."""
        return cls(**learned["lexicon"])

    @classmethod
    def from_counts(cls, counts: Counts) -> Lexicon:
        """The entries that are worth saving."""
        kept, source = counts.data >= _LEAST_SAVED, Ragged(counts.indices, counts.indptr).owners
        return cls(source[kept], counts.indices[kept].astype(np.int32), counts.data[kept])

    @property
    def forward(self) -> Array:
        """The probability of each entry's target word, given its source word."""
        return self.counts / np.bincount(self.source, self.counts)[self.source]

    @property
    def reverse(self) -> Array:
        """The probability of each entry's source word, given its target word."""
        return self.counts / np.bincount(self.target, self.counts)[self.target]


def sparse(rows: Ragged, columns: int, values: Array | None = None) -> Counts:
    """A matrix with `values`, or ones, in the columns that each row lists."""
    from scipy.sparse import csr_array, get_index_dtype

    values = np.ones(len(rows.values), np.float32) if values is None else values
    offsets = rows.offsets.astype(get_index_dtype(maxval=len(values)))
    return csr_array((values, rows.values, offsets), shape=(rows.size, columns))


def membership(groups: Array, size: int) -> Counts:
    """A matrix with a row for each item, and a one in the column of its group."""
    return sparse(Ragged(groups.astype(np.int32), np.arange(len(groups) + 1)), size)


def among(counts: Counts, source: Array, target: Array) -> Counts:
    """The counts between the words that are true in a mask of each vocabulary."""
    kept = counts.copy()
    kept.data *= np.repeat(source, np.diff(kept.indptr)) & target[kept.indices]
    kept.eliminate_zeros()
    return kept


def count_links(corpus: Corpus, links: Links) -> Counts:
    """Add up the scores of the links between each two words."""
    source, target = links.tokens(corpus)
    return _count_pairs(
        corpus, corpus.source.ids.values[source], corpus.target.ids.values[target], links.scores
    )


def _count_pairs(corpus: Corpus, source: Array, target: Array, counts: Array) -> Counts:
    by_source = membership(source, len(corpus.source.vocabulary)).T.tocsr()
    return by_source @ sparse(
        Ragged(target, np.arange(len(target) + 1)), len(corpus.target.vocabulary), counts
    )


def prior_counts(training: Training) -> Counts:
    """The counts that the user's dictionary and known links add."""
    return _count_pairs(training.corpus, *training.priors)


class CountSum:
    """A running sum of counts, added in pairs of like size so that no entry is copied many times."""

    def __init__(self) -> None:
        self._sums: list[Counts] = []  # of a power of two parts each, as in the binary form of `_parts`
        self._parts = 0

    def add(self, counts: Counts) -> None:
        self._parts += 1
        for _ in range((self._parts & -self._parts).bit_length() - 1):
            counts = self._sums.pop() + counts
        self._sums.append(counts)

    def result(self) -> Counts:
        return reduce(add, reversed(self._sums))


def add_counts(parts: Iterable[Counts]) -> Counts:
    total = CountSum()
    for counts in parts:
        total.add(counts)
    return total.result()


def associate(corpus: Corpus, workers: Workers) -> Counts:
    """A first guess at the counts, from the sentence pairs that each two words share.

    Each shared pair counts as the cosine between the two words' sets of pairs. Most words that meet do so by
    chance, and are dropped as they are found, so the full table of co-occurrences is never held.
    """
    from scipy.sparse import vstack

    source, target = workers.map(holders, [corpus.source, corpus.target])
    source_weights, target_weights = (
        np.maximum(np.diff(side.indptr), 1).astype(np.float32) ** -0.5 for side in (source, target)
    )
    target = target.T.tocsr()

    def count(words: range) -> Counts:
        shared = source[words.start : words.stop] @ target
        cosines = np.repeat(source_weights[words.start : words.stop], np.diff(shared.indptr))
        cosines *= shared.data * target_weights[shared.indices]
        shared.data *= cosines * (cosines >= _LEAST_ASSOCIATION)
        shared.eliminate_zeros()
        return shared.copy()

    parts = workers.map(count, shards(source @ np.diff(target.indptr), 2e6), "Pairing words")
    return vstack(list(parts), format="csr")


def holders(text: Text) -> Counts:
    """A row for each word, with a one for each sentence that has it."""
    matrix = sparse(text.ids, len(text.vocabulary)).T.tocsr()
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
