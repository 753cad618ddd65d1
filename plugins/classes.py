"""Word classes, induced from a text by the exchange algorithm (Kneser and Ney 1993; Och 1999).

Each word in turn moves to the class that most raises the likelihood of a bigram model over classes. With `N`
for counts of classes, that is `sum(N(c, d) log N(c, d)) - 2 sum(N(c) log N(c))` and a constant.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Ragged, Text, kernel, shards

_SETTLED = 0.002
"""The share of the tokens that may still change class in the last sweep."""
_SHARD_STEPS = 5e7
ENOUGH_WORDS = 3_000_000
"""A text with more is sampled, so that memory stays bounded."""
_QUICK_SWEEPS = 4


class _Neighbours(NamedTuple):
    """What follows each word, or what precedes it. The edge of a sentence is one more word."""

    words: Ragged
    counts: Array  # of each of those bigrams
    by_class: Array  # int64[classes + 1]: their sums, for the word that is moving
    bigrams: Array  # int64[class, neighbour's class]


class _Exchange(NamedTuple):
    classes: Array  # int32[words + 1]: the edge keeps the last class to itself
    frequencies: Array  # int64[words + 1]
    repeats: Array  # int64[words + 1]: how often each follows itself
    sizes: Array  # int64[classes + 1]: their tokens
    entropies: Array  # float64: `n log n` for each count `n`
    gains: Array  # float64[classes]


def induce_classes(text: Text, count: int = 50, sweeps: int = 20) -> Array:
    """The int32 class, below `count`, of each word of the vocabulary. Nothing is random."""
    from scipy.sparse import coo_array

    edge = len(text.vocabulary)
    tokens = np.insert(text.ids.values, text.ids.offsets, edge)
    first, second = tokens[:-1], tokens[1:]
    frequencies = np.bincount(first, minlength=edge + 1)
    order = np.argsort(-frequencies[:edge], kind="stable")
    classes = np.full(edge + 1, count, np.int32)
    classes[order] = np.arange(edge).clip(max=count - 1)

    def neighbours(words: Array, others: Array) -> _Neighbours:
        apart = words != others
        ones = np.ones(apart.sum(), np.int64)
        matrix = coo_array((ones, (words[apart], others[apart])), shape=(edge + 1, edge + 1)).tocsr()
        bigrams = np.bincount(classes[words] * (count + 1) + classes[others], minlength=(count + 1) ** 2)
        rows = Ragged(matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))
        return _Neighbours(rows, matrix.data, np.zeros(count + 1, np.int64), bigrams.reshape(count + 1, -1))

    after, before = neighbours(first, second), neighbours(second, first)
    numbers = np.arange(len(tokens) + 1.0)
    exchange = _Exchange(
        classes,
        frequencies,
        np.bincount(first[first == second], minlength=edge + 1),
        after.bigrams.sum(1),
        numbers * np.log(numbers.clip(min=1)),
        np.empty(count),
    )
    parts = shards(count * frequencies[order].clip(1, count), _SHARD_STEPS)
    for _ in range(sweeps):
        moved = sum(_sweep(exchange, after, before, order[part.start : part.stop]) for part in parts)
        if moved <= _SETTLED * len(text.ids.values):
            break
    return classes[:edge]


def even_sample(text: Text, words: int) -> Array | range:
    """Rows spread evenly over a text that hold about some number of words, or all of them."""
    count = len(text) * words // max(len(text.ids.values), 1)
    return range(len(text)) if count >= len(text) else np.arange(count) * len(text) // max(count, 1)


def open_classes(text: Text, count: int) -> Array:
    """A quick `induce_classes`, with one more entry for all unknown words: the class of most rare words.

    Words that a large text's sample lacks count as unknown.
    """
    text = text.take(even_sample(text, ENOUGH_WORDS))
    classes, frequencies = induce_classes(text, count, _QUICK_SWEEPS), text.frequencies()
    rarity = np.bincount(classes, (frequencies > 0) / frequencies.clip(min=1) ** 2, minlength=1)
    rare = np.int32(rarity.argmax())
    return np.append(np.where(frequencies > 0, classes, rare), rare)


def classify(classes: Array, words: Ragged) -> Ragged:
    """Each word's entry in `open_classes`."""
    return Ragged(classes.take(words.values, mode="clip"), words.offsets)


@kernel
def _sweep(exchange: _Exchange, after: _Neighbours, before: _Neighbours, words: Array) -> int:
    """Give each word its best class, and return how many tokens moved."""
    classes, frequencies, repeats, sizes, entropies, gains = exchange
    moved = 0
    best: Int
    for word in words:
        _sum_by_class(after, classes, word)
        _sum_by_class(before, classes, word)
        best = old = np.int64(classes[word])
        _add(exchange, after, before, word, old, np.int64(-1))
        for new in range(len(gains)):
            inside, right, left = after.bigrams[new, new], after.by_class[new], before.by_class[new]
            # `_add_gains` takes the two sides apart, which is wrong where they fall in the same cell.
            gains[new] = entropies[inside + right + left + repeats[word]] + entropies[inside]
            gains[new] -= entropies[inside + right] + entropies[inside + left]
            gains[new] -= 2 * (entropies[sizes[new] + frequencies[word]] - entropies[sizes[new]])
        _add_gains(after.by_class, before.bigrams, entropies, gains)
        _add_gains(before.by_class, after.bigrams, entropies, gains)
        for new in range(len(gains)):
            if gains[new] > gains[best] + 1e-6:
                best = new
        _add(exchange, after, before, word, best, np.int64(1))
        classes[word] = best
        moved += frequencies[word] * (best != old)
    return moved


@kernel
def _sum_by_class(side: _Neighbours, classes: Array, word: Int) -> None:
    for other in range(len(side.by_class)):
        side.by_class[other] = 0
    for place in range(side.words.offsets[word], side.words.offsets[word + 1]):
        side.by_class[classes[side.words.values[place]]] += side.counts[place]


@kernel
def _add(exchange: _Exchange, after: _Neighbours, before: _Neighbours, word: Int, to: Int, sign: Int) -> None:
    """Add a word's counts to a class, or take them away."""
    exchange.sizes[to] += sign * exchange.frequencies[word]
    for other in range(len(exchange.sizes)):
        right = sign * (after.by_class[other] + exchange.repeats[word] * (other == to))
        left = sign * before.by_class[other]
        after.bigrams[to, other] += right
        before.bigrams[other, to] += right
        after.bigrams[other, to] += left
        before.bigrams[to, other] += left


@kernel
def _add_gains(by_class: Array, bigrams: Array, entropies: Array, gains: Array) -> None:
    """What a word's neighbours on one side add to each class. `bigrams` is by the neighbour's class."""
    for other in range(len(by_class)):
        if by_class[other]:
            for new in range(len(gains)):
                known = bigrams[other, new]
                gains[new] += entropies[np.uint64(known + by_class[other])] - entropies[np.uint64(known)]
