"""The E step: climbing to a good alignment of concepts, and counting it and its neighbours.

An alignment puts every word in one concept. Its score is the sum of its concepts' log odds and, taking them
in target order, the log probabilities of the jumps in the source. A move swaps the partners of two concepts,
shifts a word across a boundary, merges two concepts that touch on both sides, or splits one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import BOX, Array, Float, Int, Ragged, Record, Records, kernel, offsets_of
from phraseloom.plugins.extractors.blocks import set_spans
from phraseloom.plugins.extractors.joint.odds import Model, Pair, Spans, jump_score, log_odds
from phraseloom.plugins.extractors.meetings import Grids, grid_of

LEAST_SHARE = 0.05
"""A neighbour with less of the probability than this isn't counted."""
_NEGLIGIBLE = 0.01
"""One with this part of that isn't even in the total."""
_LEAST_GAIN = 1e-6
_FARTHEST = 200
"""How many concepts apart the two of a move may be. It keeps a very long pair's time in bounds."""
_MEMO_BITS = 12
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

_SPANS = [(name, np.int64) for name in Spans._fields]
_CONCEPT = np.dtype([("odds", np.float64), ("jump", np.float64), ("count", np.float64), *_SPANS])
"""`jump` is the score of the jump to it."""
_MOVE = np.dtype(
    [("first", np.int64), ("second", np.int64), ("one", _SPANS), ("other", _SPANS), ("gain", np.float64)]
)
"""Two concepts, in target order, give way to two. A split names one twice, and a merge's `other` is empty."""
_MEMO = np.dtype([("key", np.int64), ("pair", np.int64), ("odds", np.float64)])
_EMPTY = Spans(0, 0, 0, 0)


class Expected(NamedTuple):
    """The alignments of some pairs."""

    best: Array  # BOX: the concepts of each pair's best alignment, in target order
    boxes: Array  # BOX, in order of pair: those and the concepts of its neighbours, some more than once
    counts: Array  # beside `boxes`: the share of the probability that each has


class _Shard(NamedTuple):
    grids: Grids
    source: Array  # rows of `Candidates.numbers`
    target: Array
    start: Ragged  # BOX: each pair's first alignment, in target order


class _Room(NamedTuple):
    concepts: Records  # _CONCEPT: in target order, between one for the start and one for the end
    moves: Records  # _MOVE
    memo: Records  # _MEMO: recent concepts' odds
    negligible: float  # a move's gain


class _Climb(NamedTuple):
    model: Model
    pair: Pair
    number: int  # of the pair, from 1
    room: _Room


def expect(
    model: Model, grids: Grids, source: Array, target: Array, start: Array, least_share: float = LEAST_SHARE
) -> Expected:
    """Climb from boxes that cover each pair, in target order. `source` and `target` are its candidates."""
    pairs, most = len(grids.widths), np.minimum(grids.heights, grids.widths)
    moves = int((3 * grids.cells.lengths + 5 * most).max(initial=0))
    room = _Room(
        np.zeros(most.max(initial=0) + 2, _CONCEPT),
        np.empty(moves, _MOVE),
        np.zeros(1 << _MEMO_BITS, _MEMO),
        math.log(least_share * _NEGLIGIBLE),
    )
    size = most.sum() + 2 * pairs * min(int(1 / least_share), moves)
    found = Expected(np.empty(most.sum(), BOX), np.empty(size, BOX), np.empty(size))
    starts = Ragged(start, offsets_of(np.bincount(start["sentence"], minlength=pairs)))
    best, counted = _expect(model, _Shard(grids, source, target, starts), room, least_share, found)
    return Expected(found.best[:best].copy(), found.boxes[:counted], found.counts[:counted])


@kernel
def _expect(model: Model, shard: _Shard, room: _Room, least_share: float, found: Expected) -> tuple[int, int]:
    source, target, concepts, best, counted = shard.source, shard.target, room.concepts, 0, 0
    for number in range(len(shard.grids.widths)):
        grid = grid_of(shard.grids, number)
        boxes = shard.start.values[shard.start.offsets[number] : shard.start.offsets[number + 1]]
        for place in range(len(boxes)):
            _put(concepts[place + 1], _spans(boxes[place]))
        size, moves = _climb(_Climb(model, Pair(grid, source, target), number + 1, room), len(boxes))
        source, target = source[grid.height :], target[grid.width :]

        total = 1.0
        for move in room.moves[:moves]:
            total += math.exp(move.gain)
        for move in room.moves[:moves]:
            share = math.exp(move.gain) / total
            if share >= least_share:
                concepts[move.first].count -= share
                concepts[move.second].count -= share * (move.second != move.first)
                counted = _count(found, counted, number, _spans(move.one), share)
                counted = _count(found, counted, number, _spans(move.other), share)
        for concept in concepts[1 : size + 1]:
            counted = _count(found, counted, number, _spans(concept), concept.count)
            found.best[best] = found.boxes[counted - 1]
            best += 1
    return best, counted


@kernel(inline=True)
def _count(found: Expected, counted: Int, pair: Int, spans: Spans, share: Float) -> Int:
    if not spans.source_end:
        return counted
    box: Record = found.boxes[counted]
    box.sentence, found.counts[counted] = pair, share
    _put(box, spans)
    return counted + 1


