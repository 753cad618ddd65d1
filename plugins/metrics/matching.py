"""What metrics share: comparing texts with different vocabularies, and counting shared n-grams."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phraseloom.api import EMPTY_HASH, Array, Int, Ragged, Record, Text, extend_hash, kernel

_NGRAM = np.dtype(
    [
        ("key", np.int64),  # the slot of all but its last word, and that word; 0 in a free slot
        ("allowed", np.int32),  # the most times that any one reference has it
        ("count", np.int32),  # how often `reader` has had it so far
        ("reader", np.int64),  # the last line that had it
    ],
    align=True,
)


def numbered_like(outputs: Text, reference: Text) -> Ragged:
    """A reference in the outputs' word numbers. Words that no output can have are all -1."""
    numbers = outputs.vocabulary.find(reference.vocabulary.words)
    return Ragged(numbers[reference.ids.values], reference.ids.offsets)


def ngram_counts(lengths: Array, order: int) -> Array:
    """How many n-grams lines of these lengths have: a column for each n from 1 to `order`."""
    return np.maximum(lengths[:, None] - np.arange(order), 0)


def ngram_matches(outputs: Ragged, sentences: Array, references: Sequence[Ragged], order: int) -> Array:
    """How many n-grams of each output a reference has: a column for each n from 1 to `order`.

    An n-gram counts no more often than it occurs in one reference.
    """
    # With each sentence's references side by side, they are one run of rows.
    rows = np.arange(len(references) * references[0].size).reshape(len(references), -1)
    grouped = Ragged.concatenate(references).take(rows.T.ravel())
    words = np.diff(grouped.offsets[:: len(references)])
    sizes = 1 << np.frexp(3 * order * words)[1].astype(np.int64)[sentences]  # powers of 2, by output
    table = np.empty(sizes.max(initial=1), _NGRAM)
    matches = np.zeros((outputs.size, order), np.int32)
    _match(outputs, sentences.astype(np.int64), grouped, len(references), sizes, table, matches)
    return matches


@kernel
def _match(
    outputs: Ragged,
    sentences: Array,
    references: Ragged,
    each: int,
    sizes: Array,
    table: Array,
    matches: Array,
) -> None:
    """Hold one sentence's references at a time, as a trie in a hash table that fits the nearest cache."""
    order = matches.shape[1]
    for output, sentence in enumerate(sentences):
        trie = table[: sizes[output]]
        if output == 0 or sentence != sentences[output - 1]:
            for ngram in trie:
                ngram.key = 0
            for row in range(sentence * each, (sentence + 1) * each):
                words = references.values[references.offsets[row] : references.offsets[row + 1]]
                _insert(trie, words, -1 - row, order)
        words = outputs.values[outputs.offsets[output] : outputs.offsets[output + 1]]
        for start in range(len(words)):
            slot = np.int64(-1)
            for n in range(min(order, len(words) - start)):
                slot = _find(trie, _key(slot, words[np.uint64(start + n)]))
                ngram = trie[np.uint64(slot)]
                if ngram.key == 0:
                    break
                ngram.count = 1 + ngram.count * (ngram.reader == output)
                ngram.reader = output
                matches[output, n] += ngram.count <= ngram.allowed


@kernel
def _insert(trie: Array, words: Array, reader: Int, order: int) -> None:
    for start in range(len(words)):
        slot = np.int64(-1)
        for place in range(start, min(start + order, len(words))):
            key = _key(slot, words[place])
            slot = _find(trie, key)
            ngram: Record = trie[slot]
            if ngram.key == 0:
                ngram.key, ngram.allowed, ngram.count = key, 0, 0
            ngram.count = 1 + ngram.count * (ngram.reader == reader)
            ngram.reader = reader
            ngram.allowed = max(ngram.allowed, ngram.count)


@kernel(inline=True)
def _key(prefix: Int, word: Int) -> Int:
    return ((prefix + 2) << 32) + word


@kernel(inline=True)
def _find(trie: Array, key: Int) -> Int:
    """The slot that holds a key, or the free one where it belongs."""
    mask = np.uint64(len(trie) - 1)
    slot = extend_hash(EMPTY_HASH, key) & mask
    while trie[slot].key != key and trie[slot].key != 0:
        slot = (slot + np.uint64(1)) & mask
    return np.int64(slot)
