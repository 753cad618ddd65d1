"""The training loop, which gives the same bytes for any number of workers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phraseloom.api import Array, Workers, kernel, shards
from phraseloom.plugins.features.neural.examples import Examples
from phraseloom.plugins.features.neural.network import Outputs, loss
from phraseloom.plugins.features.neural.tape import Dropout, Leaf, Tape

if TYPE_CHECKING:
    from numpy.random import Generator

_LANES = 2
"""Batches that are differentiated side by side, and then applied one after the other."""
_BATCH = 800
"""Words in a batch, counting both sides."""
_RATES = {"source": 0.05, "target": 0.05, "joint": 0.016, "lexical": 0.016}
_RATE = 0.008
"""The highest learning rate of the parameters that `_RATES` doesn't name."""
_WARM_UP = 0.03
"""The share of the steps over which the rates rise."""
_DECAY = 0.05
"""What a row shrinks by in each update, relative to the rate."""
_FIRST, _SECOND = np.float32(0.2), np.float32(0.01)
"""The newest gradient's share in the first and the second moment."""
_DROPOUT, _MOST_DROPOUT = 0.015, 0.25
"""What each pass after the first adds to the share of units that are dropped. On one pass it only harms."""


class _Moments(NamedTuple):
    """A parameter, with what Adam keeps of its gradients. A row moves only in batches that use it."""

    values: Array
    first: Array
    second: Array  # float32[rows, 2]: the running mean of a row's squares, and that of 1

    @classmethod
    def of(cls, values: Array) -> _Moments:
        return cls(values, np.zeros_like(values), np.zeros((len(values), 2), np.float32))


def fit(
    parameters: dict[str, Array],
    examples: Examples,
    outputs: Outputs,
    passes: float,
    random: Generator,
    workers: Workers,
) -> None:
    """Train the parameters in place, with a learning rate that falls to 0."""
    from threadpoolctl import threadpool_limits

    moments = {name: _Moments.of(values) for name, values in parameters.items()}
    dropout = min(_DROPOUT * (passes - 1), _MOST_DROPOUT)
    pool = (random.random(1 << 20) >= dropout) / np.float32(1 - dropout)
    sizes = examples.source.lengths + examples.target.lengths
    steps, batches = ceil(passes * sizes.sum() / _BATCH / _LANES), _batches(sizes, random)

    def differentiate(batch: tuple[Array, Generator]) -> list[Leaf]:
        rows, own = batch
        tape = Tape(parameters, Dropout(pool, own))
        loss(tape, examples.take(rows), outputs, own)
        return tape.backward()

    def advance(step: int) -> None:
        pace = min((step + 1) / (_WARM_UP * steps + 1), 1) * (1 - step / steps)
        for leaves in list(workers.map(differentiate, list(islice(batches, _LANES)))):
            for name, rows, node in leaves:
                _update(moments[name], rows, node.gradient, pace * _RATES.get(name, _RATE))

    with threadpool_limits(1, "blas"):
        Workers(1).run(advance, range(steps), "Training the network")


def _batches(sizes: Array, random: Generator) -> Iterator[tuple[Array, Generator]]:
    """Rows of the corpus, without end. Each batch has random numbers of its own."""
    while True:
        order = random.permutation(len(sizes))
        for rows in shards(sizes[order], _BATCH):
            yield order[rows.start : rows.stop], random.spawn(1)[0]


@kernel(fastmath=True)
def _update(moments: _Moments, rows: Array, gradients: Array, rate: float) -> None:
    for index in range(len(rows)):
        row, gradient, square = rows[index], gradients[index], np.float32(0)
        values, first, second = moments.values[row], moments.first[row], moments.second[row]
        for unit in range(len(gradient)):
            square += gradient[unit] * gradient[unit]
        second[0] += _SECOND * (square / len(gradient) - second[0])
        second[1] += _SECOND * (1 - second[1])
        step, kept = np.float32(rate / (np.sqrt(second[0] / second[1]) + 1e-4)), np.float32(1 - rate * _DECAY)
        for unit in range(len(gradient)):
            # The tiny term keeps the moment of a unit that has died from sinking into denormal numbers.
            first[unit] += _FIRST * (gradient[unit] - first[unit]) + np.float32(1e-20)
            values[unit] = kept * values[unit] - step * first[unit]
