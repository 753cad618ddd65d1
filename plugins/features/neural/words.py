"""Predicting a word of a large vocabulary without scoring them all.

The softmax's denominator is estimated. The answer and its likeliest rivals, which are the source word's
commonest translations, count exactly. A sample that the whole batch shares stands for all other words.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phraseloom.api import Array, kernel
from phraseloom.plugins.features.neural.softmax import ABSENT, softmax_loss
from phraseloom.plugins.features.neural.tape import Node, Tape

if TYPE_CHECKING:
    from numpy.random import Generator

_RIVALS, _SAMPLE = 8, 96


class Choices(NamedTuple):
    """What the answers of one head are set against."""

    prior: Array  # float32[target words]: the log of each one's share of the answers, added to its score
    rivals: Array  # int32[source words, _RIVALS]; a short row repeats word 0
    chances: Array  # float64[target words]: that each is in a sample
    ladder: Array  # their running sum

    @classmethod
    def of(cls, cues: Array, answers: Array, sources: int, targets: int) -> Choices:
        counts = np.bincount(answers, minlength=targets) + 0.5
        pairs, together = np.unique(cues.astype(np.int64) * targets + answers, return_counts=True)
        cue, answer = np.divmod(pairs[np.lexsort((-together, pairs // targets))], targets)
        rank = np.arange(len(cue)) - np.searchsorted(cue, cue)
        rivals = np.zeros((sources, _RIVALS), np.int32)
        rivals[cue[rank < _RIVALS], rank[rank < _RIVALS]] = answer[rank < _RIVALS]
        chances = np.minimum(_SAMPLE * counts**0.75 / (counts**0.75).sum(), 1)
        return cls(np.log(counts / counts.sum()).astype(np.float32), rivals, chances, chances.cumsum())

    def sample(self, random: Generator) -> Array:
        """Distinct words, each drawn with its chance."""
        return np.unique(np.searchsorted(self.ladder, np.arange(random.random(), self.ladder[-1])))


def word_loss(
    tape: Tape, hidden: Node, table: str, choices: Choices, cues: Array, answers: Array, random: Generator
) -> float:
    """The loss of predicting each answer from a row of `hidden`, given a source word as the cue."""
    shared, own = choices.sample(random), np.column_stack([answers, choices.rivals[cues]])
    outputs, places = tape.rows(table, np.concatenate([shared, own.ravel()]))
    places, sampled = places[len(shared) :].reshape(own.shape), outputs.value[: len(shared)]
    scores = np.empty((own.shape[1] + len(shared), len(own)), hidden.value.dtype)
    of_own, of_shared = scores[: own.shape[1]], scores[own.shape[1] :]
    np.matmul(sampled, hidden.value.T, out=of_shared)
    of_shared += (choices.prior[shared] - np.log(choices.chances[shared], dtype=np.float32))[:, None]
    of_own[:] = choices.prior[own.T]
    _score_own(hidden.value, outputs.value, places, scores)

    loss = softmax_loss(scores, np.zeros(len(own), np.int64))
    hidden.receive(of_shared.T @ sampled)
    np.matmul(of_shared, hidden.value, out=outputs.gradient[: len(shared)])
    _own_back(hidden.value, outputs.value, places, of_own, (hidden.gradient, outputs.gradient))
    return loss


@kernel(fastmath=True)
def _score_own(hidden: Array, outputs: Array, places: Array, scores: Array) -> None:
    """Score each example's own candidates, and strike out every repeat of one."""
    width = places.shape[1]
    for example in range(len(places)):
        for rank in range(width):
            place, total = places[example, rank], np.float32(0)
            state, output = hidden[example], outputs[place]
            for unit in range(len(state)):
                total += state[unit] * output[unit]
            for earlier in range(rank):
                total = ABSENT if places[example, earlier] == place else total
            scores[rank, example] += total
            if width + place < len(scores):
                scores[width + place, example] = ABSENT


@kernel(fastmath=True)
def _own_back(
    hidden: Array, outputs: Array, places: Array, wishes: Array, gradients: tuple[Array, Array]
) -> None:
    for example in range(len(places)):
        state, of_state = hidden[example], gradients[0][example]
        for rank in range(places.shape[1]):
            wish, place = wishes[rank, example], places[example, rank]
            output, of_output = outputs[place], gradients[1][place]
            for unit in range(len(state)):
                of_state[unit] += wish * output[unit]
                of_output[unit] += wish * state[unit]
