"""Finding the options of sentences in the phrase table."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import EMPTY_HASH, Array, Int, Ragged, extend_hash, offsets_of, runs
from phraseloom.batch import Batch, Options
from phraseloom.extras import COPY_PENALTY, extra_pairs, impose, propose, stand_in
from phraseloom.hooks import Decoder
from phraseloom.intrinsics import prefetch
from phraseloom.kernel import kernel
from phraseloom.source import Source
from phraseloom.spools import gather
from phraseloom.table import PhraseTable
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES, TrainedFeature, add_weighted
from phraseloom.workers import shards

_PHRASES_PER_SHARD = 1 << 19


class Index(NamedTuple):
    """The way into a table whose source phrases are in order of their hashes."""

    hashes: Array  # uint64[source phrases]
    rows: Array  # int64[source phrases + 1]: where the rows of each start
    directory: Array  # int64[2**n + 1]: where the hashes with each value of the top n bits start
    longest: int

    @classmethod
    def of(cls, table: PhraseTable) -> Index:
        parts = shards(len(table.sources), _PHRASES_PER_SHARD)
        hashes = gather(table.sources.ids.take(part).hashes() for part in parts)
        if any((hashes[p.start + 1 : p.stop + 1] <= hashes[:-1][p.start : p.stop]).any() for p in parts):
            raise ValueError("A model's source phrases must be distinct and in order of their hashes.")
        bits = max(len(hashes).bit_length() - 2, 1)
        rows, directory = _starts(table.source, len(hashes), 0), _starts(hashes, 1 << bits, 64 - bits)
        longest = max(int(table.sources.take(part).lengths.max(initial=1)) for part in parts)
        return cls(hashes, rows, directory, longest)


def _starts(ascending: Array, count: int, shift: int) -> Array:
    """Where the values start that, without their low bits, are each number below `count`, and their end."""

    def starts(numbers: range) -> Array:
        first, last = (
            bisect_left(ascending, n, key=lambda v: int(v) >> shift) for n in (numbers.start, numbers.stop)
        )
        local = (ascending[first:last] >> shift).astype(np.intp) - numbers.start
        return first + offsets_of(np.bincount(local, minlength=len(numbers)))[:-1]

    return gather(chain(map(starts, shards(count, _PHRASES_PER_SHARD)), [np.array([len(ascending)])]))


@attrs.frozen(eq=False)
class Lookup:
    """Makes batches. A source phrase keeps the translations that score best out of context."""

    table: PhraseTable
    index: Index
    features: Sequence[TrainedFeature]
    weights: Array
    decoder: Decoder

    def batch(self, sentences: Source) -> Batch:
        source = sentences.units.compact().within(self.table.sources.vocabulary)
        words = source.ids.values
        found = np.empty((len(words), self.index.longest), np.int64)
        _match(source.ids, self.index, found)
        # A word with no translation of its own gets a copy, which stands as a source phrase past the table's.
        unknown = found[:, 0] < 0
        found[unknown, 0] = len(self.index.hashes) + words[unknown].astype(np.int64)
        place, width = np.nonzero(found >= 0)
        phrases, phrase_of_span = np.unique(found[place, width], return_inverse=True)
        known = np.searchsorted(phrases, len(self.index.hashes))
        best = self._best_rows(phrases[:known])
        copied = [[source.vocabulary[word]] for word in (phrases[known:] - len(self.index.hashes)).tolist()]
        copies = extra_pairs(copied, [stand_in(word, self.decoder.unknown) for (word,) in copied], self.table)
        pair_offsets = np.concatenate([best.offsets, best.offsets[-1] + 1 + np.arange(len(copies))])
        pairs = runs(pair_offsets[phrase_of_span], pair_offsets[phrase_of_span + 1])
        sentence = source.ids.owners[place]
        start = place - source.ids.offsets[sentence]
        spans = (
            np.repeat(column.astype(np.int32), pairs.lengths)
            for column in (sentence, start, start + width + 1)
        )
        options = Options._make([*spans, pairs.values.astype(np.int32)])
        batch = Batch(
            source,
            options,
            self.table,
            best.values,
            copies,
            np.full(len(copies), COPY_PENALTY),
            trees=sentences.trees,
        )
        batch = reduce(propose, self.features, batch)
        return impose(batch, sentences.marks) if sentences.marks else batch

    def _best_rows(self, phrases: Array) -> Ragged:
        rows = runs(self.index.rows[phrases], self.index.rows[phrases + 1])
        merit = np.zeros(len(rows.values))
        for feature in self.features:
            for key in PAIR_SCORES, PAIR_ESTIMATES:
                if key in feature.learned:
                    add_weighted(feature.learned[key], rows.values, self.weights[feature.columns], merit)
        offsets = offsets_of(np.minimum(rows.lengths, self.decoder.table_limit or len(self.table)))
        best = Ragged(np.empty(offsets[-1], np.int64), offsets)
        _select(Ragged(merit, rows.offsets), best)
        return Ragged(rows.values[best.values], offsets)


@kernel
def _match(sentences: Ragged, index: Index, found: Array) -> None:
    """`found[word, length - 1]` becomes the source phrase that starts at that word, or -1.

    It holds that span's hash in the meantime, so that a sentence's lookups wait for memory together.
    """
    for sentence in range(len(sentences.offsets) - 1):
        first, end = sentences.offsets[sentence], sentences.offsets[sentence + 1]
        for start in range(first, end):
            hashed = EMPTY_HASH
            for width in range(min(index.longest, end - start)):
                hashed = extend_hash(hashed, sentences.values[start + width])
                found[start, width] = hashed
                prefetch(index.directory, _entry(index, hashed))
        for start in range(first, end):
            for width in range(min(index.longest, end - start)):
                prefetch(index.hashes, index.directory[_entry(index, found[start, width])])
        for start in range(first, end):
            for width in range(index.longest):
                found[start, width] = _find(index, found[start, width]) if start + width < end else -1


@kernel(inline=True)
def _entry(index: Index, hashed: Int) -> Int:
    return (np.uint64(hashed) >> np.uint64(32)) * np.uint64(len(index.directory) - 1) >> np.uint64(32)


@kernel(inline=True)
def _find(index: Index, hashed: Int) -> Int:
    entry, phrase = _entry(index, hashed), -1
    for place in range(index.directory[entry], index.directory[entry + np.uint64(1)]):
        phrase = place if index.hashes[np.uint64(place)] == np.uint64(hashed) else phrase
    return phrase


@kernel
def _select(merit: Ragged, best: Ragged) -> None:
    """Fill each row of `best` with the places of the highest values in that row of `merit`, highest first."""
    for row in range(len(best.offsets) - 1):
        first, end, filled = best.offsets[row], best.offsets[row + 1], best.offsets[row]
        for candidate in range(merit.offsets[row], merit.offsets[row + 1]):
            place = filled
            while place > first and merit.values[best.values[place - 1]] < merit.values[candidate]:
                if place < end:
                    best.values[place] = best.values[place - 1]
                place -= 1
            if place < end:
                best.values[place] = candidate
            filled = min(filled + 1, end)
