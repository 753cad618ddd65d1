"""An n-gram model of the steps of translation, simplified from Durrani, Schmid and Fraser (2011).

A linked pair becomes a sequence of operations, in the order of its target words:

    translate   adjacent target words that have the same source partners, and those partners
    insert      an unlinked target word
    delete      an unlinked source word, as soon as the word before it is done
    jump        to the next translation's first source word, if that is new and isn't the next in line

One jump stands for the paper's Insert Gap, Jump Back and Jump Forward. It is known by its direction and by
how many untranslated stretches lie in its way. All but a phrase's first jump are known before the search.
"""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    Array,
    Batch,
    Feature,
    Float,
    Int,
    Learned,
    Links,
    Move,
    Ragged,
    Record,
    Steps,
    Training,
    extend_hash,
    kernel,
    number_keys,
)
from phraseloom.plugins.features.linked import linked_corpus
from phraseloom.plugins.features.ngrams.automaton import NO_CONTEXT, recall, score_phrases, start_state
from phraseloom.plugins.features.ngrams.levels import MARKERS, UNKNOWN
from phraseloom.plugins.features.ngrams.sequences import Sequences, end_step, read, train_cells

_MOST_GAPS = 3
_JUMPS = 2 * (_MOST_GAPS + 1)
"""The keys below this are jumps, and so are the symbols. Any other operation's key is a hash of its words."""
_NEW, _REPEATED = -1, -2
"""In a hash, what parts the source words from the target's."""
_HALF, _LOW = 32, (1 << 32) - 1
_ENDS = np.dtype([("place", np.int64), ("entry", np.int32), ("exit", np.int32)])
"""Where among the operations a pair's first jump belongs, the word it goes to, and the next in line after."""


@attrs.frozen(kw_only=True)
class OperationSequence(Feature):
    """An n-gram model of word translations, insertions, deletions and jumps, which runs across phrases.

    It is a simplified operation sequence model: one kind of jump replaces the original's gaps and jumps.

    order: The length of the longest n-grams, from 1 to 10.
    """

    order: int = attrs.field(default=5, validator=[attrs.validators.ge(1), attrs.validators.le(10)])

    def weights(self) -> dict[str, float]:
        return {"log-probability": 0.1}

    def train(self, training: Training) -> Learned:
        corpus, links = linked_corpus(training)
        found, _ = _operations(corpus.source.ids, corpus.target.ids, links, is_whole=True)
        every = np.concatenate([np.arange(_JUMPS, dtype=np.uint64), found.values])
        keys, symbols = np.unique(every, return_inverse=True)
        sentences = Ragged(symbols[_JUMPS:].astype(np.int32), found.offsets)
        return {"keys": keys, "cells": train_cells(sentences, len(keys), self.order)}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        found, ends = _operations(batch.sources.ids, batch.targets.ids, batch.links, is_whole=False)
        keys, cells = learned["keys"], learned["cells"]
        which, firsts = number_keys(found.values)
        symbols = np.searchsorted(keys[:-1], distinct := found.values[firsts])
        numbers = np.where(keys[symbols] == distinct, symbols + MARKERS, UNKNOWN).astype(np.int32)
        pairs = Ragged(numbers[which], found.offsets)
        return Steps(
            _Search(Sequences.of(cells, pairs), ends),
            start=start_state(cells),
            midway=NO_CONTEXT,
            option=_option,
            finish=_finish,
            estimates=score_phrases(cells, pairs),
        )


# Spelling out operations


class _Pair(NamedTuple):
    source: Array  # the words
    target: Array
    linked: Array  # each link's source position
    partners: Array  # and its target position


class _Room(NamedTuple):
    """Notes on one pair."""

    is_linked: Array  # for each source word
    covered: Array
    patterns: Array  # uint64 for each target word: a hash of its partners' positions


def _operations(sources: Ragged, targets: Ragged, links: Links, *, is_whole: bool) -> tuple[Ragged, Array]:
    """The keys of each pair's operations, and its `_ENDS`. Only whole sentences get their first jump."""
    keys = np.empty(len(sources.values) + 2 * len(targets.values), np.uint64)
    found, ends = Ragged(keys, np.zeros(sources.size + 1, np.int64)), np.empty(sources.size, _ENDS)
    longest = max(sources.lengths.max(initial=0), targets.lengths.max(initial=0))
    room = _Room(np.empty(longest, np.bool_), np.empty(longest, np.bool_), np.empty(longest, np.uint64))
    _spell_all(
        sources, targets, Ragged(links.source, links.offsets), links.target, is_whole, room, found, ends
    )
    return Ragged(keys[: found.offsets[-1]], found.offsets), ends


