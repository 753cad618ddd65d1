"""Parsing two sentences at once with a bracketing grammar, under a beam (Saers, Nivre and Wu 2009).

An item is a span of each sentence, with the best score of a tree over them. A leaf is a link, and scores its
gain. Two items that touch at a corner make a straight or an inverted node, and an item can take in the next
word of either sentence, unlinked. Words that no link is offered to are left out beforehand. Any item is a
parse of the whole pair, with no link outside it, so no beam is too narrow to find one.

Items with the same number of words compete for the beam. Each is ranked by its score, plus the gains of those
greedy links that it leaves room for.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Float, Int, Links, Ragged, Records, kernel, offsets_of
from phraseloom.plugins.aligners.matching.competitive import link_greedily

INVERSION = math.log(0.3 / 0.5)
"""What an inverted node scores over a straight one, whose own probability is part of each link's gain."""

_LEAF = np.dtype(
    [("source", np.int32), ("target", np.int32), ("gain", np.float32), ("is_greedy", np.bool_)], align=True
)
_ITEM = np.dtype(
    [
        ("source", np.int16, 2),  # start and end
        ("target", np.int16, 2),
        ("score", np.float32),
        ("first", np.int32),  # an item, or the link of a leaf
        ("second", np.int32),  # an item, `_NOTHING` beside an unlinked word, or `_IS_LEAF`
        ("next", np.int32, 4),  # for each corner, an earlier item with the same
    ]
)
_NOTHING, _IS_LEAF = -1, -2


class _Chart(NamedTuple):
    """Items are laid out as their keys are: by their number of words, and then by their place in the beam."""

    beam: int
    items: Records  # of _ITEM
    keys: Array  # int64[size, place]: its spans
    merits: Array  # float32[size, place]: its rank, or minus infinity for a free place
    weakest: Array  # [size]: the place with the least merit
    corners: (
        Array  # [source position, target position, corner]: the last finished item with that corner there
    )
    greedy: Array  # [source position, target position]: the gains of the greedy links before both
    stack: Array


def parse(corpus: Corpus, gains: Links, beam: int) -> Array:
    """Whether each of some links, with gains above 0, is a leaf of the best tree that its pair's can make.

    Of each size, `beam` items are kept for each word of the longer side, since as many can be equally good.
    """
    leaves, pairs = np.empty(len(gains.scores), _LEAF), Ragged(gains.source, gains.offsets).owners
    leaves["gain"], leaves["is_greedy"] = gains.scores, link_greedily(corpus, gains)
    sources, targets = gains.tokens(corpus)
    (sources, source_starts), (targets, target_starts) = (
        _rank(sources, corpus.source.ids.offsets),
        _rank(targets, corpus.target.ids.offsets),
    )
    leaves["source"], leaves["target"] = sources - source_starts[pairs], targets - target_starts[pairs]
    side = int(max(np.diff(source_starts).max(initial=0), np.diff(target_starts).max(initial=0))) + 1
    chart = _Chart(
        beam,
        np.empty(2 * side * side * beam, _ITEM),
        np.empty((2 * side, side * beam), np.int64),
        np.empty((2 * side, side * beam), np.float32),
        np.empty(2 * side, np.int64),
        np.empty((side, side, 4), np.int32),
        np.zeros((side, side), np.float32),
        np.empty(2 * side, np.int64),
    )
    chosen = np.zeros(len(leaves), np.bool_)
    _parse(Ragged(leaves, gains.offsets), source_starts, target_starts, chart, chosen)
    return chosen


def _rank(tokens: Array, offsets: Array) -> tuple[Array, Array]:
    """Some tokens, and the starts of the sentences, numbered as if there were no other tokens."""
    ranks = offsets_of(np.bincount(tokens, minlength=offsets[-1]) > 0)
    return ranks[tokens], ranks[offsets]


@kernel
def _parse(leaves: Ragged, sources: Array, targets: Array, chart: _Chart, chosen: Array) -> None:
    """Mark the leaves of each pair's tree."""
    for pair in range(len(leaves.offsets) - 1):
        start, stop = leaves.offsets[pair], leaves.offsets[pair + 1]
        lengths = sources[pair + 1] - sources[pair], targets[pair + 1] - targets[pair]
        _open(chart, leaves.values[start:stop], lengths)
        chart.stack[0], depth = _fill(chart, lengths), int(stop > start)
        while depth:
            depth -= 1
            item = chart.items[chart.stack[depth]]
            if item.second == _IS_LEAF:
                chosen[start + item.first] = True
                continue
            chart.stack[depth] = item.first
            depth += 1
            if item.second != _NOTHING:
                chart.stack[depth] = item.second
                depth += 1


