"""Word links, and what an aligner says of a corpus."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged, lengths_of, offsets_of
from phraseloom.console import counted
from phraseloom.corpus import Corpus, check_parallel
from phraseloom.errors import InputError

POSITION = np.int16
"""The type of a word's place in its sentence."""
_PAIRS_PER_CHECK = 1 << 14


@attrs.frozen(eq=False)
class Links:
    """The links of each sentence pair, sorted by source position and then by target position."""

    source: Array  # int16[links]
    target: Array  # int16[links]
    scores: Array  # float32[links]: each link's probability, or 1 from an aligner that has none
    offsets: Array  # int64[pairs + 1]

    @classmethod
    def from_pairs(cls, sentences: Iterable[Iterable[tuple[int, int]]]) -> Links:
        """Links from the (source position, target position) pairs of each sentence."""
        rows = [sorted(set(links)) for links in sentences]
        source, target = Ragged.from_rows(rows, POSITION).values.reshape(-1, 2).T
        return cls(
            source.copy(), target.copy(), np.ones(len(source), np.float32), offsets_of(lengths_of(rows))
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Links]) -> Links:
        source = Ragged.concatenate([Ragged(part.source, part.offsets) for part in parts])
        target = np.concatenate([part.target for part in parts])
        return cls(source.values, target, np.concatenate([part.scores for part in parts]), source.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[tuple[int, int]]:
        row = range(len(self))[index]
        places = slice(self.offsets[row], self.offsets[row + 1])
        return list(zip(self.source[places].tolist(), self.target[places].tolist()))

    def take(self, rows: Array | range) -> Links:
        """The links of some of the pairs."""
        source, target, scores = (
            Ragged(column, self.offsets).take(rows) for column in (self.source, self.target, self.scores)
        )
        return Links(source.values, target.values, scores.values, source.offsets)

    def tidied(self) -> Links:
        """Links in any order, sorted. One that is repeated keeps its highest score."""
        keys = self.keys()
        order = np.argsort(keys, kind="stable")
        is_new = np.diff(keys[order], prepend=-1) > 0
        distinct = Ragged(order, self.offsets).keep(is_new)
        source, target = (side[distinct.values].astype(POSITION) for side in (self.source, self.target))
        return Links(
            source, target, np.maximum.reduceat(self.scores[order], np.flatnonzero(is_new)), distinct.offsets
        )

    def keys(self) -> Array:
        """An int64 for each link, which sorts by pair, source position and target position."""
        keys: Array = (
            Ragged(self.source, self.offsets).owners.astype(np.int64) << 16 | self.source
        ) << 16 | self.target
        return keys

    def reaches(self) -> Array:
        """int32[2, pairs]: the fewest source words, and target words, that hold each pair's links."""
        reaches, pairs = np.zeros((2, len(self)), np.int32), Ragged(self.source, self.offsets).owners
        for reach, positions in zip(reaches, (self.source, self.target)):
            np.maximum.at(reach, pairs, positions.astype(np.int32) + 1)
        return reaches

    def tokens(self, corpus: Corpus) -> tuple[Array, Array]:
        """The place of each link's source word among all those of a corpus, and that of its target word."""
        source, target = (
            np.repeat(text.ids.offsets[:-1], np.diff(self.offsets)) for text in (corpus.source, corpus.target)
        )
        return source + self.source, target + self.target

    def check(self, corpus: Corpus, name: str) -> None:
        """Refuse links that don't fit a corpus. Kernels trust them from here on."""
        check_parallel(name, len(self), "the corpus", len(corpus))
        for start in range(0, len(self), _PAIRS_PER_CHECK):
            rows = range(start, min(start + _PAIRS_PER_CHECK, len(self)))
            self.take(rows)._check_part(corpus.take(rows), name, start + 1)

    def _check_part(self, corpus: Corpus, name: str, first_line: int) -> None:
        pairs = Ragged(self.source, self.offsets).owners
        sources, targets = corpus.source.lengths[pairs], corpus.target.lengths[pairs]
        inside = (
            (np.minimum(self.source, self.target) >= 0) & (self.source < sources) & (self.target < targets)
        )
        if inside.all() and (self.source.dtype != POSITION or (np.diff(self.keys()) <= 0).any()):
            raise InputError(f"{name}: links must be distinct, in order, and of the type POSITION.")
        for link in np.flatnonzero(~inside)[:1]:
            raise InputError(
                f"{name}, line {pairs[link] + first_line}: {self.source[link]}-{self.target[link]} is "
                f"outside its pair, of {counted(sources[link], 'source word')} and "
                f"{counted(targets[link], 'target word')}."
            )

    def keep(self, wanted: Array) -> Links:
        """The same pairs, with only the links where `wanted` is true."""
        source = Ragged(self.source, self.offsets).keep(wanted)
        return Links(source.values, self.target[wanted], self.scores[wanted], source.offsets)


@attrs.frozen(eq=False)
class Alignment:
    """An aligner's view of a corpus, before its two directions are made one."""

    forward: Links  # each target word has at most one link, as from fast_align without -r
    reverse: Links  # each source word has at most one link
    candidates: Links  # every link worth considering, scored by its probability
    scores: Array  # float32[pairs]: higher for pairs that are more likely to be translations

    def take(self, rows: Array | range) -> Alignment:
        """Some of the pairs."""
        directions = self.forward.take(rows), self.reverse.take(rows)
        return Alignment(*directions, self.candidates.take(rows), self.scores[rows])
