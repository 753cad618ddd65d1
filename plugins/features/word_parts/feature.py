"""The plugin that proposes translations for unknown words."""

from __future__ import annotations

import unicodedata
from itertools import product
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Feature,
    Learned,
    Links,
    Outline,
    PhraseTable,
    Proposals,
    Ragged,
    Text,
    Training,
    runs,
    shards,
)
from phraseloom.plugins.features.ngrams.automaton import check_cells
from phraseloom.plugins.features.word_parts.names import Names
from phraseloom.plugins.features.word_parts.splitting import Stems

_TRANSLATIONS = 3
"""How many are kept for each known word."""
_UNLINKED_SHARE = 0.1
"""What is left of a translation's probability for each unlinked word, which belongs to some other context."""
_LONGEST_WORD = 50


@attrs.frozen(kw_only=True)
class WordParts(Feature):
    """Translates an unknown word as the known word that shares its stem, or as the parts of a compound.

    It knows no language: a part is any known word with up to three letters changed at its end. It leaves a
    word to the decoder if it has a digit or a symbol, is a target word too, or looks like a name. What names
    look like is learned from the rare words that the corpus's translations keep. A capital always marks
    one, unless the corpus shows that the language capitalises other words too, as German does. Even
    then, those of `NATO` and `iPhone` do. The decoder's `unknown` applies only to the words that it leaves.
    """

    def weights(self) -> dict[str, float]:
        return {"log-probability": 0.5}

    def train(self, training: Training) -> Learned:
        table = training.phrases.table
        best = _Translations.of(table)
        known = np.argsort(-best.counts, kind="stable")[: np.count_nonzero(best.counts)]
        return {
            "translations": best._asdict(),
            "stems": Stems.of(table.sources.vocabulary, known.tolist())._asdict(),
            "names": Names.of(training.corpus)._asdict(),
        }

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        spellings = Names(**learned["names"])
        for cells in spellings.names, spellings.others:
            check_cells(cells, len(spellings.letters))

    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        best, source = _Translations(**learned["translations"]), batch.source
        unknown = np.flatnonzero(best.counts.take(source.ids.values, mode="clip") == 0)
        if not len(unknown):
            return None
        words = [source.vocabulary[word] for word in source.ids.values[unknown].tolist()]
        stems, suspected = Stems(**learned["stems"]), Names(**learned["names"]).suspects(words)
        found = [
            (place, *translation)
            for place, word, is_name in zip(unknown.tolist(), words, suspected)
            if not is_name and _is_plain(word) and word not in batch.table.targets.vocabulary.index
            if (parts := stems.split(word))
            for translation in best.joined(parts, batch.table)
        ]
        if not found:
            return None
        places, targets, scores = zip(*found)
        sentence = source.ids.owners[list(places)]
        start = np.array(places) - source.ids.offsets[sentence]
        links = Links.from_pairs([(0, j) for j in range(len(target))] for target in targets)
        return Proposals(sentence, start, start + 1, Text.from_sentences(targets), links, np.array(scores))


def _is_plain(word: str) -> bool:
    """Whether it is all letters, accents and dashes. A numeral such as 千 counts as a digit."""
    return len(word) <= _LONGEST_WORD and all(
        unicodedata.category(letter).startswith(("L", "M", "Pd")) and not letter.isnumeric()
        for letter in word
    )


class _Translations(NamedTuple):
    """What the table has for each source word alone, and an empty last row for unknown words."""

    counts: Array  # float32: how often it has any translation
    rows: Ragged  # its likeliest in the table
    scores: Array  # beside `rows.values`: their log probabilities

    @classmethod
    def of(cls, table: PhraseTable) -> _Translations:
        parts = shards(len(table.sources), 1 << 20)
        alone = [part.start + np.flatnonzero(table.sources.take(part).lengths == 1) for part in parts]
        phrases = np.concatenate(alone).astype(np.int32)
        rows = runs(
            np.searchsorted(table.source, phrases), np.searchsorted(table.source, phrases, side="right")
        )
        words = table.sources.ids.take(phrases).values[rows.owners]
        counts, size = table.counts[rows.values], len(table.sources.vocabulary) + 1
        unlinked = table.targets.ids.take(table.target[rows.values]).lengths
        unlinked -= np.diff(table.patterns.take(table.pattern[rows.values]).offsets)
        totals = np.bincount(words, counts, size)
        scores = np.log(counts / totals[words]) + np.log(_UNLINKED_SHARE) * unlinked
        order = np.lexsort((-scores, words))
        kept = order[np.arange(len(order)) - np.searchsorted(words[order], words[order]) < _TRANSLATIONS]
        best = Ragged.from_lengths(rows.values[kept], np.bincount(words[kept], minlength=size))
        return cls(totals.astype(np.float32), best, scores[kept].astype(np.float32))

    def joined(self, parts: list[int], table: PhraseTable) -> list[tuple[list[str], float]]:
        """Each way to translate some words in order, and its log probability."""
        scores = Ragged(self.scores, self.rows.offsets)
        choices = [
            [(table[row][1], score) for row, score in zip(self.rows.row(part), scores.row(part))]
            for part in parts
        ]
        return [
            ([word for words, _ in chosen for word in words], sum(score for _, score in chosen))
            for chosen in product(*choices)
        ]
