"""Phrase pairs read off a Viterbi path, and scored by their words (Vogel and others 2003)."""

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
    Outline,
    PhraseTable,
    Ragged,
    Records,
    Training,
    kernel,
)
from phraseloom.plugins.extractors.blocks import UNLINKED, Linked, find_boxes, length_option, set_spans
from phraseloom.plugins.extractors.word_table import FLOOR, WordTable, check_entries, look_up
from phraseloom.plugins.features.phrase_probability import DIRECTIONS, floored_log


@attrs.frozen(kw_only=True)
class HmmPhrases(Extractor):
    """Pairs each source span with the target words from its first link to its last, consistent or not.

    The path is the pipeline's aligner's, which for the method's authors was `hmm`. Every pair of the table
    gets two values, as in IBM Model 1: the log of the product, over one phrase's words, of each word's mean
    probability given the words of the other.

    max_length: The most words on either side of a pair.
    max_ratio: How many times as long as the other a side may be.
    links: The viterbi path, on which a source word has at most one link, or the symmetrised links.
    """

    needs = ("word links",)

    max_length: int = length_option(7)
    max_ratio: float = attrs.field(default=3.0, validator=attrs.validators.ge(1))
    links: Literal["viterbi", "symmetrised"] = "viterbi"

    def weights(self) -> dict[str, float]:
        return dict.fromkeys(DIRECTIONS, 0.1)

    def extract(self, training: Training) -> Occurrences:
        corpus, alignment = training.corpus, training.alignment
        links = alignment.reverse if self.links == "viterbi" else training.links
        boxes = find_boxes(self._boxes, corpus, links, training.workers)
        return Occurrences(
            corpus, links, boxes, learned={"words": WordTable.of(corpus, alignment.candidates).hashed()}
        )

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_entries(learned["words"])

    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        sources, targets = table.sources.ids.take(table.source), table.targets.ids.take(table.target)
        products = np.ones((len(table), 2))
        _score(learned["words"], sources, targets, np.zeros(targets.lengths.max(initial=0)), products)
        return floored_log(products)

    def _boxes(self, corpus: Corpus, links: Links) -> Array:
        lengths = corpus.source.lengths
        boxes = np.empty(lengths @ np.minimum(lengths, self.max_length), BOX)
        count = _project(Linked.of(corpus, links).source, self.max_length, float(self.max_ratio), boxes)
        return boxes[:count]


@kernel
def _project(text: Ragged, max_length: int, max_ratio: float, boxes: Array) -> int:
    count = 0
    for sentence in range(len(text.offsets) - 1):
        words = text.values[text.offsets[sentence] : text.offsets[sentence + 1]]
        for start in range(len(words)):
            low, high = UNLINKED, 0
            for end in range(start + 1, min(len(words), start + max_length) + 1):
                low, high = min(low, words[end - 1].first), max(high, words[end - 1].last + 1)
                shorter, longer = min(end - start, high - low), max(end - start, high - low)
                if shorter > 0 and longer <= min(max_length, max_ratio * shorter):
                    boxes[count].sentence = sentence
                    set_spans(boxes[count], start, end, low, high)
                    count += 1
    return count


@kernel
def _score(entries: Records, sources: Ragged, targets: Ragged, sums: Array, products: Array) -> None:
    """Leaves `sums` cleared. A pair that only deletes has no words to be judged by, and keeps 1."""
    for row in range(len(products)):
        source = sources.values[sources.offsets[row] : sources.offsets[row + 1]]
        target = targets.values[targets.offsets[row] : targets.offsets[row + 1]]
        if not len(target):
            continue
        for word in source:
            total = 0.0
            for position in range(len(target)):
                entry = look_up(entries, word, target[position])
                total += entry.of_source
                sums[position] += entry.of_target
            products[row, 0] *= max(total / len(target), FLOOR)
        for position in range(len(target)):
            products[row, 1] *= max(sums[position] / len(source), FLOOR)
            sums[position] = 0
