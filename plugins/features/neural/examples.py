"""A linked corpus as the networks see it: words by rank, and what each is to predict."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Links, Ragged, Text, runs

RARE, START, END, NOTHING = range(4)
"""The numbers before those of real words. `NOTHING` is what an unlinked word is translated by, and what
stands in a history that isn't known yet."""
_SPECIAL = 4
_MOST_WORDS = 20_000


def rank_words(text: Text) -> Array:
    """The int32 number of each word of the vocabulary, commonest first. Words seen once are `RARE`."""
    counts = text.frequencies()
    kept = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_WORDS)]
    numbers = np.full(len(counts), RARE, np.int32)
    numbers[kept] = _SPECIAL + np.arange(len(kept))
    return numbers


def count_ranks(numbers: Array) -> int:
    return max(int(numbers.max(initial=0)) + 1, _SPECIAL)


def ranked(text: Text, numbers: Array) -> Ragged:
    """A text in the numbers of `rank_words`. Words from outside that vocabulary are `RARE`."""
    words = text.ids.values
    return Ragged(np.where(words < len(numbers), numbers.take(words, mode="clip"), RARE), text.ids.offsets)


def framed(rows: Ragged, first: Array | int, last: Array | int) -> Ragged:
    """Each row with one more value at either end."""
    offsets = rows.offsets + 2 * np.arange(len(rows.offsets))
    values = np.empty(offsets[-1], np.int32)
    values[np.arange(len(rows.values)) + 2 * rows.owners + 1] = rows.values
    values[offsets[:-1]], values[offsets[1:] - 1] = first, last
    return Ragged(values, offsets)


class Partners(NamedTuple):
    """The linked word that stands for each word of some pairs: the rarest, as it tends to carry the sense.

    Each array runs along one side's words, and holds positions in the other side, or -1 for no link.
    """

    of_source: Array
    of_target: Array

    @classmethod
    def find(cls, source: Ragged, target: Ragged, links: Links) -> Partners:
        pairs = Ragged(links.source, links.offsets).owners
        sources, targets = source.offsets[pairs] + links.source, target.offsets[pairs] + links.target
        return cls(
            _rarest(len(source.values), sources, target.values[targets], links.target),
            _rarest(len(target.values), targets, source.values[sources], links.source),
        )


def _rarest(size: int, tokens: Array, words: Array, positions: Array) -> Array:
    best = np.full(size, -1)
    np.maximum.at(best, tokens, np.where(words == RARE, 1 << 30, words).astype(np.int64) << 16 | positions)
    return np.where(best < 0, -1, best & 0xFFFF).astype(np.int32)


def translations(partners: Ragged, target: Ragged) -> Array:
    """The target word that each source word has for its partner, or `NOTHING`."""
    words, linked = np.full(len(partners.values), NOTHING, np.int32), partners.values >= 0
    words[linked] = target.values[(target.offsets[partners.owners] + partners.values)[linked]]
    return words


def anchors(partners: Ragged) -> tuple[Array, Array]:
    """A source position for each target word. An unlinked one borrows from the nearest linked word.

    The first array looks to the right before the left, and the second does the reverse.
    """
    values, owners, places = partners.values, partners.owners, np.arange(len(partners.values))
    before = np.maximum.accumulate(np.where(values < 0, -1, places))
    after = np.minimum.accumulate(np.where(values < 0, len(places), places)[::-1])[::-1]
    left = np.where(before >= partners.offsets[owners], values[before], -1)
    right = np.where(after < partners.offsets[owners + 1], values.take(after, mode="clip"), -1)
    return np.where(right < 0, left, right).clip(0), np.where(left < 0, right, left).clip(0)


class Examples(NamedTuple):
    """Sentence pairs, each side between `START` and `END`. Positions count `START` as 0."""

    source: Ragged
    partners: Array  # for each source word, the position of its partner, or 0
    translations: Array  # for each source word
    target: Ragged
    anchors: Array  # int32[target words, 2]: the two of `anchors`

    @classmethod
    def of(cls, corpus: Corpus, links: Links, source_ranks: Array, target_ranks: Array) -> Examples:
        source, target = ranked(corpus.source, source_ranks), ranked(corpus.target, target_ranks)
        of_source, of_target = Partners.find(source, target, links)
        return cls(
            framed(source, START, END),
            framed(Ragged(of_source + 1, source.offsets), 0, 0).values,
            framed(
                Ragged(translations(Ragged(of_source, source.offsets), target), source.offsets), START, END
            ).values,
            framed(target, START, END),
            np.column_stack(
                [
                    framed(Ragged(side + 1, target.offsets), 0, source.lengths + 1).values
                    for side in anchors(Ragged(of_target, target.offsets))
                ]
            ),
        )

    def take(self, rows: Array) -> Examples:
        source, target = (
            runs(side.offsets[rows], side.offsets[rows + 1]) for side in (self.source, self.target)
        )
        return Examples(
            Ragged(self.source.values[source.values], source.offsets),
            self.partners[source.values],
            self.translations[source.values],
            Ragged(self.target.values[target.values], target.offsets),
            self.anchors[target.values],
        )