@kernel
def _spell_all(
    sources: Ragged,
    targets: Ragged,
    linked: Ragged,
    partners: Array,
    is_whole: bool,
    room: _Room,
    found: Ragged,
    ends: Array,
) -> None:
    for row in range(len(ends)):
        links = slice(linked.offsets[row], linked.offsets[row + 1])
        source = sources.values[sources.offsets[row] : sources.offsets[row + 1]]
        target = targets.values[targets.offsets[row] : targets.offsets[row + 1]]
        pair = _Pair(source, target, linked.values[links], partners[links])
        for i in range(len(source)):
            room.is_linked[i] = room.covered[i] = False
        for j in range(len(target)):
            room.patterns[j] = EMPTY_HASH
        for i, j in zip(pair.linked, pair.partners):
            room.is_linked[i], room.patterns[j] = True, extend_hash(room.patterns[j], i)
        found.offsets[row + 1] = _spell(pair, is_whole, room, found.values, found.offsets[row], ends[row])


@kernel(inline=True)
def _spell(pair: _Pair, is_whole: bool, room: _Room, keys: Array, count: Int, ends: Record) -> Int:
    """Add a pair's operations to the first `count` keys, and return how many there are then."""
    ends.place, ends.entry = count, 0
    count, cursor = _delete(pair, room, np.int64(0), keys, count)
    has_entered, j = is_whole or cursor > 0, 0
    while j < len(pair.target):
        key, first = EMPTY_HASH, -1
        for i, partner in zip(pair.linked, pair.partners):
            if partner == j:
                key, first = extend_hash(key, pair.source[i]), np.int64(i) if first < 0 else first
        is_new = first >= 0 and not room.covered[first]
        if is_new and not has_entered:
            ends.place, ends.entry, has_entered = count, first, True
        elif is_new and first != cursor:
            keys[count] = _jump(room.covered, cursor, first)
            count += 1
        start, key = j, extend_hash(key, _NEW if is_new else _REPEATED)
        while j == start or (
            first >= 0 and j < len(pair.target) and room.patterns[j] == room.patterns[start]
        ):
            key = extend_hash(key, pair.target[j])
            j += 1
        keys[count] = key
        count += 1
        cursor = first if is_new else cursor
        for i, partner in zip(pair.linked, pair.partners):
            if partner == start and not room.covered[i]:
                room.covered[i] = True
                count, after = _delete(pair, room, np.int64(i) + 1, keys, count)
                cursor = after if i == cursor else cursor
    ends.exit = cursor
    return count


@kernel(inline=True)
def _delete(pair: _Pair, room: _Room, i: Int, keys: Array, count: Int) -> tuple[Int, Int]:
    """Delete the unlinked source words from `i` on. Returns the number of keys, and the word after them."""
    while i < len(pair.source) and not room.is_linked[i]:
        keys[count], room.covered[i] = extend_hash(extend_hash(EMPTY_HASH, pair.source[i]), _NEW), True
        count, i = count + 1, i + 1
    return count, i


@kernel(inline=True)
def _jump(covered: Array, cursor: Int, goal: Int) -> Int:
    gaps, was_covered = 0, True
    for word in range(min(cursor, goal), max(cursor, goal)):
        gaps += was_covered and not covered[word]
        was_covered = covered[word]
    return 2 * min(gaps, _MOST_GAPS) + (goal < cursor)


# The search. The low half of a state is the model's, and the high half is the source word next in line.


class _Search(NamedTuple):
    sequences: Sequences
    ends: Array  # _ENDS[pairs]


@kernel(inline=True)
def _option(search: _Search, state: Int, move: Move) -> tuple[Float, Int]:
    sequences, ends, cursor = search.sequences, search.ends[move.pair], state >> _HALF
    total, state = read(sequences, state & _LOW, sequences.pairs.offsets[move.pair], ends.place)
    if cursor != move.start + ends.entry:
        jump = MARKERS + _jump(move.covered, cursor, move.start + ends.entry)
        score, state = recall(sequences.cells, sequences.recent, state, jump)
        total += score
    score, state = read(sequences, state, ends.place, sequences.pairs.offsets[move.pair + 1])
    return total + score, (move.start + ends.exit) << _HALF | state


@kernel(inline=True)
def _finish(search: _Search, state: Int, move: Move) -> Float:
    return end_step(search.sequences, state & _LOW, move)
