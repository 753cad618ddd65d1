"""A log-linear choice among each source word's commonest glosses. A gloss is any run of target words."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Ragged, check_below, kernel, number_keys, offsets_of, prefetch, require
from phraseloom.plugins.features.hashed import (
    CLASSES,
    NEGLIGIBLE,
    Context,
    Learner,
    bounds,
    check_model,
    clue,
    fit,
    nudge,
    place_of,
)

SENSES = 12
"""The most senses of a word."""
RARE = 0
"""The sense that stands for all the glosses that have none of their own."""

_REACH = 8
_FIXED_CLUES = 14
_MOST_CLUES = _FIXED_CLUES + 2 * _REACH
_EMPTY_GROUP, _RARE_GROUP = CLASSES, CLASSES + 1
_SENSE = np.dtype([("gloss", np.uint64), ("prior", np.float32), ("group", np.uint32)])
"""The hash of the gloss, its log probability out of context, and the class of its last word."""


class Chooser(NamedTuple):
    """A trained model."""

    senses: Ragged  # _SENSE for each word of the vocabulary, and then for unknown words
    weights: Array

    @classmethod
    def train(
        cls, sentences: Ragged, glosses: Ragged, classes: tuple[Array, Array], words: int, seed: int
    ) -> Chooser:
        """`glosses` has a row for each word of the sentences. `classes` are both sides' `open_classes`."""
        senses = _list_senses(sentences.values, len(classes[0]), glosses, classes[1])
        truths = Ragged(_senses_of(senses, sentences.values, glosses), sentences.offsets)
        context, room = Context.of(sentences, classes[0]), _Room.empty()

        def learn(learner: Learner, rows: Array) -> None:
            _learn(learner, senses, context, truths, rows, room)

        return cls(senses, fit(learn, sentences.lengths, words, seed, "Learning word senses"))

    def check(self, classes: Array) -> None:
        """Check a saved model, and the source's classes that go with it."""
        check_model(self.weights, classes)
        check_below(self.senses.values["group"], _RARE_GROUP + 1)
        check_below(self.senses.lengths - 1, SENSES)
        require(self.senses.size == len(classes), "its senses and its classes are of different words")

    def senses_of(self, words: Array, glosses: Ragged) -> Array:
        """The sense that each word has with its gloss."""
        return _senses_of(self.senses, words, glosses)

    def scores(self, context: Context) -> Array:
        """float32[words, SENSES, 2]: the log probability of each word's senses, in context and out of it."""
        scores = np.zeros((context.offsets[-1], SENSES, 2), np.float32)
        _predict(self.weights, self.senses, context, _Room.empty(), scores)
        return scores


# Senses


def _list_senses(words: Array, vocabulary: int, glosses: Ragged, target_classes: Array) -> Ragged:
    """A row of `_SENSE` for each word of the vocabulary: `RARE`, and then the commonest first."""
    hashes = glosses.hashes()
    numbers, firsts = number_keys(hashes + words.astype(np.uint64))
    counts = np.bincount(numbers)
    order = np.lexsort((-counts, words[firsts]))
    firsts, counts, owners = firsts[order], counts[order], words[firsts[order]]
    ranks = 1 + np.arange(len(owners)) - np.searchsorted(owners, owners)
    kept = ranks < SENSES
    offsets = offsets_of(1 + np.bincount(owners[kept], minlength=vocabulary))
    totals = np.bincount(owners, counts, vocabulary) + 0.5
    senses = np.zeros(offsets[-1], _SENSE)
    senses["prior"][offsets[:-1]] = np.log((np.bincount(owners, counts * ~kept, vocabulary) + 0.5) / totals)
    senses["group"] = _RARE_GROUP
    places, examples = (offsets[owners] + ranks)[kept], glosses.take(firsts[kept])
    senses["gloss"][places] = hashes[firsts[kept]]
    senses["prior"][places] = np.log(counts / totals[owners])[kept]
    last_classes = np.append(_EMPTY_GROUP, target_classes[examples.values])
    senses["group"][places] = last_classes[examples.offsets[1:] * (examples.lengths > 0)]
    return Ragged(senses, offsets)


def _senses_of(senses: Ragged, words: Array, glosses: Ragged) -> Array:
    found = np.full(len(words), RARE, np.uint8)
    _match(senses, np.minimum(words, np.int32(senses.size - 1)), glosses.hashes(), found)
    return found


@kernel
def _match(senses: Ragged, words: Array, glosses: Array, found: Array) -> None:
    for index, word in enumerate(words):
        own = senses.values[senses.offsets[word] : senses.offsets[word + 1]]
        for sense in range(RARE + 1, len(own)):
            if own[sense].gloss == glosses[index]:
                found[index] = sense
                break


