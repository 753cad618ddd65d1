"""Bilingual bracketing: links that a tree of straight and inverted nodes can explain (Wu 1997)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Alignment, Array, Corpus, Learned, Links, Training, counted, notice
from phraseloom.plugins.aligners.matching.chart import parse
from phraseloom.plugins.aligners.matching.competitive import link_greedily
from phraseloom.plugins.aligners.matching.matcher import Matcher


@attrs.frozen(kw_only=True)
class BilingualBracketing(Matcher):
    """Parses both sentences at once with an inversion transduction grammar, and links its leaves (Wu 1997).

    The leaves' scores are phraseloom's own: from how often competitive linking linked the words, their stems
    and spelling, and the links around them. A pair's score is the log odds of its links, per word.

    beam: The items of each size that the parser keeps, for each word of a pair's longer side.
    longest: The most words a side of a pair that is parsed. Longer pairs are linked competitively.
    """

    beam: int = attrs.field(default=3, validator=[attrs.validators.ge(1), attrs.validators.le(100)])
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
        chosen[short] = parse(corpus, gains.keep(short), self.beam)
        return chosen

    def match_in_training(self, corpus: Corpus, gains: Links) -> Array:
        return link_greedily(corpus, gains)

    def _too_long(self, corpus: Corpus) -> Array:
        return np.asarray(np.maximum(corpus.source.lengths, corpus.target.lengths) > self.longest)
