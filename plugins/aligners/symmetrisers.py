"""Ways to make one set of links out of an aligner's two directions (Koehn, Och and Marcu 2003)."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Alignment, Array, Corpus, Int, Links, Ragged, Symmetriser, kernel

_SIDES = ((-1, 0), (0, -1), (1, 0), (0, 1))
_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))
"""Steps to a link's neighbours as (target, source), in the order in which Moses tries them."""

_FORWARD, _REVERSE, _BOTH = 1, 2, 3
_EITHER_FREE, _BOTH_FREE, _NEVER = 1, 2, 3
"""How many of a link's words must be without a link for the final step to add it."""


@attrs.frozen(kw_only=True)
class Posterior(Symmetriser):
    """Keeps the links that the aligner finds probable.

    threshold: The probability that a link must exceed. Lower gives more links.
    """

    threshold: float = attrs.field(default=0.5, validator=[attrs.validators.ge(0), attrs.validators.lt(1)])

    def combine(self, alignment: Alignment, corpus: Corpus) -> Links:
        return alignment.candidates.keep(alignment.candidates.scores > self.threshold)


@attrs.frozen(kw_only=True)
class Intersection(Symmetriser):
    """Keeps the links that both directions have."""

    def combine(self, alignment: Alignment, corpus: Corpus) -> Links:
        union, directions = _unite(alignment)
        return union.keep(directions == _BOTH)


@attrs.frozen(kw_only=True)
class Union(Symmetriser):
    """Keeps the links that either direction has."""

    def combine(self, alignment: Alignment, corpus: Corpus) -> Links:
        return _unite(alignment)[0]


@attrs.frozen(kw_only=True)
class Grow(Symmetriser):
    """Grows the intersection into the union, through links side by side that give a word its first link."""

    neighbours: ClassVar[tuple[tuple[int, int], ...]] = _SIDES
    final: ClassVar[int] = _NEVER

    def combine(self, alignment: Alignment, corpus: Corpus) -> Links:
        union, directions = _unite(alignment)
        size = max(int(union.source.max(initial=0)), int(union.target.max(initial=0))) + 2
        growth = _Growth(
            union.source,
            union.target,
            directions,
            taken=np.zeros(len(directions), np.bool_),
            grid=np.full((size, size), -1),
            linked=np.zeros((2, size), np.bool_),
        )
        order = np.argsort(_keys(union.offsets, union.target, union.source), kind="stable")
        _grow(growth, Ragged(order, union.offsets), np.array(self.neighbours), self.final)
        return union.keep(growth.taken)


@attrs.frozen(kw_only=True)
class GrowDiag(Grow):
    """Like grow, but also through links that touch at a corner."""

    neighbours = _SIDES + _CORNERS


@attrs.frozen(kw_only=True)
class GrowFinal(Grow):
    """Like grow, and then adds any link that gives a word its first. Koehn's "base"."""

    final = _EITHER_FREE


@attrs.frozen(kw_only=True)
class GrowDiagFinal(GrowDiag):
    """Like grow-diag, and then adds any link that gives a word its first. Koehn's "diag"."""

    final = _EITHER_FREE


@attrs.frozen(kw_only=True)
class GrowDiagFinalAnd(GrowDiag):
    """Like grow-diag, and then adds any link between two words that have none. The default of Moses."""

    final = _BOTH_FREE


def _keys(offsets: Array, major: Array, minor: Array) -> Array:
    """Numbers that sort links by pair, and then by two columns of positions."""
    keys: Array = (Ragged(major, offsets).owners.astype(np.int64) << 16 | major) << 16 | minor
    return keys


def _unite(alignment: Alignment) -> tuple[Links, Array]:
    """The union of the directions, and which of them have each link. One in both gets their mean score."""
    both = alignment.forward, alignment.reverse
    keys = np.concatenate([_keys(links.offsets, links.source, links.target) for links in both])
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    directions = np.zeros(len(firsts), np.uint8)
    directions[numbers[: len(alignment.forward.source)]] = _FORWARD
    directions[numbers[len(alignment.forward.source) :]] |= _REVERSE
    joined = Links.concatenate(both)
    scores = np.bincount(numbers, joined.scores) / np.bincount(numbers)
    offsets = keys[firsts].searchsorted(np.arange(len(alignment.forward) + 1) << 32)
    return Links(joined.source[firsts], joined.target[firsts], scores.astype(np.float32), offsets), directions


class _Growth(NamedTuple):
    """The links of the union, and the state of the pair that is growing."""

    source: Array
    target: Array
    directions: Array
    taken: Array
    grid: Array  # [source, target]: the link there, or -1. The last row and column stay empty.
    linked: Array  # [side, position]


@kernel
def _offer(growth: _Growth, link: Int, free_words: Int) -> bool:
    """Take a link, if so many of its words are without one."""
    source, target = growth.source[link], growth.target[link]
    if 2 - int(growth.linked[0, source]) - int(growth.linked[1, target]) < free_words:
        return False
    growth.taken[link] = growth.linked[0, source] = growth.linked[1, target] = True
    return True


@kernel
def _grow(growth: _Growth, order: Ragged, neighbours: Array, final: int) -> None:
    """`order` has the links of each pair by target position, which is how Moses visits them."""
    for pair in range(len(order.offsets) - 1):
        links = order.values[order.offsets[pair] : order.offsets[pair + 1]]
        for link in links:
            growth.grid[growth.source[link], growth.target[link]] = link
            if growth.directions[link] == _BOTH:
                _offer(growth, link, np.int64(0))
        grew = True
        while grew:
            grew = False
            for link in links:
                for step in range(len(neighbours) if growth.taken[link] else 0):
                    target = growth.target[link] + neighbours[step, 0]
                    other = growth.grid[growth.source[link] + neighbours[step, 1], target]
                    if other >= 0 and _offer(growth, other, np.int64(_EITHER_FREE)):
                        grew = True
        for direction in (_FORWARD, _REVERSE):
            for link in links:
                if growth.directions[link] == direction:
                    _offer(growth, link, final)
        for link in links:
            growth.grid[growth.source[link], growth.target[link]] = -1
            growth.linked[0, growth.source[link]] = growth.linked[1, growth.target[link]] = False
