"""What a left-to-right search keeps of each sentence, and the best paths through it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import EMPTY_HASH, Array, Int, Ragged, Record, Records, extend_hash
from phraseloom.batch import Batch
from phraseloom.heap import HEAP, heap_pop, heap_push
from phraseloom.kernel import kernel
from phraseloom.slots import FullError, Slots, claim, forget

ARC = np.dtype([("tail", np.int32), ("option", np.int32), ("score", np.float64)])
"""A way into a node: from node `tail`, by an option (or -1 for none), with the best score that way."""

_SUFFIX = np.dtype(
    [("rest", np.int32), ("arc", np.int32), ("end", np.int64), ("score", np.float64), ("words", np.uint64)]
)
"""An arc (one of those before `end`), then the suffix `rest`, whose words have the given hash."""


class Paths(NamedTuple):
    """Sequences of options, in order of sentence and best first."""

    sentence: Array  # int32[paths]
    scores: Array  # float64[paths]
    options: Ragged


class Lattice(NamedTuple):
    """A graph for each sentence, whose nodes count from its own first. That node is the finished
    translation, and the one that no arc enters is the empty one."""

    arcs: Ragged  # for each node, the ARCs into it, best first
    nodes: Array  # int64[sentences + 1]: where the nodes of each sentence start

    @classmethod
    def concatenate(cls, parts: Sequence[Lattice]) -> Lattice:
        sizes = np.concatenate([[0], *(np.diff(part.nodes) for part in parts)])
        return cls(Ragged.concatenate([part.arcs for part in parts]), np.cumsum(sizes))

    def best_paths(self, batch: Batch, count: int) -> Paths:
        """For each sentence, the best path to each of its `count` best sequences of words."""
        sentences, longest = len(batch.source), int(batch.source.lengths.max(initial=0)) + 2
        room = min(count, 1000)
        while True:
            paths, suffixes = room * sentences, 4 * room * longest
            options = np.empty(room * len(batch.source.ids.values), np.int32)
            found = Paths(
                np.empty(paths, np.int32), np.empty(paths), Ragged(options, np.zeros(paths + 1, np.int64))
            )
            walk = _Walk(
                np.empty(2 * suffixes, _SUFFIX), np.empty(2 * suffixes, HEAP), Slots.with_room(suffixes)
            )
            try:
                size = _best_paths(self, batch.options.pair, batch.targets.ids, count, walk, found)
            except FullError:
                room *= 4
            else:
                return Paths(found.sentence[:size], found.scores[:size], found.options.take(range(size)))


class _Walk(NamedTuple):
    suffixes: Records
    heap: Records
    seen: Slots


@kernel
def _best_paths(
    lattice: Lattice, pairs: Array, targets: Ragged, count: int, walk: _Walk, found: Paths
) -> int:
    """A* from the end, guided by exact scores of the rest. A suffix that reaches a node with the same
    words as a better one is dropped there, so repeated translations cost little."""
    arcs, offsets, suffixes = lattice.arcs.values, lattice.arcs.offsets, walk.suffixes
    size = 0
    for sentence in range(len(lattice.nodes) - 1):
        base, wanted = lattice.nodes[sentence], size + count
        forget(walk.seen)
        _begin(suffixes[0], -1, offsets[base], offsets[base + 1], arcs[offsets[base]].score, EMPTY_HASH)
        current, made, waiting = 0, 1, 0
        while size < wanted:
            if made + 2 > len(suffixes):
                raise FullError
            suffix = suffixes[current]
            arc = arcs[suffix.arc]
            if suffix.arc + 1 < suffix.end:
                score = suffix.score - arc.score + arcs[suffix.arc + 1].score
                _begin(suffixes[made], suffix.rest, suffix.arc + 1, suffix.end, score, suffix.words)
                heap_push(walk.heap, waiting, score, made)
                made, waiting = made + 1, waiting + 1
            words = suffix.words
            if arc.option >= 0:
                pair = pairs[arc.option]
                for place in range(targets.offsets[pair + 1] - 1, targets.offsets[pair] - 1, -1):
                    words = extend_hash(words, targets.values[place])
            first, end = offsets[base + arc.tail], offsets[base + arc.tail + 1]
            if claim(walk.seen, extend_hash(words, ~arc.tail))[1]:
                if first < end:
                    _begin(suffixes[made], current, first, end, suffix.score, words)
                    current, made = made, made + 1
                    continue
                _record(found, size, sentence, arcs, suffixes, current)
                size += 1
            if waiting == 0:
                break
            current, waiting = heap_pop(walk.heap, waiting), waiting - 1
    return size


@kernel(inline=True)
def _begin(suffix: Record, rest: Int, arc: Int, end: Int, score: float, words: Int) -> None:
    suffix.rest, suffix.arc, suffix.end, suffix.score, suffix.words = rest, arc, end, score, words


@kernel(inline=True)
def _record(found: Paths, path: int, sentence: int, arcs: Records, suffixes: Records, suffix: Int) -> None:
    if path == len(found.scores):
        raise FullError
    found.sentence[path], found.scores[path] = sentence, suffixes[suffix].score
    place = found.options.offsets[path]
    while suffix >= 0:
        option = arcs[suffixes[suffix].arc].option
        if option >= 0:
            if place == len(found.options.values):
                raise FullError
            found.options.values[place] = option
            place += 1
        suffix = suffixes[suffix].rest
    found.options.offsets[path + 1] = place
