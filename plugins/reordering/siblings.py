"""Which of two children of a node comes first in the translation."""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    SOURCE_TREES,
    Array,
    Batch,
    Learned,
    Move,
    PhraseTable,
    Ragged,
    Records,
    Reordering,
    Steps,
    Text,
    Training,
    Trees,
    extend_hash,
    kernel,
    runs,
    shards,
)
from phraseloom.plugins.reordering.logistic import fit_swaps
from phraseloom.plugins.reordering.samples import target_ranges
from phraseloom.plugins.reordering.subtrees import NONE, Forest, has_any, label_hashes, leaf, trees_of

_CLUES = 8
_SLOTS = 1 << 18
"""Clues are hashed into this many slots, which each hold a share of the log odds of a swap."""
_PASSES, _RATE = 2, 0.2
_RIVAL = np.dtype([("start", np.int32), ("end", np.int32), ("regret", np.float64)])


@attrs.frozen(kw_only=True)
class SiblingOrder(Reordering):
    """Scores, for each two children of a node of the source tree, which of them is translated first.

    Unlike `tree-rotation`, it tells one swap of a wide node from another, and sees words as well as labels.
    Its value is minus the log odds of each pair that goes the less likely way. It forbids nothing: add
    `ist-itg` for that.
    """

    needs = ("word links", "phrase pairs", SOURCE_TREES)

    def weights(self) -> dict[str, float]:
        return {"order": 0.3}

    def train(self, training: Training) -> Learned:
        trees = training.corpus.source_trees
        assert trees is not None
        table = training.phrases.table
        words = _known_words(training.corpus.source.within(table.sources.vocabulary), table)
        odds, squares = np.zeros(_SLOTS, np.float32), np.ones(_SLOTS, np.float32)
        for rows in shards(words.lengths**2, 1 << 21) * _PASSES:
            forest = Forest.of(part := trees.take(rows))
            left, right = _pairs(forest)
            first, last = target_ranges(forest, training.links.take(rows))
            is_swap, is_monotone = last[right] < first[left], last[left] < first[right]
            is_kept = is_swap != is_monotone  # Both are true of an unlinked child, and neither of a tangle.
            clues = _clues(forest, part, words.take(rows), left[is_kept], right[is_kept])
            fit_swaps(clues, is_swap[is_kept], odds, squares, _RATE)
        return {"odds": odds}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        forest = Forest.of(trees := trees_of(batch))
        left, right = _pairs(forest)
        clues = _clues(forest, trees, _known_words(batch.source, batch.table), left, right)
        odds = learned["odds"].take(clues).sum(axis=1)
        later, sooner = np.where(odds > 0, [left, right], [right, left])
        order = np.argsort(later, kind="stable")
        rivals = np.empty(len(order), _RIVAL)
        rivals["start"], rivals["end"] = (forest.nodes[edge].take(sooner[order]) for edge in ("start", "end"))
        rivals["regret"] = -np.abs(odds[order])
        by_node = Ragged.from_lengths(rivals, np.bincount(later, minlength=len(forest.nodes)))
        return Steps(_Data(forest, by_node), span=_overtake)


def _pairs(forest: Forest) -> tuple[Array, Array]:
    """Each child with each later child of its parent."""
    parents = forest.nodes["parent"]
    children = np.flatnonzero(parents != NONE)
    children = children[np.lexsort((forest.nodes["start"][children], parents[children]))]
    later = runs(np.arange(len(children)) + 1, np.searchsorted(parents[children], parents[children], "right"))
    return children[later.owners], children[later.values]


def _known_words(text: Text, table: PhraseTable) -> Ragged:
    """The words of a text numbered `within` a table's, with one number for all that it lacks."""
    return Ragged(np.minimum(text.ids.values, len(table.sources.vocabulary)), text.ids.offsets)


def _clues(forest: Forest, trees: Trees, words: Ragged, left: Array, right: Array) -> Array:
    """int32[pairs, _CLUES]: the slots of what is known of each pair."""
    bases = forest.words.take(forest.sentences)
    firsts, lasts = (words.values.take(bases + at) for at in (forest.nodes["start"], forest.nodes["end"] - 1))
    clues = np.empty((len(left), _CLUES), np.int32)
    _hash_clues(forest.nodes, label_hashes(trees), firsts, lasts, left, right, clues)
    return clues


@kernel
def _hash_clues(
    nodes: Records, names: Array, firsts: Array, lasts: Array, left: Array, right: Array, clues: Array
) -> None:
    for pair in range(len(clues)):
        a, b = nodes[left[pair]], nodes[right[pair]]
        parent = nodes[a.parent]
        roles = extend_hash(extend_hash(EMPTY_HASH, names[a.role]), names[b.role])
        details = (
            np.uint64(0),
            extend_hash(names[parent.label], a.end == b.start),
            extend_hash(names[parent.label] + np.uint64(1), names[parent.role]),
            extend_hash(names[a.label] + np.uint64(1), names[b.label]),
            np.uint64(firsts[left[pair]]),
            np.uint64(firsts[right[pair]]),
            np.uint64(lasts[left[pair]]),
            np.uint64(lasts[right[pair]]),
        )
        for clue in range(_CLUES):
            clues[pair, clue] = extend_hash(extend_hash(roles, clue), details[clue]) % np.uint64(_SLOTS)


class _Data(NamedTuple):
    forest: Forest
    rivals: Ragged  # _RIVAL: for each node, the siblings that are likelier to come before it than after


@kernel(inline=True)
def _overtake(data: _Data, state: int, move: Move) -> tuple[float, int]:
    """Charge each node that a phrase is the first to touch for the rivals that are still untouched."""
    score, (rivals, offsets) = 0.0, data.rivals
    for word in range(move.start, move.end):
        number = np.uint32(leaf(data.forest, move, word))
        while True:
            for place in range(offsets[number], offsets[number + np.uint32(1)]):
                rival = rivals[np.uint64(place)]
                is_apart = rival.end <= move.start or rival.start >= move.end
                if is_apart and not has_any(move, rival.start, rival.end, True):
                    score += rival.regret
            child = data.forest.nodes[number]
            if child.parent == NONE:
                break
            number = np.uint32(child.parent)
            node = data.forest.nodes[number]
            if max(node.start, move.start) < word:  # An earlier word of the phrase came this way.
                break
            if has_any(move, node.start, child.start, True) or has_any(move, child.end, node.end, True):
                break
    return score, state
