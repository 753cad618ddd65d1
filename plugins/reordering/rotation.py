"""How likely each type of subtree is to keep the order of its children (Hashimoto and others 2009)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    SOURCE_TREES,
    Array,
    Batch,
    Int,
    Learned,
    Move,
    Reordering,
    Stacks,
    Steps,
    Training,
    counted,
    kernel,
    log,
    pop,
    push,
    top,
)
from phraseloom.plugins.reordering.samples import MONOTONE, REMOVED, SWAP, rotations, subtree_types
from phraseloom.plugins.reordering.subtrees import NONE, Forest, has_any, label_names, leaf, trees_of


@attrs.frozen(kw_only=True)
class TreeRotation(Reordering):
    """Scores whether each node of the source tree keeps its children in order, by the type of its subtree.

    A type is a node's label with those of its children. Any order but the source's is a swap, and a node
    inside one phrase gets the likelier of the two. It forbids nothing: add `ist-itg` for that.

    min_count: Types with fewer samples than this share one model with those that were never seen.
    """

    needs = ("word links", "phrase pairs", SOURCE_TREES)

    min_count: int = attrs.field(default=10, validator=attrs.validators.ge(1))

    def weights(self) -> dict[str, float]:
        return {"rotation": 0.3}

    def train(self, training: Training) -> Learned:
        trees = training.corpus.source_trees
        assert trees is not None
        forest = Forest.of(trees)
        found = rotations(forest, training.links)
        is_kept = (found == MONOTONE) | (found == SWAP)
        types, which = np.unique(subtree_types(forest, trees)[0][is_kept], return_inverse=True)
        totals, monotone = np.bincount(which), np.bincount(which, found[is_kept] == MONOTONE)
        is_common = totals >= self.min_count
        totals, monotone = (np.append(n[is_common], n[~is_common].sum()) for n in (totals, monotone))
        removed, kept = int((found == REMOVED).sum()), int(totals.sum())
        samples = removed + kept
        log.info(
            f"tree-rotation: {counted(samples, 'sample')}, {removed / max(samples, 1):.1%} removed; "
            f"{counted(len(types), 'type')}, of which {is_common.sum():,} have a model of their own "
            f"and cover {totals[:-1].sum() / max(kept, 1):.1%} of the samples kept."
        )
        return {"types": types[is_common], "monotone": (monotone + 0.5) / (totals + 1)}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        forest = Forest.of(trees := trees_of(batch))
        types, deciders = subtree_types(forest, trees)
        rows, logs = _rows(learned, types), np.log([learned["monotone"], 1 - learned["monotone"]])
        regrets, best = (logs - logs.max(axis=0)).T.take(rows, axis=0), logs.max(axis=0).take(rows)
        starts = np.bincount(forest.sentences, best * (forest.nodes["first"] != NONE), len(trees))
        return Steps(_Data(forest, deciders, regrets, starts), span=_rotate)

    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        trees = trees_of(batch).take(batch.options.sentence[options[:1]])
        forest, names, words = Forest.of(trees), label_names(trees), trees.words[0]
        rows = _rows(learned, subtree_types(forest, trees)[0])
        turns = np.empty(len(words), np.int64)
        for turn, option in enumerate(options):
            turns[batch.options.start[option] : batch.options.end[option]] = turn

        def describe(number: int) -> Iterator[str]:
            node, children = forest.nodes[number], forest.nodes[forest.children(number)]
            monotone = learned["monotone"][rows[number]]
            rotation = _rotation([turns[child["start"] : child["end"]] for child in children])
            chance = {"monotone": monotone, "swap": 1 - monotone}.get(rotation, max(monotone, 1 - monotone))
            yield f"{rotation:<9} {chance:.2f}{'*' if rows[number] == len(learned['types']) else ' '}"
            yield f"{names[node['label']]} → " + " ".join(names[role] for role in children["role"]) + ":"
            yield " | ".join(" ".join(words[child["start"] : child["end"]]) for child in children)

        inner = range(len(words), len(forest.nodes))
        ordered = sorted(inner, key=lambda number: (forest.nodes[number]["start"], -number))
        return [" ".join(describe(number)) for number in ordered]


def _rows(learned: Learned, types: Array) -> Array:
    """Each type's place in the model. The last place is the pool's."""
    known = learned["types"]
    rows = np.searchsorted(known, types)
    return np.where(np.append(known, types[:1]).take(rows) == types, rows, len(known))


def _rotation(children: list[Array]) -> str:
    """Name what a derivation did with a node, given when it translated each word of each child."""
    if min(map(min, children)) == max(map(max, children)):
        return "in phrase"
    settled = min(map(min, children[-2:]))
    finished = np.maximum.accumulate([max(child) for child in children])
    is_swap = any(min(child) < min(before, settled + 1) for child, before in zip(children[1:], finished))
    return "swap" if is_swap else "monotone"


class _Data(NamedTuple):
    forest: Forest
    deciders: Array  # int32[nodes]: where the last child but one starts
    regrets: Array  # float64[nodes, 2]: the log probability of MONOTONE and SWAP, less the higher of the two
    starts: Array  # float64[sentences]: the sum of those higher ones


# The first phrase is charged for the best rotation of every node, and each node for the difference as soon
# as its rotation is known, which leaves nothing to estimate. It is a swap when a child is touched while an
# earlier one is unfinished, and monotone when the last child but one is reached without that. So coverage
# shows which nodes have been charged, except those that swapped before that child: the state lists them.


@kernel(inline=True)
def _rotate(data: _Data, swapped: int, move: Move) -> tuple[float, int]:
    nodes = data.forest.nodes
    score = 0.0 if move.previous_end else data.starts[np.uint64(move.sentence)]
    # Nodes that start inside the phrase and go on past it.
    number = leaf(data.forest, move, move.end - 1)
    while nodes[np.uint32(number)].start > move.start:
        if nodes[np.uint32(number)].end > move.end:
            regret, swapped = _judge(data, number, False, swapped, move)
            score += regret
        number = nodes[np.uint32(number)].parent
    # Nodes over its first word, up to one that the last phrase was in too: above that, nothing is new.
    child = nodes[np.uint32(leaf(data.forest, move, move.start))]
    while child.parent != NONE:
        node = nodes[np.uint32(child.parent)]
        if node.start < move.start or node.end > move.end:
            earlier = child.start if child.end >= min(move.end, node.end) else move.start
            is_swap = has_any(move, max(node.start, move.gap), earlier, False)
            regret, swapped = _judge(data, child.parent, is_swap, swapped, move)
            score += regret
            if node.end >= move.end and node.start < move.previous_end and node.end > move.previous_start:
                break
        child = node
    return score, swapped


@kernel(inline=True)
def _judge(data: _Data, number: Int, is_swap: bool, swapped: Int, move: Move) -> tuple[float, Int]:
    """What to charge for a node that a phrase touches, and the new state."""
    node = np.uint32(number)
    decider = data.deciders[node]
    is_settled = move.end > decider
    if not (is_swap or is_settled) or has_any(move, decider, data.forest.nodes[node].end, True):
        return 0.0, swapped
    if _holds(move.stacks, swapped, number):
        return 0.0, _without(move.stacks, swapped, number) if is_settled else swapped
    regret = data.regrets[node, SWAP] if is_swap else data.regrets[node, MONOTONE]
    return regret, swapped if is_settled else push(move.stacks, swapped, np.int64(number))


@kernel(inline=True)
def _holds(stacks: Stacks, stack: Int, value: Int) -> bool:
    while stack and top(stacks, stack) != value:
        stack = np.int64(pop(stacks, stack))
    return bool(stack)


@kernel(inline=True)
def _without(stacks: Stacks, stack: Int, value: Int) -> Int:
    others = np.int64(0)
    while stack:
        if top(stacks, stack) != value:
            others = push(stacks, others, top(stacks, stack))
        stack = np.int64(pop(stacks, stack))
    return others
