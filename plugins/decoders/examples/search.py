"""Cube pruning (Chiang 2007) from the leaves of a forest to its roots.

Each node keeps its best translations with distinct words. A translation is held as its *trace*: its edge,
written ~edge, and then its parts in order, which are options and the traces of smaller translations. The
features' steps are replayed along its options: as a guess at an inner node, and exactly at the root.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    HEAP,
    Array,
    FullError,
    InputError,
    Int,
    Ragged,
    Record,
    Records,
    Replayer,
    Scoring,
    Slots,
    claim,
    extend_hash,
    forget,
    heap_pop,
    heap_push,
    kernel,
    lengths_of,
    offsets_of,
    replay,
)
from phraseloom.plugins.decoders.examples.forest import Edges
from phraseloom.plugins.extractors.tree_examples.fragments import SLOTS
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes

_ROOT = 4
"""How much wider the beam is at a root, where the guesses about a sentence's beginning are put right."""
_LONG = 64
"""Over more words than this the beam narrows in proportion, since each replay takes longer."""
_TRIES = 4
"""Candidates looked at for each place in the beam, at most. Many repeat the words of a better one."""

_HYPOTHESIS = np.dtype(
    [
        ("total", np.float64),
        ("fixed", np.float64),  # the part of the total that no step gave
        ("words", np.uint64),  # their hash
        ("edge", np.int64),
        ("ranks", np.int32, SLOTS),  # of the translations in its slots
        ("first", np.int64),  # where `_Space.traces` has it, once it is kept
        ("end", np.int64),
    ]
)


