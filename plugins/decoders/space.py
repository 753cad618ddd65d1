"""The memory of a left-to-right beam search, shared by the decoders that fill its stacks.

Stack n holds hypotheses that cover n source words. Stacks are filled one at a time:

1. Hypotheses of earlier stacks have left *edges* for it, each a span with which they would reach it.
2. The decoder tries options on those edges. The results are recombined among the *pending* hypotheses.
3. The best of these are kept as *nodes*, and leave edges for later stacks.

Nodes with the same coverage and last word can take the same spans, so they form a *group*, a list with the
best first, and only its head leaves edges.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import ARC, HEAP, Array, FullError, Lattice, Ragged, Records, Scoring, Slots, Stepper
from phraseloom.plugins.decoders.chart import Chart


def _record(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


HYPOTHESIS = _record(
    score=np.float64,
    total=np.float64,  # the score, and the guesses at what is to come
    future=np.float64,  # the future cost of the uncovered words
    coverage=np.uint64,  # a hash of the covered words
    row=np.int32,  # where `Space.covered` has them; until the hypothesis is kept, its parent's
    start=np.int32,  # the last span
    end=np.int32,
    gap=np.int32,  # the first uncovered word
    frontier=np.int32,  # all words from here on are uncovered
    arc=np.int32,  # the best of the arcs that lead here
    next=np.int32,  # in its group, or -1
    number=np.int32,  # in the lattice, or -1
)
EDGE = _record(
    promise=np.float64,  # the total that its next option is expected to reach
    future=np.float64,  # the future cost after the span
    score=np.float64,  # once entered: the node's score and that of the span steps,
    guess=np.float64,  # the future cost and the features' outlooks,
    coverage=np.uint64,  # and the hash of the covered words
    node=np.int32,
    start=np.int32,
    end=np.int32,
    gap=np.int32,
    first=np.int32,  # its choices in the chart
    last=np.int32,
    choice=np.int32,  # the next to try, or -1 until the edge is entered
    next=np.int32,  # for a decoder's own lists
)
LINKED_ARC = _record(score=np.float64, tail=np.int32, option=np.int32, next=np.int32)
PROGRESS = _record(
    sentence=np.int64,
    length=np.int64,
    attempt=np.int64,
    limit=np.int64,  # the longest jump in this attempt
    stack=np.int64,
    ring=np.int64,  # the stack's place in the arrays that only recent stacks need
    pending=np.int64,  # how many of each there are
    nodes=np.int64,
    arcs=np.int64,
    best=np.float64,  # the highest total among the pending
    floor=np.float64,  # totals below this are dropped
    finished=np.int64,  # sentences in the lattice
)


class Settings(NamedTuple):
    beam: int
    threshold: float
    longest_jump: int
    all_arcs: bool  # whether the lattice holds more than the best path
    first_sentence: int


class EdgesFullError(FullError):
    """A stack has more edges than there is room for."""


class Room(NamedTuple):
    """Each grows by itself: without a limit on jumps, a long sentence has far more edges than hypotheses."""

    hypotheses: int  # pending in one stack; the arcs and the lattice grow with it
    edges: int  # of one stack
    names: int  # of the stacks that steps push during a sentence


class Hypotheses(NamedTuple):
    records: Records  # HYPOTHESIS[room]
    states: Array  # int64[room, features]

    @classmethod
    def with_room(cls, room: int, features: int) -> Hypotheses:
        return cls(np.empty(room, HYPOTHESIS), np.empty((room, features), np.int64))


class Space(NamedTuple):
    settings: Settings
    progress: Records  # PROGRESS[1]
    chart: Chart
    stepper: Stepper
    pending: Hypotheses
    nodes: Hypotheses
    arcs: Records  # LINKED_ARC[room]
    edges: Records  # EDGE[ring, room]
    edge_counts: Array  # int64[ring]
    covered: Array  # bool[ring * beam, words]
    slots: Slots  # finds the pending by signature, and then the groups
    heap: Records
    lattice: Lattice

    @classmethod
    def with_room(cls, sizes: Room, settings: Settings, chart: Chart, scoring: Scoring) -> Space:
        """Most of it is never touched, and costs nothing."""
        room, stepper = sizes.hypotheses, scoring.stepper(sizes.names)
        features, stacks, ring = len(stepper.start), len(chart.future), chart.spans.shape[1] + 1
        beam, sentences = min(settings.beam, room), len(chart.offsets) - 1
        kept = (
            (room if settings.all_arcs else 1)
            * (chart.offsets[-1] + 2 * sentences)
            // (1 + settings.all_arcs)
        )
        kept = min(kept, 256 * room) + 2 * stacks
        progress = np.zeros(1, PROGRESS)
        progress["sentence"] = settings.first_sentence - 1
        return cls(
            settings,
            progress,
            chart,
            stepper,
            Hypotheses.with_room(room, features),
            Hypotheses.with_room(beam * stacks, features),
            np.empty(min(room * stacks, 16 * room + 8192 * stacks), LINKED_ARC),
            np.empty((ring, sizes.edges), EDGE),
            np.zeros(ring, np.int64),
            np.empty((ring * beam, stacks), np.bool_),
            Slots.with_room(room),
            np.empty(room, HEAP),
            Lattice(
                Ragged(np.empty(kept, ARC), np.zeros(kept + 1, np.int64)), np.zeros(sentences + 1, np.int64)
            ),
        )

    def enlarged(self, room: Room, error: FullError) -> Room:
        """More of whatever ran out."""
        if isinstance(error, EdgesFullError):
            return room._replace(edges=2 * room.edges)
        if self.stepper.stacks.is_full:
            return room._replace(names=4 * room.names)
        return room._replace(hypotheses=2 * room.hypotheses)

    def finished(self) -> Lattice:
        """The lattices of the sentences that are done."""
        nodes = self.lattice.nodes[: self.progress[0]["finished"] + 1]
        return Lattice(self.lattice.arcs.take(range(nodes[-1])), nodes)
