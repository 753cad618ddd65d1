"""A neural joint model, with heads for lexical choice and word order."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Batch, Feature, Learned, Outline, Steps, Training, require
from phraseloom.plugins.features.neural.examples import Examples, count_ranks, rank_words
from phraseloom.plugins.features.neural.learning import fit
from phraseloom.plugins.features.neural.network import TABLES, Outputs, initial_parameters
from phraseloom.plugins.features.neural.search import prepare

_PASSES = 5.5
"""Over a corpus of a million words, counting both sides. One 16 times as large gets half as many."""
_MOST_PASSES = 12
_MOST_WORDS = 50_000_000
"""The most that training reads in all. A corpus larger than this is sampled."""


@attrs.frozen(kw_only=True)
class NeuralJoint(Feature):
    """A small neural network that scores words and their order in the light of the whole source sentence.

    Each target word is anchored to a source word by its link. `joint` is the log-probability of the target
    words given their anchors and the three words before (Devlin et al. 2014), and `jump` that of each move
    to the next anchor. `lexical` is that of each source word's translation, or of its having none.
    `precedence` charges for each two source words that are translated in their less likely order. `rare`
    counts the target words that the network knows only as rare.

    It trains on at most two cores, for a minute of CPU time on 50,000 short pairs and ten at the most.

    effort: Multiplies the time spent on training.
    width: The size of the smallest hidden layer, a multiple of 8. The others are up to six times as large.
    """

    needs = ("word links", "phrase pairs")

    effort: float = attrs.field(default=1.0, validator=[attrs.validators.gt(0), attrs.validators.le(1000)])
    width: int = attrs.field(default=32)

    @width.validator
    def _check_width(self, _: object, width: int) -> None:
        if width not in range(8, 257, 8):
            raise ValueError(f"'width' must be a multiple of 8, from 8 to 256: {width}")

    def weights(self) -> dict[str, float]:
        return {"joint": 0.3, "jump": 0.2, "precedence": 0.08, "lexical": 0.3, "rare": -0.3}

    def train(self, training: Training) -> Learned:
        random = np.random.default_rng(training.seed)
        sizes = training.corpus.source.lengths + training.corpus.target.lengths
        passes = min(_PASSES * (sizes.sum() / 1e6) ** -0.25, _MOST_PASSES, _MOST_WORDS / sizes.sum())
        passes *= self.effort
        rows = np.sort(random.permutation(len(sizes))[: int(passes * len(sizes)) + 1])
        corpus, links = training.corpus.take(rows), training.links.take(rows)
        source, target = rank_words(corpus.source), rank_words(corpus.target)
        examples, counts = (
            Examples.of(corpus, links, source, target),
            (count_ranks(source), count_ranks(target)),
        )
        outputs, parameters = Outputs.of(examples, *counts), initial_parameters(*counts, self.width, random)
        fit(parameters, examples, outputs, max(passes, 1), random, training.workers)
        return {
            "source": source,
            "target": target,
            "parameters": parameters | {name: parameters[name].astype(np.float16) for name in TABLES},
            "priors": {"joint": outputs.joint.prior, "lexical": outputs.lexical.prior},
        }

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        saved = learned["parameters"]
        for name, wanted in initial_parameters(0, 0, self.width, np.random.default_rng(0)).items():
            rows, units = saved[name].shape
            fits = units == wanted.shape[1] and (name in TABLES or rows == len(wanted))
            require(fits, f"its {name} layer has the wrong shape")

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return prepare(learned, batch)
