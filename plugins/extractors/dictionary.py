"""Phrase pairs from a dictionary."""

from __future__ import annotations

from pathlib import Path

import attrs
import numpy as np

from phraseloom.api import (
    BOX,
    Corpus,
    Extractor,
    InputError,
    Occurrences,
    Training,
    counted,
    link_entries,
    notice,
    read_pairs,
)
from phraseloom.plugins.extractors.blocks import length_option


@attrs.frozen(kw_only=True)
class DictionaryPhrases(Extractor):
    """The entries of a dictionary, as pairs that compete with those from the corpus.

    Entries are segmented as the corpus is, and may have words that it lacks. To force a translation, use
    `glossary` instead.

    path: A term, a tab and its translation on each line. An exported lexicon will do.
    encoding: The file's encoding.
    count: The occurrences in the corpus that each line counts as.
    max_length: The most units on either side of an entry. Longer ones are left out, with a notice.
    """

    path: Path
    encoding: str = "utf-8"
    count: float = attrs.field(default=1.0, validator=[attrs.validators.ge(1e-6), attrs.validators.le(1e6)])
    max_length: int = length_option(30)

    def extract(self, training: Training) -> Occurrences:
        entries = training.split_phrases(Corpus.from_pairs(read_pairs(self.path, self.encoding)))
        sources, targets = entries.source.lengths, entries.target.lengths
        fits = (np.minimum(sources, targets) > 0) & (np.maximum(sources, targets) <= self.max_length)
        limit = f"1 to {self.max_length} units a side (dictionary-phrases.max_length)"
        if not fits.any():
            raise InputError(f"{self.path} has no entry of {limit}.")
        if not fits.all():
            notice(f"Left out {counted(int((~fits).sum()), 'line')} of {self.path} without {limit}.")
        entries, known = entries.take(np.flatnonzero(fits)).compact(), training.corpus
        if _shared_words(entries.swapped(), known) > 2 * _shared_words(entries, known):
            notice(f"{self.path} seems to have the target language first. Swap its columns.")
        entries = Corpus(
            entries.source.within(known.source.vocabulary), entries.target.within(known.target.vocabulary)
        )
        boxes = np.zeros(len(entries), BOX)
        boxes["sentence"] = np.arange(len(entries))
        boxes["source_end"], boxes["target_end"] = entries.source.lengths, entries.target.lengths
        return Occurrences(entries, link_entries(entries), boxes, np.full(len(boxes), self.count, np.float32))


def _shared_words(entries: Corpus, corpus: Corpus) -> int:
    """How many of the entries' distinct words a corpus has on the same side."""
    sides = (entries.source, corpus.source), (entries.target, corpus.target)
    return sum(int((theirs.vocabulary.find(ours.vocabulary.words) >= 0).sum()) for ours, theirs in sides)
