"""Learning cues from sentences whose flags are known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Ragged, Text, number_keys
from phraseloom.plugins.aligners.matching.competitive import log_likelihood_ratio
from phraseloom.plugins.features.modality.cues import (
    MODALITIES,
    NEUTRAL,
    Cue,
    Cues,
    Reading,
    columns_of,
    find,
    listed,
)

_MOST_WORDS = 2_000_000
_LEAST_SHARES = 0.7, 0.4
_NOTABLE = 0.2
_LEAST_COUNT = 3
_LEAST_RATIO = 5.4
"""The log-likelihood ratio that chance gives one time in a thousand."""


def sample(corpus: Corpus) -> Corpus:
    """Enough pairs to learn cues from, spread evenly."""
    return corpus.take(np.arange(0, len(corpus), len(corpus.source.ids.values) // _MOST_WORDS + 1))


def rank_words(reading: Reading, flags: Array, size: int) -> Cues:
    """For each modality, the words that best tell its sentences from affirmations, the best first.

    A word that tells more as the first of a sentence than anywhere is listed with a capital.
    """
    ids, words = reading.words.ids, reading.words.vocabulary.words
    capitals = [word.capitalize() for word in words]
    is_cased = np.array(
        [word[0].isupper() and word.lower() == low for word, low in zip(capitals, words)], bool
    )
    opens = np.logical_or(*reading.openings()) & is_cased[ids.values]
    forms = _distinct(ids), _distinct(ids.keep(opens))
    cues = []
    for flag in MODALITIES.values():
        modal, plain = flags & flag > 0, flags == 0
        a, b = (np.array([_count(form, rows, len(words)) for form in forms]) for rows in (modal, plain))
        ratios = log_likelihood_ratio(a, a + b, modal.sum(dtype=float), (modal | plain).sum(dtype=float))
        best = ratios.max(axis=0)
        for word in np.argsort(-best, kind="stable")[: min(size, np.count_nonzero(best > 0))]:
            cues.append(Cue(capitals[word] if ratios[1, word] > ratios[0, word] else words[word], flag))
    return tuple(cues)


def choose_ngrams(reading: Reading, flags: Array, longest: int, size: int) -> Cues:
    """For each modality, the n-grams that announce it, and the longer ones in which they don't."""
    ngrams = _Ngrams.of(reading.words, longest)
    everywhere, chosen = np.ones(len(flags), np.bool_), list[int]()
    for flag in MODALITIES.values():
        modal = flags & flag > 0
        cues = _cover(ngrams.sentences, np.ones(len(ngrams.texts), np.bool_), everywhere, modal, size)
        holds_cue = re.compile("|".join(re.escape(f" {ngrams.texts[cue]} ") for cue in cues) or "(?!)").search
        outer = np.array([bool(holds_cue(f" {text} ")) for text in ngrams.texts], np.bool_)
        chosen += cues + _cover(ngrams.sentences, outer, _holding(ngrams.sentences, cues), ~modal, size)
    return tuple(_with_shares([ngrams.texts[cue] for cue in chosen], reading, flags))


class _Ngrams(NamedTuple):
    """The n-grams of a text that aren't rare, the shorter first."""

    texts: list[str]
    sentences: Ragged  # the distinct n-grams of each

    @classmethod
    def of(cls, text: Text, longest: int) -> _Ngrams:
        ids, words, texts = text.ids, text.vocabulary.words, list[str]()
        owners, places = ids.owners, np.arange(len(ids.values))
        numbers, limits = np.zeros(len(places), np.int64), ids.offsets[1:][owners]
        table = np.full((len(places), longest), -1, np.int32)
        for width in range(longest):
            room = places + width < limits[places]
            places = places[room]
            keys, firsts = number_keys(numbers[room] << 32 | ids.values[places + width])
            is_common = np.bincount(keys, minlength=len(firsts)) >= _LEAST_COUNT
            kept = is_common[keys]
            spelled = ids.values[places[firsts[is_common], None] + np.arange(width + 1)].tolist()
            places, numbers = places[kept], (len(texts) + np.cumsum(is_common) - 1)[keys[kept]]
            texts += [" ".join(map(words.__getitem__, ngram)) for ngram in spelled]
            table[places, width] = numbers
        return cls(texts, _distinct(Ragged(table.ravel(), ids.offsets * longest).keep(table.ravel() >= 0)))


def _cover(sentences: Ragged, allowed: Array, rows: Array, wanted: Array, size: int) -> list[int]:
    """Choose n-grams whose sentences are often `wanted`, each judged on the rows that none before it has."""
    rows, chosen = rows.copy(), list[int]()
    hits, counts = (_count(sentences, some, len(allowed)) for some in (rows & wanted, rows))
    for least in _LEAST_SHARES:
        while len(chosen) < size and len(able := np.flatnonzero(allowed & (hits > least * counts))):
            totals = (rows & wanted).sum(dtype=float), rows.sum(dtype=float)
            ratios = log_likelihood_ratio(hits[able], counts[able], *totals)
            if ratios.max() < _LEAST_RATIO:
                break
            chosen.append(int(able[ratios.argmax()]))
            covered = rows & _holding(sentences, chosen[-1:])
            hits -= _count(sentences, covered & wanted, len(allowed))
            counts -= _count(sentences, covered, len(allowed))
            rows &= ~covered
    return chosen


def _with_shares(texts: list[str], reading: Reading, flags: Array) -> Iterator[Cue]:
    """Give each cue the shares of the sentences in which it is found, and not hidden by another."""
    found = find(listed(texts, NEUTRAL), reading)
    modal = columns_of(flags)[found.line]
    for text in dict.fromkeys(texts):
        (spelling,) = find(listed(texts, NEUTRAL), Reading.of(Text.from_lines([text]))).spelling
        if (here := found.spelling == spelling).any():
            shares = zip(MODALITIES.values(), modal[here].mean(axis=0).tolist())
            yield from [Cue(text, flag, round(share, 2)) for flag, share in shares if share >= _NOTABLE] or [
                Cue(text, NEUTRAL)
            ]


def _distinct(rows: Ragged) -> Ragged:
    """The same rows, with each value once."""
    first = np.zeros(len(rows.values), np.bool_)
    first[number_keys(rows.owners.astype(np.int64) << 32 | rows.values)[1]] = True
    return rows.keep(first)


def _count(sentences: Ragged, rows: Array, size: int) -> Array:
    """How many of the marked sentences hold each item."""
    return np.bincount(sentences.take(np.flatnonzero(rows)).values, minlength=size).astype(np.float64)


def _holding(sentences: Ragged, items: list[int]) -> Array:
    """Whether each sentence holds any of some items."""
    places = np.flatnonzero(np.isin(sentences.values, items, kind="sort"))
    return np.diff(np.searchsorted(places, sentences.offsets)) > 0
