"""A language model over induced word classes (Wuebker and others 2013)."""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Feature,
    Float,
    Int,
    Learned,
    Move,
    Outline,
    Ragged,
    Steps,
    Training,
    check_below,
    kernel,
    prefetch,
    require,
)
from phraseloom.plugins.classes import classify, open_classes
from phraseloom.plugins.features.ngrams.automaton import (
    NO_CONTEXT,
    check_cells,
    recall,
    recent_queries,
    score_phrases,
    start_state,
)
from phraseloom.plugins.features.ngrams.levels import END, MARKERS
from phraseloom.plugins.features.ngrams.sequences import train_cells


@attrs.frozen(kw_only=True)
class ClassLm(Feature):
    """An n-gram language model of the target words' classes, which are induced from the corpus.

    With so few symbols it has seen long n-grams often, so it judges grammar where a model of words backs off.
    An unknown word takes the class of most rare words.

    classes: How many classes there are, from 1 to 1,000.
    order: The length of the longest n-grams, from 1 to 10.
    """

    classes: int = attrs.field(default=100, validator=[attrs.validators.ge(1), attrs.validators.le(1000)])
    order: int = attrs.field(default=7, validator=[attrs.validators.ge(1), attrs.validators.le(10)])

    def weights(self) -> dict[str, float]:
        return {"log-probability": 0.2}

    def train(self, training: Training) -> Learned:
        text = training.corpus.target
        classes = open_classes(text, self.classes)
        return {
            "classes": classes,
            "cells": train_cells(classify(classes, text.ids), self.classes, self.order),
        }

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_cells(learned["cells"], self.classes)
        check_below(learned["classes"], self.classes)
        require(learned["classes"].dtype == np.int32, "its classes have the wrong type")

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        cells, phrases = learned["cells"], classify(learned["classes"] + MARKERS, batch.targets.ids)
        return Steps(
            _Search(cells, recent_queries(), phrases),
            start=start_state(cells),
            midway=NO_CONTEXT,
            option=_option,
            finish=_finish,
            estimates=score_phrases(cells, phrases),
        )


class _Search(NamedTuple):
    cells: Array
    recent: Array
    pairs: Ragged  # int32: the model's numbers for the classes of each pair's target words


@kernel(inline=True)
def _option(search: _Search, state: Int, move: Move) -> tuple[Float, Int]:
    total, (symbols, offsets) = 0.0, search.pairs
    for symbol in symbols[offsets[move.pair] : offsets[move.pair + 1]]:
        score, state = recall(search.cells, search.recent, state, np.int64(symbol))
        total += score
    prefetch(search.cells, state)
    return total, state


@kernel(inline=True)
def _finish(search: _Search, state: Int, move: Move) -> Float:
    return recall(search.cells, search.recent, state, np.int64(END))[0]
