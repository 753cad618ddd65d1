"""Every way to translate each node of a batch's trees from options and smaller nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Int,
    Learned,
    Ragged,
    Record,
    Records,
    kernel,
    offsets_of,
    runs,
)
from phraseloom.plugins.decoders.chart import span_hash
from phraseloom.plugins.extractors.tree_examples import order
from phraseloom.plugins.extractors.tree_examples.examples import VALUES
from phraseloom.plugins.extractors.tree_examples.fragments import SLOTS, fragments, surroundings
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes, find, mix

WEIGHTS = {
    "target-given-source": 0.2,
    "source-given-target": 0.1,
    "rarity": -0.2,
    "size": 0.02,
    "target-fragment": 0.2,
    "slots": -0.4,
    "other-relation": -0.2,
    "other-slot": -0.2,
    "lone-pairs": -1.0,
    "joins": -0.4,
    "swaps": 0.0,
    "order": 0.5,
}
"""The values of an edge, and their weights before tuning."""


class Edges(NamedTuple):
    """Ways to translate nodes: examples, lone options, and joins of two nodes."""

    node: Array  # int64[edges]
    slots: Array  # int64[edges, SLOTS]: the nodes whose translations it takes, or -1
    seen: Array  # int32[edges]: how often an example was seen in training, and 0 for the rest
    values: Array  # float32[edges, WEIGHTS]
    parts: Ragged  # int32, in the order of the target: an option, or ~i for slot i

    @classmethod
    def of(
        cls,
        node: Array,
        slots: Array,
        parts: Ragged,
        values: Mapping[str, Array | int],
        seen: Array | int = 0,
    ) -> Edges:
        table = np.zeros((len(node), len(WEIGHTS)), np.float32)
        for name, column in values.items():
            table[:, [*WEIGHTS].index(name)] = column
        parts = Ragged(parts.values.astype(np.int32), parts.offsets)
        return cls(node.astype(np.int64), slots, np.full(len(node), seen, np.int32), table, parts)

    @classmethod
    def concatenate(cls, kinds: Sequence[Edges]) -> Edges:
        *columns, parts = zip(*kinds)
        return cls._make([*map(np.concatenate, columns), Ragged.concatenate(parts)])


def grow(batch: Batch, learned: Learned) -> tuple[Nodes, Edges]:
    """The nodes of a batch, of which each imposed span is one, and their edges."""
    assert batch.trees is not None
    offsets, options = batch.source.ids.offsets, batch.options
    marks = sorted(batch.marks, key=lambda mark: (mark.exclusive, mark.end - mark.start))
    nodes = Nodes.of(batch.trees, [offsets[mark.sentence] + (mark.start, mark.end) for mark in marks])
    start, end = offsets[options.sentence] + options.start, offsets[options.sentence] + options.end
    examples = _examples(batch, nodes, learned, start, end)

    node = nodes.at(start, end)  # An option that is a whole example needs no second edge.
    node[examples.parts.values[examples.parts.offsets[:-1][examples.parts.lengths == 1]]] = -1
    lone = np.flatnonzero(node >= 0)
    parts = Ragged(lone, np.arange(len(lone) + 1))
    pairs = Edges.of(node[lone], np.full((len(lone), SLOTS), -1), parts, {"lone-pairs": 1})
    return nodes, Edges.concatenate([examples, pairs, *_joins(batch, nodes, learned)])


def _examples(batch: Batch, nodes: Nodes, learned: Learned, start: Array, end: Array) -> Edges:
    """The examples that match a fragment, and all of whose phrase pairs are options there."""
    everywhere = np.ones(len(nodes.start), np.bool_)
    found = fragments(nodes, batch.source.ids.values, learned["max_length"], everywhere, everywhere)
    found = found[(known := find(learned["patterns"], found["pattern"])) >= 0]
    matches = runs(known[known >= 0], np.searchsorted(learned["patterns"], found["pattern"], "right"))

    keys = mix(end - start, batch.targets.ids.hashes()[batch.options.pair])
    ranked = np.lexsort((keys, start))
    starting = offsets_of(np.bincount(start, minlength=len(batch.source.ids.values)))
    parts = learned["parts"].take(matches.values)
    placed, is_usable = np.empty(len(parts.values), np.int32), np.zeros(parts.size, np.bool_)
    choices = _Choices(keys[ranked], ranked, starting, end)
    _place(nodes, found, matches.offsets, parts, choices, placed, is_usable)
    usable = np.flatnonzero(is_usable)
    fragment, example = matches.owners[usable], matches.values[usable]

    seen = learned["surroundings"].take(example, axis=0)
    is_new = (surroundings(nodes, found).take(fragment, axis=0) & ~seen) > 0
    values = dict(zip(VALUES, learned["values"].take(example, axis=0).T)) | {
        "slots": (found["slots"] >= 0).sum(axis=1)[fragment],
        "other-relation": is_new[:, 0],
        "other-slot": is_new[:, 1:].sum(axis=1),
    }
    node, slots = found["node"][fragment], found["slots"].take(fragment, axis=0)
    parts = Ragged(placed, parts.offsets).take(usable)
    return Edges.of(node, slots, parts, values, learned["counts"][example])


class _Choices(NamedTuple):
    """The options by their first word, and then by key."""

    keys: Array
    options: Array
    starting: Array
    ends: Array  # by option


@kernel
def _place(
    nodes: Nodes,
    found: Records,
    matches: Array,
    parts: Ragged,
    choices: _Choices,
    placed: Array,
    is_usable: Array,
) -> None:
    """Find the option for each phrase pair of each example that matches a fragment."""
    for index in range(len(found)):
        fragment = found[index]
        for match in range(matches[index], matches[index + 1]):
            missing = span_hash(nodes.start[fragment.node], nodes.end[fragment.node])
            for place in range(parts.offsets[match], parts.offsets[match + 1]):
                placed[place], start, end = _place_part(nodes, fragment, parts.values[place], choices)
                if start == end:
                    break
                missing -= span_hash(start, end)
            else:
                is_usable[match] = missing == 0


@kernel(inline=True)
def _place_part(nodes: Nodes, fragment: Record, part: Record, choices: _Choices) -> tuple[Int, Int, Int]:
    """A part as `Edges` lists it, and its span of the source, which is empty if it has no place there."""
    if part.slot >= 0:
        slot = fragment.slots[part.slot]
        return ~np.int64(part.slot), nodes.start[slot], nodes.end[slot] if slot >= 0 else nodes.start[slot]
    word = nodes.start[fragment.node] + part.place
    for slot in fragment.slots[::-1]:  # Each has one place in the pattern, however long it is.
        if slot >= 0 and word > nodes.start[slot]:
            word += nodes.end[slot] - nodes.start[slot] - 1
    option = _option(choices, word, part.key) if word < nodes.end[fragment.node] else -1
    return option, word, choices.ends[option] if option >= 0 else word


@kernel(inline=True)
def _option(choices: _Choices, word: Int, key: Int) -> Int:
    low, high = choices.starting[word], choices.starting[word + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if choices.keys[middle] <= key else (low, middle)
    return choices.options[low] if low < high and choices.keys[low] == key else -1


def _joins(batch: Batch, nodes: Nodes, learned: Learned) -> list[Edges]:
    """Two neighbours as they stand, and swapped."""
    node, left, right = nodes.joins()
    # All unknown words become one, since their numbers depend on the rest of the batch.
    words = np.minimum(batch.source.ids.values, len(batch.table.sources.vocabulary))
    clues = order.clues(nodes, words, left, right)
    kept, swapped = order.log_probabilities(learned["order"], clues)
    parts = Ragged(np.tile([~0, ~1], len(node)), 2 * np.arange(len(node) + 1))
    return [
        Edges.of(node, np.column_stack([left, right]), parts, {"joins": 1, "order": kept}),
        Edges.of(node, np.column_stack([right, left]), parts, {"joins": 1, "swaps": 1, "order": swapped}),
    ]
