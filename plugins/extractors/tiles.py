"""Arrays of boxes: those of a shard, their cells as links, each word's best link, and repeated boxes."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from phraseloom.api import POSITION, Array, Links, Ragged, number_keys, offsets_of, runs

_LOW = 0xFFFFFFFF


def of_shard(boxes: Array, shard: range) -> Array:
    """From boxes in order of sentence, those of a run of sentences, which are numbered again from 0."""
    sentences = boxes["sentence"]
    own: Array = boxes[bisect_left(sentences, shard.start) : bisect_left(sentences, shard.stop)].copy()
    own["sentence"] -= shard.start
    return own


def block_links(boxes: Array, pairs: int) -> Links:
    """A link for each cell of some boxes, which may come in any order."""
    boxes = boxes[np.argsort(boxes["sentence"].astype(np.int64) << 16 | boxes["source_start"])]
    rows = runs(boxes["source_start"].astype(np.int64), boxes["source_end"])
    boxes = boxes[rows.owners]
    cells = runs(boxes["target_start"].astype(np.int64), boxes["target_end"])
    offsets = cells.offsets[offsets_of(np.bincount(boxes["sentence"], minlength=pairs))]
    source = np.repeat(rows.values.astype(POSITION), cells.lengths)
    return Links(source, cells.values.astype(POSITION), np.ones(len(source), np.float32), offsets)


def sides(boxes: Array) -> tuple[Array, Array]:
    """The number of source words in each box, and that of target words."""
    return boxes["source_end"] - boxes["source_start"], boxes["target_end"] - boxes["target_start"]


def strongest(words: Array, values: Array) -> Array:
    """Given each link's word and its float32 value, not below 0: the first highest link of that word."""
    # Such floats sort as their bits do.
    keys = values.view(np.int32).astype(np.int64) << 32 | _LOW - np.arange(len(values))
    highest = np.zeros(words.max(initial=0) + 1, np.int64)
    np.maximum.at(highest, words, keys)
    return _LOW - (highest.take(words) & _LOW)


def add_up(boxes: Array, counts: Array) -> tuple[Array, Array]:
    """The distinct boxes in order of first appearance, and their float32 total counts."""
    words = np.ascontiguousarray(boxes).view(np.int32)
    numbers, firsts = number_keys(Ragged(words, np.arange(len(boxes) + 1) * (boxes.itemsize // 4)).hashes())
    return boxes[firsts], np.bincount(numbers, counts).astype(np.float32)
