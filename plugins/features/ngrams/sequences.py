"""Models of symbols that are only numbers, such as word classes and letters."""

from __future__ import annotations

from phraseloom.api import Array, Ragged
from phraseloom.plugins.features.ngrams.automaton import lay_out
from phraseloom.plugins.features.ngrams.kneser_ney import estimate_levels


def train_cells(sentences: Ragged, symbols: int, order: int) -> Array:
    """The cells of a model of numbers below `symbols`. It knows `n` as `n + MARKERS`."""
    return lay_out(estimate_levels(sentences, symbols, order)[0])
