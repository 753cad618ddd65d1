"""Rectangles of associated words as word links."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import (
    Aligner,
    Alignment,
    Corpus,
    Learned,
    Outline,
    Ragged,
    Symmetriser,
    Training,
    check_array,
    gather,
)
from phraseloom.plugins.aligners.lexicon import Lexicon, count_links, prior_counts
from phraseloom.plugins.aligners.symmetrisers import Posterior
from phraseloom.plugins.extractors.isa.association import Associating
from phraseloom.plugins.extractors.meetings import PairValues, grid_shards
from phraseloom.plugins.extractors.tiles import strongest


@attrs.frozen(kw_only=True)
class IsaLinks(Associating, Aligner):
    """Links all the words of each rectangle that isa finds, many to many.

    A link's score is its association, as a share of the highest that its source word or its target word has
    in the rectangle. Each direction keeps a word's best link. A pair's score is the mean over its words of
    log(1 + the association of that link).
    """

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus = training.corpus
        learned: Learned = {"association": self.associate(training)._asdict()}
        parts = training.workers.spread(
            lambda shard: self.align(learned, corpus.take(shard)), grid_shards(corpus), "Linking words"
        )
        alignment = gather(parts)
        counts = count_links(corpus, alignment.candidates) + prior_counts(training)
        return learned | {"lexicon": Lexicon.from_counts(counts)._asdict()}, alignment

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        targets, values = PairValues(**learned["association"])
        check_array(values, np.float32, len(targets.values))

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        grids = self.grids(PairValues(**learned["association"]), corpus)
        links = self.link(grids)
        values, pairs = grids.at(links), Ragged(links.source, links.offsets).owners
        by_source, by_target = (strongest(words, values) for words in links.tokens(corpus))
        reverse, forward = by_source == np.arange(len(values)), by_target == np.arange(len(values))
        links = attrs.evolve(links, scores=values / np.maximum(values[by_source], values[by_target]))
        totals = np.bincount(pairs, np.log1p(values) * np.add(forward, reverse, dtype=int), len(corpus))
        scores = totals / (corpus.source.lengths + corpus.target.lengths)
        return Alignment(links.keep(forward), links.keep(reverse), links, scores.astype(np.float32))

    def symmetriser(self) -> Symmetriser:
        return Posterior(threshold=0)