# The model


class _Room(NamedTuple):
    """Each clue has a weight for each sense of this word, and one for each group, which all words share."""

    own: Array  # uint64: the places of the first
    shared: Array  # uint64: the places of the second
    scores: Array  # float32[SENSES]

    @classmethod
    def empty(cls) -> _Room:
        own, shared = np.empty((2, _MOST_CLUES), np.uint64)
        return cls(own, shared, np.empty(SENSES, np.float32))


@kernel(inline=True)
def _gather_clues(context: Context, start: Int, end: Int, i: Int, clues: Array) -> Int:
    w, c = context.words, context.classes
    fixed = (
        clue(0, 0, 0, 0),
        clue(1, w[i - 2], 0, 0),
        clue(2, w[i - 1], 0, 0),
        clue(3, w[i + 1], 0, 0),
        clue(4, w[i + 2], 0, 0),
        clue(5, c[i - 2], 0, 0),
        clue(6, c[i - 1], 0, 0),
        clue(7, c[i + 1], 0, 0),
        clue(8, c[i + 2], 0, 0),
        clue(9, w[i - 2], w[i - 1], 0),
        clue(10, w[i + 1], w[i + 2], 0),
        clue(11, c[i - 2], c[i - 1], 0),
        clue(12, c[i + 1], c[i + 2], 0),
        clue(13, c[i - 1], c[i + 1], 0),
    )
    count = 0
    for hashed in fixed:
        clues[count] = hashed
        count += 1
    for other in range(max(start, i - _REACH), min(end, i + _REACH + 1)):
        if other != i:
            clues[count] = clue(14, w[other], other > i, 0)
            count += 1
    return count


@kernel
def _judge(weights: Array, senses: Array, context: Context, sentence: Int, i: Int, room: _Room) -> Int:
    """Put the log probabilities of a word's senses in `room.scores`, and return the number of clues."""
    start, end = bounds(context, sentence)
    count = _gather_clues(context, start, end, start + i, room.shared)
    word, scores = clue(15, context.words[start + i], 0, 0), room.scores[: len(senses)]
    for index in range(count):
        room.own[index] = place_of(weights, room.shared[index] ^ word)
        room.shared[index] = place_of(weights, room.shared[index])
        prefetch(weights, room.own[index])
        prefetch(weights, room.own[index] + np.uint64(len(senses) - 1))
    for sense in range(len(senses)):
        scores[sense] = senses[sense].prior
    for index in range(count):
        own, shared = weights[room.own[index] :], weights[room.shared[index] :]
        for sense in range(len(senses)):
            scores[sense] += own[sense] + shared[senses[sense].group]
    highest, total = scores[0], np.float32(0)
    for score in scores:
        highest = max(highest, score)
    for score in scores:
        total += np.exp(score - highest)
    normaliser = highest + np.log(total)
    for sense in range(len(senses)):
        scores[sense] -= normaliser
    return count


@kernel(inline=True)
def _senses_at(senses: Ragged, context: Context, sentence: Int, i: Int) -> slice:
    word = context.words[bounds(context, sentence)[0] + i]
    return slice(senses.offsets[word], senses.offsets[word + 1])


@kernel
def _learn(
    learner: Learner, senses: Ragged, context: Context, truths: Ragged, sentences: Array, room: _Room
) -> None:
    for sentence in sentences:
        for i, truth in enumerate(truths.values[truths.offsets[sentence] : truths.offsets[sentence + 1]]):
            own = senses.values[_senses_at(senses, context, sentence, i)]
            count = _judge(learner.weights, own, context, sentence, i, room)
            for sense in range(len(own)):
                gradient = np.float32(sense == truth) - np.exp(room.scores[sense])
                if abs(gradient) > NEGLIGIBLE:
                    for index in range(count):
                        nudge(learner, room.own[index] + np.uint64(sense), gradient)
                        nudge(learner, room.shared[index] + np.uint64(own[sense].group), gradient)


@kernel
def _predict(weights: Array, senses: Ragged, context: Context, room: _Room, scores: Array) -> None:
    for sentence in range(len(context.offsets) - 1):
        words = scores[context.offsets[sentence] : context.offsets[sentence + 1]]
        for i in range(len(words)):
            own = senses.values[_senses_at(senses, context, sentence, i)]
            _judge(weights, own, context, sentence, i, room)
            for sense in range(len(own)):
                words[i, sense, 0], words[i, sense, 1] = room.scores[sense], own[sense].prior
