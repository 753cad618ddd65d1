"""A language model over induced word classes (Wuebker and others 2013)."""

from __future__ import annotations

import attrs

from phraseloom.api import Batch, Feature, Learned, Steps, Training
from phraseloom.plugins.classes import classify, open_classes
from phraseloom.plugins.features.ngrams.automaton import NO_CONTEXT, score_phrases, start_state
from phraseloom.plugins.features.ngrams.levels import MARKERS
from phraseloom.plugins.features.ngrams.sequences import Sequences, end_step, pair_step, train_cells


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

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        cells, phrases = learned["cells"], classify(learned["classes"] + MARKERS, batch.targets.ids)
        return Steps(
            Sequences.of(cells, phrases),
            start=start_state(cells),
            midway=NO_CONTEXT,
            option=pair_step,
            finish=end_step,
            estimates=score_phrases(cells, phrases),
        )
