"""The E step of the fertility models: climb to a good alignment, and let its neighbours stand for the rest.

A neighbour differs by a move, which changes one link, or by a swap, which exchanges two. It is scored by the
ratio of its probability to the centre's, which takes only the few factors that differ.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import POSITION, Array, Float, Int, Ragged, Records, kernel
from phraseloom.plugins.aligners.classic.cepts import NEIGHBOUR, NOBODY, Cepts, change, open_cepts
from phraseloom.plugins.aligners.classic.fertility import Fertility, gain, log_fertilities
from phraseloom.plugins.aligners.classic.grids import Grid, Grids, grid_of
from phraseloom.plugins.aligners.classic.placement import Placement, place_all, place_cept

_LEAST_RATIO = 1e-3
_BETTER = 1 + 1e-6
"""The ratio that is worth a step. Rounding can't reach it, so a climb ends."""
_FARTHEST = 200
"""How far one step may move a link. Only a very long pair has room for more."""
_MOST_RESCORED = 2000
"""Of one pair's neighbours. Each costs the square of the length, and only a very long pair has more."""


class _Climber(NamedTuple):
    fertility: Fertility
    placement: Placement
    cepts: Cepts
    placed: Array  # float64[i]: `place_cept` for the centre
    least: float


def climb(grids: Grids, fertility: Fertility, placement: Placement, least: float = _LEAST_RATIO) -> Ragged:
    """Improve the links until no neighbour is better, and score them. Return each pair's `NEIGHBOUR`s.

    A neighbour is dropped as soon as the ratio of its words, then with its fertilities, then with its
    placement, is below `least`.
    """
    lengths, cepts = grids.generated.lengths, Cepts.room_for(grids)
    room = lengths @ (grids.given.lengths + lengths // 2)
    neighbours = Ragged(np.empty(room, NEIGHBOUR), np.zeros(len(lengths) + 1, np.int64))
    _climb(_Climber(fertility, placement, cepts, np.empty(len(cepts.sizes)), least), grids, neighbours)
    return neighbours


@kernel
def _climb(climber: _Climber, grids: Grids, neighbours: Ragged) -> None:
    """Each word in turn takes its best step. Once all have passed, their neighbours are the neighbourhood."""
    fertility, placement, cepts, placed, _ = climber
    j: Int
    size: Int
    found: Records
    for pair in range(len(grids.scores)):
        grid, found = grid_of(grids, pair), neighbours.values[neighbours.offsets[pair] :]
        open_cepts(cepts, grid)
        score = place_all(placement, grid, cepts, placed)
        j, size, passed = np.int64(0), np.int64(0), 0
        while passed < len(grid.links):
            best, first = size, size
            size = _list_neighbours(climber, grid, j, found, size)
            for other in range(first, size):
                best = other if found[other].weight > found[best].weight else best
            j, passed = (j + 1) % len(grid.links), passed + 1
            if best < size and found[best].weight > _BETTER:
                change(cepts, grid.links, found[best].word, found[best].link, found[best].partner)
                score, size, passed = place_all(placement, grid, cepts, placed), 0, 0
        neighbours.offsets[pair + 1] = neighbours.offsets[pair] + size
        for j in range(len(grid.links)):
            score += math.log(_cell(grid, j, grid.links[j]))
        grids.scores[pair] = score + log_fertilities(fertility, grid, cepts)


@kernel(inline=True)
def _cell(grid: Grid, j: Int, i: Int) -> Float:
    return np.float64(grid.cells[np.uint64(j), np.uint64(i)] if i < len(grid.given) else grid.nulls[j])


@kernel(inline=True)
def _list_neighbours(climber: _Climber, grid: Grid, j: Int, found: Records, size: Int) -> Int:
    """Append a word's moves, and the swaps in which its cell gains more than its partner's."""
    fertility, _, (sizes, members), _, least = climber
    old = np.int64(grid.links[j])
    now, leaving = _cell(grid, j, old), 1 / gain(fertility, grid, old, sizes[old])
    centre = old if old < len(grid.given) else j * len(grid.given) // len(grid.links)
    end = min(centre + _FARTHEST + 1, len(grid.given))
    for place in range(max(centre - _FARTHEST, 0), end + 1):
        i = place if place < end else len(grid.given)
        if _cell(grid, j, i) < least * now or i == old:
            continue
        own = _cell(grid, j, i) / now
        for k in range(-1, sizes[i]):
            if k < 0:
                partner, ratio = NOBODY, own * leaving * gain(fertility, grid, i, sizes[i] + 1)
            else:
                partner = members[i, k]
                other = _cell(grid, partner, old) / _cell(grid, partner, i)
                if other > own or (other == own and partner < j):
                    continue
                ratio = own * other
            if ratio >= least:
                near = found[size]
                near.word, near.link, near.partner = j, i, partner
                near.weight = ratio * _placement_ratio(climber, grid, near.word, near.link, near.partner)
                size += near.weight >= least
    return size


@kernel(inline=True)
def _placement_ratio(climber: _Climber, grid: Grid, word: Int, link: Int, partner: Int) -> float:
    """A change bears on the placement of its two cepts, and of the next cept after each."""
    _, placement, cepts, placed, _ = climber
    if not len(placement.logs):
        return 1.0
    old = change(cepts, grid.links, word, link, partner)
    low, high = np.int64(min(old, link)), np.int64(max(old, link))
    i, difference = low, 0.0
    while i < len(grid.given):
        difference += place_cept(placement, grid, cepts, i) - placed[i]
        if i > high:
            break
        i = high if low < i < high else i + 1
        while i < len(grid.given) and i != high and not cepts.sizes[i]:
            i += 1
    change(cepts, grid.links, word, old, partner)
    return math.exp(difference)


def rescore(grids: Grids, neighbours: Ragged, climbed: Placement, placement: Placement) -> None:
    """Exchange one placement's share in the scores and the ratios for another's.

    Among too many neighbours, the unlikely ones keep their ratios.
    """
    cepts = Cepts.room_for(grids)
    _rescore(grids, neighbours, climbed, placement, cepts, np.empty(len(cepts.sizes)))


@kernel(inline=True)
def _total(neighbours: Records) -> Float:
    """The ratios of a pair's neighbours, and the centre's own of 1."""
    total: Float = 1.0
    for near in neighbours:
        total += near.weight
    return total


@kernel
def _rescore(
    grids: Grids, neighbours: Ragged, climbed: Placement, placement: Placement, cepts: Cepts, placed: Array
) -> None:
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        open_cepts(cepts, grid)
        centre = place_all(placement, grid, cepts, placed) - place_all(climbed, grid, cepts, placed)
        grids.scores[pair] += centre
        found = neighbours.values[neighbours.offsets[pair] : neighbours.offsets[pair + 1]]
        least = _total(found) / _MOST_RESCORED if len(found) > _MOST_RESCORED else 0.0
        for near in found:
            if near.weight < least:
                continue
            old = change(cepts, grid.links, near.word, near.link, near.partner)
            shift = place_all(placement, grid, cepts, placed) - place_all(climbed, grid, cepts, placed)
            near.weight *= math.exp(min(shift - centre, 200.0))
            change(cepts, grid.links, near.word, old, near.partner)


def share_out(grids: Grids, neighbours: Ragged) -> None:
    """Turn the ratios into posteriors of the neighbours and of the cells, and add them to the scores."""
    grids.cells.values.fill(0)
    grids.nulls.fill(0)
    _share_out(grids, neighbours)


@kernel
def _add(grid: Grid, j: Int, i: Int, share: float) -> None:
    if i < len(grid.given):
        grid.cells[j, i] = max(grid.cells[j, i] + share, 0)
    else:
        grid.nulls[j] = max(grid.nulls[j] + share, 0)


@kernel
def _share_out(grids: Grids, neighbours: Ragged) -> None:
    for pair in range(len(grids.scores)):
        found = neighbours.values[neighbours.offsets[pair] : neighbours.offsets[pair + 1]]
        grid, total = grid_of(grids, pair), _total(found)
        grids.scores[pair] += math.log(total)
        for j in range(len(grid.links)):
            _add(grid, POSITION(j), grid.links[j], np.float64(1))
        for near in found:
            near.weight /= total
            old = grid.links[near.word]
            _add(grid, near.word, old, -near.weight)
            _add(grid, near.word, near.link, near.weight)
            if near.partner != NOBODY:
                _add(grid, near.partner, near.link, -near.weight)
                _add(grid, near.partner, old, near.weight)
