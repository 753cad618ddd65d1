"""Fragments: nodes with up to two smaller nodes cut out, which leave slots."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import EMPTY_HASH, Array, Int, Records, extend_hash, kernel
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes

SLOTS = 2

FRAGMENT = np.dtype([("pattern", np.uint64), ("node", np.int64), ("slots", np.int64, SLOTS)])
"""`slots` are nodes from right to left, or -1. `pattern` is a hash of the words and where the slots are."""


class _Scope(NamedTuple):
    nodes: Nodes
    words: Array
    whole: Array
    cut_out: Array
    max_length: int


def fragments(nodes: Nodes, words: Array, max_length: int, whole: Array, cut_out: Array) -> Records:
    """Those of 1 to `max_length` words whose slots don't touch, in order of node.

    `whole` and `cut_out` say for each node whether a fragment may be made of it, and whether a slot may.
    """
    scope = _Scope(nodes, words, whole, cut_out, max_length)
    found = np.empty(_enumerate(scope, np.empty(0, FRAGMENT)), FRAGMENT)
    _enumerate(scope, found)
    return found


def surroundings(nodes: Nodes, found: Records) -> Array:
    """uint64[fragments, 1 + SLOTS]: a bit that stands for the label of the node, and one for each slot's."""
    places = np.column_stack([found["node"], found["slots"]])
    return np.where(places < 0, np.uint64(0), np.uint64(1) << nodes.label[places] % np.uint64(64))


@kernel
def _enumerate(scope: _Scope, found: Records) -> int:
    """Count the fragments, and write those that `found` can hold."""
    nodes, count = scope.nodes, 0
    for node in range(len(nodes.start)):
        if not scope.whole[node]:
            continue
        start, end = nodes.start[node], nodes.end[node]
        excess = end - start - scope.max_length  # How many words the slots must take.
        if excess <= 0:
            count = _add(scope, found, count, node, -1, -1)
        for last in range(nodes.ending[max(start + 1, end - scope.max_length)], node):
            if nodes.start[last] < start or not scope.cut_out[last]:
                continue
            left = excess - (nodes.end[last] - nodes.start[last])
            if left <= 0:
                count = _add(scope, found, count, node, last, -1)
            for first in range(nodes.ending[start + max(left, 1)], nodes.ending[nodes.start[last]]):
                is_inside = nodes.start[first] >= start and scope.cut_out[first]
                if is_inside and nodes.end[first] - nodes.start[first] >= left:
                    count = _add(scope, found, count, node, last, first)
    return count


@kernel
def _add(scope: _Scope, found: Records, count: Int, node: Int, last: Int, first: Int) -> Int:
    if count < len(found):
        nodes, pattern, word = scope.nodes, EMPTY_HASH, scope.nodes.start[node]
        while word < nodes.end[node]:
            slot = first if first >= 0 and word <= nodes.start[first] else last
            if slot >= 0 and word == nodes.start[slot]:
                pattern, word = extend_hash(pattern, -1), nodes.end[slot]
            else:
                pattern, word = extend_hash(pattern, scope.words[word]), word + 1
        fragment = found[count]
        fragment.pattern, fragment.node = pattern, node
        fragment.slots[0], fragment.slots[1] = last, first
    return count + 1
