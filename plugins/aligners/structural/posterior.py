"""Candidates from a statistical aligner."""

from __future__ import annotations

from pathlib import Path

import attrs
import numpy as np

from phraseloom.api import Corpus, Learned, Outline, Ragged, Records, Text, Training
from phraseloom.plugins.aligners.agreement_hmm import AgreementHmm
from phraseloom.plugins.aligners.structural.hooks import MATCH, CandidateFinder

_LONGEST = 200


@attrs.frozen(kw_only=True)
class PosteriorMatch(CandidateFinder):
    """Proposes the links that agreement-hmm considers, each with its probability as the confidence.

    It trains on the corpus and on any further parallel text, which needs no trees.

    text: More to train on: a source file and a target file, or one file of `source ||| target` lines.
    encoding: That of the files.
    """

    text: tuple[Path, ...] = attrs.field(default=(), validator=attrs.validators.max_len(2))
    encoding: str = "utf-8"

    def train(self, training: Training) -> Learned:
        corpus = Corpus(training.corpus.source, training.corpus.target)
        if self.text:
            more = Corpus.read(*self.text, encoding=self.encoding)
            more = more.take(more.usable(_LONGEST)).compact()
            corpus = Corpus(
                Text.concatenate([corpus.source, more.source]), Text.concatenate([corpus.target, more.target])
            )
        learned, _ = AgreementHmm().train(
            Training(corpus, training.workers, training.seed, priors=training.priors)
        )
        return {"aligner": learned, "source": corpus.source.vocabulary, "target": corpus.target.vocabulary}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        AgreementHmm().check_learned(learned["aligner"], outline)

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        source, target = corpus.source.compact(), corpus.target.compact()
        corpus = Corpus(source.within(learned["source"]), target.within(learned["target"]))
        links = AgreementHmm().align(learned["aligner"], corpus).candidates
        pairs = Ragged(links.source, links.offsets).owners
        columns = [pairs, links.source, links.source + 1, links.target, links.target + 1, links.scores]
        return np.asarray(np.rec.fromarrays(columns, MATCH))
