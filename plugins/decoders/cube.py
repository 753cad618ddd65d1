"""Cube pruning, made lazy at every level.

A group of hypotheses and a span form a grid: a row for each hypothesis, a column for each option. Cells
wait in one queue by the total that they promise, and work is done only for those that reach its front:
first the row's span steps, which sharpen the promise, and then the option steps. The stack is full when
`beam` hypotheses have totals above every promise that is left.

The queue is an array of buckets, each a narrow band of promise, so that no operation on it compares.
"""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Decoder,
    Derivations,
    Float,
    Int,
    Record,
    Records,
    Scoring,
    kernel,
)
from phraseloom.plugins.decoders.beam import STACKS_PER_CALL, next_stack, search
from phraseloom.plugins.decoders.moves import aim, enter, extend
from phraseloom.plugins.decoders.space import EdgesFullError, Space

_BUCKETS = 160
_BUCKETS_PER_UNIT = 24


@attrs.frozen(kw_only=True)
class Cube(Decoder):
    """Beam search that tries the most promising hypotheses and options first, and stops early.

    beam: Hypotheses kept in each stack.
    threshold: Hypotheses this far below the best of their stack are dropped; inf keeps them. Its unit is
        the sum of the absolute weights, so it suits weights of any size.
    """

    beam: int = attrs.field(default=50, validator=attrs.validators.ge(1))
    threshold: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))

    def search(self, batch: Batch, scoring: Scoring, nbest: int) -> Derivations:
        unit = float(np.abs(scoring.weights).sum()) or 1.0

        def run(space: Space) -> None:
            buckets = np.full(_BUCKETS, -1, np.int32), np.zeros(_BUCKETS, np.int32)
            states = np.empty((space.edges.shape[1], len(space.stepper.start)), np.int64)
            queue = _Queue(*buckets, states, _BUCKETS_PER_UNIT / unit)
            while _fill_stacks(space, queue):
                pass

        room = min(1024 + 32 * self.beam, 1 << 16)
        return search(
            batch, scoring, nbest, beam=self.beam, threshold=self.threshold * unit, room=room, run=run
        )


class _Queue(NamedTuple):
    heads: Array  # for each bucket, the first of a list of edges
    tally: Array  # for each bucket, the pending hypotheses whose totals are in it
    states: Array  # for each entered edge
    resolution: float  # buckets for a difference of 1 in score


@kernel
def _fill_stacks(space: Space, queue: _Queue) -> bool:
    for _ in range(STACKS_PER_CALL):
        if not next_stack(space):
            return False
        _fill(space, queue)
    return True


@kernel(inline=True)
def _fill(space: Space, queue: _Queue) -> None:
    now = space.progress[0]
    edges, count = space.edges[now.ring], space.edge_counts[now.ring]
    top = -np.inf
    for index in range(count):
        top = max(top, edges[index].promise)
    for index in range(count - 1, -1, -1):
        _enqueue(queue, edges, index, _bucket(queue, top - edges[index].promise, 0))

    last, inside = _BUCKETS - 1, 0  # The worst bucket that reaches the beam, and the hypotheses up to there.
    for bucket in range(_BUCKETS):
        if top - bucket / queue.resolution <= now.floor:
            break
        while queue.heads[bucket] >= 0:
            index = queue.heads[bucket]
            edge, states = edges[np.uint32(index)], queue.states[np.uint32(index)]
            queue.heads[bucket] = edge.next
            aim(space, edge)
            if edge.choice < 0:
                if enter(space, edge, states):
                    edge.promise = _promise(space.chart.choices, edge)
                elif space.stepper.cursor[0].final:
                    continue
                if _next_row(space.nodes.records, edges, index, count):
                    _enqueue(queue, edges, count, _bucket(queue, top - edges[count].promise, bucket))
                    count += 1
            while edge.choice < edge.last:
                due = _bucket(queue, top - _promise(space.chart.choices, edge), bucket)
                if due > bucket:
                    _enqueue(queue, edges, index, due)
                    break
                total, before = extend(space, edge, states)
                if total > before:
                    inside += _count(queue, top - total, last, 1)
                    if before > -np.inf:
                        inside += _count(queue, top - before, last, -1)
        while inside - queue.tally[last] >= space.settings.beam:
            inside, last = inside - queue.tally[last], last - 1
        if last < _BUCKETS - 1:
            now.floor = max(now.floor, top - (last + 1.000001) / queue.resolution)
        if last <= bucket:
            break
    for bucket in range(_BUCKETS):
        queue.heads[bucket], queue.tally[bucket] = -1, 0


@kernel(inline=True)
def _count(queue: _Queue, shortfall: Float, last: Int, change: Int) -> Int:
    """Tally a hypothesis in or out, and return the change in those up to bucket `last`."""
    bucket = _bucket(queue, shortfall, 0)
    queue.tally[np.uint64(bucket)] += change
    return change if bucket <= last else 0


@kernel(inline=True)
def _promise(choices: Records, edge: Record) -> Float:
    return edge.score + edge.guess + choices[np.uint32(edge.choice)].estimate


@kernel(inline=True)
def _next_row(nodes: Records, edges: Records, index: Int, count: Int) -> bool:
    """Make `edges[count]` the same span for the next hypothesis of the group, if there is one."""
    node = nodes[np.uint32(edges[index].node)]
    if node.next < 0:
        return False
    if count == len(edges):
        raise EdgesFullError
    edges[count] = edges[index]
    edge = edges[count]
    edge.node, edge.choice = node.next, -1
    edge.promise += nodes[np.uint32(node.next)].total - node.total
    return True


@kernel(inline=True)
def _bucket(queue: _Queue, shortfall: Float, current: Int) -> Int:
    return max(np.int64(min(max(shortfall * queue.resolution, 0.0), _BUCKETS - 1.0)), current)


@kernel(inline=True)
def _enqueue(queue: _Queue, edges: Records, index: Int, bucket: Int) -> None:
    edges[np.uint64(index)].next = queue.heads[np.uint64(bucket)]
    queue.heads[np.uint64(bucket)] = index
