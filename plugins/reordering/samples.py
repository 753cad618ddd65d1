"""What word links say of the order of each node's children, and which nodes are alike."""

from __future__ import annotations

import numpy as np

from phraseloom.api import EMPTY_HASH, Array, Links, Ragged, Records, Trees, extend_hash, kernel
from phraseloom.plugins.reordering.subtrees import NONE, Forest, label_hashes

MONOTONE, SWAP, REMOVED, SKIPPED = range(4)
UNLINKED = 1 << 30


def subtree_types(forest: Forest, trees: Trees) -> tuple[Array, Array]:
    """Each node's hash of its label and its children's roles, and where its last child but one starts."""
    types, deciders = np.zeros(len(forest.nodes), np.uint64), np.zeros(len(forest.nodes), np.int32)
    _describe(forest, label_hashes(trees), types, deciders)
    return types, deciders


@kernel
def _describe(forest: Forest, hashes: Array, types: Array, deciders: Array) -> None:
    nodes = forest.nodes
    for number in range(forest.inner[0], len(nodes)):
        hashed, child = extend_hash(EMPTY_HASH, hashes[nodes[number].label]), nodes[number].first
        while child != NONE:
            hashed = extend_hash(hashed, hashes[nodes[child].role])
            if nodes[child].next != NONE:
                deciders[number] = nodes[child].start
            child = nodes[child].next
        types[number] = hashed


def target_ranges(forest: Forest, links: Links) -> tuple[Array, Array]:
    """For each node, the first and the last target word that it is linked to; or `UNLINKED` and -1."""
    first, last = np.full(len(forest.nodes), UNLINKED), np.full(len(forest.nodes), -1)
    words, targets = forest.words[Ragged(links.source, links.offsets).owners] + links.source, links.target
    np.minimum.at(first, words, targets.astype(np.int64))
    np.maximum.at(last, words, targets.astype(np.int64))
    _pass_up(forest.nodes, first, last)
    return first, last


@kernel
def _pass_up(nodes: Records, first: Array, last: Array) -> None:
    for child in range(len(nodes)):
        parent = nodes[child].parent
        if parent != NONE:
            first[parent], last[parent] = min(first[parent], first[child]), max(last[parent], last[child])


def rotations(forest: Forest, links: Links) -> Array:
    """For each node: SKIPPED with under two linked children, REMOVED if two overlap, or MONOTONE or SWAP."""
    first, last = target_ranges(forest, links)
    parents = forest.nodes["parent"]
    children = np.flatnonzero((last >= 0) & (parents != NONE))
    children = children[np.argsort(parents[children].astype(np.int64) << 16 | first[children])]
    are_siblings = parents[children[:-1]] == parents[children[1:]]
    before, after = children[:-1][are_siblings], children[1:][are_siblings]  # neighbours in the target
    found = np.full(len(parents), SKIPPED)
    found[parents[before]] = MONOTONE
    found[parents[before[forest.nodes["start"][before] > forest.nodes["start"][after]]]] = SWAP
    found[parents[before[last[before] >= first[after]]]] = REMOVED
    return found
