"""The heads that judge pairs of source words: where to go next, and which of two is translated first.

Scores come as a band, with a column for each origin: `band[REACH + distance]` is about the word that far
after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Ragged, kernel
from phraseloom.plugins.features.neural.softmax import ABSENT, FAINTEST, softmax_loss
from phraseloom.plugins.features.neural.tape import Node, Tape

REACH = 20
BAND = 2 * REACH + 1
_PRECEDENCE = 0.3
"""What a pair of words counts for in the loss, beside a jump."""


class Origins(NamedTuple):
    """Places among all the source words, each with the half-open run of its sentence that is in reach."""

    places: Array
    starts: Array
    ends: Array

    @classmethod
    def at(cls, places: Array, source: Ragged) -> Origins:
        sentences = source.owners[places]
        starts, ends = source.offsets[sentences], source.offsets[sentences + 1]
        return cls(places, np.maximum(starts, places - REACH), np.minimum(ends, places + REACH + 1))


class _Layer(NamedTuple):
    """A pair's hidden layer is the rectified sum of a row from each of the first three. Or the gradients."""

    origins: Array
    goals: Array  # for each source word
    distances: Array  # for each row of a band
    output: Array  # one row


def judge(tape: Tape, head: str, origins: Origins, leaving: Node, encoded: Node) -> Node:
    """A head's band. `leaving` has what each origin adds to the hidden layer."""
    goals = tape.linear(encoded, f"{head}-goal")
    nodes = leaving, goals, tape.parameter(f"{head}-distance"), tape.parameter(f"{head}-output")
    layer = _Layer(*(node.value for node in nodes))
    band = Node(np.full((BAND, len(origins.places)), ABSENT))
    _judge(layer, origins, band.value)
    tape.record(lambda: _judge_back(layer, origins, band.gradient, _Layer(*(n.gradient for n in nodes))))
    return band


def jump_loss(band: Node, distances: Array) -> float:
    """The loss of going so far from each origin. A jump that is out of reach counts as the longest."""
    band.receive(band.value.copy())
    return softmax_loss(band.gradient, REACH + distances.clip(-REACH, REACH))


def precedence_loss(band: Node, partners: Array) -> float:
    """The loss of a band of every word's log-odds that both words are linked, and that it comes first."""
    others = np.lib.stride_tricks.sliding_window_view(np.pad(partners, REACH), len(partners))
    precedes = (partners > 0) & (partners < others) & (band.value != ABSENT)
    chances = _sigmoid(band.value)
    band.receive(_PRECEDENCE * (chances - precedes))
    return -_PRECEDENCE * float(np.log(np.where(precedes, chances, 1 + 1e-7 - chances)).sum(dtype=np.float64))


def regrets(band: Array) -> Array:
    """For each word, a row of what it costs to translate it before each of those in reach.

    The likelier order is free, so what is still to come needs no estimate. The other costs its log-odds,
    times the chance that the two words have an order at all.
    """
    before = _sigmoid(band)
    cells = np.arange(BAND)[:, None]
    padded = np.pad(before, ((0, 0), (REACH, REACH)), constant_values=1)
    after = padded[cells[::-1], cells + np.arange(band.shape[1])]
    return np.ascontiguousarray(((before + after) * np.minimum(np.log(before / after), 0)).T)


def _sigmoid(scores: Array) -> Array:
    chances: Array = 1 / (1 + np.exp(-scores.clip(FAINTEST, -FAINTEST)))
    return chances


@kernel(fastmath=True)
def _judge(layer: _Layer, origins: Origins, band: Array) -> None:
    output, zero = layer.output[0], np.float32(0)
    for index in range(len(origins.places)):
        for place in range(origins.starts[index], origins.ends[index]):
            cell, total = REACH + place - origins.places[index], zero
            origin, goal, distance = layer.origins[index], layer.goals[place], layer.distances[cell]
            for unit in range(len(output)):
                active = origin[unit] + goal[unit] + distance[unit]
                total += (active if active > zero else zero) * output[unit]
            band[cell, index] = total


@kernel(fastmath=True)
def _judge_back(layer: _Layer, origins: Origins, wishes: Array, gradient: _Layer) -> None:
    output, of_output, zero = layer.output[0], gradient.output[0], np.float32(0)
    for index in range(len(origins.places)):
        origin, of_origin = layer.origins[index], gradient.origins[index]
        for place in range(origins.starts[index], origins.ends[index]):
            cell = REACH + place - origins.places[index]
            wish, goal, distance = wishes[cell, index], layer.goals[place], layer.distances[cell]
            of_goal, of_distance = gradient.goals[place], gradient.distances[cell]
            for unit in range(len(output)):
                active = origin[unit] + goal[unit] + distance[unit]
                passed = wish if active > zero else zero
                of_output[unit] += passed * active
                passed *= output[unit]
                of_origin[unit] += passed
                of_goal[unit] += passed
                of_distance[unit] += passed
