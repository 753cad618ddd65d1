"""Models of symbols that are only numbers, such as word classes and operations, and their use in a search."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Float, Int, Move, Ragged, kernel, prefetch
from phraseloom.plugins.features.ngrams.automaton import lay_out, recall, recent_queries
from phraseloom.plugins.features.ngrams.kneser_ney import estimate_levels
from phraseloom.plugins.features.ngrams.levels import END


def train_cells(sentences: Ragged, symbols: int, order: int) -> Array:
    """The cells of a model of numbers below `symbols`. It knows `n` as `n + MARKERS`."""
    return lay_out(estimate_levels(sentences, symbols, order)[0])


class Sequences(NamedTuple):
    """A model, and the symbols of each pair of a batch."""

    cells: Array
    recent: Array
    pairs: Ragged  # int32: the model's numbers

    @classmethod
    def of(cls, cells: Array, pairs: Ragged) -> Sequences:
        return cls(cells, recent_queries(), pairs)


@kernel(inline=True)
def read(sequences: Sequences, state: Int, start: Int, end: Int) -> tuple[Float, Int]:
    """The ln probability of a run of `pairs.values` after a state, and the next state."""
    total = 0.0
    for place in range(start, end):
        symbol = np.int64(sequences.pairs.values[np.uint64(place)])
        score, state = recall(sequences.cells, sequences.recent, state, symbol)
        total += score
    prefetch(sequences.cells, state)
    return total, state


@kernel(inline=True)
def pair_step(sequences: Sequences, state: Int, move: Move) -> tuple[Float, Int]:
    return read(sequences, state, sequences.pairs.offsets[move.pair], sequences.pairs.offsets[move.pair + 1])


@kernel(inline=True)
def end_step(sequences: Sequences, state: Int, move: Move) -> Float:
    return recall(sequences.cells, sequences.recent, state, np.int64(END))[0]
