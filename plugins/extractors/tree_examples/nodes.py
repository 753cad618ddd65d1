"""The stretches of a sentence that hang together in its dependency tree.

A word's *family* is itself and its dependents' subtrees, in order. A *node* is a run of a family's members:
a head with its nearest dependents, or some neighbouring dependents without it. Several roots are a family
with no head. Positions count the words of all the sentences, and spans are half-open.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, InputError, Int, Ragged, Text, Trees, kernel, offsets_of, runs

WIDEST = 10
"""Every run of up to this many members is a node. A longer one must have grown from the head, first to the
right and then to the left, so that even a flat tree has few nodes."""


def mix(*columns: Array | int) -> Array:
    """A uint64 hash of each row of some columns of integers."""
    rows = np.stack([column.astype(np.int64) for column in np.broadcast_arrays(*columns)], axis=-1)
    return Ragged(rows.view(np.int32).ravel(), np.arange(0, 2 * rows.size + 1, 2 * len(columns))).hashes()


def find(ordered: Array, keys: Array) -> Array:
    """The place of each key in an ascending array, or -1."""
    places = np.searchsorted(ordered, keys)
    return np.where(ordered.take(places, mode="clip") == keys if len(ordered) else False, places, -1)


class Nodes(NamedTuple):
    """In order of their ends and then shortest first, so each comes after all that it holds."""

    start: Array  # int64[nodes]
    end: Array
    top: Array  # its head, or that of its last member
    label: Array  # uint64: the relation of `top`, and whether the node is all or part of a subtree or several
    tag: Array  # the part of speech of `top`
    ending: Array  # int64[words + 2]: the first node with each end

    @classmethod
    def of(cls, trees: Trees, whole: Iterable[tuple[int, int]] = ()) -> Nodes:
        """The nodes of some trees, bent so that no arcs cross and each of the spans in `whole` is a node."""
        offsets = trees.words.ids.offsets
        heads, relations = _dependencies(trees)
        for span in whole:
            _fuse(heads, offsets, *span)
        words = np.arange(len(heads))
        low, high = words.copy(), words + 1
        _untangle(Ragged(heads, offsets), np.empty((3, len(heads)), np.int64), low, high)

        family = np.concatenate([words, np.where(heads < 0, len(words) + trees.words.ids.owners, heads)])
        order = np.lexsort((np.tile(words, 2), family))
        member, is_head = order % max(len(words), 1), order < len(words)
        first, last, head = _runs_of_members(family[order], is_head)
        start = np.where(is_head[first], member[first], low[member[first]])
        end = np.where(is_head[last], member[last] + 1, high[member[last]])
        kept = np.unique(end << 32 | end - start, return_index=True)[1]
        start, end, head, last = start[kept], end[kept], head[kept], last[kept]
        top = member[np.where(head < 0, last, head)]
        shape = np.where(head < 0, 0, 1 + (start == low[top]) + 2 * (end == high[top]))
        ending = offsets_of(np.bincount(end, minlength=len(words) + 1))
        return cls(start, end, top, mix(relations[top], shape), named(trees.tags)[top], ending)

    def at(self, start: Array, end: Array) -> Array:
        """The node with each span, or -1."""
        return find(self.end << 32 | self.end - self.start, end.astype(np.int64) << 32 | end - start)

    def joins(self) -> tuple[Array, Array, Array]:
        """Every way to cut a node into two: the node, its left part and its right part."""
        shorter = runs(self.ending[self.end], np.arange(len(self.end)))
        node, right = shorter.owners, shorter.values
        left = self.at(self.start[node], self.start[right])
        return node[left >= 0], left[left >= 0], right[left >= 0]


def named(text: Text) -> Array:
    """For each word, a number that depends only on its spelling."""
    text = text.compact()
    return np.array([zlib.crc32(word.encode()) for word in text.vocabulary.words], np.int64)[text.ids.values]


def _dependencies(trees: Trees) -> tuple[Array, Array]:
    """Each word's head and relation. The words of a sentence that wasn't parsed are all roots."""
    words, is_parsed = trees.words.ids, trees.heads.lengths > 0
    if (trees.spans.lengths[~is_parsed] > 0).any():
        raise InputError("Translation examples need dependency trees (CoNLL-U), but these have no heads.")
    heads, relations = np.full(len(words.values), -1), np.zeros(len(words.values), np.int64)
    parsed, given = is_parsed[words.owners], trees.heads.values
    heads[parsed] = np.where(given < 0, -1, given + words.offsets[trees.heads.owners])
    relations[parsed] = named(trees.relations)
    return heads, relations


def _fuse(heads: Array, offsets: Array, start: int, end: int) -> None:
    """Make a span a chain below its first word, which takes over the arcs that enter and leave it."""
    sentence = np.searchsorted(offsets, start, "right") - 1
    above = word = start
    while word >= 0:
        above = heads[word] if start <= word < end else above
        word = heads[word]
    own = heads[offsets[sentence] : offsets[sentence + 1]]
    own[(own >= start) & (own < end)] = start
    heads[start:end] = [above, *range(start, end - 1)]


def _runs_of_members(family: Array, is_head: Array) -> tuple[Array, Array, Array]:
    """The first and last member of each node, and its head if it holds one, or else -1."""
    members = np.arange(len(family))
    opens, closes = np.searchsorted(family, family), np.searchsorted(family, family, "right")
    centre = np.where(family < is_head.sum(), np.flatnonzero(is_head).take(family, mode="clip"), opens)
    short = runs(members, np.minimum(members + WIDEST, closes))
    first = np.concatenate([short.owners, np.minimum(members, centre)])
    last = np.concatenate([short.values, np.where(members < centre, closes - 1, members)])
    centre = centre[first]
    head = np.where(is_head[centre] & (first <= centre) & (centre <= last), centre, -1)
    wanted = (first < last) | (head >= 0)  # A dependent by itself is a node of its own family.
    return first[wanted], last[wanted], head[wanted]


@kernel
def _untangle(trees: Ragged, scratch: Array, low: Array, high: Array) -> None:
    """Hang the words again from the top down, each as near its head as it can be without crossing an arc.

    `low` and `high` grow to the span of each word's subtree.
    """
    heads, depth, placed, marked = trees.values, scratch[0], scratch[1], scratch[2]
    for sentence in range(len(trees.offsets) - 1):
        first, end, deepest = trees.offsets[sentence], trees.offsets[sentence + 1], 0
        for word in range(first, end):
            depth[word], placed[word], marked[word], above = 0, 0, -1, heads[word]
            while above >= 0:
                depth[word], above = depth[word] + 1, heads[above]
            deepest = max(deepest, depth[word])
        for level in range(deepest + 1):
            for word in range(first, end):
                if depth[word] == level:
                    left, right = word - 1, word + 1
                    while left >= first and not placed[left]:
                        left -= 1
                    while right < end and not placed[right]:
                        right += 1
                    left, right = left if left >= first else -1, right if right < end else -1
                    heads[word], placed[word] = _open_head(heads, marked, word, left, right), 1
        for word in range(first, end):
            above = heads[word]
            while above >= 0:
                low[above], high[above] = min(low[above], word), max(high[above], word + 1)
                above = heads[above]


@kernel(inline=True)
def _open_head(heads: Array, marked: Array, word: Int, left: Int, right: Int) -> Int:
    """A word can hang from the path between its placed neighbours. This is where its ancestors meet that."""
    above = left
    while above >= 0:
        marked[above], above = word, heads[above]
    while right >= 0 and marked[right] != word:
        marked[right], right = word, heads[right]
    above = right  # The path's highest point.
    while above >= 0:
        marked[above], above = -1, heads[above]
    above = heads[word]
    while above >= 0 and marked[above] != word:
        above = heads[above]
    return above if above >= 0 else right
