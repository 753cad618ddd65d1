"""A quasi-recurrent layer (Bradbury et al. 2017), whose gates come from one product for all the words."""

import numpy as np

from phraseloom.api import Array, Float, kernel
from phraseloom.plugins.features.neural.tape import Node, Tape

_HALF, _ONE = np.float32(0.5), np.float32(1)


def initial_bias(units: int) -> Array:
    """For the inputs of so many means. Their gates start with memories from one word to a few dozen."""
    return np.tile(np.append(np.zeros(units // 2), np.linspace(-1, 3, units // 2)), 2)


def recur(tape: Tape, node: Node, offsets: Array) -> Node:
    """Gated running means along each sentence, one from each end.

    The four quarters of a row are the forward values and gates, and then the backward ones.
    """
    count, width = len(node.value), node.value.shape[1] // 4
    squashed = np.empty_like(node.value)
    _squash(node.value.ravel(), squashed.ravel())
    inputs, means = squashed.reshape(count, 2, 2, width), np.empty((count, 2, width), squashed.dtype)
    _recur(inputs, offsets, means)
    result = Node(means.reshape(count, 2 * width))

    def backward() -> None:
        gradient = np.empty_like(inputs)
        _recur_back(inputs, offsets, means, result.gradient.reshape(means.shape), gradient)
        _squash_back(squashed.ravel(), gradient.ravel())
        node.receive(gradient.reshape(squashed.shape))

    tape.record(backward)
    return result


@kernel
def _squash(values: Array, squashed: Array) -> None:
    """Like tanh, but it vectorises."""
    for index in range(len(values)):
        squashed[index] = values[index] / np.sqrt(_ONE + values[index] * values[index])


@kernel
def _squash_back(squashed: Array, gradient: Array) -> None:
    for index in range(len(squashed)):
        slack = max(_ONE - squashed[index] * squashed[index], np.float32(0))
        gradient[index] *= slack * np.sqrt(slack)


@kernel(inline=True)
def _share(gate: Float) -> Float:
    """How much of the mean so far a gate keeps."""
    return _HALF + _HALF * gate


@kernel
def _recur(inputs: Array, offsets: Array, means: Array) -> None:
    for sentence in range(len(offsets) - 1):
        for side in range(2):
            first, step = (offsets[sentence + 1] - 1, -1) if side else (offsets[sentence], 1)
            for done in range(offsets[sentence + 1] - offsets[sentence]):
                word = first + done * step
                value, gate, mean = inputs[word, side, 0], inputs[word, side, 1], means[word, side]
                before = means[word - step, side] if done else value
                for unit in range(len(mean)):
                    mean[unit] = value[unit] + _share(gate[unit]) * (before[unit] - value[unit])


@kernel
def _recur_back(inputs: Array, offsets: Array, means: Array, wishes: Array, gradient: Array) -> None:
    """`wishes` is the gradient of the means, and is used up."""
    for sentence in range(len(offsets) - 1):
        for side in range(2):
            first, step = (offsets[sentence + 1] - 1, -1) if side else (offsets[sentence], 1)
            for done in range(offsets[sentence + 1] - offsets[sentence] - 1, -1, -1):
                word = first + done * step
                value, gate, wish = inputs[word, side, 0], inputs[word, side, 1], wishes[word, side]
                of_value, of_gate = gradient[word, side, 0], gradient[word, side, 1]
                before = means[word - step, side] if done else value
                of_before = wishes[word - step, side] if done else of_value
                for unit in range(len(wish)):
                    of_gate[unit] = _HALF * wish[unit] * (before[unit] - value[unit])
                for unit in range(len(wish)):
                    of_value[unit] = wish[unit] * (_ONE - _share(gate[unit]))
                for unit in range(len(wish)):
                    of_before[unit] += wish[unit] * _share(gate[unit])