@kernel
def _climb(climb: _Climb, size: int) -> tuple[int, int]:
    """Make each concept's best move until none gains. Returns how many concepts and neighbours are left."""
    moves, moved = climb.room.moves, True
    _score(climb, size)
    while moved:
        listed, place, moved = 0, 1, False
        while place <= size:
            best, end = listed, _list_moves(climb, size, place, listed)
            for other in range(listed, end):
                best = other if moves[other].gain > moves[best].gain else best
            if best < end and moves[best].gain > _LEAST_GAIN:
                size, listed, moved = _make(moves[best], climb.room.concepts, size), 0, True
                _score(climb, size)
            else:
                listed, place = 0 if moved else end, place + 1
    return size, listed


@kernel
def _score(climb: _Climb, size: int) -> None:
    concepts = climb.room.concepts
    concepts[size + 1].source_start = climb.pair.grid.height
    for place in range(1, size + 2):
        concept = concepts[place]
        concept.jump = jump_score(climb.model.jumps, concepts[place - 1].source_end, concept.source_start)
        concept.odds, concept.count = _odds(climb, _spans(concept)) if place <= size else 0.0, 1.0


@kernel
def _make(move: Record, concepts: Records, size: int) -> int:
    _put(concepts[move.first], _spans(move.one))
    if move.first == move.second:
        for place in range(size, move.first, -1):
            concepts[place + 1] = concepts[place]
        _put(concepts[move.first + 1], _spans(move.other))
        return size + 1
    if move.other.source_end:
        _put(concepts[move.second], _spans(move.other))
        return size
    for place in range(move.second, size):
        concepts[place] = concepts[place + 1]
    return size - 1


@kernel
def _list_moves(climb: _Climb, size: int, first: int, listed: int) -> int:
    """Add the moves of a concept by itself and with later ones, unless they lose too much."""
    concepts, moves = climb.room.concepts, climb.room.moves
    a, b, c, d = _spans(concepts[first])  # its source is a:b and its target c:d
    end = listed
    for i in range(a + 1, b):
        for j in range(c + 1, d):
            end = _note(moves, end, first, first, Spans(a, i, c, j), Spans(i, b, j, d))
            end = _note(moves, end, first, first, Spans(i, b, c, j), Spans(a, i, j, d))
    for second in range(first + 1, min(size, first + _FARTHEST) + 1):
        p, q, r, s = _spans(concepts[second])
        end = _note(moves, end, first, second, Spans(p, q, c, d), Spans(a, b, r, s))
        if d == r or b == p or q == a:
            for step in (-1, 1):
                if d == r and c < d + step < s:
                    end = _note(moves, end, first, second, Spans(a, b, c, d + step), Spans(p, q, r + step, s))
                if b == p and a < b + step < q:
                    end = _note(moves, end, first, second, Spans(a, b + step, c, d), Spans(p + step, q, r, s))
                if q == a and p < q + step < b:
                    end = _note(moves, end, first, second, Spans(a + step, b, c, d), Spans(p, q + step, r, s))
            if d == r and (b == p or q == a):
                end = _note(moves, end, first, second, Spans(min(a, p), max(b, q), c, s), _EMPTY)
    for move in moves[listed:end]:
        move.gain = _gain(climb, move)
        if move.gain > climb.room.negligible:
            moves[listed] = move
            listed += 1
    return listed


@kernel(inline=True)
def _note(moves: Records, end: Int, first: Int, second: Int, one: Spans, other: Spans) -> Int:
    move = moves[end]
    move.first, move.second = first, second
    _put(move.one, one)
    _put(move.other, other)
    return end + 1


@kernel(inline=True)
def _gain(climb: _Climb, move: Record) -> Float:
    """By how much a move changes the score. Only the jumps to and from its concepts change."""
    concepts, jumps, first, second = climb.room.concepts, climb.model.jumps, move.first, move.second
    gain = _odds(climb, _spans(move.one)) - concepts[first].odds
    gain += jump_score(jumps, concepts[first - 1].source_end, move.one.source_start) - concepts[first].jump
    position = move.one.source_end
    if second > first:
        gain -= concepts[second].odds + concepts[second].jump
    if second > first + 1:
        gain += jump_score(jumps, position, concepts[first + 1].source_start) - concepts[first + 1].jump
        position = concepts[second - 1].source_end
    if move.other.source_end:
        gain += _odds(climb, _spans(move.other)) + jump_score(jumps, position, move.other.source_start)
        position = move.other.source_end
    return gain + jump_score(jumps, position, concepts[second + 1].source_start) - concepts[second + 1].jump


@kernel(inline=True)
def _odds(climb: _Climb, spans: Spans) -> Float:
    key = ((spans.source_start << 16 | spans.source_end) << 16 | spans.target_start) << 16 | spans.target_end
    memo = climb.room.memo[np.uint64(key) * _GOLDEN >> np.uint64(64 - _MEMO_BITS)]
    if memo.key != key or memo.pair != climb.number:
        memo.key, memo.pair, memo.odds = key, climb.number, log_odds(climb.model, climb.pair, spans)
    return memo.odds


@kernel(inline=True)
def _spans(box: Record) -> Spans:
    return Spans(
        np.int64(box.source_start),
        np.int64(box.source_end),
        np.int64(box.target_start),
        np.int64(box.target_end),
    )


@kernel(inline=True)
def _put(box: Record, spans: Spans) -> None:
    set_spans(box, spans.source_start, spans.source_end, spans.target_start, spans.target_end)
