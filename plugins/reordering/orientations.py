"""How each phrase pair tends to lie against its neighbours, counted from where it occurs.

A pair is monotone or swapped if something touches the matching corner of its box: a link in the word model
(Koehn and others 2005), also another extracted pair in the phrase model (Tillmann 2004), and also a
consistent block of any size in the hierarchical one (Galley and Manning 2008). Otherwise it jumps.
"""

from __future__ import annotations

from bisect import bisect_left
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from phraseloom.api import (
    Array,
    Corpus,
    Int,
    Links,
    Occurrences,
    Phrases,
    Ragged,
    Workers,
    gather,
    kernel,
    number_rows,
    offsets_of,
    shards,
)
from phraseloom.plugins.extractors.blocks import Linked

Model: TypeAlias = Literal["word", "phrase", "hierarchical"]

MONO, SWAP, LEFT, RIGHT = range(4)
"""The columns of a distribution. With three, `LEFT` stands for a jump either way."""

# What a cell of a grid holds. The target runs downwards. A corner's flag is that of an extracted pair, and
# times `_BLOCK` that of a consistent block.
_TOP_LEFT, _TOP_RIGHT, _BOTTOM_LEFT, _BOTTOM_RIGHT = 1, 2, 4, 8
_BLOCK = 16
_LINK = 256


class OrientationScores(NamedTuple):
    """Each row's distributions. Equal ones have equal indices."""

    backward: Array  # int32[rows], in `distributions`: against the phrase before it in the translation
    forward: Array  # int32[rows]: against the phrase after it
    distributions: Array  # float32[distinct, 3 or 4]: natural logs


def orientation_scores(
    phrases: Phrases,
    model: Model,
    orientations: Literal["msd", "mslr"],
    smoothing: float,
    moses_quirks: bool,
    workers: Workers,
) -> OrientationScores:
    """Count the orientations of each row, add `smoothing` to each count, and normalise.

    A jump goes left or right by the links of the nearest linked target word. With `moses_quirks` it goes
    right unless Moses's narrower test says left, and forward orientations look at the boxes that end on the
    next target word, not at those that start there.
    """
    width = 3 if orientations == "msd" else 4
    labels = [_label(found, model, width, moses_quirks, workers) for found in phrases.occurrences]

    def number(_: range, counts: Array) -> list[Ragged]:
        """The distinct counts of a run of rows, and which of them each row has, backward and forward."""
        return [Ragged(part, np.array([0, len(part)])) for part in number_rows(counts.reshape(-1, width))]

    local, distinct = gather(phrases.tally(labels, 2 * width, number, workers))
    counts = distinct.values.astype(np.float64) + smoothing
    probabilities = np.maximum(counts / counts.sum(axis=1, keepdims=True), np.exp(-100.0))
    numbers, distributions = number_rows(np.log(probabilities).astype(np.float32))
    runs = (numbers[distinct.offsets[run] :].take(local.row(run)) for run in range(local.size))
    return OrientationScores(*gather((both[0::2], both[1::2]) for both in runs), distributions)


def _label(found: Occurrences, model: Model, width: int, moses_quirks: bool, workers: Workers) -> Array:
    """uint8[occurrences, 2]: the backward orientation of each, and `width` plus the forward one."""
    sides = np.maximum(found.corpus.source.lengths, found.corpus.target.lengths) + 2
    parts = shards(sides * sides, 1 << 19)
    first_box = partial(bisect_left, found.boxes["sentence"])
    below = (_BOTTOM_LEFT, _BOTTOM_RIGHT) if moses_quirks else (_TOP_LEFT, _TOP_RIGHT)
    corners = np.array([(_BOTTOM_RIGHT, _BOTTOM_LEFT), below]) * (1 + _BLOCK)

    def label(part: tuple[range, slice]) -> Array:
        shard, places = part
        boxes, out = found.boxes[places].copy(), np.empty((places.stop - places.start, 2), np.uint8)
        boxes["sentence"] -= shard.start
        corpus, links = found.corpus.take(shard), found.links.take(shard)
        linked, grids = Linked.of(corpus, links), _Grids.of(corpus, links)
        if model != "word":
            _mark_pairs(grids, boxes)
        if model == "hierarchical":
            _mark_blocks(grids, linked, linked.tight_boxes())
        _orient(grids, linked, boxes, corners, out)
        if moses_quirks:
            _redirect_as_moses(grids, boxes, model, out)
        np.minimum(out, width - 1, out=out)
        out[:, 1] += width
        return out

    work = [(part, slice(first_box(part.start), first_box(part.stop))) for part in parts]
    return gather(workers.map(label, work, "Counting orientations"))


class _Grids(NamedTuple):
    """A cell for each source and target word of each sentence pair, with a border one cell wide."""

    cells: Array  # uint16 flags
    origins: Array  # int64[pairs]: the cell of the two first words
    widths: Array  # int64[pairs]: the cells in a target word's row

    @classmethod
    def of(cls, corpus: Corpus, links: Links) -> _Grids:
        """Grids with the links marked, and a link just outside each end of the pair."""
        widths = corpus.source.lengths + 2
        offsets = offsets_of(widths * (corpus.target.lengths + 2))
        cells, origins = np.zeros(offsets[-1], np.uint16), offsets[:-1] + widths + 1
        sizes = np.diff(links.offsets)
        cells[np.repeat(origins, sizes) + np.repeat(widths, sizes) * links.target + links.source] = _LINK
        cells[offsets[:-1]] = cells[offsets[1:] - 1] = _LINK
        return cls(cells, origins, widths)


