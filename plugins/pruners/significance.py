"""Dropping the pairs that chance could explain (Johnson, Martin, Foster and Kuhn 2007)."""

from __future__ import annotations

import math
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Float, Int, Pruner, Ragged, Text, Training, kernel, offsets_of, shards

_ROWS_PER_SHARD = 1 << 17


@attrs.frozen(kw_only=True)
class SignificancePruning(Pruner):
    """Keeps a pair if its phrases share more sentence pairs than chance would give, by Fisher's exact test.

    Each word keeps its commonest translation, so that none becomes unknown. Pairs that the corpus never
    shows together, such as a dictionary's, stay too.

    margin: How far a pair's significance, which is minus the log of its p-value, must pass that of two
        phrases that each occur once. Just below 0 keeps such pairs; higher values drop more.
    """

    margin: float = attrs.field(default=0.01, validator=[attrs.validators.ge(-1e6), attrs.validators.le(1e6)])

    def keep(self, training: Training) -> Array:
        table, pairs = training.phrases.table, len(training.corpus)
        values = significance(training)
        wanted: Array = ~(values <= math.log(pairs) + self.margin)
        words = np.flatnonzero(table.sources.lengths[table.source] == 1)
        words = words[np.lexsort((-values[words], -table.counts[words], table.source[words]))]
        wanted[words[np.diff(table.source[words], prepend=-1) > 0]] = True
        return wanted


def significance(training: Training) -> Array:
    """Minus the log of each row's p-value, or NaN if its phrases never meet in the corpus."""
    from scipy.special import gammaln

    table, corpus, workers = training.phrases.table, training.corpus, training.workers
    sides = (table.sources, corpus.source), (table.targets, corpus.target)
    source, target = workers.map(lambda side: _sentences_with(*side), sides, "Finding phrases")
    evidence = _Evidence(source, target, gammaln(np.arange(len(corpus) + 1) + 1.0))

    def test(shard: range) -> Array:
        rows, values = slice(shard.start, shard.stop), np.empty(len(shard))
        _test(evidence, table.source[rows], table.target[rows], values)
        return values

    return np.concatenate(list(workers.map(test, shards(len(table), _ROWS_PER_SHARD), "Testing pairs")))


class _Evidence(NamedTuple):
    source: Ragged  # for each source phrase, the sentences that hold it, in order
    target: Ragged
    log_factorials: Array  # up to the number of sentence pairs


def _sentences_with(phrases: Text, text: Text) -> Ragged:
    """For each phrase, the sentences that hold it, whether or not it was extracted from them."""
    hashes, lengths = phrases.ids.hashes(), phrases.lengths
    sentences = text.ids.owners
    room = text.ids.offsets[1:][sentences] - np.arange(len(sentences))
    keys = [np.empty(0, np.int64)]
    for length in np.unique(lengths[lengths > 0]):
        wanted = np.flatnonzero(lengths == length)
        wanted = wanted[np.argsort(hashes[wanted], kind="stable")]
        starts = np.flatnonzero(room >= length)
        seen = text.ids.slices(starts, np.full(len(starts), length)).hashes()
        order = np.argsort(seen)  # Searching in order stays in the cache.
        found = wanted.take(np.searchsorted(hashes[wanted], seen[order]), mode="clip")
        keys.append((found << 32 | sentences[starts[order]])[hashes[found] == seen[order]])
    ordered = np.sort(np.concatenate(keys))
    distinct = ordered[np.diff(ordered, prepend=-1) > 0]
    return Ragged(distinct.astype(np.int32), offsets_of(np.bincount(distinct >> 32, minlength=len(phrases))))


@kernel
def _test(evidence: _Evidence, sources: Array, targets: Array, values: Array) -> None:
    source, target = evidence.source, evidence.target
    for row in range(len(values)):
        first = source.values[source.offsets[sources[row]] : source.offsets[sources[row] + 1]]
        second = target.values[target.offsets[targets[row]] : target.offsets[targets[row] + 1]]
        both = _shared(first, second) if len(first) < len(second) else _shared(second, first)
        values[row] = _fisher(both, len(first), len(second), evidence.log_factorials) if both else np.nan


@kernel
def _shared(fewer: Array, more: Array) -> int:
    """The size of the intersection of two sorted arrays, by galloping through the longer."""
    count = place = 0
    for value in fewer:
        step = 1
        while place + step < len(more) and more[place + step] <= value:
            place, step = place + step, 2 * step
        while step > 1:
            step //= 2
            if place + step < len(more) and more[place + step] <= value:
                place += step
        count += more[place] == value
    return count


@kernel
def _fisher(both: Int, first: Int, second: Int, log_factorials: Array) -> Float:
    """Minus the log of the chance that sets of two sizes share at least `both` sentences."""
    total, f = len(log_factorials) - 1, log_factorials
    if both * total <= first * second:
        return 0.0  # No more than expected, where the series is long and the answer of no interest.
    neither = total - first - second + both
    margins = f[first] + f[total - first] + f[second] + f[total - second] - f[total]
    exactly = margins - f[both] - f[first - both] - f[second - both] - f[neither]
    tail = term = 1.0
    for more in range(min(first, second) - both):
        term *= (first - both - more) / (both + more + 1) * (second - both - more) / (neither + more + 1)
        tail += term
        if term < 1e-12:
            break
    return -exactly - np.log(tail)
