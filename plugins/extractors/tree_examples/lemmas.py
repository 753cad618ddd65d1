"""Translating a word that the table lacks by the links of its lemma."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, Batch, Corpus, Learned, Links, Proposals, Ragged, Text, Trees, runs
from phraseloom.plugins.extractors.tree_examples.nodes import named

WEIGHTS = {"by-lemma": -2.0, "lemma-probability": 0.5}

_MOST = 3


def learn(corpus: Corpus, links: Links) -> Learned:
    """The target words that each lemma is linked to most, in order of lemma."""
    assert corpus.source_trees is not None
    source, target = links.tokens(corpus)
    keys = _lemmas(corpus.source_trees)[source] << 31 | corpus.target.ids.values[target]
    keys, counts = np.unique(keys, return_counts=True)
    lemmas, words = np.divmod(keys, 1 << 31)
    first = np.searchsorted(lemmas, lemmas)
    shares = counts / (np.bincount(first, counts)[first] + 1)
    best = np.lexsort((-counts, lemmas))[np.arange(len(keys)) - first < _MOST]
    return {"lemmas": lemmas[best], "words": words[best].astype(np.int32), "scores": np.log(shares[best])}


def propose(learned: Learned, batch: Batch, trees: Trees) -> Proposals:
    """Options for the words that would otherwise be copied."""
    options, offsets = batch.options, batch.source.ids.offsets
    is_known = np.zeros(offsets[-1], np.bool_)
    single = (options.end - options.start == 1) & (options.pair < len(batch.rows))
    is_known[offsets[options.sentence[single]] + options.start[single]] = True
    unknown = np.flatnonzero(~is_known)
    lemmas = _lemmas(trees)[unknown]
    found = runs(*(np.searchsorted(learned["lemmas"], lemmas, side) for side in ("left", "right")))
    word, size = unknown[found.owners], len(found.values)
    sentence = batch.source.ids.owners[word]
    start = word - offsets[sentence]
    targets = Text(
        Ragged(learned["words"][found.values], np.arange(size + 1)), batch.table.targets.vocabulary
    )
    values = np.column_stack([np.ones(size), learned["scores"][found.values]])
    return Proposals(sentence, start, start + 1, targets, Links.from_pairs([[(0, 0)]] * size), values)


def _lemmas(trees: Trees) -> Array:
    """A number for each word's lemma. A word that has none stands for itself."""
    numbers, given = named(trees.words), np.flatnonzero((trees.lemmas.lengths > 0)[trees.words.ids.owners])
    is_blank = trees.lemmas.vocabulary.where("_".__eq__)[trees.lemmas.ids.values]
    numbers[given[~is_blank]] = named(trees.lemmas)[~is_blank]
    return numbers
