"""The pairs of words that meet in a corpus, and the probabilities that they translate each other.

A pair of words is an entry, and a source token with a target token of the same sentence pair is a cell. The
entry of each cell is found once, so a round of training only indexes arrays.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    Array,
    Corpus,
    Float,
    Priors,
    Ragged,
    Workers,
    check_array,
    check_between,
    kernel,
    offsets_of,
    shards,
)
from phraseloom.plugins.aligners.lexicon import Counts, membership, sparse

FORWARD, REVERSE = 0, 1
"""The direction in which source words generate target words, and the other."""
FLOOR = 1e-12
"""The least probability, which is also that of anything unseen."""

_SHARD_CELLS, _SHARD_ENTRIES = 2e6, 5e5
_NO_PRIORS = Priors.none()


class Table(NamedTuple):
    """Translation probabilities in both directions. Each array of them ends with `FLOOR`, for the unseen."""

    targets: Ragged  # int32: those of each source word, ascending. A place in `values` is an entry.
    probabilities: Array  # float32[entries + 1, direction]
    target_nulls: Array  # float32[target words + 1]: the probability of each, given the empty word
    source_nulls: Array

    @classmethod
    def of(cls, corpus: Corpus, workers: Workers, priors: Priors = _NO_PRIORS) -> tuple[Table, Ragged]:
        """A uniform table of the words that meet or have a prior, and the corpus's `cells`."""
        from scipy.sparse import coo_array

        source, target = corpus.source.ids, corpus.target.ids
        sizes = len(corpus.target.vocabulary), len(corpus.source.vocabulary)
        tokens = membership(source.values, sizes[REVERSE]).T.tocsr()
        pairs, widths = source.owners, np.repeat(target.lengths, source.lengths)
        occurrences = Ragged(tokens.indices.astype(np.int64), tokens.indptr.astype(np.int64))
        in_pairs = sparse(Ragged(pairs[occurrences.values], occurrences.offsets), len(corpus))
        sentences = sparse(target, sizes[FORWARD])
        known = coo_array((priors.counts, (priors.source, priors.target)), shape=sizes[::-1]).tocsr()
        parts = shards(tokens @ widths, _SHARD_CELLS)

        def meet(words: range) -> Ragged:
            met = in_pairs[words.start : words.stop] @ sentences
            met.sort_indices()
            met = met + known[words.start : words.stop]
            return Ragged(met.indices.astype(np.int32, copy=False), met.indptr.astype(np.int64))

        def number(words: range) -> None:
            entries = np.empty(sizes[FORWARD], np.uint32)
            _number_cells(targets, words.start, words.stop, occurrences, rows, pairs, target, entries)

        targets = Ragged.concatenate(list(workers.map(meet, parts, "Pairing words")))
        rows = Ragged.from_lengths(np.empty(widths.sum(), np.uint32), widths)
        workers.run(number, parts)
        uniform = 1 / np.maximum(sizes, 1).astype(np.float32)
        table = cls(
            targets, np.tile(uniform, (len(targets.values) + 1, 1)), *map(np.tile, uniform, np.add(sizes, 1))
        )
        table.probabilities[-1] = table.target_nulls[-1] = table.source_nulls[-1] = FLOOR
        return table, Ragged(rows.values, rows.offsets[source.offsets])

    @property
    def size(self) -> int:
        """The number of entries."""
        return len(self.targets.values)

    @property
    def nulls(self) -> tuple[Array, Array]:
        """What the empty word generates in each direction."""
        return self.target_nulls, self.source_nulls

    def check(self) -> None:
        """Check a saved table."""
        check_array(self.probabilities, np.float32, self.size + 1, 2)
        for probabilities in self.probabilities, *self.nulls:
            check_between(probabilities, FLOOR / 2, 2)

    def cells(self, corpus: Corpus) -> Ragged:
        """For each pair, the uint32 entry of each cell, source-major. Words that never met get `size`."""
        offsets = offsets_of(corpus.source.lengths * corpus.target.lengths)
        entries = np.empty(offsets[-1], np.uint32)
        _find_cells(self.targets, corpus.source.ids, corpus.target.ids, entries)
        return Ragged(entries, offsets)

    def find(self, source: Array, target: Array) -> Array:
        """The entry of each pair of int32 words, or `size`."""
        entries, offsets = np.empty(len(source), np.uint32), np.arange(len(source) + 1)
        _find_cells(self.targets, Ragged(source, offsets), Ragged(target, offsets), entries)
        return entries

    def keep(self, wanted: Array) -> Table:
        """A table of only the entries where `wanted` is true."""
        kept = np.flatnonzero(np.append(wanted, True))
        targets = Ragged(self.targets.values[kept[:-1]], kept.searchsorted(self.targets.offsets))
        return self._replace(targets=targets, probabilities=self.probabilities[kept])

    def matrix(self, values: Array) -> Counts:
        """A value for each entry, as a matrix of source words by target words."""
        return sparse(self.targets, len(self.target_nulls) - 1, values)

    def estimate(
        self, counts: Array, null_counts: list[Array], smoothing: Smoothing, workers: Workers
    ) -> None:
        """The M step, in place, from float64 counts that are laid out as the probabilities are."""
        totals = np.zeros(self.targets.size), np.zeros(len(self.target_nulls) - 1)
        _add_totals(self.targets, counts, smoothing.each, *totals)
        scales = [_scales(total, smoothing) for total in totals]
        workers.run(
            lambda words: _estimate(self, words.start, words.stop, counts, smoothing, *scales),
            shards(self.targets.lengths, _SHARD_ENTRIES),
        )
        for nulls, found in zip(self.nulls, null_counts):
            weights = _weights(found[:-1] + smoothing.each, smoothing)
            nulls[:-1] = (
                weights * _scales((found[:-1] + smoothing.each).sum(keepdims=True), smoothing)
            ).clip(FLOOR)


