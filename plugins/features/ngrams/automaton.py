"""A back-off model as an automaton in one array of cells, laid out for few cache misses.

A state is the longest end of the history that can still change a score, named by the cell where its block
starts. A block is a head, then a small hash table of the words that follow this context:

                key                                  score             state
    head        a filter of those words, table size  back-off weight   the next shorter context
    successor   the word plus 1, or 0 if unused      ln probability    the state after the word

So a rare context is answered from one cache line, and the filter spares most probes that would fail. A block
lies after that of its suffix, which keeps a chain of back-offs together. The empty context comes first, and
its table is indexed by the word itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    Array,
    Float,
    Int,
    Ragged,
    Record,
    Vocabulary,
    kernel,
    prefetch,
    require,
    runs,
    shards,
)
from phraseloom.plugins.features.ngrams.levels import MARKERS, START, UNKNOWN, Level, Listing, Ngrams

CELL = np.dtype([("key", np.uint32), ("score", np.float32), ("state", np.uint32)], align=True)
NO_CONTEXT = 0
"""The state of an empty history."""

_SIZE_BITS = 5  # The low bits of a head's key hold log2 of the size of its table.
_SIZE_MASK = (1 << _SIZE_BITS) - 1
_AHEAD = 16
_RECENT_BITS = 11
_RECENT = np.dtype([("query", np.int64), ("score", np.float32), ("state", np.uint32)])
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_LANES = 32
_LANE = np.dtype([("row", np.uint64), ("place", np.int64), ("state", np.int64), ("total", np.float64)])


class Model(NamedTuple):
    """A model that is ready for queries. Kernels take its `cells`."""

    vocabulary: Vocabulary
    cells: Array  # CELL

    @property
    def start(self) -> int:
        """The state at the start of a sentence."""
        return start_state(self.cells)

    def numbers(self, words: Sequence[str]) -> Array:
        """The model's int32 number for each word, which is `UNKNOWN` for one that it lacks."""
        found = self.vocabulary.find(words)
        return np.where(found < 0, UNKNOWN, found + MARKERS)

    def score(self, phrases: Ragged, numbers: Array, state: int = NO_CONTEXT) -> Array:
        """The float32 ln probability of each phrase after a state. Word `w` is the model's `numbers[w]`."""
        return score_phrases(self.cells, phrases, numbers, state)


def check_cells(cells: Array, words: int) -> None:
    """Check that queries about some number of words stay inside saved cells, and come to an end."""
    require(cells.dtype == CELL and cells.ndim == 1 and len(cells) > MARKERS + words, "it lacks n-grams")
    is_state = np.zeros(len(cells), np.bool_)
    parts = [slice(part.start, part.stop) for part in shards(len(cells), 1 << 18)]
    for part in parts:
        require(cells["state"][part].max() < len(cells), "a state is out of range")
        is_state[cells["state"][part]] = True
    is_state[NO_CONTEXT] = False
    for part in parts:
        states = part.start + np.flatnonzero(is_state[part])
        sizes = 1 << (cells["key"][states] & _SIZE_MASK).astype(np.int64)
        require((states + sizes < len(cells)).all(), "a state's table is out of range")
        require((cells["state"][states] < states).all(), "a state doesn't back off to an earlier one")


# Queries


def start_state(cells: Array) -> int:
    """The state at the start of a sentence."""
    return int(cells[1 + START]["state"])


def score_phrases(
    cells: Array, phrases: Ragged, numbers: Array | None = None, state: int = NO_CONTEXT
) -> Array:
    """As `Model.score`. Without `numbers`, the phrases are of the model's own int32 numbers."""
    scores = np.zeros(phrases.size, np.float32)
    for shard in shards(phrases.size, 1 << 16):
        words, offsets = phrases.take(shard)
        rows = Ragged(words if numbers is None else numbers.take(words), offsets)
        _score_rows(cells, rows, state, np.empty(_LANES, _LANE), scores[shard.start :])
    return scores


@kernel(inline=True)
def _hashed(word: Int) -> Int:
    return (np.int64(word) * 0x9E3779B1) & 0xFFFFFFFF


@kernel(inline=True)
def _filter_bit(hashed: Int) -> Int:
    return (1 << _SIZE_BITS) << ((hashed * (32 - _SIZE_BITS)) >> 32)


