"""Two hidden Markov models, one for each direction, that are trained to agree."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    POSITION,
    Aligner,
    Alignment,
    Array,
    Corpus,
    Learned,
    Links,
    Outline,
    Symmetriser,
    Training,
    check_array,
)
from phraseloom.plugins.aligners.agreement import Effort, Pairs, infer
from phraseloom.plugins.aligners.chain import make_chains
from phraseloom.plugins.aligners.em import Em
from phraseloom.plugins.aligners.emissions import Own
from phraseloom.plugins.aligners.forms import Language
from phraseloom.plugins.aligners.jumps import COLUMNS, ROWS, estimate_jumps, first_jumps
from phraseloom.plugins.aligners.lexicon import Counts, Lexicon, among, associate, prior_counts
from phraseloom.plugins.aligners.posteriors import Posteriors
from phraseloom.plugins.aligners.symmetrisers import Posterior
from phraseloom.plugins.aligners.table import Table, check_table

_OPENING_PASSES = (0, 0, 1)
"""The passes of each opening round. These rounds learn the jumps and the common words."""
_LARGE, _STRIDE = 16, 8
"""A corpus of over `_LARGE` shards has its opening rounds on one shard in `_STRIDE`."""
_COMMON = 5
"""How often a word must be expected in that sample for the sample to speak for it."""
_LINKING = Effort(passes=1, count_every=0)
_LEAST_COUNT = 0.01
_NOTHING = Own(np.empty(0, POSITION), np.empty(0, POSITION), np.empty(0, np.float32))


@attrs.frozen(kw_only=True)
class AgreementHmm(Aligner):
    """Two hidden Markov models, one for each direction, trained to agree (Liang, Taskar and Klein 2006).

    Rare and unseen words lean on their stems and on their spelling, without regard to case or accents.
    Frequent words learn their own jumps. A pair's score is its log likelihood per word, over that of two
    unrelated sentences.

    rounds: Rounds of training on the whole corpus, after the opening ones, which sample a large corpus.
    """

    rounds: int = attrs.field(default=2, validator=attrs.validators.ge(1))

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus, workers, em = training.corpus, training.workers, Em(training)
        source, target = workers.map(Language.of, [corpus.source, corpus.target])
        counts = guess = associate(corpus, workers)
        known = prior_counts(training)
        stride, jumps = _STRIDE if len(em.shards) > _LARGE else 1, first_jumps()
        rounds = [(stride, Effort(passes, 1)) for passes in _OPENING_PASSES]
        rounds += [(1, Effort(0, stride))] * self.rounds

        def plus_known(counts: Counts) -> Counts:
            return counts + known if known.nnz else counts

        for number, (share, effort) in enumerate(rounds, 1):
            model = _Model(source, target, Table.of(plus_known(counts), source, target, workers), jumps)
            label = f"Aligning, round {number} of {len(rounds)}"
            counts, jumped = em.count(partial(model.expect, effort=effort), label, share)
            jumps = estimate_jumps(jumped)
            if share > 1:
                counts = _extrapolate(counts, share, guess, source, target)
        learned = {
            "lexicon": Lexicon.from_counts(plus_known(counts))._asdict(),
            "source": source._asdict(),
            "target": target._asdict(),
            "table": Table.of(plus_known(counts), source, target, workers)._asdict(),
            "jumps": jumps,
        }
        return learned, em.finish(partial(self.align, learned))

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_table(learned)
        check_array(learned["jumps"], np.float32, 2, ROWS, COLUMNS)

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        source, target = Language(**learned["source"]), Language(**learned["target"])
        model = _Model(source, target, Table(**learned["table"]), learned["jumps"])
        return model.posteriors(corpus, None, _LINKING, model.jumps[:0]).alignment()

    def symmetriser(self) -> Symmetriser:
        return Posterior()


def _extrapolate(sampled: Counts, stride: int, guess: Counts, source: Language, target: Language) -> Counts:
    """Counts for the whole corpus: a sample's between common words, and the first guess for the rest."""
    common = [side.frequencies >= _COMMON * stride for side in (source, target)]
    return guess - among(guess, *common) + among(sampled, *common) * np.float32(stride)


class _Model(NamedTuple):
    source: Language
    target: Language
    table: Table
    jumps: Array  # a jump table for each direction

    def expect(self, corpus: Corpus, own: Links | None, effort: Effort) -> tuple[Links, Array]:
        """A link counts as far as both directions believe in it, and a little as far as either does."""
        jumped = np.zeros_like(self.jumps)
        found = self.posteriors(corpus, own, effort, jumped)
        forward, reverse = found.cells["forward"], found.cells["reverse"]
        return found.links(0.9 * forward * reverse + 0.05 * (forward + reverse), _LEAST_COUNT), jumped

    def posteriors(self, corpus: Corpus, own: Links | None, effort: Effort, jumped: Array) -> Posteriors:
        sources, targets = corpus.source.lengths, corpus.target.lengths
        found = Posteriors.empty(len(sources), int(sources @ targets))
        pairs = Pairs(
            self.source.look_up(corpus.source),
            self.target.look_up(corpus.target),
            _NOTHING if own is None else Own(own.source, own.target, own.scores),
            found.offsets.copy() if own is None else own.offsets,
        )
        chains = make_chains(int(np.maximum(sources, targets).max(initial=0)))
        infer(self.table, self.jumps, pairs, effort, chains, jumped, found)
        return found.trimmed()
