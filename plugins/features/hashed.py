"""Log-linear models of what happens to a source word, given the words around it.

A clue, such as "the next word is w", has no entry of its own: its hash is its place in one table of weights.
Training is stochastic gradient ascent with AdaGrad's step sizes (Duchi, Hazan and Singer 2011). It runs in
one thread, so the weights depend only on the seed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Float, Int, Ragged, Workers, kernel, require, shards

CLASSES = 50
"""How many word classes the clues use."""
LANES = 64
"""A clue may use this many weights in a row, from its place on."""

NEGLIGIBLE = 0.02
"""A gradient that isn't worth a step."""

_MARGIN = 2
_EDGE = -1
_PLACES_PER_WORD = 5
_FEWEST_PLACES, _MOST_PLACES = 1 << 16, 1 << 24
_MOST_PASSES = 2
_DAMPING = 2
_WORDS_PER_SHARD = 50_000
_RATE = np.float32(0.1)
_ODD = tuple(map(np.uint64, (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xA0761D6478BD642F)))


class Context(NamedTuple):
    """Sentences with two edge marks on each side, so that a word's neighbours need no test."""

    words: Array  # int32
    classes: Array  # int32
    offsets: Array  # of the sentences without their margins

    @classmethod
    def of(cls, sentences: Ragged, classes: Array) -> Context:
        """`classes` is from `open_classes`. All unknown words become one, however a batch numbers them."""
        words = np.minimum(sentences.values, np.int32(len(classes) - 1))
        edges = np.repeat(sentences.offsets, _MARGIN)
        return cls(np.insert(words, edges, _EDGE), np.insert(classes[words], edges, _EDGE), sentences.offsets)


@kernel(inline=True)
def bounds(context: Context, sentence: Int) -> tuple[Int, Int]:
    """Where a sentence's words start and end in `words` and `classes`."""
    shift = _MARGIN * (sentence + 1)
    return context.offsets[sentence] + shift, context.offsets[sentence + 1] + shift


@kernel(inline=True)
def clue(kind: Int, first: Int, second: Int, third: Int) -> Int:
    """The 32-bit hash of a kind of clue and its three values. Saved models depend on it."""
    mixed = np.uint64(first) * _ODD[0] + np.uint64(second) * _ODD[1] + np.uint64(third) * _ODD[2]
    mixed += np.uint64(kind) * _ODD[3]
    return ((mixed ^ (mixed >> np.uint64(32))) * _ODD[0]) >> np.uint64(32)


@kernel(inline=True)
def place_of(weights: Array, hashed: Int) -> Int:
    """The uint64 place of a clue's first weight."""
    return (np.uint64(hashed) * np.uint64(len(weights) - LANES)) >> np.uint64(32)


def check_model(weights: Array, classes: Array) -> None:
    """Check that every clue has a place in saved weights, and every word a class."""
    require(weights.ndim == 1 and len(weights) > LANES, "it has too few weights")
    require(classes.ndim == 1 and len(classes), "it has no word classes")


class Learner(NamedTuple):
    weights: Array  # float32
    squares: Array  # float32: `_DAMPING` plus the sum of each weight's squared gradients


@kernel(inline=True)
def nudge(learner: Learner, place: Int, gradient: Float) -> None:
    """Move one weight along its float32 gradient."""
    learner.squares[place] += gradient * gradient
    learner.weights[place] += _RATE * gradient / np.sqrt(learner.squares[place])


def fit(learn: Callable[[Learner, Array], None], lengths: Array, words: int, seed: int, label: str) -> Array:
    """The weights that `learn(learner, sentences)` finds in about `words` words of some sentences."""
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(len(lengths)) for _ in range(_MOST_PASSES)])
    order = order[: np.searchsorted(np.cumsum(lengths[order]), words) + 1]
    size = LANES + np.clip(_PLACES_PER_WORD * min(lengths.sum(), words), _FEWEST_PLACES, _MOST_PLACES)
    learner = Learner(np.zeros(size, np.float32), np.full(size, _DAMPING, np.float32))
    parts = [order[part.start : part.stop] for part in shards(lengths[order], _WORDS_PER_SHARD)]
    Workers(1).run(lambda sentences: learn(learner, sentences), parts, label)
    return learner.weights
