"""From one stack to the next: pruning, laying edges, and moving on through a batch's sentences."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from phraseloom.api import (
    Batch,
    Derivations,
    FullError,
    Int,
    Lattice,
    Scoring,
    claim,
    extend_hash,
    forget,
    heap_pop,
    heap_push,
    kernel,
)
from phraseloom.plugins.decoders.chart import Chart, fill_future
from phraseloom.plugins.decoders.export import export_lattice
from phraseloom.plugins.decoders.space import EdgesFullError, Room, Settings, Space

STACKS_PER_CALL = 256
"""A decoder's kernel returns to Python this often, where Ctrl-C can reach it."""

_NO_LIMIT = 1 << 30


def search(
    batch: Batch,
    scoring: Scoring,
    nbest: int,
    *,
    beam: int,
    threshold: float,
    room: int,
    run: Callable[[Space], None],
) -> Derivations:
    """Search a batch. `run` fills stacks for as long as `next_stack` finds them, in ever more room."""
    chart = Chart.of(batch, scoring)
    limit = _NO_LIMIT if scoring.longest_jump is None else min(scoring.longest_jump, _NO_LIMIT)
    sizes = Room(room, room, room)
    lattices: list[Lattice] = []
    while True:
        done = sum(len(lattice.nodes) - 1 for lattice in lattices)
        settings = Settings(beam, float(threshold), limit, nbest > 1, done)
        space = Space.with_room(sizes, settings, chart, scoring)
        try:
            run(space)
        except FullError as error:
            sizes = space.enlarged(sizes, error)
        else:
            lattice = Lattice.concatenate([*lattices, space.finished()])
            return scoring.derivations(lattice.best_paths(batch, nbest), space.stepper)
        if space.progress[0]["finished"]:
            lattices.append(space.finished())
        del space  # Before the next is made.


@kernel(inline=True)
def next_stack(space: Space) -> bool:
    """Keep the best of the stack just filled, and get the next one ready. False at the end of the batch.

    Constraints can strand a search. It then starts again with no limit on jumps, and as a last resort
    in source order with refusals ignored.
    """
    now, at = space.progress[0], space.stepper.cursor[0]
    while True:
        if now.attempt > 0:
            first = now.nodes
            _keep_best(space)
            if now.stack < now.length:
                break
            if now.nodes > first:
                export_lattice(space, first)
                now.attempt = 0
            elif now.attempt == 3:
                raise ValueError("A step returned a score that is infinite or not a number.")
        if now.attempt == 0:
            now.sentence += 1
            if now.sentence == len(space.chart.offsets) - 1:
                return False
            fill_future(space.chart, now.sentence)
        now.attempt += 1
        now.limit = (space.settings.longest_jump, _NO_LIMIT, 0)[now.attempt - 1]
        at.lenient = now.attempt == 3
        _start_sentence(space)
    space.edge_counts[now.ring] = 0
    now.stack, now.ring = now.stack + 1, (now.ring + 1) % len(space.edge_counts)
    now.pending, now.best, now.floor, at.done = 0, -np.inf, -np.inf, now.stack
    forget(space.slots)
    return True


@kernel(inline=True)
def _start_sentence(space: Space) -> None:
    """Make stack 0, with the empty hypothesis pending."""
    now, at, empty = space.progress[0], space.stepper.cursor[0], space.pending.records[0]
    now.length = space.chart.offsets[now.sentence + 1] - space.chart.offsets[now.sentence]
    at.sentence, at.length = now.sentence, now.length
    now.stack = now.ring = now.nodes = now.arcs = 0
    now.pending, now.floor = 1, -np.inf
    empty.score, empty.coverage = 0.0, 0
    empty.total = empty.future = space.chart.future[0, now.length]
    empty.row = empty.start = empty.end = empty.gap = empty.frontier = 0
    empty.arc = empty.next = empty.number = -1
    for feature in range(len(space.stepper.start)):
        space.pending.states[0, feature] = space.stepper.start[feature]
    for word in range(now.length):
        space.covered[0, word] = False
    for ring in range(len(space.edge_counts)):
        space.edge_counts[ring] = 0
    forget(space.stepper.stacks)


@kernel(inline=True)
def _keep_best(space: Space) -> None:
    """Turn the best pending hypotheses into nodes, best first, and group them."""
    now, pending, nodes = space.progress[0], space.pending, space.nodes
    waiting = 0
    for index in range(now.pending):
        if pending.records[index].total >= now.floor:
            heap_push(space.heap, waiting, pending.records[index].total, index)
            waiting += 1
    forget(space.slots)
    row = now.ring * (len(space.covered) // len(space.edge_counts))
    for rank in range(min(waiting, space.settings.beam)):
        index = heap_pop(space.heap, waiting - rank)
        nodes.records[now.nodes] = pending.records[index]
        for feature in range(nodes.states.shape[1]):
            nodes.states[now.nodes, feature] = pending.states[index, feature]
        node = nodes.records[now.nodes]
        place, is_head = claim(space.slots, extend_hash(node.coverage, node.end))
        group = space.slots.entries[place]
        if is_head:
            covered, inherited = space.covered[row], space.covered[node.row]
            for word in range(now.length):
                covered[word] = inherited[word]
            for word in range(node.start, node.end):
                covered[np.uint64(word)] = True
            node.row, row = row, row + 1
            _lay_edges(space, now.nodes)
        else:
            nodes.records[group.value].next = now.nodes
            node.row = nodes.records[group.value].row
        group.value = now.nodes
        now.nodes += 1


@kernel(inline=True)
def _lay_edges(space: Space, head: Int) -> None:
    """Leave an edge for each span that a group may take next.

    A span may start up to `limit` from the last one. Unless it starts at the first gap, it must also end
    within `limit` of that gap, or the search could never jump back.
    """
    now, chart, node = space.progress[0], space.chart, space.nodes.records[head]
    covered, spans, future = space.covered[node.row], chart.spans[chart.offsets[now.sentence] :], chart.future
    left = right = int(node.gap)  # The uncovered stretch around `start`.
    for start in range(node.gap, min(now.length, node.end + now.limit + 1, node.gap + max(now.limit, 1))):
        if covered[np.uint64(start)]:
            continue
        if start >= right:
            left = right = start
            while right < node.frontier and not covered[np.uint64(right)]:
                right += 1
            right = now.length if right >= node.frontier else right
        if start < node.end - now.limit:
            continue
        others = node.future - future[left, right] + future[left, start]
        reach = min(right, start + spans.shape[1], now.length if start == node.gap else node.gap + now.limit)
        for end in range(start + 1, reach + 1):
            span = spans[np.uint64(start), np.uint64(end - start - 1)]
            if span.last == 0:
                continue
            ring = now.ring + end - start
            ring = np.uint64(ring if ring < len(space.edge_counts) else ring - len(space.edge_counts))
            if space.edge_counts[ring] == space.edges.shape[1]:
                raise EdgesFullError
            edge = space.edges[ring, np.uint64(space.edge_counts[ring])]
            space.edge_counts[ring] += 1
            edge.node, edge.start, edge.end, edge.choice = head, start, end, -1
            edge.first, edge.last = span.first, span.last
            edge.future = others + future[np.uint64(end), np.uint64(right)]
            edge.promise = (
                node.total - node.future + edge.future + chart.choices[np.uint32(span.first)].estimate
            )
            edge.gap = end if start == node.gap else node.gap
            while edge.gap < now.length and covered[np.uint32(edge.gap)]:
                edge.gap += 1
