"""A table of single words: the baseline against which phrases are measured."""

from __future__ import annotations

from typing import Literal

import attrs
import numpy as np

from phraseloom.api import (
    BOX,
    Array,
    Corpus,
    Extractor,
    Learned,
    Links,
    Occurrences,
    PhraseTable,
    Training,
)
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.extractors.word_table import NULL, unlinked


@attrs.frozen(kw_only=True)
class WordPairs(Extractor):
    """Translates each word by one word or by nothing. It stands in for a word-based decoder.

    A pair counts as its expected number of links, and a deletion as the expected times that the word has
    none. The value `deletions` is -1 for each pair with an empty target.

    lexicon: Whose links count: the pipeline's aligner's, or those of an ibm1 that is trained for this alone.
    threshold: The least probability of a translation, given its source word.
    deletion: Whether a source word may go untranslated.
    """

    needs = ("word links",)

    lexicon: Literal["aligner", "ibm1"] = "aligner"
    threshold: float = attrs.field(default=0.001, validator=[attrs.validators.ge(0), attrs.validators.le(1)])
    deletion: bool = True

    def weights(self) -> dict[str, float]:
        return {"deletions": 0.0} if self.deletion else {}

    def extract(self, training: Training) -> Occurrences:
        corpus = training.corpus
        links = (training.alignment if self.lexicon == "aligner" else Ibm1().train(training)[1]).candidates
        sources, targets = links.tokens(corpus)
        tokens = np.arange(len(corpus.source.ids.values))
        places = np.concatenate([sources, tokens])
        words = np.concatenate([corpus.target.ids.values[targets], np.full(len(tokens), NULL)])
        counts = np.concatenate([links.scores, unlinked(sources, links, len(tokens)) * self.deletion])
        wanted = np.flatnonzero(self._are_likely(corpus.source.ids.values[places], words, counts))
        wanted = wanted[np.argsort(places[wanted], kind="stable")]

        boxes = np.empty(len(wanted), BOX)
        boxes["sentence"] = corpus.source.ids.owners[places[wanted]]
        boxes["source_start"] = places[wanted] - corpus.source.ids.offsets[boxes["sentence"]]
        boxes["source_end"] = boxes["source_start"] + 1
        boxes["target_start"] = np.concatenate([links.target, _gaps(corpus, training.links)])[wanted]
        boxes["target_end"] = boxes["target_start"] + (words[wanted] != NULL)
        return Occurrences(corpus, links, boxes, counts[wanted])

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array | None:
        return (
            np.negative(table.targets.lengths == 0, dtype=np.float32)[table.target] if self.deletion else None
        )

    def _are_likely(self, source: Array, target: Array, counts: Array) -> Array:
        """Whether each occurrence counts for something, and its pair of words reaches the threshold."""
        pairs = np.unique(source.astype(np.int64) << 32 | target - NULL, return_inverse=True)[1]
        likely: Array = (
            np.bincount(pairs, counts)[pairs] >= self.threshold * np.bincount(source, counts)[source]
        )
        return likely & (counts > 0)


def _gaps(corpus: Corpus, links: Links) -> Array:
    """For each source word, where its translation is missed: after the last link of the words before it."""
    tokens = np.arange(len(corpus.source.ids.values))
    before = links.tokens(corpus)[0].searchsorted(tokens)
    has_link = before > links.offsets[corpus.source.ids.owners]
    gaps: Array = np.append(0, links.target + 1)[before] * has_link
    return gaps
