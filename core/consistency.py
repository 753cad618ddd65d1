"""Whether saved arrays fit together. Kernels trust that they do, and anyone can recompute a digest.

Only the core's types can be judged here. A plugin judges its own bare arrays, in `check_learned`.
Each function raises ValueError, or whatever comes of reading a value of the wrong type.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import DTypeLike

from phraseloom.arrays import Array, Ragged
from phraseloom.corpus import Corpus
from phraseloom.hooks import Learned, Plugin
from phraseloom.links import POSITION, Links
from phraseloom.lookup import Index
from phraseloom.table import PhraseTable
from phraseloom.text import Text
from phraseloom.trees import Trees
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES

_BLOCK = 1 << 18


class Outline(NamedTuple):
    """The rest of a saved model, which a plugin's arrays must fit."""

    source_words: int  # at least those of the corpus: an extractor may add more
    target_words: int
    pairs: int  # in the phrase table; a saved aligner has none
    plugins: Sequence[Plugin]


def check_contents(value: Any) -> None:
    """Check each of the core's types in a tree. It reads their arrays."""
    for part in _parts(value):
        check_contents(part)
    match value:
        case Ragged():
            _check_offsets(value.offsets, len(value.values))
        case Text():
            check_below(value.ids.values, len(value.vocabulary))
        case Links():
            _check_columns(value.source, value.target, value.scores)
            _check_offsets(value.offsets, len(value.source))
            for positions in value.source, value.target:
                check_below(positions, 2**15)
        case Corpus():
            require(len(value.source) == len(value.target), "the sides of a corpus differ in length")
        case Trees():
            _check_trees(value)
        case PhraseTable():
            _check_columns(value.source, value.target, value.pattern, value.counts)
            check_below(value.source, len(value.sources))
            check_below(value.target, len(value.targets))
            check_below(value.pattern, len(value.patterns))
            _check_patterns(value)
        case dict():
            for key in value.keys() & {PAIR_SCORES, PAIR_ESTIMATES}:
                require(all(np.isfinite(b).all() for b in _blocks(value[key])), f"its {key} aren't finite")


def check_index(table: PhraseTable, index: Index) -> None:
    """Check that an index leads only to a table's rows."""
    phrases = len(table.sources)
    _check_offsets(index.rows, len(table))
    _check_offsets(index.directory, phrases)
    longest = max((np.diff(block).max(initial=1) for block in _blocks(table.sources.ids.offsets)), default=1)
    require(
        index.hashes.dtype == np.uint64
        and (index.hashes.shape, len(index.rows)) == ((phrases,), phrases + 1)
        and len(index.directory) > 1
        and type(index.longest) is int
        and index.longest == longest,
        "the index is not that of the table",
    )


def check_pair_values(learned: Learned, rows: int, weights: int) -> None:
    """Check that a feature has a value for each row of the table and each of its weights."""
    for key in learned.keys() & {PAIR_SCORES, PAIR_ESTIMATES}:
        fits = learned[key].shape == (rows, weights) and learned[key].dtype.kind == "f"
        require(fits, f"its {key} aren't {weights} numbers for each phrase pair")


def _parts(value: Any) -> Iterator[Any]:
    if attrs.has(type(value)):
        yield from attrs.astuple(value, recurse=False)
    elif isinstance(value, Mapping):
        yield from value.values()
    elif isinstance(value, list):
        yield from value


def _check_trees(trees: Trees) -> None:
    words = trees.words.lengths
    _check_columns(words, *(column.lengths for column in attrs.astuple(trees, recurse=False)))
    heads, spans = trees.heads, trees.spans
    require(
        ((heads.lengths == 0) | (heads.lengths == words)).all()
        and ((heads.values >= -1) & (heads.values < words[heads.owners])).all()
        and ((spans.values >= 0) & (spans.values <= words[spans.owners])).all(),
        "a tree points outside its sentence",
    )


def _check_patterns(table: PhraseTable) -> None:
    for reach, phrases, text in zip(
        table.patterns.reaches(), (table.source, table.target), (table.sources, table.targets)
    ):
        lengths = np.empty(len(text), POSITION)
        for start, offsets in zip(count(0, _BLOCK), _blocks(text.ids.offsets)):
            lengths[start : start + _BLOCK] = np.diff(offsets).clip(max=np.iinfo(POSITION).max)
        rows = zip(_blocks(table.pattern), _blocks(phrases))
        require(all((reach[p] <= lengths[row]).all() for p, row in rows), "a link lies outside its phrase")


def _check_columns(first: Array, *others: Array) -> None:
    require(all(column.shape == (len(first),) for column in (first, *others)), "columns differ in length")


def _check_offsets(offsets: Array, end: int) -> None:
    _check_integers(offsets)
    require(
        offsets[0] == 0 and offsets[-1] == end and all((b[:-1] <= b[1:]).all() for b in _blocks(offsets)),
        "offsets don't rise from 0 to the number of values",
    )


def check_below(numbers: Array, end: int) -> None:
    """Check that an array is a row of integers from 0 to `end - 1`."""
    _check_integers(numbers)
    check_between(numbers, 0, end - 1)


def check_array(array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Check an array's type and shape. An axis of None may have any length."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape)
    )
    fault = f"an array is {array.dtype} of shape {array.shape}, not {np.dtype(dtype)} of shape {shape}"
    require(fits and array.dtype == dtype, fault)


def check_between(numbers: Array, least: float, most: float) -> None:
    """Check that an array of any shape lies between two bounds, which it may reach. NaN doesn't."""
    require(all(b.min() >= least and b.max() <= most for b in _blocks(numbers)), "a number is out of range")


def _check_integers(numbers: Array) -> None:
    require(numbers.ndim == 1 and numbers.dtype.kind in "iu", "an array has the wrong type or shape")


def _blocks(array: Array) -> Iterator[Array]:
    """Flat pieces that fit the processor's cache. Each ends with the first value of the next.

    Those of a mapped array are read from its file, so that checking a model doesn't make it all resident.
    """
    flat = array.reshape(-1)
    for start in range(0, array.size, _BLOCK):
        if isinstance(mapped := array.base, np.memmap) and mapped.filename and mapped.nbytes == array.nbytes:
            size, offset = min(_BLOCK + 1, array.size - start), mapped.offset + start * array.itemsize
            yield np.fromfile(mapped.filename, array.dtype, size, offset=offset)
        else:
            yield flat[start : start + _BLOCK + 1]


def require(holds: object, fault: str) -> None:
    """Report a fault in saved arrays, unless something holds."""
    if not holds:
        raise ValueError(fault)
