"""The phrase table, and the occurrences of phrase pairs from which it is counted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.corpus import Corpus
from phraseloom.grouping import Groups
from phraseloom.hooks import Learned
from phraseloom.links import POSITION, Links
from phraseloom.spools import gather
from phraseloom.text import Text
from phraseloom.workers import Workers

T = TypeVar("T")

_ROWS_PER_PIECE = 1 << 18

BOX = np.dtype(
    [
        ("sentence", np.int32),
        ("source_start", POSITION),
        ("source_end", POSITION),
        ("target_start", POSITION),
        ("target_end", POSITION),
    ]
)
"""Where a phrase pair occurs. Spans are half-open, and only the target's may be empty."""


@attrs.frozen(eq=False)
class Occurrences:
    """What an extractor finds: boxes in a linked corpus, in order of sentence.

    The corpus is usually the training corpus. An extractor whose pairs come from elsewhere, such as a
    dictionary, makes one with a sentence for each pair, numbered `within` the training vocabularies.
    """

    corpus: Corpus
    links: Links
    boxes: Array  # BOX[occurrences]
    counts: Array | None = None  # float32[occurrences]: what each counts for, if not 1
    learned: Learned = attrs.Factory(dict)  # saved with the model, and shown to later plugins

    def keep(self, wanted: Array) -> Occurrences:
        """Only the occurrences where `wanted` is true."""
        counts = None if self.counts is None else self.counts[wanted]
        return attrs.evolve(self, boxes=self.boxes[wanted], counts=counts)


@attrs.frozen(eq=False)
class PhraseTable:
    """Phrase pairs, one a row, as columns. Each distinct phrase and each pattern of links is stored once."""

    sources: Text  # the distinct source phrases
    targets: Text  # the distinct target phrases
    patterns: Links  # the distinct patterns of links inside a pair
    source: Array  # int32[rows], ascending: each row's phrase in `sources`
    target: Array  # int32[rows]: its phrase in `targets`
    pattern: Array  # int32[rows]: its commonest links in `patterns`
    counts: Array  # float32[rows]

    @classmethod
    def from_phrases(cls, sources: Text, targets: Text, links: Links) -> PhraseTable:
        """A small table that pairs each source phrase with the target phrase in the same place."""
        rows = np.arange(len(sources), dtype=np.int32)
        return cls(sources, targets, links, rows, rows, rows, np.ones(len(rows), np.float32))

    def __len__(self) -> int:
        return len(self.source)

    def runs_against(self, corpus: Corpus) -> bool:
        """Whether it knows far more of a corpus's words with the two sides swapped."""

        def known(pairs: Corpus) -> int:
            sides = (pairs.source, self.sources), (pairs.target, self.targets)
            return sum(int(text.count(own.vocabulary.index.__contains__).sum()) for text, own in sides)

        return known(corpus.swapped()) > 2 * known(corpus) + len(corpus)

    def __getitem__(self, row: int) -> tuple[list[str], list[str]]:
        return self.sources[self.source[row]], self.targets[self.target[row]]


