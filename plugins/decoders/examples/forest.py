"""Every way to translate each node of a batch's trees from options and smaller nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Batch, Learned, Ragged, runs
from phraseloom.plugins.extractors.tree_examples import order
from phraseloom.plugins.extractors.tree_examples.examples import VALUES
from phraseloom.plugins.extractors.tree_examples.fragments import SLOTS, fragments, surroundings
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes, find, mix

WEIGHTS = {
    "target-given-source": 0.1,
    "source-given-target": 0.1,
    "rarity": -0.1,
    "size": 0.01,
    "target-fragment": 0.1,
    "slots": 0.0,
    "other-relation": -0.1,
    "other-slot": -0.1,
    "lone-pairs": -0.5,
    "joins": 0.0,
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
        cls, node: Array, slots: Array, parts: Ragged, values: dict[str, Array], seen: Array | int = 0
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

    node = nodes.at(start, end)
    node[examples.parts.values[examples.parts.offsets[:-1][examples.parts.lengths == 1]]] = -1
    lone = np.flatnonzero(node >= 0)
    parts, values = Ragged(lone, np.arange(len(lone) + 1)), {"lone-pairs": np.ones(len(lone))}
    pairs = Edges.of(node[lone], np.full((len(lone), SLOTS), -1), parts, values)
    return nodes, Edges.concatenate([examples, pairs, *_joins(batch, nodes, learned)])


def _examples(batch: Batch, nodes: Nodes, learned: Learned, start: Array, end: Array) -> Edges:
    """The examples that match a fragment, and all of whose phrase pairs are options there."""
    everywhere = np.ones(len(nodes.start), np.bool_)
    found = fragments(nodes, batch.source.ids.values, learned["max_length"], everywhere, everywhere)
    found = found[(known := find(learned["patterns"], found["pattern"])) >= 0]
    matches = runs(known[known >= 0], np.searchsorted(learned["patterns"], found["pattern"], "right"))
    found, example = found[matches.owners], matches.values

    parts = learned["parts"].take(example)
    owners, stored = parts.owners, parts.values
    place = nodes.start[found["node"]][owners] + stored["place"]
    for slot in found["slots"].T[::-1]:  # A slot has one place in a pattern, however many words it holds.
        extra = np.where(slot < 0, 0, nodes.end[slot] - nodes.start[slot] - 1)
        place += np.where(place > nodes.start[slot][owners], extra[owners], 0)
    keys = mix(start, end - start, batch.targets.ids.hashes()[batch.options.pair])
    ranked = np.argsort(keys, kind="stable")
    option = find(keys[ranked], mix(place, stored["width"], stored["target"]))
    is_slot = stored["slot"] >= 0
    usable = np.flatnonzero(Ragged(~is_slot & (option < 0), parts.offsets).sums() == 0)
    parts = Ragged(np.where(is_slot, ~stored["slot"], ranked[option]), parts.offsets).take(usable)

    found, example = found[usable], example[usable]
    is_new = find(learned["surroundings"], surroundings(nodes, found, learned["keys"][example])) < 0
    values = dict(zip(VALUES, learned["values"][example].T)) | {
        "slots": (found["slots"] >= 0).sum(axis=1),
        "other-relation": is_new[:, 0],
        "other-slot": is_new[:, 1:].sum(axis=1),
    }
    return Edges.of(found["node"], found["slots"], parts, values, learned["counts"][example])


def _joins(batch: Batch, nodes: Nodes, learned: Learned) -> list[Edges]:
    """Two neighbours as they stand, and swapped."""
    node, left, right = nodes.joins()
    kept, swapped = order.log_probabilities(
        learned["order"], order.clues(nodes, batch.source.ids.values, left, right)
    )
    parts, ones = Ragged(np.tile([~0, ~1], len(node)), 2 * np.arange(len(node) + 1)), np.ones(len(node))
    return [
        Edges.of(node, np.column_stack([left, right]), parts, {"joins": ones, "order": kept}),
        Edges.of(
            node, np.column_stack([right, left]), parts, {"joins": ones, "swaps": ones, "order": swapped}
        ),
    ]
