"""Writing a finished search into the batch's lattice."""

from phraseloom.api import Float, FullError, Int, Records, kernel
from phraseloom.plugins.decoders.space import Space


@kernel(inline=True)
def export_lattice(space: Space, complete: Int) -> None:
    """Add the nodes that lead to those from `complete` on, numbered by a walk back from the end."""
    now, nodes, all_arcs = space.progress[0], space.nodes.records, space.settings.all_arcs
    arcs, offsets = space.lattice.arcs
    base = space.lattice.nodes[now.finished]
    size = offsets[base]
    for node in range(complete, now.nodes if all_arcs else complete + 1):
        _insert(arcs, offsets[base], size, node, -1, nodes[node].score)
        size += 1
    offsets[base + 1] = size
    count, place = 1, offsets[base]
    while place < size:
        tail = nodes[arcs[place].tail]
        if tail.number < 0:
            if base + count + 1 >= len(offsets):
                raise FullError
            tail.number, count = count, count + 1
            link = tail.arc
            while link >= 0:
                arc = space.arcs[link]
                _insert(arcs, offsets[base + tail.number], size, arc.tail, arc.option, arc.score)
                size, link = size + 1, arc.next if all_arcs else -1
            offsets[base + count] = size
        arcs[place].tail = tail.number
        place += 1
    if base + count + 1 >= len(offsets):
        raise FullError
    now.finished += 1
    space.lattice.nodes[now.finished] = base + count


@kernel
def _insert(arcs: Records, first: Int, place: Int, tail: Int, option: Int, score: Float) -> None:
    """Add an arc to those from `first` up to `place`, which are in order of score."""
    if place == len(arcs):
        raise FullError
    while place > first and arcs[place - 1].score < score:
        arcs[place] = arcs[place - 1]
        place -= 1
    arcs[place].tail, arcs[place].option, arcs[place].score = tail, option, score
