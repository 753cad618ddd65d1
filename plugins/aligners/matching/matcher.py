"""Training an aligner that matches words one to one."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial

import attrs
import numpy as np

from phraseloom.api import (
    Aligner,
    Alignment,
    Array,
    Corpus,
    Learned,
    Links,
    Outline,
    Ragged,
    Symmetriser,
    Training,
)
from phraseloom.plugins.aligners.em import Em
from phraseloom.plugins.aligners.forms import Language
from phraseloom.plugins.aligners.lexicon import Counts, Lexicon, associate, prior_counts
from phraseloom.plugins.aligners.matching.odds import Evidence
from phraseloom.plugins.aligners.symmetrisers import Intersection
from phraseloom.plugins.aligners.table import Table, check_table

_LEAST_CANDIDATE = 0.02


@attrs.frozen(kw_only=True)
class Matcher(Aligner):
    """Links words by their odds, and estimates the odds again from those links. Both directions are the same.

    rounds: How often the lexicon is estimated from the links.
    """

    rounds: int = attrs.field(default=3, validator=attrs.validators.ge(1))

    @abstractmethod
    def match(self, corpus: Corpus, gains: Links) -> Array:
        """Whether to make each of some links, whose scores are log odds above 0. A word may get only one."""

    def match_in_training(self, corpus: Corpus, gains: Links) -> Array:
        """The links that the lexicon is estimated from."""
        return self.match(corpus, gains)

    def first_counts(self, training: Training) -> Counts:
        """The lexicon that training starts from."""
        return associate(training.corpus, training.workers)

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus, workers, em = training.corpus, training.workers, Em(training)
        source, target = workers.map(Language.of, [corpus.source, corpus.target])
        known = prior_counts(training)
        counts = self.first_counts(training) + known
        for number in range(1, self.rounds + 1):
            evidence = Evidence(source, target, Table.of(counts, source, target, workers))
            label = f"Aligning, round {number} of {self.rounds}"
            counts = em.count(partial(self._expect, evidence), label)[0] + known
        learned = {
            "lexicon": Lexicon.from_counts(counts)._asdict(),
            "source": source._asdict(),
            "target": target._asdict(),
            "table": Table.of(counts, source, target, workers)._asdict(),
        }
        return learned, em.finish(partial(self.align, learned))

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_table(learned)

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        source, target = Language(**learned["source"]), Language(**learned["target"])
        gains, probabilities = Evidence(source, target, Table(**learned["table"])).weigh(corpus)
        chosen = gains.scores > 0
        chosen[chosen] = self.match(corpus, gains.keep(chosen))
        links = probabilities.keep(chosen)
        words = corpus.source.lengths + corpus.target.lengths
        scores = 2 * Ragged(gains.scores * chosen, gains.offsets).sums() / words
        candidates = probabilities.keep(chosen | (probabilities.scores > _LEAST_CANDIDATE))
        return Alignment(links, links, candidates, scores.astype(np.float32))

    def symmetriser(self) -> Symmetriser:
        return Intersection()

    def _expect(self, evidence: Evidence, corpus: Corpus, own: Links | None) -> tuple[Links, Array]:
        """A link counts as far as it is probable."""
        gains, probabilities = evidence.weigh(corpus, own)
        chosen = gains.scores > 0
        chosen[chosen] = self.match_in_training(corpus, gains.keep(chosen))
        return probabilities.keep(chosen), np.empty(0)
