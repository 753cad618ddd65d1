"""Just enough automatic differentiation: layers over float32 matrices that remember how to go back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, kernel, number_keys

if TYPE_CHECKING:
    from numpy.random import Generator


@attrs.define(eq=False)
class Node:
    """A matrix, and the gradient of the loss with respect to it."""

    value: Array
    _gradient: Array | None = None

    @property
    def gradient(self) -> Array:
        if self._gradient is None:
            self._gradient = np.zeros_like(self.value)
        return self._gradient

    def receive(self, gradient: Array) -> None:
        """Add to the gradient. The array becomes this node's own."""
        if self._gradient is None:
            self._gradient = gradient
        else:
            self._gradient += gradient


class Leaf(NamedTuple):
    """The rows of a parameter that a pass has used."""

    name: str
    rows: Array  # int32, distinct
    node: Node


class Dropout(NamedTuple):
    """Masks are cut from one long random array, which costs nothing beside drawing them afresh."""

    pool: Array  # float32: 0, or what makes the mean 1
    random: Generator

    def mask(self, like: Array) -> Array:
        pool = self.pool if like.size <= len(self.pool) else np.resize(self.pool, like.size)
        start = self.random.integers(len(pool) - like.size + 1)
        return pool[start : start + like.size].reshape(like.shape)


@attrs.define(eq=False)
class Tape:
    """One pass through a network. Without `dropout` it is for translating, and doesn't go back."""

    parameters: Mapping[str, Array]
    dropout: Dropout | None = None
    leaves: list[Leaf] = attrs.Factory(list)
    _backward: list[Callable[[], None]] = attrs.Factory(list)

    def record(self, backward: Callable[[], None]) -> None:
        if self.dropout:
            self._backward.append(backward)

    def backward(self) -> list[Leaf]:
        """Pass the gradients that the losses have left back to the parameters."""
        while self._backward:
            self._backward.pop()()
        return self.leaves

    def parameter(self, name: str) -> Node:
        node = Node(self.parameters[name])
        self.leaves.append(Leaf(name, np.arange(len(node.value), dtype=np.int32), node))
        return node

    def rows(self, name: str, wanted: Array) -> tuple[Node, Array]:
        """The distinct wanted rows of a table in order of first appearance, and where each one went."""
        places, firsts = number_keys(wanted.astype(np.int64).ravel())
        rows = wanted.ravel()[firsts].astype(np.int32)
        node = Node(np.asarray(self.parameters[name].take(rows, axis=0), np.float32))
        self.leaves.append(Leaf(name, rows, node))
        return node, places.reshape(wanted.shape)

    def gather(self, node: Node, places: Array) -> Node:
        """For each row of `places`, those rows of a node side by side. Place -1 gives zeros."""
        flat, width = places.astype(np.int64).ravel(), node.value.shape[1]
        value = node.value.take(flat, axis=0)
        value[flat < 0] = 0
        result = Node(value.reshape(len(places), places.shape[1] * width))
        self.record(lambda: _scatter(result.gradient.reshape(-1, width), flat, node.gradient))
        return result

    def linear(self, node: Node, name: str) -> Node:
        """The product with a parameter, whose last row is a bias."""
        weights = self.parameter(name)
        matrix, bias = weights.value[:-1], weights.value[-1]
        result = Node(node.value @ matrix if self.dropout else multiply(node.value, matrix))
        result.value += bias

        def backward() -> None:
            gradient = np.empty_like(weights.value)
            np.matmul(node.value.T, result.gradient, out=gradient[:-1])
            result.gradient.sum(axis=0, out=gradient[-1])
            weights.receive(gradient)
            node.receive(result.gradient @ matrix.T)

        self.record(backward)
        return result

    def add(self, first: Node, second: Node) -> Node:
        result = Node(first.value + second.value)

        def backward() -> None:
            second.receive(result.gradient.copy())
            first.receive(result.gradient)

        self.record(backward)
        return result

    def rectify(self, node: Node) -> Node:
        return self._scale(node, node.value > 0)

    def drop(self, node: Node) -> Node:
        return self._scale(node, self.dropout.mask(node.value)) if self.dropout else node

    def _scale(self, node: Node, factors: Array) -> Node:
        result = Node(node.value * factors)
        self.record(lambda: node.receive(result.gradient * factors))
        return result


def multiply(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix`, where no row's rounding depends on the other rows, as it does in BLAS.

    The matrix's height must be a multiple of 4.
    """
    product = np.zeros((len(rows), matrix.shape[1]), matrix.dtype)
    _multiply(rows, matrix, product)
    return product


@kernel(fastmath=True)
def _multiply(rows: Array, matrix: Array, product: Array) -> None:
    for index in range(len(rows)):
        row, total = rows[index], product[index]
        for k in range(0, len(matrix), 4):
            a, b, c, d = row[k], row[k + 1], row[k + 2], row[k + 3]
            first, second, third, fourth = matrix[k], matrix[k + 1], matrix[k + 2], matrix[k + 3]
            for unit in range(len(total)):
                total[unit] += a * first[unit] + b * second[unit] + c * third[unit] + d * fourth[unit]


@kernel
def _scatter(rows: Array, places: Array, totals: Array) -> None:
    for index in range(len(places)):
        if places[index] >= 0:
            row, total = rows[index], totals[places[index]]
            for unit in range(len(row)):
                total[unit] += row[unit]
