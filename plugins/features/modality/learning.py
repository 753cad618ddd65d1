"""Learning cues from sentences whose flags are known."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phraseloom.api import Array, Corpus, Ragged, Text, number_keys
from phraseloom.plugins.association import log_likelihood_ratio
from phraseloom.plugins.features.modality.cues import MODALITIES, PRIOR, Cue, Cues, Reading, spelling_of

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_MOST_WORDS = 2_000_000
_LEAST_COUNT = 3
_RIDGE = 1.0
_ITERATIONS = 10
_TRIED = 200
_LEAST_GAIN = 3.0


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


def weigh_ngrams(reading: Reading, flags: Array, order: int, size: int) -> Cues:
    """For each modality, the n-grams that tell most for or against it, with their weights, the highest first.

    The weights are those of a logistic regression, so each n-gram is judged beside the others: ません か gets
    a weight against negation, which cancels that of ません.
    """
    from scipy.sparse import csr_array

    texts, sentences = _ngrams(reading.words, order)
    present = csr_array((np.ones(len(sentences.values)), *sentences), shape=(len(flags), len(texts))).tocsc()
    cues = []
    for flag in MODALITIES.values():
        modal, chosen, weights = flags & flag > 0, list[int](), np.zeros(0)
        while modal.any() and len(chosen) < size:
            wanted = min(size - len(chosen), max(len(chosen) // 4, 3))
            if not (added := _additions(present, modal, chosen, weights, wanted)):
                break
            chosen += added
            weights = _regress(present[:, chosen], modal, np.append(weights, [*added.values()]))
        ranked = sorted(zip(weights.round(1).tolist(), chosen), key=lambda cue: -cue[0])
        cues += [Cue(texts[ngram], flag, weight) for weight, ngram in ranked if weight]
    return tuple(cues)


def _additions(
    present: csc_array, modal: Array, chosen: list[int], weights: Array, most: int
) -> dict[int, float]:
    """More n-grams, with first weights. Each is judged on what those before it leave unexplained."""
    odds = PRIOR + present[:, chosen] @ weights
    chances = _chances(odds)
    promises = (present.T @ (modal - chances)) ** 2 / (present.T @ (chances * (1 - chances)) + _RIDGE)
    promises[chosen] = 0
    added: dict[int, float] = {}
    for ngram in np.argsort(-promises, kind="stable")[: min(_TRIED, len(promises) - len(chosen))].tolist():
        rows = present.indices[present.indptr[ngram] : present.indptr[ngram + 1]]
        weight, gain = _best_weight(odds[rows], modal[rows])
        # An n-gram that falls far short of its promise overlaps one that was just added.
        if promises[ngram] and gain > max(_LEAST_GAIN, promises[ngram] / 8 if added else 0):
            added[ngram] = weight
            odds[rows] += weight
            if len(added) == most:
                break
    return added


def _best_weight(odds: Array, modal: Array) -> tuple[float, float]:
    """What to add to some log odds, by Newton's method, and the log-likelihood ratio that it gains."""
    weight = 0.0
    for _ in range(4):
        chances = _chances(odds + weight)
        step = ((modal - chances).sum() - _RIDGE * weight) / ((chances * (1 - chances)).sum() + _RIDGE)
        weight += min(max(step, -2), 2)
    return weight, _loss(odds, modal, 0.0) - _loss(odds + weight, modal, weight)


def _regress(present: csc_array, modal: Array, weights: Array) -> Array:
    """Better weights for predicting `modal` from the n-grams that are present."""
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        odds = PRIOR + present @ weights
        return _loss(odds, modal, weights), present.T @ (_chances(odds) - modal) + _RIDGE * weights

    return np.asarray(
        minimize(loss, weights, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
    )


def _loss(odds: Array, modal: Array, weights: Array | float) -> float:
    return float(np.logaddexp(0, odds).sum() - odds[modal].sum() + _RIDGE * np.square(weights).sum() / 2)


def _chances(odds: Array) -> Array:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


def _ngrams(text: Text, order: int) -> tuple[list[str], Ragged]:
    """The n-grams that aren't rare, and those of each sentence. N-grams that are spelt alike count as one."""
    ids, texts = text.ids, list[str]()
    places, limits = np.arange(len(ids.values)), ids.offsets[1:][ids.owners]
    numbers, table = np.zeros(len(places), np.int64), np.full((len(places), order), -1, np.int32)
    for width in range(order):
        room = places + width < limits[places]
        places = places[room]
        keys, firsts = number_keys(numbers[room] << 32 | ids.values[places + width])
        is_common = np.bincount(keys, minlength=len(firsts)) >= _LEAST_COUNT
        starts = places[firsts[is_common]]
        places, numbers = (
            places[is_common[keys]],
            (len(texts) + np.cumsum(is_common) - 1)[keys[is_common[keys]]],
        )
        table[places, width] = numbers
        texts += Text(ids.slices(starts, np.full(len(starts), width + 1)), text.vocabulary).lines()
    spellings = Text.from_sentences([spelling_of(ngram.split())] for ngram in texts).ids.values
    found = Ragged(table.ravel(), ids.offsets * order).keep(table.ravel() >= 0)
    _, firsts = np.unique(spellings, return_index=True)
    return [texts[first] for first in firsts], _distinct(Ragged(spellings[found.values], found.offsets))


def _distinct(rows: Ragged) -> Ragged:
    """The same rows, with each value once."""
    first = np.zeros(len(rows.values), np.bool_)
    first[number_keys(rows.owners.astype(np.int64) << 32 | rows.values)[1]] = True
    return rows.keep(first)


def _count(sentences: Ragged, rows: Array, size: int) -> Array:
    """How many of the marked sentences hold each item."""
    return np.bincount(sentences.take(np.flatnonzero(rows)).values, minlength=size).astype(np.float64)