@kernel
def _open(chart: _Chart, leaves: Records, lengths: tuple[Int, Int]) -> None:
    """Empty the chart, and offer it the leaves."""
    greedy = chart.greedy
    for size in range(lengths[0] + lengths[1] + 1):
        chart.weakest[size] = 0
        for place in range(chart.beam * max(lengths)):
            chart.keys[size, place], chart.merits[size, place] = 0, -np.inf
    for i in range(lengths[0] + 1):
        for j in range(lengths[1] + 1):
            greedy[i, j] = 0
            for corner in range(4):
                chart.corners[i, j, corner] = _NOTHING
    for leaf in leaves:
        greedy[leaf.source + 1, leaf.target + 1] = leaf.gain * leaf.is_greedy
    for i in range(lengths[0]):
        for j in range(lengths[1]):
            greedy[i + 1, j + 1] += greedy[i, j + 1] + greedy[i + 1, j] - greedy[i, j]
    for link in range(len(leaves)):
        s, u = np.int64(leaves[link].source), np.int64(leaves[link].target)
        _offer(chart, lengths, (s, s + 1, u, u + 1), np.float64(leaves[link].gain), (link, _IS_LEAF))


@kernel
def _fill(chart: _Chart, lengths: tuple[Int, Int]) -> int:
    """Finish the items from the smallest up, and return the one with the highest score."""
    best, highest = 0, 0.0
    for size in range(2, lengths[0] + lengths[1] + 1):
        for place in range(chart.beam * max(lengths)):
            if chart.keys[size, place] == 0:
                break
            number = size * chart.keys.shape[1] + place
            item = chart.items[number]
            s, t = np.int64(item.source[0]), np.int64(item.source[1])
            u, v = np.int64(item.target[0]), np.int64(item.target[1])
            score = np.float64(item.score)
            if score > highest:
                best, highest = number, score
            for box in (s, t + 1, u, v), (s, t, u, v + 1):
                if box[1] <= lengths[0] and box[3] <= lengths[1]:
                    _offer(chart, lengths, box, score, (number, _NOTHING))
            for corner in range(4):
                waiting = chart.corners[item.source[corner >> 1], item.target[corner & 1]]
                item.next[corner], waiting[corner] = waiting[corner], number
                turned = score + INVERSION * (corner >> 1 != corner & 1)
                partner = np.int64(waiting[3 - corner])
                while partner != _NOTHING:
                    other = chart.items[partner]
                    box = (
                        min(s, other.source[0]),
                        max(t, other.source[1]),
                        min(u, other.target[0]),
                        max(v, other.target[1]),
                    )
                    _offer(chart, lengths, box, turned + other.score, (number, partner))
                    partner = np.int64(other.next[3 - corner])
    return best


@kernel(inline=True)
def _offer(
    chart: _Chart, lengths: tuple[Int, Int], box: tuple[Int, ...], score: Float, children: tuple[Int, Int]
) -> None:
    """Keep an item if it beats the one with the same spans or, failing that, the weakest of its size."""
    (s, t, u, v), (m, n), greedy = box, lengths, chart.greedy
    outside = greedy[s, u] + greedy[s, n] - greedy[s, v] + greedy[m, u] - greedy[t, u]
    outside += greedy[m, n] - greedy[t, n] - greedy[m, v] + greedy[t, v]
    size, merit = t - s + v - u, np.float32(score + outside)
    keys, merits, weakest = chart.keys[size], chart.merits[size], chart.weakest[size]
    if merit <= merits[weakest]:
        return
    key, place = s << 32 | t << 16 | u, weakest
    for other in range(chart.beam * max(m, n)):
        if keys[other] == key:
            place = other
            break
    if merit <= merits[place]:
        return
    keys[place], merits[place] = key, merit
    item = chart.items[size * len(keys) + place]
    item.source[0], item.source[1], item.target[0], item.target[1] = s, t, u, v
    item.score, item.first, item.second = score, children[0], children[1]
    if place == weakest:
        for other in range(chart.beam * max(m, n)):
            if merits[other] < merit:
                weakest, merit = other, merits[other]
        chart.weakest[size] = weakest