@kernel(inline=True)
def _cell(grids: _Grids, sentence: Int, source: Int, target: Int) -> Int:
    pair = np.uint32(sentence)
    return np.uint64(grids.origins[pair] + grids.widths[pair] * target + source)


@kernel
def _mark_pairs(grids: _Grids, boxes: Array) -> None:
    for box in boxes:
        for corner in range(4):
            source = box.source_end - 1 if corner & 1 else box.source_start
            target = box.target_end - 1 if corner & 2 else box.target_start
            grids.cells[_cell(grids, box.sentence, source, target)] |= 1 << corner


@kernel
def _mark_blocks(grids: _Grids, linked: Linked, tight: Array) -> None:
    """Mark each corner of each tight box, and the cells that it can move to over unlinked words."""
    for box in tight:
        for corner in range(4):
            source = box.source_end - 1 if corner & 1 else box.source_start
            target = box.target_end - 1 if corner & 2 else box.target_start
            if grids.cells[_cell(grids, box.sentence, source, target)] & _BLOCK << corner:
                continue
            across = linked.source.values[linked.source.offsets[box.sentence] + source]
            down = linked.target.values[linked.target.offsets[box.sentence] + target]
            left, right = (source, np.int64(across.after)) if corner & 1 else (across.before + 1, source + 1)
            top, bottom = (target, np.int64(down.after)) if corner & 2 else (down.before + 1, target + 1)
            for row in range(top, bottom):
                for column in range(left, right):
                    grids.cells[_cell(grids, box.sentence, column, row)] |= _BLOCK << corner


@kernel(inline=True)
def _orientation(mono: Int, swap: Int, corners: Array, leftwards: bool) -> int:
    """Judge by the cells at two corners of a box, and the flags that a neighbour would set in them."""
    if mono & ~swap & _LINK or mono & corners[MONO]:
        return MONO
    if swap & ~mono & _LINK or swap & corners[SWAP]:
        return SWAP
    return LEFT if leftwards else RIGHT


@kernel
def _orient(grids: _Grids, linked: Linked, boxes: Array, corners: Array, labels: Array) -> None:
    cells, text = grids.cells, linked.target
    for index in range(len(boxes)):
        box = boxes[index]
        pair, left, right = box.sentence, box.source_start - 1, box.source_end
        above, below = box.target_start - 1, box.target_end
        words = text.values[text.offsets[pair] : text.offsets[pair + 1]]
        has_words = box.target_start < box.target_end

        mono, swap = cells[_cell(grids, pair, left, above)], cells[_cell(grids, pair, right, above)]
        before = words[box.target_start].before if has_words else -1
        leftwards = before >= 0 and words[before].first >= right
        labels[index, 0] = _orientation(mono, swap, corners[0], leftwards)

        mono, swap = cells[_cell(grids, pair, right, below)], cells[_cell(grids, pair, left, below)]
        after = words[box.target_end - 1].after if has_words else len(words)
        leftwards = after < len(words) and words[after].last <= left
        labels[index, 1] = _orientation(mono, swap, corners[1], leftwards)


def _redirect_as_moses(grids: _Grids, boxes: Array, model: Model, labels: Array) -> None:
    """Give each jump the direction that Moses does, by what lies further out in the neighbouring row.

    When it looks for boxes, it skips the two corners themselves and the last source word.
    """
    if model == "word":
        margin, tests = 0, [(_LINK, _LINK)]
    else:  # An extracted pair overrules a block.
        margin, tests = 1, [(_BOTTOM_RIGHT * _BLOCK, _BOTTOM_LEFT * _BLOCK), (_BOTTOM_RIGHT, _BOTTOM_LEFT)]
    width = grids.widths[boxes["sentence"]]
    for column, neighbour in enumerate([boxes["target_start"] - 1, boxes["target_end"]]):
        row = grids.origins[boxes["sentence"]] + width * neighbour
        lefts = row, row + boxes["source_start"] - margin
        rights = row + boxes["source_end"] + margin, row + width - 2 - margin
        leftwards = np.zeros(len(boxes), np.bool_)
        for left_flag, right_flag in tests:
            on_left = _any_between(grids.cells & left_flag, *lefts)
            on_right = _any_between(grids.cells & right_flag, *rights)
            mono_side, swap_side = (on_right, on_left) if column else (on_left, on_right)
            leftwards = (leftwards | swap_side) & ~mono_side
        jumps = labels[:, column] >= LEFT
        labels[jumps, column] = np.where(leftwards[jumps], LEFT, RIGHT)


def _any_between(flags: Array, starts: Array, ends: Array) -> Array:
    totals = offsets_of(flags)
    found: Array = totals[ends] > totals[starts]
    return found
