"""Telling a name from an ordinary word by its spelling, as learned from the rare words of a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Ragged, Text, Vocabulary
from phraseloom.plugins.features.ngrams.automaton import Model, score_phrases, start_state
from phraseloom.plugins.features.ngrams.levels import END
from phraseloom.plugins.features.ngrams.sequences import train_cells

_RARE = 2
_ORDER = 4
_DOUBT = np.log(0.01)
"""The log odds from which a word is left alone. Translating a name does more harm than copying a word."""
_FEWEST_NAMES = 20
"""Fewer teach nothing of how names are spelt."""


class Names(NamedTuple):
    """A model of the letters of names, which are the words that a translation keeps, and one of the rest."""

    letters: Vocabulary
    names: Array  # the cells of a model
    others: Array
    prior: float | None  # the log odds of a name, if there were enough
    capitals_mark_names: (
        bool  # false where most rare words with a capital are translated, as German nouns are
    )

    @classmethod
    def of(cls, corpus: Corpus) -> Names:
        frequencies = corpus.source.frequencies()
        rare = np.flatnonzero((frequencies > 0) & (frequencies <= _RARE))
        words, is_name = (
            Vocabulary(corpus.source.vocabulary[word] for word in rare.tolist()),
            _kept(corpus)[rare],
        )
        spelt = Text.from_sentences(words.words)
        names, others = (
            train_cells(spelt.ids.take(np.flatnonzero(rows)), len(spelt.vocabulary), _ORDER)
            for rows in (is_name, ~is_name)
        )
        if is_name.sum() < _FEWEST_NAMES:
            return cls(spelt.vocabulary, names, others, None, capitals_mark_names=True)
        prior = float(np.log(is_name.sum() / (1 + (~is_name).sum())))
        capitalised = words.where(_has_capital)
        kept, translated = (capitalised & is_name).sum(), (capitalised & ~is_name).sum()
        return cls(spelt.vocabulary, names, others, prior, bool(translated <= 2 * kept))

    def suspects(self, words: Sequence[str]) -> Array:
        """Whether each word may be a name."""
        suspected = Vocabulary(words).where(_has_capital if self.capitals_mark_names else _is_oddly_cased)
        if self.prior is None:
            return suspected
        spelt = Text.from_sentences(words)
        numbers = Model(self.letters, self.names).numbers(spelt.vocabulary.words)
        letters = np.insert(numbers[spelt.ids.values], spelt.ids.offsets[1:], END)
        rows = Ragged.from_lengths(letters, spelt.lengths + 1)
        name, other = (
            score_phrases(cells, rows, state=start_state(cells)) for cells in (self.names, self.others)
        )
        suspected |= self.prior + name - other > _DOUBT
        return suspected


def _has_capital(word: str) -> bool:
    return word != word.lower()


def _is_oddly_cased(word: str) -> bool:
    """Whether it has the capitals of an acronym, a brand or an identifier, such as NATO or iPhone."""
    return word.isupper() or any(first.islower() and second.isupper() for first, second in pairwise(word))


def _kept(corpus: Corpus) -> Array:
    """For each source word, whether it is rare and the translation of some sentence of it has it too."""
    source, target = corpus.source, corpus.target
    twins = target.vocabulary.find(source.vocabulary.words)
    places = np.flatnonzero(((source.frequencies() <= _RARE) & (twins >= 0))[source.ids.values])
    words = source.ids.values[places]
    translations = target.ids.take(np.searchsorted(source.ids.offsets, places, side="right") - 1)
    found = words[translations.owners]
    return np.bincount(found[twins[found] == translations.values], minlength=len(twins)) > 0
