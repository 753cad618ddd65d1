"""Finding the options of sentences in the phrase table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import EMPTY_HASH, Array, Int, Ragged, extend_hash, offsets_of, runs
from phraseloom.batch import Batch, Options
from phraseloom.kernel import kernel
from phraseloom.links import Links
from phraseloom.table import PhraseTable
from phraseloom.text import Text, Vocabulary
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES, TrainedFeature, add_weighted


class Index(NamedTuple):
    """The way into a table whose source phrases are in order of their hashes."""

    hashes: Array  # uint64[source phrases]
    rows: Array  # int64[source phrases + 1]: where the rows of each start
    longest: int

    @classmethod
    def of(cls, table: PhraseTable) -> Index:
        rows = offsets_of(np.bincount(table.source, minlength=len(table.sources)))
        hashes = table.sources.ids.hashes()
        if (hashes[1:] <= hashes[:-1]).any():
            raise ValueError("A model's source phrases must be distinct and in order of their hashes.")
        return cls(hashes, rows, int(table.sources.lengths.max(initial=1)))


@attrs.frozen(eq=False)
class Lookup:
    """Makes batches. A source phrase keeps the `limit` translations that score best out of context."""

    table: PhraseTable
    index: Index
    features: Sequence[TrainedFeature]
    weights: Array
    limit: int

    def batch(self, text: Text) -> Batch:
        source = text.compact().within(self.table.sources.vocabulary)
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
        copies = self._copies(phrases[known:] - len(self.index.hashes), source.vocabulary)
        pair_offsets = np.concatenate([best.offsets, best.offsets[-1] + 1 + np.arange(len(copies))])
        pairs = runs(pair_offsets[phrase_of_span], pair_offsets[phrase_of_span + 1])
        sentence = source.ids.owners[place]
        start = place - source.ids.offsets[sentence]
        spans = (
            np.repeat(column.astype(np.int32), pairs.lengths)
            for column in (sentence, start, start + width + 1)
        )
        options = Options._make([*spans, pairs.values.astype(np.int32)])
        return Batch(source, options, self.table, best.values, copies)

    def _best_rows(self, phrases: Array) -> Ragged:
        rows = runs(self.index.rows[phrases], self.index.rows[phrases + 1])
        merit = np.zeros(len(rows.values))
        for feature in self.features:
            for key in PAIR_SCORES, PAIR_ESTIMATES:
                if key in feature.learned:
                    add_weighted(feature.learned[key], rows.values, self.weights[feature.columns], merit)
        offsets = offsets_of(np.minimum(rows.lengths, self.limit) if self.limit else rows.lengths)
        best = Ragged(np.empty(offsets[-1], np.int64), offsets)
        _select(Ragged(merit, rows.offsets), best)
        return Ragged(rows.values[best.values], offsets)

    def _copies(self, words: Array, vocabulary: Vocabulary) -> PhraseTable:
        sources = Text(Ragged(words.astype(np.int32), np.arange(len(words) + 1)), vocabulary)
        targets = Text.from_sentences([vocabulary.words[word]] for word in words.tolist())
        links = Links.from_pairs([[(0, 0)]] * len(words))
        return PhraseTable.from_phrases(sources, targets.within(self.table.targets.vocabulary), links)


@kernel
def _match(sentences: Ragged, index: Index, found: Array) -> None:
    """`found[word, length - 1]` becomes the source phrase that starts at that word, or -1."""
    for sentence in range(len(sentences.offsets) - 1):
        end = sentences.offsets[sentence + 1]
        for start in range(sentences.offsets[sentence], end):
            hashed = EMPTY_HASH
            for width in range(index.longest):
                found[start, width] = -1
                if start + width < end:
                    hashed = extend_hash(hashed, sentences.values[start + width])
                    found[start, width] = _find(index.hashes, hashed)


@kernel(inline=True)
def _find(hashes: Array, hashed: Int) -> Int:
    """Interpolation search. Hashes are spread evenly, so it takes a few probes at any size."""
    low, high, density = 0, len(hashes), len(hashes) / 2.0**64
    place = int(hashed * density)
    while low < high:
        place = min(max(place, low), high - 1)
        if hashes[place] == hashed:
            return place
        if hashes[place] < hashed:
            low = place + 1
        else:
            high = place
        place += int((np.float64(hashed) - np.float64(hashes[place])) * density)
    return -1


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
