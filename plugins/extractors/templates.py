"""Alignment templates: phrase pairs generalised to word classes (Och, Tillmann and Ney 1999)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Corpus,
    Extractor,
    Learned,
    Occurrences,
    Outline,
    Proposals,
    Ragged,
    Text,
    Training,
    Vocabulary,
    Workers,
    check_array,
    check_below,
    count_phrases,
    offsets_of,
    require,
    runs,
)
from phraseloom.plugins.classes import induce_classes
from phraseloom.plugins.extractors.blocks import length_option
from phraseloom.plugins.extractors.consistent import ConsistentPhrases
from phraseloom.plugins.extractors.slots import Templates, check_fillers, fill, learn_fillers
from phraseloom.plugins.extractors.word_table import WordTable

_MOST_TEMPLATES = 20
"""Kept for each sequence of source classes."""


@attrs.frozen(kw_only=True)
class AlignmentTemplates(Extractor):
    """Consistent pairs with word classes for words, which also translate spans that training never saw.

    A template keeps its links, and applies to any span with its source classes. Each target slot is filled
    with the three words of its class that best translate the words linked to it. That way of applying them is
    phraseloom's own. Spans that were seen keep their pairs in the table, up to `literal_length`.

    A proposal's values are the logs of its template's probability, of its target words' given the source, and
    of the reverse; `proposed` counts them.

    classes: How many word classes each language gets.
    max_length: The most words on either side of a template.
    min_count: How often a template must have been seen.
    limit: The most translations proposed for a span.
    literal_length: The most source words in a pair of the table. At 1, templates make all longer ones.
    """

    needs = ("word links",)
    adjustable = ("limit",)

    classes: int = attrs.field(default=50, validator=[attrs.validators.ge(1), attrs.validators.le(1000)])
    max_length: int = attrs.field(default=3, validator=[attrs.validators.ge(1), attrs.validators.le(7)])
    min_count: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    limit: int = attrs.field(default=3, validator=[attrs.validators.ge(1), attrs.validators.le(100)])
    literal_length: int = length_option(5)

    def weights(self) -> dict[str, float]:
        return {"template": 0.2, "target-words": 0.4, "source-words": 0.4, "proposed": -2.0}

    def extract(self, training: Training) -> Occurrences:
        corpus, workers = training.corpus, training.workers
        found = ConsistentPhrases(max_length=max(self.max_length, self.literal_length)).extract(training)
        sources, targets = (found.boxes[f"{s}_end"] - found.boxes[f"{s}_start"] for s in ("source", "target"))
        classes = list(
            workers.map(lambda text: induce_classes(text, self.classes), [corpus.source, corpus.target])
        )
        learned = self.generalise(
            found.keep(np.maximum(sources, targets) <= self.max_length), classes, workers
        )
        return attrs.evolve(found.keep(sources <= self.literal_length), learned=learned)

    def generalise(self, found: Occurrences, classes: list[Array], workers: Workers) -> Learned:
        """Learn templates from some pairs, given the class of each source word and of each target word."""
        names, (source, target) = (
            Vocabulary(map(str, range(self.classes))),
            (found.corpus.source, found.corpus.target),
        )
        classed = Corpus(source.renumber(classes[0], names), target.renumber(classes[1], names))
        phrases = count_phrases([attrs.evolve(found, corpus=classed)], workers)
        table = phrases.table

        # A row that was seen with several sets of links is as many templates.
        plain = np.delete(np.arange(len(table)), phrases.varied)
        rows = np.concatenate([plain, phrases.varied[phrases.variants.owners]])
        patterns = np.concatenate([table.pattern[plain], phrases.variants.values])
        counts, groups = np.concatenate([table.counts[plain], phrases.variant_counts]), table.source[rows]
        probabilities = counts / np.bincount(groups, counts)[groups]
        order = np.lexsort((-counts, groups))
        ranks = np.arange(len(order)) - groups[order].searchsorted(groups[order])
        kept = order[(ranks < _MOST_TEMPLATES) & (counts[order] >= self.min_count)]
        used, sizes = np.unique(groups[kept], return_counts=True)

        words = WordTable.of(found.corpus, attrs.evolve(found.links, scores=np.ones_like(found.links.scores)))
        return {
            "classes": classes[0],
            "hashes": table.sources.ids.take(used).hashes(),  # ascending
            "firsts": offsets_of(sizes),
            "slots": table.targets.ids.take(table.target[rows[kept]]),
            "links": table.patterns.take(patterns[kept]),
            "scores": np.log(probabilities[kept]).astype(np.float32),
            "fillers": learn_fillers(words, len(classes[0]), classes[1]),
        }

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        slots, links = learned["slots"], learned["links"]
        check_array(learned["scores"], np.float32, slots.size)
        check_below(slots.lengths, self.max_length + 1)
        check_below(learned["firsts"], slots.size + 1)
        require(
            len(links) == slots.size and (links.reaches()[1] <= slots.lengths).all(), "a link has no slot"
        )
        check_fillers(learned["fillers"], outline.target_words)

    def propose(self, learned: Learned, batch: Batch) -> Proposals:
        words, classes, hashes, firsts = (
            batch.source.ids,
            learned["classes"],
            learned["hashes"],
            learned["firsts"],
        )
        places, lengths = _unseen_spans(batch, self.max_length)
        spans = words.slices(places, lengths)
        is_known = spans.values < len(classes)
        keys = Ragged(
            np.where(is_known, classes[spans.values * is_known], np.int32(-1)), spans.offsets
        ).hashes()
        choices = runs(firsts[hashes.searchsorted(keys)], firsts[hashes.searchsorted(keys, "right")])

        templates = Templates.of(learned["slots"], learned["links"], learned["scores"])
        filled = fill(templates, learned["fillers"], spans, choices, self.limit)
        sentence = words.owners[places[filled.span]]
        start = places[filled.span] - words.offsets[sentence]
        return Proposals(
            sentence,
            start,
            start + lengths[filled.span],
            Text(filled.words, batch.table.targets.vocabulary),
            learned["links"].take(filled.template),
            np.column_stack([filled.scores, np.ones(len(start))]),
        )


def _unseen_spans(batch: Batch, longest: int) -> tuple[Array, Array]:
    """The first word, among all those of a batch, and the length of each span that the table lacks."""
    words, options = batch.source.ids, batch.options
    room = np.repeat(words.offsets[1:], words.lengths) - np.arange(len(words.values))
    is_unseen = np.arange(longest) < room[:, None]
    seen = (options.pair < len(batch.rows)) & (options.end - options.start <= longest)
    sentence, start, end = (column[seen] for column in options[:3])
    is_unseen[words.offsets[sentence] + start, end - start - 1] = False
    places, widths = np.nonzero(is_unseen)
    return places.copy(), widths + 1
