"""The network: one encoder of the source sentence, and the four heads that read it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phraseloom.api import Array, Ragged
from phraseloom.plugins.features.neural.examples import NOTHING, RARE, START, Examples
from phraseloom.plugins.features.neural.order import BAND, Origins, judge, jump_loss, precedence_loss
from phraseloom.plugins.features.neural.recurrence import initial_bias, recur
from phraseloom.plugins.features.neural.tape import Node, Tape
from phraseloom.plugins.features.neural.words import Choices, word_loss

if TYPE_CHECKING:
    from numpy.random import Generator

HISTORY = 3
"""The target words that the joint and jump heads see."""
TABLES = "source", "target", "joint", "lexical"
"""The parameters that have a row for each word."""
_HIDDEN = 0.03
"""The share of the source words that training shows as `RARE`."""
_CUT = 0.05
"""The share of the histories that training cuts to each shorter length, as they are before the search."""


def initial_parameters(sources: int, targets: int, width: int, random: Generator) -> dict[str, Array]:
    """Random parameters for vocabularies of these sizes. Every layer is a multiple of `width`."""

    def table(rows: int, units: int, spread: float) -> Array:
        return spread * random.standard_normal((rows, units), np.float32)

    def layer(inputs: int, units: int) -> Array:
        return np.pad(table(inputs, units, inputs**-0.5), ((0, 1), (0, 0)))

    def pairs(head: str, units: int) -> dict[str, Array]:
        return {
            f"{head}-origin": layer(encoded, units),
            f"{head}-goal": layer(encoded, units),
            f"{head}-distance": table(BAND, units, 0.3),
            f"{head}-output": table(1, units, 0.1),
        }

    encoded, embedded, joint, lexical, jump = 3 * width, 2 * width, 6 * width, 3 * width, 2 * width
    encoder = layer(3 * encoded, 2 * encoded)
    encoder[-1] = initial_bias(encoded)
    return {
        "source": table(sources, encoded, 0.3),
        "encoder": encoder,
        "target": table(targets, embedded, 0.3),
        "joint-history": layer(HISTORY * embedded, joint),
        "joint-anchor": layer(encoded, joint),
        "joint": table(targets, joint, 0.02),
        "lexical-word": layer(encoded, lexical),
        "lexical": table(targets, lexical, 0.02),
        "jump-history": layer(HISTORY * embedded, jump),
        **pairs("jump", jump),
        **pairs("precedence", width),
    }


def encode(tape: Tape, source: Ragged) -> Node:
    """A vector for each word of framed sentences, which has seen the whole sentence."""
    embedded = tape.drop(tape.gather(*tape.rows("source", source.values[:, None])))
    window = np.arange(len(source.values))[:, None] + np.arange(-1, 2)
    window[source.offsets[:-1], 0] = window[source.offsets[1:] - 1, 2] = -1
    context = recur(tape, tape.linear(tape.gather(embedded, window), "encoder"), source.offsets)
    return tape.add(embedded, tape.drop(context))


def senses(tape: Tape, encoded: Node) -> Node:
    """The lexical head's hidden layer, for each source word."""
    return tape.rectify(tape.linear(encoded, "lexical-word"))


def precedences(tape: Tape, encoded: Node, source: Ragged) -> Node:
    """The precedence head's band, with every source word as an origin."""
    origins = Origins.at(np.arange(len(source.values)), source)
    return judge(tape, "precedence", origins, tape.linear(encoded, "precedence-origin"), encoded)


class Outputs(NamedTuple):
    """The choices of the two heads that predict words."""

    joint: Choices
    lexical: Choices

    @classmethod
    def of(cls, examples: Examples, sources: int, targets: int) -> Outputs:
        source, target = examples.source, examples.target
        cues = source.values[source.offsets[target.owners] + examples.anchors[:, 0]]
        return cls(
            Choices.of(cues, target.values, sources, targets),
            Choices.of(source.values, examples.translations, sources, targets),
        )


def loss(tape: Tape, examples: Examples, outputs: Outputs, random: Generator) -> float:
    """The sum of the heads' losses on a batch, whose gradient `tape.backward` then gives."""
    source, target = examples.source, examples.target
    hidden = (random.random(len(source.values)) < _HIDDEN) & (source.values > NOTHING)
    encoded = encode(tape, Ragged(np.where(hidden, RARE, source.values), source.offsets))

    # An unlinked word may end one phrase or start the next, so it is shown both ways.
    owners, places = target.owners, np.flatnonzero(target.values != START)
    sides = random.integers(2, size=target.size)[owners]
    anchors = source.offsets[owners] + examples.anchors[np.arange(len(owners)), sides]
    here, last, ago = anchors[places], anchors[places - 1], np.arange(1, HISTORY + 1)
    words = target.values[np.maximum(places[:, None] - ago, target.offsets[owners[places], None])]
    words[random.random((len(places), 1)) < _CUT * ago] = NOTHING
    history = tape.drop(tape.gather(*tape.rows("target", words)))

    def layer(head: str, side: str, at: Array) -> Node:
        of_source = tape.linear(tape.gather(encoded, at[:, None]), f"{head}-{side}")
        return tape.add(tape.linear(history, f"{head}-history"), of_source)

    state = tape.drop(tape.rectify(layer("joint", "anchor", here)))
    jumps = judge(tape, "jump", Origins.at(last, source), layer("jump", "origin", last), encoded)
    lexical = senses(tape, encoded)
    return (
        word_loss(tape, state, "joint", outputs.joint, source.values[here], target.values[places], random)
        + word_loss(tape, lexical, "lexical", outputs.lexical, source.values, examples.translations, random)
        + jump_loss(jumps, here - last)
        + precedence_loss(precedences(tape, encoded, source), examples.partners)
    )