@attrs.frozen(eq=False)
class Phrases:
    """A table as training sees it: with the occurrences behind each row. Only the table is saved."""

    table: PhraseTable  # with `sources` in ascending order of their `Ragged.hashes`, for lookup
    occurrences: Sequence[Occurrences]  # from each extractor
    rows: Sequence[Array]  # for each extractor, int32[occurrences]: the row of each
    variants: Ragged  # for each row in `varied`, int32 patterns of every set of links it was seen with
    variant_counts: Array  # float32, beside `variants.values`
    varied: Array  # int32, ascending: the rows seen with more than one set of links, which are few
    target_words: Ragged  # each row's target phrase again, so that the table can be read in order
    names: Sequence[str] = ()  # of the extractors

    def map(self, work: Callable[[range, PhraseTable], T], workers: Workers, label: str) -> Iterator[T]:
        """`work(rows, piece)` for each run of rows, given as a small table.

        A piece holds all the rows of its source phrases. Its target phrases, one a row, aren't distinct.
        """
        table = self.table
        cuts = np.unique(np.searchsorted(table.source, table.source[::_ROWS_PER_PIECE])).tolist() or [0]

        def work_on(run: range) -> T:
            rows = slice(run.start, run.stop)
            first, last = table.source[rows][[0, -1]].tolist() if run else (0, -1)
            piece = attrs.evolve(
                table,
                sources=table.sources.take(range(first, last + 1)),
                targets=Text(self.target_words.take(run), table.targets.vocabulary),
                source=table.source[rows] - first,
                target=np.arange(len(run), dtype=np.int32),
                pattern=table.pattern[rows],
                counts=table.counts[rows],
            )
            return work(run, piece)

        return workers.map(work_on, [range(*ends) for ends in pairwise([*cuts, len(table)])], label)

    def commonest(self, varied: range, *, by_source: bool = False) -> Array:
        """`commonest_patterns` of some of the `varied` rows."""
        counts = Ragged(self.variant_counts, self.variants.offsets).take(varied).values
        return commonest_patterns(
            self.variants.take(varied), counts, self.table.patterns, by_source=by_source
        )

    def tally(
        self, labels: Sequence[Array], size: int, work: Callable[[range, Array], T], workers: Workers
    ) -> Iterator[T]:
        """Count how often each row's occurrences bear each of `size` labels, a run of rows at a time.

        `labels` has an array for each extractor, with a row of one or more labels for each occurrence.
        Yields `work(rows, counts)` for each run in order, with counts as float32[rows, size].
        """
        weights = occurrence_counts(self.occurrences)
        columns = joined(self.rows), joined(labels), *([] if weights is None else [weights])

        def count(rows: Array, labelled: Array, shares: Array | None = None) -> T:
            run = range(rows.min(), rows.max() + 1) if len(rows) else range(0)
            cells = (rows - np.int64(run.start)) * size + labelled.T
            shares = None if shares is None else np.tile(shares, len(cells))
            counts = np.bincount(cells.ravel(), shares, len(run) * size)
            return work(run, counts.astype(np.float32).reshape(-1, size))

        groups = Groups.of(lambda run: [c[run] for c in columns], len(columns[0]), len(self.table), workers)
        return groups.map(count)


def joined(parts: Sequence[Array]) -> Array:
    """The extractors' arrays end to end. Those of a lone extractor aren't copied."""
    return parts[0] if len(parts) == 1 else gather(parts)


def occurrence_counts(occurrences: Sequence[Occurrences]) -> Array | None:
    """What each occurrence of each extractor counts for, or None if all count for 1."""
    if all(part.counts is None for part in occurrences):
        return None
    return joined([np.ones(len(o.boxes), np.float32) if o.counts is None else o.counts for o in occurrences])


def commonest_patterns(variants: Ragged, counts: Array, patterns: Links, *, by_source: bool = False) -> Array:
    """The pattern with the highest count in each row of `variants`.

    Ties fall as in Moses: write a pattern as the list of source positions of each target word, and the
    greatest list of lists wins. `by_source` exchanges the sides.
    """
    tied = variants.keep(counts == np.maximum.reduceat(counts, variants.offsets[:-1])[variants.owners])
    links = patterns.take(tied.values)
    word, partner = (links.source, links.target) if by_source else (links.target, links.source)
    codes = Ragged(word.astype(np.int64) << 16 | partner, links.offsets)
    owners = codes.owners.astype(np.int64)
    # Where two patterns first differ, a link of an earlier word wins, and then one with a later partner.
    merits = np.zeros((codes.lengths.max(initial=0), codes.size), np.uint32)
    ordered = np.sort(owners << 32 | codes.values).astype(np.uint32)
    merits[np.arange(len(owners)) - codes.offsets[owners], owners] = ordered ^ 0xFFFF0000
    best: Array = tied.values[np.lexsort((*merits[::-1], tied.owners))[tied.offsets[1:] - 1]]
    return best
