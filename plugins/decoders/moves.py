"""Extending hypotheses: what a decoder does to fill a stack."""

import numpy as np

from phraseloom.api import (
    Array,
    FullError,
    Record,
    advance,
    claim,
    extend_hash,
    kernel,
    look,
)
from phraseloom.plugins.decoders.chart import span_hash
from phraseloom.plugins.decoders.space import Space


@kernel(inline=True)
def aim(space: Space, edge: Record) -> None:
    """Show the steps an edge's span. This comes before `enter` and `extend`."""
    at, node = space.stepper.cursor[0], space.nodes.records[np.uint32(edge.node)]
    at.start, at.end, at.gap = edge.start, edge.end, edge.gap
    at.previous_start, at.previous_end = node.start, node.end
    at.covered = np.int64(space.covered.ctypes.data) + node.row * space.covered.shape[1]
    at.lead = space.chart.choices[np.uint32(edge.first)].pair


@kernel(inline=True)
def enter(space: Space, edge: Record, states: Array) -> bool:
    """Run the span steps of an edge, leaving their states in `states`. False if one refuses."""
    stepper, node = space.stepper, space.nodes.records[np.uint32(edge.node)]
    at = stepper.cursor[0]
    at.option = at.pair = -1
    for feature in range(len(states)):
        states[feature] = space.nodes.states[np.uint32(edge.node), feature]
    edge.score = node.score + advance(stepper, stepper.span, states)
    if edge.score == -np.inf:
        edge.choice = edge.last
        return False
    edge.guess = 0.0 if at.done == at.length else edge.future + look(stepper, stepper.outlook, states)
    edge.coverage = node.coverage + span_hash(edge.start, edge.end)
    edge.choice = edge.first
    return True


@kernel(inline=True)
def extend(space: Space, edge: Record, entered: Array) -> tuple[float, float]:
    """Try an entered edge's next option.

    If that makes or improves a pending hypothesis, returns its total and what that was before (or -inf).
    Otherwise returns two zeros.
    """
    now, stepper, pending = space.progress[0], space.stepper, space.pending
    at, choice = stepper.cursor[0], space.chart.choices[np.uint32(edge.choice)]
    edge.choice += 1
    if now.pending == len(pending.records) or now.arcs == len(space.arcs):
        raise FullError
    states = pending.states[np.uint64(now.pending)]
    for feature in range(len(states)):
        states[feature] = entered[feature]
    at.option, at.pair = choice.option, choice.pair
    score = edge.score + choice.score + advance(stepper, stepper.option, states)
    if at.done == at.length and score > -np.inf:
        score += look(stepper, stepper.finish, states)
    total = score + edge.guess
    if not total > now.floor:
        return 0.0, 0.0

    signature = extend_hash(edge.coverage, np.int64(edge.start) << 32 | edge.end)
    for feature in range(len(states)):
        signature = extend_hash(signature, states[feature])
    place, is_new = claim(space.slots, signature)
    slot = space.slots.entries[np.uint64(place)]
    if is_new:
        slot.value = now.pending
        now.pending += 1
        _describe(pending.records[np.uint64(slot.value)], edge, space.nodes.records[np.uint32(edge.node)])
    hypothesis, arc = pending.records[np.uint64(slot.value)], space.arcs[np.uint64(now.arcs)]
    arc.score, arc.tail, arc.option = score, edge.node, choice.option
    now.arcs += 1
    if score <= hypothesis.score:
        best = space.arcs[np.uint32(hypothesis.arc)]
        arc.next, best.next = best.next, now.arcs - 1
        return 0.0, 0.0
    before = hypothesis.total
    arc.next, hypothesis.arc = hypothesis.arc, now.arcs - 1
    hypothesis.score, hypothesis.total = score, total
    if total > now.best:
        now.best, now.floor = total, max(now.floor, total - space.settings.threshold)
    return total, before


@kernel(inline=True)
def _describe(hypothesis: Record, edge: Record, parent: Record) -> None:
    hypothesis.score = hypothesis.total = -np.inf
    hypothesis.future, hypothesis.coverage, hypothesis.row = edge.future, edge.coverage, parent.row
    hypothesis.start, hypothesis.end, hypothesis.gap = edge.start, edge.end, edge.gap
    hypothesis.frontier = max(parent.frontier, edge.end)
    hypothesis.arc = hypothesis.next = hypothesis.number = -1