class _Forest(NamedTuple):
    bounds: Array  # where the nodes of each sentence start. The last of them is its root
    entering: Ragged  # for each node, its edges
    widths: Array  # for each node, how many translations it keeps
    shelves: Array  # for each node, where `_Space.kept` has them
    slots: Array  # of the edges
    parts: Ragged
    scores: Array  # for each edge, its own score and that of its options
    estimates: Array  # that, and a guess at what the steps will give its options
    pairs: Array  # of the options
    targets: Ragged  # of the pairs

    @classmethod
    def of(cls, nodes: Nodes, edges: Edges, own: Array, scoring: Scoring, beam: int, nbest: int) -> _Forest:
        batch, options = scoring.batch, edges.parts.keep(edges.parts.values >= 0)
        bounds = nodes.ending[batch.source.ids.offsets + 1]
        degrees = np.bincount(edges.node, minlength=len(nodes.end))
        widths = np.clip(beam * _LONG // (nodes.end - nodes.start), 1, beam)
        roots = bounds[1:][batch.source.lengths > 0] - 1
        widths[roots] = np.maximum(widths[roots] * _ROOT, nbest)
        before = offsets_of(widths)
        return cls(
            bounds,
            Ragged.from_lengths(np.argsort(edges.node, kind="stable"), degrees),
            widths,
            before[:-1] - np.repeat(before[bounds[:-1]], np.diff(bounds)),
            edges.slots,
            edges.parts,
            own + np.bincount(options.owners, scoring.scores[options.values], len(own)),
            own + np.bincount(options.owners, scoring.estimates[options.values], len(own)),
            batch.options.pair,
            batch.targets.ids,
        )


class _Space(NamedTuple):
    replayer: Replayer
    counts: Array  # for each node, how many translations it has
    kept: Records  # those of one sentence, best first for each node
    traces: Array
    path: Array
    candidates: Records  # for one node
    chosen: Array  # the candidates that it keeps
    heap: Records
    ranking: Records
    seen: Slots

    @classmethod
    def of(cls, forest: _Forest, sizes: Array, scoring: Scoring, stacks: int) -> _Space:
        """Enough for any of the sentences, but for the steps' `stacks`. `sizes` counts each node's words."""
        widest, longest = int(forest.widths.max(initial=1)), sizes.max(initial=0)
        candidates = (1 + SLOTS * _TRIES) * widest
        words = Ragged(forest.widths * sizes, forest.bounds).sums().max() + longest
        return cls(
            scoring.replayer(scoring.stepper(stacks)),
            np.zeros(len(sizes), np.int64),
            np.empty(Ragged(forest.widths, forest.bounds).sums().max(), _HYPOTHESIS),
            np.empty(3 * words, np.int32),  # A trace has at most an option and two edges for each word.
            np.empty(longest, np.int32),
            np.empty(candidates, _HYPOTHESIS),
            np.empty(widest, np.int64),
            np.empty(candidates, HEAP),
            np.empty(max(forest.entering.lengths.max(initial=0), widest), HEAP),
            Slots.with_room(widest),
        )


class Found(NamedTuple):
    """Translations in order of sentence, and best first."""

    sentence: Array
    scores: Array
    traces: Ragged


def search(nodes: Nodes, edges: Edges, own: Array, scoring: Scoring, beam: int, nbest: int) -> Found:
    """Up to `nbest` translations of each sentence. `own` is the weighted score of each edge's values."""
    forest, stacks = _Forest.of(nodes, edges, own, scoring, beam, nbest), 1 << 12
    found: list[tuple[Array, Ragged]] = []
    while len(found) < len(scoring.batch.source):
        space = _Space.of(forest, nodes.end - nodes.start, scoring, stacks)
        try:
            for sentence in range(len(found), len(scoring.batch.source)):
                found.append(_translate(forest, space, sentence, nbest))
        except FullError:
            stacks *= 4
    scores, traces = zip(*found)
    sentences = np.repeat(np.arange(len(found), dtype=np.int32), lengths_of(scores))
    return Found(sentences, np.concatenate(scores), Ragged.concatenate(traces))


def _translate(forest: _Forest, space: _Space, sentence: int, nbest: int) -> tuple[Array, Ragged]:
    """If steps refuse every translation, their refusals are ignored, as in the other decoders."""
    if not (nodes := range(*forest.bounds[sentence : sentence + 2])):
        return np.zeros(1), Ragged.from_rows([[]])
    for is_lenient in False, True:
        _fill_all(forest, space, sentence, nodes.start, nodes[-1], is_lenient)
        if count := min(space.counts[nodes[-1]], nbest):
            best = space.kept[forest.shelves[nodes[-1]] :][:count]
            traces = space.traces[best["first"][0] : best["end"][-1]].copy()
            return best["total"].copy(), Ragged.from_lengths(traces, best["end"] - best["first"])
    raise InputError("example-based found no translation: imposed ones overlap, or a score is not a number.")


class _Task(NamedTuple):
    """The node in hand."""

    node: Int
    sentence: Int
    is_root: bool
    is_lenient: bool
    free: Int  # where the unused part of `_Space.traces` starts


@kernel
def _fill_all(forest: _Forest, space: _Space, sentence: int, first: int, root: int, is_lenient: bool) -> None:
    free = np.int64(0)
    for node in range(first, root + 1):
        task = _Task(node, sentence, node == root, is_lenient or node < root, free)
        space.counts[node] = count = _choose(forest, space, task, _seed(forest, space, task))
        for index in range(count):
            heap_push(space.ranking, index, space.candidates[space.chosen[index]].total, space.chosen[index])
        for rank in range(count):
            space.kept[forest.shelves[node] + rank] = space.candidates[heap_pop(space.ranking, count - rank)]
            kept = space.kept[forest.shelves[node] + rank]
            kept.first, kept.end = free, _spell(forest, space, kept, free)
            free = kept.end


@kernel(inline=True)
def _seed(forest: _Forest, space: _Space, task: _Task) -> Int:
    """Make candidates of a node's most promising edges, with the best in each slot. Returns how many."""
    edges, offsets = forest.entering
    ranked = 0
    for edge in edges[offsets[task.node] : offsets[task.node + 1]]:
        promise = forest.estimates[edge]
        for node in forest.slots[edge]:
            if node >= 0:
                promise += space.kept[forest.shelves[node]].total if space.counts[node] else -np.inf
        if promise > -np.inf:
            heap_push(space.ranking, ranked, promise, edge)
            ranked += 1
    made: Int = min(ranked, forest.widths[task.node])
    for index in range(made):
        candidate = space.candidates[index]
        candidate.edge, candidate.ranks[0], candidate.ranks[1] = heap_pop(space.ranking, ranked - index), 0, 0
        _judge(forest, space, task, candidate)
        heap_push(space.heap, index, candidate.total, index)
    return made


@kernel(inline=True)
def _choose(forest: _Forest, space: _Space, task: _Task, made: Int) -> Int:
    """Take the best candidate and add its successors, until the beam is full. Returns how many are in it."""
    width, waiting, count = forest.widths[task.node], made, 0
    forget(space.seen)
    for _ in range(_TRIES * width):
        if waiting == 0 or count == width:
            break
        index, waiting = heap_pop(space.heap, waiting), waiting - 1
        best = space.candidates[index]
        if best.total > -np.inf:
            place, is_new = claim(space.seen, best.words)
            entry = space.seen.entries[place]
            if is_new:
                entry.value, count = count, count + 1
            if is_new or best.total > space.candidates[space.chosen[entry.value]].total:
                space.chosen[entry.value] = index
        for slot in range(best.ranks[1] > 0, SLOTS):  # So each pair of ranks is reached one way.
            node = forest.slots[best.edge, slot]
            if node >= 0 and best.ranks[slot] + 1 < space.counts[node]:
                space.candidates[made] = best
                successor = space.candidates[made]
                successor.ranks[slot] += 1
                _judge(forest, space, task, successor)
                heap_push(space.heap, waiting, successor.total, made)
                made, waiting = made + 1, waiting + 1
    return count


@kernel
def _judge(forest: _Forest, space: _Space, task: _Task, candidate: Record) -> None:
    """Score a candidate whose edge and ranks are set."""
    size, words, (targets, offsets) = 0, EMPTY_HASH, forest.targets
    for option in space.traces[task.free : _spell(forest, space, candidate, task.free)]:
        if option >= 0:
            space.path[size], size, pair = option, size + 1, forest.pairs[option]
            for word in targets[offsets[pair] : offsets[pair + 1]]:
                words = extend_hash(words, word)
    stepped = replay(space.replayer, task.sentence, space.path[:size], task.is_root, task.is_lenient)
    candidate.words, candidate.total = words, candidate.fixed + stepped


@kernel
def _spell(forest: _Forest, space: _Space, hypothesis: Record, place: Int) -> Int:
    """Write a trace from `place` on, and sum the scores of its edges. Returns where it ends."""
    traces, edge, (parts, offsets) = space.traces, hypothesis.edge, forest.parts
    traces[place], place, hypothesis.fixed = ~edge, place + 1, forest.scores[edge]
    for part in parts[offsets[edge] : offsets[edge + 1]]:
        if part >= 0:
            traces[place], place = part, place + 1
        else:
            inner = space.kept[forest.shelves[forest.slots[edge, ~part]] + hypothesis.ranks[~part]]
            hypothesis.fixed += inner.fixed
            for item in traces[inner.first : inner.end]:
                traces[place], place = item, place + 1
    return place
