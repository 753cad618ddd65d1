"""The phrase table, and the occurrences of phrase pairs from which it is counted."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.corpus import Corpus
from phraseloom.links import POSITION, Links
from phraseloom.text import Text

BOX = np.dtype(
    [
        ("sentence", np.int32),
        ("source_start", POSITION),
        ("source_end", POSITION),
        ("target_start", POSITION),
        ("target_end", POSITION),
    ]
)
"""Where a phrase pair occurs. Spans are half-open."""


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

    def __getitem__(self, row: int) -> tuple[list[str], list[str]]:
        return self.sources[self.source[row]], self.targets[self.target[row]]


@attrs.frozen(eq=False)
class Phrases:
    """A table as training sees it: with the occurrences behind each row. Only the table is saved."""

    table: PhraseTable  # with `sources` in ascending order of their `Ragged.hashes`, for lookup
    occurrences: Sequence[Occurrences]  # from each extractor
    rows: Sequence[Array]  # for each extractor, int32[occurrences]: the row of each
    variants: Ragged  # for each row, int32 patterns of every set of links it was seen with
    variant_counts: Array  # float32, beside `variants.values`
