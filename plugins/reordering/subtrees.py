"""Source trees as one-level subtrees: nodes that each have two or more children, side by side.

Constituents are taken as they are, with unary chains collapsed. In a dependency tree, a head and its
dependents form one node, and any punctuation that ends it forms another above that, since it stays last
however the rest turns. A dependent that other words cut off from its head is lifted until it isn't.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import xxhash

from phraseloom.api import Array, Batch, InputError, Int, Move, Ragged, Records, Trees, kernel

NONE = -1
NODE = np.dtype(
    [
        (field, np.int32)
        for field in (
            "start",  # with `end`, its words in the sentence
            "end",
            "parent",
            "first",  # its first child
            "next",  # its next sibling
            "label",  # what it is called as a parent: its category, or its head's part of speech
            "role",  # and as a child: its category, or its relation to its head
        )
    ]
)
_HEAD, _TOP = range(2)


class Forest(NamedTuple):
    """The nodes of some sentences: first all the words, then the others, each after its children."""

    nodes: Records  # NODE
    words: Array  # int64[sentences + 1]: the node of each sentence's first word
    inner: Array  # int64[sentences + 1]: its first node that isn't a word

    @classmethod
    def of(cls, trees: Trees) -> Forest:
        """Labels and roles are numbered as in `label_names`. Constituents are preferred to dependencies."""
        offsets = trees.words.ids.offsets
        labels, shift = [], _TOP + 1
        for column in trees.tags, trees.relations, trees.labels:
            labels.append(Ragged(column.ids.values + np.int32(shift), column.ids.offsets))
            shift += len(column.vocabulary)
        forest = cls(np.empty(2 * offsets[-1], NODE), offsets.copy(), np.full(len(offsets), offsets[-1]))
        scratch = np.empty((len(_Scratch._fields), trees.words.lengths.max(initial=0)), np.int32)
        is_punctuation = trees.tags.vocabulary.where("PUNCT".__eq__).take(trees.tags.ids.values)
        _grow(forest, _Columns(trees.heads, trees.spans, is_punctuation, *labels), _Scratch(*scratch))
        return forest._replace(nodes=forest.nodes[: forest.inner[-1]])

    @property
    def sentences(self) -> Array:
        """The sentence of each node."""
        rows = np.arange(len(self.words) - 1)
        return np.concatenate([rows.repeat(np.diff(self.words)), rows.repeat(np.diff(self.inner))])

    def children(self, node: int) -> list[int]:
        found = [int(self.nodes[node]["first"])]
        while found[-1] != NONE:
            found.append(int(self.nodes[found[-1]]["next"]))
        return found[:-1]


def trees_of(batch: Batch) -> Trees:
    """The trees of a batch, which are sure to have its words."""
    if batch.trees is None or not np.array_equal(batch.trees.words.ids.offsets, batch.source.ids.offsets):
        raise InputError("Reordering by syntax needs a tree with the words of each sentence.")
    return batch.trees


def label_names(trees: Trees) -> list[str]:
    columns = trees.tags, trees.relations, trees.labels
    return ["HEAD", "TOP", *(name for column in columns for name in column.vocabulary.words)]


def label_hashes(trees: Trees) -> Array:
    """A uint64 for each of `label_names`, which means the same in any file."""
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in label_names(trees)], np.uint64)


@kernel(inline=True)
def leaf(forest: Forest, move: Move, word: Int) -> Int:
    """The node of a word of the move's sentence."""
    return np.int32(forest.words[np.uint64(move.sentence)] + word)


@kernel(inline=True)
def has_any(move: Move, start: Int, end: Int, covered: bool) -> bool:
    """Whether any of some words was covered, or not covered, before a move."""
    for word in range(start, end):
        if move.covered[np.uint64(word)] == covered:
            return True
    return False


class _Columns(NamedTuple):
    heads: Ragged
    spans: Ragged
    is_punctuation: Array  # for each word
    tags: Ragged
    relations: Ragged
    labels: Ragged


class _Scratch(NamedTuple):
    """For each word of one sentence."""

    tops: Array  # the highest node so far that starts there
    owners: Array  # if a finished subtree starts or ends there, its head
    waiting: Array  # how many of its dependents are unfinished; NONE once it is finished itself
    ready: Array  # not by word: a queue of those that wait for nothing