class Smoothing(NamedTuple):
    """How counts become probabilities. The defaults give maximum likelihood."""

    each: float = 0.0  # added to the count of each entry
    spare: float = 0.0  # added to the total of each word, so that a rare one claims less
    variational: bool = False  # whether a count `c` weighs `exp(digamma(c))`, which is about `c - 0.5`


def _weights(counts: Array, smoothing: Smoothing) -> Array:
    weights = np.empty_like(counts)
    _weigh_all(counts, smoothing.variational, weights)
    return weights


def _scales(totals: Array, smoothing: Smoothing) -> Array:
    scales: Array = 1 / _weights(totals + smoothing.spare, smoothing).clip(FLOOR)
    return scales


@kernel(inline=True)
def _weigh(count: Float, variational: bool) -> Float:
    if not variational:
        return count
    if count < 0.02:  # The weight is under exp(-50).
        return 0.0
    shift = 1 / count + 1 / (count + 1) + 1 / (count + 2)
    return (count + 2.5 + 1 / (24 * (count + 2.5))) * math.exp(-shift)


@kernel
def _weigh_all(counts: Array, variational: bool, weights: Array) -> None:
    for place in range(len(counts)):
        weights[place] = _weigh(counts[place], variational)


@kernel
def _add_totals(targets: Ragged, counts: Array, each: float, source: Array, target: Array) -> None:
    for word in range(len(source)):
        total = 0.0
        for entry in range(np.uint64(targets.offsets[word]), np.uint64(targets.offsets[word + 1])):
            total += counts[entry, FORWARD] + each
            target[np.uint32(targets.values[entry])] += counts[entry, REVERSE] + each
        source[word] = total


@kernel
def _estimate(
    table: Table, start: int, stop: int, counts: Array, smoothing: Smoothing, source: Array, target: Array
) -> None:
    words, offsets = table.targets
    for word in range(start, stop):
        for entry in range(np.uint64(offsets[word]), np.uint64(offsets[word + 1])):
            forward = _weigh(counts[entry, FORWARD] + smoothing.each, smoothing.variational) * source[word]
            reverse = _weigh(counts[entry, REVERSE] + smoothing.each, smoothing.variational)
            table.probabilities[entry, FORWARD] = max(forward, FLOOR)
            table.probabilities[entry, REVERSE] = max(reverse * target[np.uint32(words[entry])], FLOOR)


@kernel
def _number_cells(
    targets: Ragged,
    start: int,
    stop: int,
    occurrences: Ragged,
    rows: Ragged,
    pairs: Array,
    sentences: Ragged,
    entries: Array,
) -> None:
    """Fill the row of each token of some source words. Going word by word needs no hashing or search."""
    for word in range(start, stop):
        for entry in range(targets.offsets[word], targets.offsets[word + 1]):
            entries[targets.values[entry]] = entry
        for token in occurrences.values[occurrences.offsets[word] : occurrences.offsets[word + 1]]:
            row = rows.values[rows.offsets[token] : rows.offsets[token + 1]]
            sentence = sentences.values[sentences.offsets[pairs[token]] :]
            for j in range(len(row)):
                row[j] = entries[np.uint32(sentence[j])]


@kernel
def _find_cells(targets: Ragged, source: Ragged, target: Ragged, entries: Array) -> None:
    cell, words = 0, len(targets.offsets) - 1
    for pair in range(len(source.offsets) - 1):
        for word in source.values[source.offsets[pair] : source.offsets[pair + 1]]:
            start, stop = targets.offsets[min(word, words)], targets.offsets[min(word + 1, words)]
            for other in target.values[target.offsets[pair] : target.offsets[pair + 1]]:
                entry, size = start, stop - start
                while size > 1:
                    half = size >> 1
                    entry += half * (targets.values[np.uint64(entry + half)] <= other)
                    size -= half
                entries[cell] = entry if size and targets.values[entry] == other else len(targets.values)
                cell += 1
