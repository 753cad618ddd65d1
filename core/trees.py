"""Parse trees, as columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.text import Text

SOURCE_TREES, TARGET_TREES = "source trees", "target trees"
"""What a plugin lists in `needs` to be given trees."""


class Tree(NamedTuple):
    """A sentence's dependencies, its constituents, or both. No string is empty or has whitespace."""

    words: Sequence[str]
    tags: Sequence[str]  # the part of speech of each word
    lemmas: Sequence[str] = ()
    heads: Sequence[int] = ()  # each word's head, or -1 for a root
    relations: Sequence[str] = ()  # each word's relation to its head
    spans: Sequence[tuple[int, int]] = ()  # the constituents above the tags, half-open, parents first
    labels: Sequence[str] = ()  # of those


@attrs.frozen(eq=False)
class Trees:
    """A tree for each sentence. Each column has a row for each, with the field of `Tree` of the same name."""

    words: Text
    tags: Text
    lemmas: Text
    heads: Ragged  # int16
    relations: Text
    spans: Ragged  # int16: a start and an end in turn
    labels: Text

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Trees:
        words, tags, lemmas, heads, relations, spans, labels = list(zip(*trees)) or [()] * len(Tree._fields)
        return cls(
            Text.from_sentences(words),
            Text.from_sentences(tags),
            Text.from_sentences(lemmas),
            Ragged.from_rows(heads, np.int16),
            Text.from_sentences(relations),
            Ragged.from_rows([[edge for span in row for edge in span] for row in spans], np.int16),
            Text.from_sentences(labels),
        )

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, row: int) -> Tree:
        spans = [(start, end) for start, end in self.spans.row(row).reshape(-1, 2).tolist()]
        heads = self.heads.row(row).tolist()
        return Tree(
            self.words[row],
            self.tags[row],
            self.lemmas[row],
            heads,
            self.relations[row],
            spans,
            self.labels[row],
        )

    def take(self, rows: Array | range) -> Trees:
        return Trees(*(column.take(rows) for column in self.columns))

    @property
    def columns(self) -> tuple[Text | Ragged, ...]:
        return attrs.astuple(self, recurse=False)