@kernel(inline=True)
def _home(cells: Array, state: Int, word: Int) -> tuple[Int, Int]:
    """The slot of a block's table where the search for a word starts, and the table's size minus 1."""
    bits = np.int64(cells[np.uint64(state)].key) & _SIZE_MASK
    return (_hashed(word) << bits) >> 32, (1 << bits) - 1


@kernel(inline=True)
def _probe(cells: Array, state: Int, word: Int) -> Int:
    """The cell of a block that holds a word, or else an unused one, or any one if its table is full."""
    slot, mask = _home(cells, state, word)
    last = (slot - 1) & mask
    while True:
        place = np.uint64(state + 1 + slot)
        key = np.int64(cells[place].key)
        if key == word + 1 or key == 0 or slot == last:
            return place
        slot = (slot + 1) & mask


@kernel(inline=True)
def advance(cells: Array, state: Int, word: Int) -> tuple[Float, Int]:
    """The ln probability of one of the model's words after an int64 state, and the next state."""
    score, bit = 0.0, _filter_bit(_hashed(word))
    while state != NO_CONTEXT:
        head: Record = cells[np.uint64(state)]
        if np.int64(head.key) & bit:
            cell: Record = cells[_probe(cells, state, word)]
            if np.int64(cell.key) == word + 1:
                return score + cell.score, np.int64(cell.state)
        score += head.score
        state = np.int64(head.state)
    unigram: Record = cells[np.uint64(1 + word)]
    return score + unigram.score, np.int64(unigram.state)


def recent_queries() -> Array:
    """An empty cache for `recall`, for one model and one thread. It fits the processor's fastest cache."""
    return np.zeros(1 << _RECENT_BITS, _RECENT)


@kernel(inline=True)
def recall(cells: Array, recent: Array, state: Int, word: Int) -> tuple[Float, Int]:
    """`advance` for a search, which repeats its queries and often backs off. The score is a float32."""
    query = state << 32 | (word + 1)
    entry: Record = recent[(np.uint64(query) * _SPREAD) >> np.uint64(64 - _RECENT_BITS)]
    if entry.query != query:
        context = state
        for _ in range(3):  # Wait for the probes of a chain of back-offs together.
            prefetch(cells, context + 1 + _home(cells, context, word)[0])
            context = np.int64(cells[np.uint64(context)]["state"])
        entry.score, entry.state = advance(cells, state, word)
        entry.query = query
    return entry.score, np.int64(entry.state)


@kernel
def _score_rows(cells: Array, phrases: Ragged, start: Int, lanes: Array, scores: Array) -> None:
    """Several phrases advance in turn, a word at a time, so that they wait for memory together."""
    words, offsets = phrases
    row = busy = 0
    while busy or row < len(offsets) - 1:
        while busy < len(lanes) and row < len(offsets) - 1:
            lane = lanes[busy]
            lane.row, lane.place, lane.state, lane.total = row, offsets[row], start, 0.0
            busy += offsets[row] < offsets[row + 1]
            row += 1
        for lane in lanes[:busy]:
            prefetch(cells, lane.state + 1 + _home(cells, lane.state, words[np.uint64(lane.place)])[0])
        unfinished = 0
        for lane in lanes[:busy]:
            score, state = advance(cells, lane.state, np.int64(words[np.uint64(lane.place)]))
            prefetch(cells, state)
            prefetch(cells, state + 2)
            kept = lanes[np.uint64(unfinished)]
            kept.row, kept.place, kept.state, kept.total = lane.row, lane.place + 1, state, lane.total + score
            scores[kept.row] = kept.total
            unfinished += kept.place < offsets[kept.row + np.uint64(1)]
        busy = unfinished


# Building


class _Blocks(NamedTuple):
    """Where the n-grams of one level go as contexts."""

    bits: Array  # int8: log2 of the size of its table; -1 for no block, if it can't change a later score
    room: Array  # uint32: the cells for its block and all that end in it; once placed, the first that's free
    state: Array  # uint32: its block, or else that of its longest suffix that has one


def build(ngrams: Ngrams) -> Model:
    """Make n-grams of words ready for queries."""
    return Model(ngrams.vocabulary, lay_out(ngrams.levels))


