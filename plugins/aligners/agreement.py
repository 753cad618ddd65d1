"""The posteriors of two chains, one for each direction, pulled toward each other."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Ragged, kernel
from phraseloom.plugins.aligners.chain import Chain, count_jumps, forward_backward, open_chain
from phraseloom.plugins.aligners.emissions import Own, set_emissions
from phraseloom.plugins.aligners.posteriors import Posteriors
from phraseloom.plugins.aligners.table import Table

_LEAST_POSTERIOR = 0.05
"""What the two directions must give a cell between them for it to be considered."""
_PULL = 1.5
_SUPPORT = 0.3
"""What a link gains, at most, from being one of a word's links to several words in a row."""


class Pairs(NamedTuple):
    """Sentence pairs, with what each added to the counts."""

    source: Ragged  # of WORD
    target: Ragged
    own: Own
    own_offsets: Array


class Effort(NamedTuple):
    """How much work a pair gets."""

    passes: int  # how often the directions pull at each other
    count_every: int  # jumps are counted in one pair of so many, or for 0 in none


@kernel
def infer(
    table: Table,
    jumps: Array,
    pairs: Pairs,
    effort: Effort,
    chains: tuple[Chain, Chain],
    counts: Array,
    found: Posteriors,
) -> None:
    """Fill in `found`, and add to the `counts` of each direction's jumps."""
    forward, reverse = chains
    for pair in range(len(found.scores)):
        source = pairs.source.values[pairs.source.offsets[pair] : pairs.source.offsets[pair + 1]]
        target = pairs.target.values[pairs.target.offsets[pair] : pairs.target.offsets[pair + 1]]
        links = slice(pairs.own_offsets[pair], pairs.own_offsets[pair + 1])
        own = Own(pairs.own.source[links], pairs.own.target[links], pairs.own.counts[links])
        open_chain(forward, jumps[0], target, source)
        open_chain(reverse, jumps[1], source, target)
        set_emissions(table, source, target, own, forward, reverse)
        cells = found.cells[found.offsets[pair] :]
        for done in range(effort.passes + 1):
            fit = forward_backward(forward, len(target), len(source)) / len(target)
            fit += forward_backward(reverse, len(source), len(target)) / len(source)
            if done == 0:
                found.scores[pair] = fit / 2
                cells = cells[
                    : _choose(forward.posteriors, reverse.posteriors, len(source), len(target), cells)
                ]
            _compare(forward, reverse, len(source), len(target), cells, done < effort.passes)
        found.offsets[pair + 1] = found.offsets[pair] + len(cells)
        if effort.count_every and pair % effort.count_every == 0:
            count_jumps(forward, target, source, counts[0])
            count_jumps(reverse, source, target, counts[1])


@kernel
def _choose(forward: Array, reverse: Array, sources: Int, targets: Int, cells: Array) -> int:
    """List the cells that are worth considering, and return how many there are."""
    size = 0
    for i in range(np.uint64(sources)):
        for j in range(np.uint64(targets)):
            if forward[j, i] + reverse[i, j] > np.float32(_LEAST_POSTERIOR):
                cells[size].source, cells[size].target = i, j
                size += 1
    return size


@kernel(inline=True)
def _beside(posteriors: Array, step: Int, state: Int, states: Int) -> float:
    """The posterior that a step is linked to a neighbour of a state."""
    return (posteriors[step, state - 1] if state else 0.0) + (
        posteriors[step, state + 1] if state + 1 < states else 0.0
    )


@kernel
def _compare(forward: Chain, reverse: Chain, sources: Int, targets: Int, cells: Array, pull: bool) -> None:
    """Score the cells, and on a `pull`, move each direction's emissions toward what the other believes.

    A direction can give a word only one link. Where it picks the word next door, it supports the other's view
    that both belong to that word.
    """
    for cell in cells:
        i, j = np.int64(cell.source), np.int64(cell.target)
        cell.forward, cell.reverse = forward.posteriors[j, i], reverse.posteriors[i, j]
        for_forward = cell.forward * _beside(reverse.posteriors, i, j, targets)
        for_reverse = cell.reverse * _beside(forward.posteriors, j, i, sources)
        cell.score = min((cell.forward + cell.reverse) / 2 + _SUPPORT * (for_forward + for_reverse), 1.0)
        if pull:
            forward.emissions[j, i] *= math.exp(
                np.float32(_PULL * (cell.reverse + for_forward - cell.forward))
            )
            reverse.emissions[i, j] *= math.exp(
                np.float32(_PULL * (cell.forward + for_reverse - cell.reverse))
            )