@kernel
def _grow(forest: Forest, columns: _Columns, scratch: _Scratch) -> None:
    for sentence in range(len(forest.words) - 1):
        base, length = forest.words[sentence], forest.words[sentence + 1] - forest.words[sentence]
        forest.inner[sentence + 1] = forest.inner[sentence]
        for word in range(length):
            node = forest.nodes[base + word]
            node.start, node.end, node.parent, node.first, node.next = word, word + 1, NONE, NONE, NONE
            node.label = node.role = columns.tags.values[base + word]
            scratch.tops[word] = base + word
        first, last = columns.labels.offsets[sentence], columns.labels.offsets[sentence + 1]
        for span in range(last - 1, first - 1, -1):
            start, end = (
                np.int64(columns.spans.values[2 * span]),
                np.int64(columns.spans.values[2 * span + 1]),
            )
            label = columns.labels.values[span]
            _join(forest, sentence, scratch.tops, start, end, label, label)
        if first == last:
            _join_dependents(forest, sentence, columns, scratch)
        if length:
            _join(forest, sentence, scratch.tops, np.int64(0), length, np.int32(_TOP), np.int32(_TOP))


@kernel(inline=True)
def _join_dependents(forest: Forest, sentence: Int, columns: _Columns, scratch: _Scratch) -> None:
    """From the bottom up, each head takes in the finished subtrees beside it that hang from it."""
    first, base = columns.heads.offsets[sentence], forest.words[sentence]
    heads = columns.heads.values[first : columns.heads.offsets[sentence + 1]]
    tops, owners, waiting, ready = scratch
    word: Int
    for word in range(len(heads)):
        owners[word], waiting[word] = NONE, 0
    for head in heads:
        if head != NONE:
            waiting[head] += 1
    queued = 0
    for word in range(len(heads)):
        if waiting[word] == 0:
            ready[queued], queued = word, queued + 1
    for turn in range(len(heads)):
        word = np.int64(ready[turn])
        start, unpunctuated, end = word, word + 1, word + 1
        while start > 0 and _hangs_from(heads, waiting, owners[start - 1], word):
            top = base + start - 1
            while forest.nodes[top].parent != NONE:
                top = forest.nodes[top].parent
            start = forest.nodes[top].start
        while end < len(heads) and _hangs_from(heads, waiting, owners[end], word):
            dependent, end = owners[end], forest.nodes[tops[end]].end
            if not columns.is_punctuation[base + dependent]:
                unpunctuated = end
        forest.nodes[base + word].role = _HEAD
        label, role = columns.tags.values[base + word], columns.relations.values[first + word]
        _join(forest, sentence, tops, start, unpunctuated, label, np.int32(_HEAD))
        _join(forest, sentence, tops, start, end, label, role)
        owners[start], owners[end - 1], waiting[word] = word, word, NONE
        if heads[word] != NONE:
            waiting[heads[word]] -= 1
            if waiting[heads[word]] == 0:
                ready[queued], queued = heads[word], queued + 1


@kernel(inline=True)
def _hangs_from(heads: Array, waiting: Array, word: Int, head: Int) -> bool:
    """Whether a head is the nearest unfinished word above another."""
    while word != NONE and waiting[word] == NONE:
        word = heads[word]
    return bool(word == head)


@kernel
def _join(forest: Forest, sentence: Int, tops: Array, start: Int, end: Int, label: Int, role: Int) -> None:
    """Put one node over the highest nodes of a span, unless there is just one of them."""
    nodes = forest.nodes
    if nodes[tops[start]].end < end:
        number = forest.inner[sentence + 1]
        forest.inner[sentence + 1] += 1
        node, child = nodes[number], nodes[tops[start]]
        node.start, node.end, node.label = start, end, label
        node.parent, node.first, node.next = NONE, tops[start], NONE
        child.parent = number
        while child.end < end:
            child.next = tops[child.end]
            child = nodes[child.next]
            child.parent = number
        tops[start] = number
    nodes[tops[start]].role = role
