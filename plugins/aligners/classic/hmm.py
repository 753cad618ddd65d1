"""The hidden Markov model of Vogel, Ney and Tillmann (1996): each link depends on the one before."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from phraseloom.api import Array, Int, check_array, kernel
from phraseloom.plugins.aligners.band import band
from phraseloom.plugins.aligners.chain import (
    NULLS,
    Chain,
    count_jumps,
    forward_backward,
    make_chains,
    open_chain,
)
from phraseloom.plugins.aligners.classic.em import ClassicAligner, Em, Model, Tallies, rounds_option
from phraseloom.plugins.aligners.classic.grids import Grid, Grids, grid_of
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.aligners.classic.table import Smoothing
from phraseloom.plugins.aligners.forms import WORD
from phraseloom.plugins.aligners.jumps import COLUMNS, DISTANCES, RARE, estimate_jumps, first_jumps
from phraseloom.plugins.aligners.lanes import LANES, Lanes, larger, load, plus, spread, store, times, total

_NULL = 0.2


@attrs.frozen(eq=False)
class HmmModel(Model):
    """The probability of a jump depends on its length alone."""

    title = "HMM"
    smoothing = Smoothing(spare=30.0)

    jumps: Array = attrs.Factory(lambda: first_jumps()[0, : RARE + 1])  # a jump table with no word's own row

    def check(self) -> None:
        check_array(self.jumps, np.float32, RARE + 1, COLUMNS)

    def infer(self, grids: Grids) -> Array:
        counts = np.zeros_like(self.jumps)
        _infer(grids, self.jumps, *_room(grids), counts)
        return counts

    def link(self, grids: Grids) -> None:
        """Choose the links of the Viterbi path, and leave the probabilities as they are."""
        _link(grids, self.jumps, *_room(grids))

    def decode(self, grids: Grids) -> None:
        self.link(grids)
        self.infer(grids)

    def count(self, grids: Grids, inferred: Array) -> Tallies:
        return [inferred]

    def maximise(self, tallies: Tallies) -> Self:
        jumps = estimate_jumps(tallies[0])
        jumps[:, DISTANCES:] = 1
        return attrs.evolve(self, jumps=jumps)


def _room(grids: Grids) -> tuple[Chain, Array]:
    """A chain, and enough `WORD`s for any of the sentences, all alike."""
    longest = int(np.maximum(grids.given.lengths, grids.generated.lengths).max(initial=0))
    words = np.zeros(longest, WORD)
    words["jumps"] = RARE
    return make_chains(longest)[0], words


@kernel
def _open(chain: Chain, jumps: Array, words: Array, grid: Grid) -> None:
    open_chain(chain, jumps, words[: len(grid.generated)], words[: len(grid.given)])
    for j in range(len(grid.generated)):
        chain.vectors[NULLS, j] = np.float32(_NULL) * grid.nulls[j]
        for i in range(len(grid.given)):
            chain.emissions[j, i] = np.float32(1 - _NULL) * grid.cells[j, i]


@kernel(fastmath=True)
def _infer(grids: Grids, jumps: Array, chain: Chain, words: Array, counts: Array) -> None:
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        steps, states = grid.cells.shape
        _open(chain, jumps, words, grid)
        grids.scores[pair] = forward_backward(chain, steps, states)
        count_jumps(chain, words[:steps], words[:states], counts)
        for j in range(steps):
            linked = np.float32(0)
            for i in range(states):
                grid.cells[j, i] = chain.posteriors[j, i]
                linked += chain.posteriors[j, i]
            grid.nulls[j] = max(1 - linked, 0)


@kernel
def _link(grids: Grids, jumps: Array, chain: Chain, words: Array) -> None:
    for pair in range(len(grids.scores)):
        grid = grid_of(grids, pair)
        _open(chain, jumps, words, grid)
        viterbi(chain, len(grid.given), grid.links)


@kernel(inline=True)
def _likeliest(so_far: Lanes, chain: Chain, step: Int, origins: tuple[Int, Int], lane: Int) -> Lanes:
    """The weights of the best moves to some lanes: those found so far, or those from a range of states."""
    for state in range(origins[0], origins[1]):
        so_far = larger(so_far, times(spread(chain.before[step, state]), load(chain.moves, state, lane)))
    return so_far


@kernel
def viterbi(chain: Chain, states: Int, links: Array) -> None:
    """Fill in the state that each step is linked to on the likeliest path, or `states` for none.

    The way forward keeps only weights, which vectorises. The way back works out the choices again.
    The best move from beyond the band of some lanes serves all lanes that are further off, too.
    """
    best, emissions, nulls = chain.before, chain.emissions, chain.vectors[NULLS]
    for step in range(len(links)):
        mass = earlier = later = spread(0.0)
        for lane in range(states // LANES * LANES, -1, -LANES):  # From later words, and from the boundary.
            high = band(lane, states)[1]
            later = _likeliest(later, chain, step, (high, min(high + LANES, states)), lane)
            store(best, step + 1, lane, _likeliest(later, chain, step, (states, states + 1), lane))
        for lane in range(0, states + 1, LANES):
            low, high = band(lane, states)
            earlier = _likeliest(earlier, chain, step, (max(low - LANES, 0), low), lane)
            linked = _likeliest(larger(earlier, load(best, step + 1, lane)), chain, step, (low, high), lane)
            linked = times(linked, load(emissions, step, lane))
            either = larger(linked, times(spread(nulls[step]), load(best, step, lane)))
            store(best, step + 1, lane, either)
            mass = plus(mass, either)
        scale = spread(np.float32(1) / total(mass))
        for lane in range(0, states + 1, LANES):
            store(best, step + 1, lane, times(load(best, step + 1, lane), scale))
    state = states
    for step in range(len(links), -1, -1):
        origin, weight = 0, np.float32(0)
        for other in range(states + 1):
            if best[step, other] * chain.arrivals[state, other] > weight:
                origin, weight = other, best[step, other] * chain.arrivals[state, other]
        is_linked = weight * emissions[step, state] >= nulls[step] * best[step, state]
        if step < len(links):
            links[step] = state if is_linked else states
        state = origin if is_linked else state


@attrs.frozen(kw_only=True)
class Hmm(ClassicAligner):
    """A hidden Markov model, which learns how far each link lies from the last (Vogel et al. 1996).

    Each direction's links are those of its Viterbi path. Beyond the paper, a word has no link with
    probability 0.2, jumps are flattened a little, and the ends of a sentence have jumps of their own.

    ibm1_rounds: Rounds of Model 1, which comes first.
    rounds: Rounds of the hidden Markov model.
    """

    model = HmmModel

    ibm1_rounds: int = rounds_option(5)
    rounds: int = rounds_option(5)

    def fit(self, em: Em) -> Sequence[HmmModel]:
        Ibm1(rounds=self.ibm1_rounds).fit(em)
        return em.train([HmmModel()] * 2, self.rounds)
