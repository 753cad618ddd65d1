"""The plain stack decoder."""

import attrs
import numpy as np

from phraseloom.api import Array, Batch, Decoder, Derivations, Scoring, kernel
from phraseloom.plugins.decoders.beam import STACKS_PER_CALL, next_stack, search
from phraseloom.plugins.decoders.moves import aim, enter, extend
from phraseloom.plugins.decoders.space import Space


@attrs.frozen(kw_only=True)
class Stack(Decoder):
    """Koehn's beam search, which tries every option on every hypothesis that it keeps.

    It is the reference for what a beam finds. `cube` finds as much in far less time.

    beam: Hypotheses kept in each stack.
    threshold: Hypotheses this far below the best of their stack are dropped; inf keeps them.
    """

    beam: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    threshold: float = attrs.field(default=10.0, validator=attrs.validators.gt(0))

    def search(self, batch: Batch, scoring: Scoring, nbest: int) -> Derivations:
        room = min(256 * self.beam, 1 << 15)
        return search(batch, scoring, nbest, beam=self.beam, threshold=self.threshold, room=room, run=_run)


def _run(space: Space) -> None:
    states = np.empty_like(space.stepper.start)
    while _fill_stacks(space, states):
        pass


@kernel
def _fill_stacks(space: Space, states: Array) -> bool:
    now = space.progress[0]
    for _ in range(STACKS_PER_CALL):
        if not next_stack(space):
            return False
        for index in range(space.edge_counts[now.ring]):
            edge = space.edges[now.ring, index]
            while edge.node >= 0:
                aim(space, edge)
                if enter(space, edge, states):
                    while edge.choice < edge.last:
                        extend(space, edge, states)
                edge.node = space.nodes.records[edge.node].next
    return True
