"""The linked sentences that a feature learns from."""

from __future__ import annotations

from phraseloom.api import Aligner, Corpus, Links, Training


def linked_corpus(training: Training) -> tuple[Corpus, Links]:
    """The aligner's or, in a pipeline without one, those of the extractor that linked the most words."""
    if training.plugins_of(Aligner):
        return training.corpus, training.links
    found = max(training.phrases.occurrences, key=lambda found: len(found.links.source))
    return found.corpus, found.links
