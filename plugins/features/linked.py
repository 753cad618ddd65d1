"""The linked sentences that a feature learns from."""

from __future__ import annotations

from phraseloom.api import Aligner, Corpus, Links, Occurrences, Training
from phraseloom.plugins.classes import ENOUGH_WORDS, even_sample


def linked_corpus(training: Training, words: int) -> tuple[Corpus, Links]:
    """The aligner's or, in a pipeline without one, those of the extractor that linked the most words.

    A large corpus gives an even sample, of at least `words` source words.
    """
    found: Training | Occurrences = training
    if not training.plugins_of(Aligner):
        found = max(training.phrases.occurrences, key=lambda found: len(found.links.source))
    rows = even_sample(found.corpus.source, max(words, ENOUGH_WORDS))
    return found.corpus.take(rows), found.links.take(rows)
