"""Bilingual bracketing: links that a tree of straight and inverted nodes can explain (Wu 1997)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import BOX, Alignment, Array, Corpus, Learned, Links, Ragged, Training, counted, notice
from phraseloom.plugins.aligners.matching.chart import INVERSION, parse
from phraseloom.plugins.aligners.matching.competitive import link_greedily
from phraseloom.plugins.aligners.matching.matcher import Matcher

_BEAM = 3


@attrs.frozen(kw_only=True)
class BilingualBracketing(Matcher):
    """Parses both sentences at once with an inversion transduction grammar, and links its leaves (Wu 1997).

    The leaves' scores are phraseloom's own: from how often competitive linking linked the words, their stems
    and spelling, and the links around them. A pair's score is the log odds of its links, per word.

    beam: The items of each size that the parser keeps, for each word of a pair's longer side.
    longest: The most words a side of a pair that is parsed. Longer pairs are linked competitively.
    """

    beam: int = attrs.field(default=_BEAM, validator=[attrs.validators.ge(1), attrs.validators.le(100)])
    longest: int = attrs.field(default=60, validator=attrs.validators.ge(1))

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        if count := int(self._too_long(training.corpus).sum()):
            notice(
                f"Linked {counted(count, 'pair')} of {len(training.corpus):,} competitively, since the "
                f"parser takes no more than {self.longest} words a side (bilingual-bracketing.longest)."
            )
        return super().train(training)

    def match(self, corpus: Corpus, gains: Links) -> Array:
        chosen = np.repeat(self._too_long(corpus), np.diff(gains.offsets))
        long, short = chosen.copy(), ~chosen
        chosen[long] = link_greedily(corpus, gains.keep(long))
        chosen[short] = parse(corpus, gains.keep(short), self.beam).chosen
        return chosen

    def match_in_training(self, corpus: Corpus, gains: Links) -> Array:
        return link_greedily(corpus, gains)

    def _too_long(self, corpus: Corpus) -> Array:
        return np.asarray(np.maximum(corpus.source.lengths, corpus.target.lengths) > self.longest)


def brackets(corpus: Corpus, links: Links) -> Array:
    """The `BOX` of each inner node of a tree over each pair's links, by sentence and parents first.

    A box reaches from a node's first link to its last, on each side. Links that no tree can explain, as other
    aligners make, are left out as far as needed. Where several trees score the same, one is given.
    """
    gains = attrs.evolve(links, scores=np.full(len(links.scores), 1 - INVERSION, np.float32))
    chosen, nodes = parse(corpus, gains, _BEAM)
    leaves, (first, end) = links.keep(chosen), nodes.T
    targets = Ragged(leaves.target, leaves.offsets).slices(first.copy(), end - first)
    boxes = np.empty(len(nodes), BOX)
    boxes["sentence"] = leaves.offsets.searchsorted(first, "right") - 1
    boxes["source_start"], boxes["source_end"] = leaves.source[first], leaves.source[end - 1] + 1
    boxes["target_start"] = np.minimum.reduceat(targets.values, targets.offsets[:-1])
    boxes["target_end"] = np.maximum.reduceat(targets.values, targets.offsets[:-1]) + 1
    return boxes
