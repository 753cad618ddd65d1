"""The odds of each link, against both of its words having none.

They start from the lexicon and the distance from the diagonal. Belief propagation turns odds into the
probabilities of links when a word may have only one (Williams and Lau 2014), and probable links then raise
the odds of those near them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Array, Corpus, Float, Int, Links, Ragged, Records, kernel
from phraseloom.plugins.aligners.agreement import Pairs
from phraseloom.plugins.aligners.chain import NULLS, Chain, make_chains
from phraseloom.plugins.aligners.emissions import Own, set_emissions
from phraseloom.plugins.aligners.forms import Language
from phraseloom.plugins.aligners.table import Table

TENSION = 2.0
"""By how much the log odds fall from the diagonal to the far corners."""
_LEAST_LEXICAL = 1.4
"""The odds that its words alone must give a link for it to be considered."""
_PASSES, _SWEEPS = 2, 2
"""How often links support their neighbours, and how often beliefs are propagated in between."""
_ALONE = 0.3
"""What is left of a link's odds when nothing supports it."""
_LEAST_SUPPORTER = 0.05
_REACH = 4
_DOWN, _ACROSS = np.ogrid[1 : _REACH + 1, -_REACH : _REACH + 1]
_SUPPORT = np.select([_ACROSS > 0, _ACROSS < 0], [10.0, 8.0]) * 0.3 ** (_DOWN + abs(_ACROSS) - 2.0)
"""[source step - 1, target step + `_REACH`]: what a sure link adds to the odds of one so far after it."""
_MARGIN = _REACH + 1

_CELL = np.dtype(
    [
        ("source", POSITION),
        ("target", POSITION),
        ("first_odds", np.float32),
        ("odds", np.float32),
        ("free", np.float32),  # the belief that no other source word takes its target word
        ("claim", np.float32),  # its odds, given the rivals for its source word
        ("probability", np.float32),
    ]
)


class _Room(NamedTuple):
    forward: Chain
    reverse: Chain
    before: Array  # [source + `_MARGIN`, target + `_MARGIN`]: the support from earlier source words
    after: Array
    rows: Array  # [source]: the odds of all its choices
    columns: Array


class Evidence(NamedTuple):
    """What is known of two languages' words."""

    source: Language
    target: Language
    table: Table

    def weigh(self, corpus: Corpus, own: Links | None = None) -> tuple[Links, Links]:
        """The links worth considering, scored by their log odds, and the same by their probabilities.

        `own` are the links that this corpus added to the table, which are then left out of it.
        """
        sources, targets = corpus.source.lengths, corpus.target.lengths
        cells, offsets = np.empty(int(sources @ targets), _CELL), np.zeros(len(corpus) + 1, np.int64)
        if own is None:
            own = Links(np.empty(0, POSITION), np.empty(0, POSITION), np.empty(0, np.float32), offsets.copy())
        words = self.source.look_up(corpus.source), self.target.look_up(corpus.target)
        pairs = Pairs(*words, Own(own.source, own.target, own.scores), own.offsets)
        longest = int(np.maximum(sources, targets).max(initial=0))
        side = longest + 2 * _MARGIN
        before, after = np.zeros((2, side, side))
        room = _Room(*make_chains(longest), before, after, np.empty(side), np.empty(side))
        _weigh(self.table, pairs, room, Ragged(cells, offsets))
        source, target, odds, probabilities = (
            cells[field][: offsets[-1]].copy() for field in ("source", "target", "odds", "probability")
        )
        return Links(source, target, np.log(odds), offsets), Links(source, target, probabilities, offsets)


@kernel
def _weigh(table: Table, pairs: Pairs, room: _Room, found: Ragged) -> None:
    for pair in range(len(found.offsets) - 1):
        source = pairs.source.values[pairs.source.offsets[pair] : pairs.source.offsets[pair + 1]]
        target = pairs.target.values[pairs.target.offsets[pair] : pairs.target.offsets[pair + 1]]
        links = slice(pairs.own_offsets[pair], pairs.own_offsets[pair + 1])
        own = Own(pairs.own.source[links], pairs.own.target[links], pairs.own.counts[links])
        set_emissions(table, source, target, own, room.forward, room.reverse)
        cells = found.values[found.offsets[pair] :]
        cells = cells[: _choose(room.forward, room.reverse, len(source), len(target), cells)]
        for done in range(_PASSES + 1):
            if done:
                _support(cells, len(source), len(target), room)
            for _ in range(_SWEEPS):
                _propagate(cells, room.rows, room.columns)
        found.offsets[pair + 1] = found.offsets[pair] + len(cells)


@kernel
def _choose(forward: Chain, reverse: Chain, sources: Int, targets: Int, cells: Records) -> int:
    """List the cells that are worth considering, with the geometric mean of the directions' odds."""
    size = 0
    for i in range(np.uint64(sources)):
        for j in range(np.uint64(targets)):
            linked = np.float64(forward.emissions[j, i]) * reverse.emissions[i, j]
            unlinked = forward.vectors[NULLS, j] * reverse.vectors[NULLS, i]
            if linked > _LEAST_LEXICAL**2 * unlinked:
                distance = abs((i + 0.5) / sources - (j + 0.5) / targets)
                place = math.exp(-TENSION * distance) * 2 / (sources + targets)
                cell = cells[size]
                cell.source, cell.target, cell.free = i, j, 1
                cell.first_odds = cell.odds = math.sqrt(linked / unlinked) * place
                size += 1
    return size


@kernel
def _propagate(cells: Records, rows: Array, columns: Array) -> None:
    """Pass messages from the source words to the target words, and back. Having no link has odds of 1."""
    for cell in cells:
        rows[cell.source] = columns[cell.target] = 1
    for cell in cells:
        rows[cell.source] += cell.odds * cell.free
    for cell in cells:
        cell.claim = cell.odds / max(rows[cell.source] - cell.odds * cell.free, 1.0)
        columns[cell.target] += cell.claim
    for cell in cells:
        cell.free = 1 / max(columns[cell.target] - cell.claim, 1.0)
        cell.probability = cell.claim / columns[cell.target]


@kernel
def _support(cells: Records, sources: Int, targets: Int, room: _Room) -> None:
    """Set the odds by the links on either side. The two starts count as a link, and so do the two ends."""
    for cell in cells:
        i, j = cell.source + _MARGIN, cell.target + _MARGIN
        room.before[i, j] = room.after[i, j] = 1
    _lend(room, np.int64(-1), np.int64(-1), np.float32(1))
    _lend(room, sources, targets, np.float32(1))
    for cell in cells:
        if cell.probability > _LEAST_SUPPORTER:
            _lend(room, np.int64(cell.source), np.int64(cell.target), cell.probability)
    for cell in cells:
        i, j = cell.source + _MARGIN, cell.target + _MARGIN
        cell.odds = cell.first_odds * _ALONE * room.before[i, j] * room.after[i, j]


@kernel
def _lend(room: _Room, source: Int, target: Int, probability: Float) -> None:
    for down in range(_REACH):
        later = room.before[source + _MARGIN + down + 1, target + 1 :]
        earlier = room.after[source + _MARGIN - down - 1, target + 1 :]
        for across in range(2 * _REACH + 1):
            later[across] += probability * _SUPPORT[down, across]
            earlier[2 * _REACH - across] += probability * _SUPPORT[down, across]
