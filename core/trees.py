"""Parse trees, as columns."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.errors import InputError
from phraseloom.limits import DEEPEST_TREE, LARGEST_TREE
from phraseloom.text import Text

SOURCE_TREES, TARGET_TREES = "source trees", "target trees"
"""What a plugin lists in `needs` to be given trees."""
TREES = "trees"
"""What it lists if those of either side will do."""


class TreeError(InputError):
    """What is wrong with one of several trees."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"Tree {self.row + 1}: {self.cause}"


class Tree(NamedTuple):
    """A sentence's dependencies, its constituents, or both."""

    words: Sequence[str]
    tags: Sequence[str]  # the part of speech of each word
    lemmas: Sequence[str] = ()
    heads: Sequence[int] = ()  # each word's head, or -1 for a root
    relations: Sequence[str] = ()  # each word's relation to its head
    spans: Sequence[tuple[int, int]] = ()  # the constituents above the tags, half-open, parents first
    labels: Sequence[str] = ()  # of those


@attrs.frozen(eq=False)
class Trees:
    """A tree for each sentence. Each column has a row for each, with the field of `Tree` of the same name.

    No string is empty or has whitespace. A sentence may have several roots, or neither heads nor spans.
    """

    words: Text
    tags: Text
    lemmas: Text
    heads: Ragged  # int16
    relations: Text
    spans: Ragged  # int16: a start and an end in turn
    labels: Text

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Trees:
        """Check some trees, which kernels trust from here on. A word with spaces becomes several."""
        checked = []
        for row, tree in enumerate(trees):
            if cause := _column_fault(tree) or _head_fault(tree.heads) or _span_fault(tree):
                raise TreeError(row, cause)
            checked.append(tree if " ".join(tree.words).split() == list(tree.words) else _unspaced(tree))
        words, tags, lemmas, heads, relations, spans, labels = list(zip(*checked)) or [()] * len(Tree._fields)
        return cls(
            _column(words),
            _column(tags),
            _column(lemmas),
            Ragged.from_rows(heads, np.int16),
            _column(relations),
            Ragged.from_rows([[edge for span in row for edge in span] for row in spans], np.int16),
            _column(labels),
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
    def columns(self) -> tuple[Any, ...]:
        """Each is a `Text` or a `Ragged`."""
        return attrs.astuple(self, recurse=False)


def _column(rows: Iterable[Sequence[str]]) -> Text:
    text = Text.from_sentences(rows)
    tidy = Text.from_sentences(
        ["_".join(unicodedata.normalize("NFC", word).split()) or "_"] for word in text.vocabulary.words
    )
    return text.renumber(tidy.ids.values, tidy.vocabulary)


def _column_fault(tree: Tree) -> str | None:
    size = len(tree.words)
    if len(" ".join(tree.words).split()) > LARGEST_TREE or size > LARGEST_TREE:
        return f"a tree may have at most {LARGEST_TREE:,} words."
    if len(tree.tags) != size or {len(tree.lemmas), len(tree.heads)} - {0, size}:
        return "its tags, lemmas or heads aren't one for each word."
    if len(tree.relations) != len(tree.heads) or len(tree.labels) != len(tree.spans):
        return "each head needs a relation, and each span a label."
    return None


def _head_fault(heads: Sequence[int]) -> str | None:
    if heads and not -1 <= min(heads) <= max(heads) < len(heads):
        word = next(word for word, head in enumerate(heads) if not -1 <= head < len(heads))
        return f"the head of word {word + 1} is {heads[word] + 1}, but the last word is {len(heads)}."
    above = set(heads) - {-1}  # The words with something ever further below them.
    for _ in range(DEEPEST_TREE):
        if not above:
            return None
        below, above = above, {heads[word] for word in above} - {-1}
        if len(above) == len(below):
            return f"the heads form a cycle through word {min(above) + 1}."
    return f"a tree may be at most {DEEPEST_TREE} levels deep."


def _span_fault(tree: Tree) -> str | None:
    ends, last = [len(tree.words)], 0
    for start, end in tree.spans:
        while len(ends) > 1 and ends[-1] <= start:
            ends.pop()
        if not last <= start < end <= ends[-1]:
            return f"the span ({start}, {end}) is empty, out of order, or not inside its parent."
        if len(ends) > DEEPEST_TREE:
            return f"a tree may be at most {DEEPEST_TREE} levels deep."
        ends.append(end)
        last = start
    return None


def _unspaced(tree: Tree) -> Tree:
    """Split words at whitespace, hanging later parts from the first, and drop those that are nothing else."""
    parts = [word.split() for word in tree.words]
    places = list(accumulate(map(len, parts), initial=0))
    owners = [word for word, own in enumerate(parts) for _ in own]
    heads, relations = [], []
    for place, word in enumerate(owners if tree.heads else ()):
        head, relation = (tree.heads[word], tree.relations[word]) if place == places[word] else (word, "flat")
        while head >= 0 and not parts[head]:
            head = tree.heads[head]
        heads.append(places[head] if head >= 0 else -1)
        relations.append(relation)
    kept = [n for n, (start, end) in enumerate(tree.spans) if places[start] < places[end]]
    return Tree(
        [part for own in parts for part in own],
        [tree.tags[word] for word in owners],
        [tree.lemmas[word] for word in owners if tree.lemmas],
        heads,
        relations,
        [(places[tree.spans[n][0]], places[tree.spans[n][1]]) for n in kept],
        [tree.labels[n] for n in kept],
    )