def lay_out(levels: Sequence[Level]) -> Array:
    """The cells of a model."""
    plan = _plan(levels)
    root = 1 + len(levels[0].word)
    cells = np.zeros(root + int(plan[-1].room.sum()), CELL)
    shorter = _Blocks(np.zeros(1, np.int8), np.array([root], np.uint32), np.array([NO_CONTEXT], np.uint32))
    for level in levels:
        blocks = plan.pop()
        _place_heads(level, shorter, blocks, cells)
        _add_successors(level, shorter.state, blocks.state, cells)
        shorter = blocks
    return cells


def _plan(levels: Sequence[Level]) -> list[_Blocks]:
    """The sizes of the blocks of each level, from the highest order down."""
    bits, room = np.full(len(levels[-1].word), -1, np.int8), np.zeros(len(levels[-1].word), np.uint32)
    plan = [_Blocks(bits, room, np.empty_like(room))]
    for level, longer in zip(levels[-2::-1], levels[:0:-1]):
        bits, room = np.empty(len(level.word), np.int8), np.zeros(len(level.word), np.uint32)
        plan.append(_Blocks(bits, room, np.empty_like(room)))
        _size_blocks(level, longer, plan[-1], plan[-2].room)
    return plan


@kernel
def _size_blocks(level: Level, longer: Level, blocks: _Blocks, longer_room: Array) -> None:
    """A table of up to four words may be full. A larger one is at most half full, so probes end soon."""
    for context in longer.context:
        blocks.room[context] += 1
    for row in range(len(level.word)):
        successors, bits = np.int64(blocks.room[row]), 0
        while 1 << bits < (successors if successors <= 4 else 2 * successors):
            bits += 1
        matters = successors > 0 or level.backoff[row] != 0
        blocks.bits[row] = bits if matters else -1
        blocks.room[row] = 1 + (1 << bits) if matters else 0
    for row in range(len(longer.word)):
        blocks.room[longer.suffix[row]] += longer_room[row]


@kernel
def _place_heads(level: Level, shorter: _Blocks, blocks: _Blocks, cells: Array) -> None:
    rows = len(level.word)
    for row in range(rows):
        suffix, bits = level.suffix[row], np.int64(blocks.bits[row])
        place = np.int64(shorter.room[suffix])
        shorter.room[suffix] += blocks.room[row]
        blocks.state[row] = place if bits >= 0 else np.int64(shorter.state[suffix])
        blocks.room[row] = place + 1 + (1 << bits) if bits >= 0 else place
    for row in range(rows):
        prefetch(cells, blocks.state[min(row + _AHEAD, rows - 1)])
        if blocks.bits[row] >= 0:
            head = cells[blocks.state[row]]
            head.key, head.score = blocks.bits[row], level.backoff[row]
            head.state = shorter.state[level.suffix[row]]


@kernel
def _add_successors(level: Level, before: Array, after: Array, cells: Array) -> None:
    """`before` holds the state of each context, and `after` that of each n-gram."""
    rows = len(level.word)
    for row in range(rows):
        prefetch(cells, before[level.context[min(row + _AHEAD, rows - 1)]])
        state, word = np.int64(before[level.context[row]]), np.int64(level.word[row])
        cell: Record = cells[np.uint64(1 + word) if state == NO_CONTEXT else _probe(cells, state, word)]
        cell.key, cell.score, cell.state = word + 1, level.score[row], after[row]
        cells[state].key |= _filter_bit(_hashed(word))


# Listing


def listings(model: Model) -> Iterator[Listing]:
    """The n-grams of a model, from unigrams up."""
    cells = model.cells
    reached = np.zeros(len(cells), np.bool_)
    reached[NO_CONTEXT] = True
    contexts, heads = np.empty((1, 0), np.int32), np.array([NO_CONTEXT])
    sizes = np.array([MARKERS + len(model.vocabulary)])
    while True:
        places = runs(heads + 1, heads + 1 + sizes)
        places = places.keep(cells["key"][places.values] != 0)
        if not len(places.values):
            return
        found = cells[places.values]
        words = np.column_stack([contexts[places.owners], found["key"].astype(np.int32) - 1])
        has_block = ~reached[found["state"]]  # The others lead to the block of a shorter n-gram.
        yield Listing(words, found["score"], np.where(has_block, cells["score"][found["state"]], 0))
        contexts, heads = words[has_block], found["state"][has_block].astype(np.int64)
        reached[heads] = True
        sizes = 1 << (cells["key"][heads] & _SIZE_MASK).astype(np.int64)
