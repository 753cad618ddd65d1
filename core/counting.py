"""Counting the occurrences of phrase pairs into one table.

Source phrases, target phrases and patterns of links are each numbered by their 64-bit hashes, and then the
pairs by their two numbers. Every step splits its keys by their top bits, into parts that are independent.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Ragged, lengths_of, offsets_of
from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError
from phraseloom.grouping import join_keys, partition, rank_keys, split_keys
from phraseloom.kernel import kernel
from phraseloom.links import POSITION, Links
from phraseloom.table import (
    BOX,
    Occurrences,
    Phrases,
    PhraseTable,
    commonest_patterns,
    occurrence_counts,
)
from phraseloom.text import Text
from phraseloom.workers import Workers, shards

_SHARD = 1 << 16


def count_phrases(occurrences: Sequence[Occurrences], workers: Workers) -> Phrases:
    """Merge what one or more extractors found into a table with a row for each distinct pair."""
    for part in occurrences:
        _check(part, workers)
    merged = _merge(occurrences)
    corpus, boxes = merged.corpus, merged.boxes

    pattern, codes = _number(boxes, _link_reader(corpus, merged.links), workers, "Counting links")
    linked = (codes.values >> 16).astype(POSITION), codes.values.astype(POSITION)
    patterns = Links(*linked, np.ones(len(codes.values), np.float32), codes.offsets)
    source, sources = _number(boxes, partial(_words, corpus.source, "source"), workers, "Counting sources")
    target, targets = _number(boxes, partial(_words, corpus.target, "target"), workers, "Counting targets")
    pairs = join_keys(source, target)
    del source, target, codes

    rows, columns, variants = _count_pairs(pairs, pattern, patterns, merged.counts, workers)
    texts = Text(sources, corpus.source.vocabulary), Text(targets, corpus.target.vocabulary)
    return Phrases(
        PhraseTable(*texts, patterns, *columns),
        occurrences,
        np.split(rows, offsets_of(lengths_of(part.boxes for part in occurrences))[1:-1]),
        Ragged.from_lengths(variants.patterns, variants.sizes),
        variants.counts,
        variants.rows,
    )


def _check(found: Occurrences, workers: Workers) -> None:
    """Kernels trust the boxes and links from here on."""
    boxes, links, counts = found.boxes, found.links, found.counts
    lengths = {"source": found.corpus.source.lengths, "target": found.corpus.target.lengths}

    def require(condition: object, fault: str) -> None:
        if not condition:
            raise PipelineError(f"An extractor gave {fault}.")

    def check_boxes(shard: range) -> None:
        some = boxes[max(shard.start - 1, 0) : shard.stop]
        sentences = some["sentence"].astype(np.intp)
        steps = np.diff(sentences, prepend=0, append=len(links) - 1)
        require(not len(some) or steps.min() >= 0, "boxes that aren't in the order of its corpus's sentences")
        for side, shortest in ("source", 1), ("target", 0):
            start, end = some[f"{side}_start"].copy(), some[f"{side}_end"].copy()
            fits = (start >= 0) & (end >= 0) & (end - start >= shortest) & (end <= lengths[side][sentences])
            require(fits.all(), f"a box whose {side} span is empty or outside its sentence")

    require(boxes.dtype == BOX and boxes.ndim == 1, "boxes that aren't an array of BOX")
    links.check(found.corpus, "An extractor's set of links")
    if counts is not None:
        require(counts.shape == boxes.shape, "counts and boxes of different lengths")
        require((np.isfinite(counts) & (counts > 0)).all(), "a count that isn't a positive number")
    workers.run(check_boxes, shards(len(boxes), _SHARD))


def _merge(occurrences: Sequence[Occurrences]) -> Occurrences:
    """All the occurrences, in one corpus that has the extractors' corpora end to end."""
    if len(occurrences) == 1:
        return occurrences[0]
    boxes = np.concatenate([part.boxes for part in occurrences])
    start = sentences = 0
    for part in occurrences:
        boxes["sentence"][start : start + len(part.boxes)] += sentences
        start, sentences = start + len(part.boxes), sentences + len(part.corpus)
    source = _merge_texts([part.corpus.source for part in occurrences])
    target = _merge_texts([part.corpus.target for part in occurrences])
    links = Links.concatenate([part.links for part in occurrences])
    return Occurrences(Corpus(source, target), links, boxes, occurrence_counts(occurrences))


def _merge_texts(texts: Sequence[Text]) -> Text:
    """Two extractors may have extended the training vocabulary with different words."""
    renumbered = [texts[0]]
    for text in texts[1:]:
        renumbered.append(text.within(renumbered[-1].vocabulary))
    return Text(Ragged.concatenate([text.ids for text in renumbered]), renumbered[-1].vocabulary)


# What is in a box


def _words(text: Text, side: str, boxes: Array) -> Ragged:
    """One side's phrase for each box."""
    start, end = boxes[f"{side}_start"], boxes[f"{side}_end"]
    return text.ids.slices(text.ids.offsets.take(boxes["sentence"]) + start, end - start)


def _link_reader(corpus: Corpus, links: Links) -> Callable[[Array], Ragged]:
    """A function that gives the links inside each box, from its corner, as `source << 16 | target`."""
    sentences = corpus.source.ids.offsets
    words = np.repeat(sentences[:-1], np.diff(links.offsets)) + links.source
    first_link = offsets_of(np.bincount(words, minlength=sentences[-1]))
    codes = links.source.astype(np.int32) << 16 | links.target

    def read(boxes: Array) -> Ragged:
        origins = sentences.take(boxes["sentence"])
        starts, ends = (first_link.take(origins + boxes[edge]) for edge in ("source_start", "source_end"))
        inner = Ragged(np.empty((ends - starts).sum(), np.int32), np.zeros(len(boxes) + 1, np.int64))
        _copy_links(codes, starts, ends, boxes, inner)
        return Ragged(inner.values[: inner.offsets[-1]], inner.offsets)

    return read


@kernel
def _copy_links(codes: Array, starts: Array, ends: Array, boxes: Array, inner: Ragged) -> None:
    count = 0
    for index in range(len(boxes)):
        box = boxes[index]
        for link in range(starts[index], ends[index]):
            code = codes[np.uint64(link)]
            if box.target_start <= code & 0xFFFF < box.target_end:
                inner.values[np.uint64(count)] = code - (box.source_start << 16) - box.target_start
                count += 1
        inner.offsets[index + 1] = count


# Numbering


def _number(
    boxes: Array, read: Callable[[Array], Ragged], workers: Workers, label: str
) -> tuple[Array, Ragged]:
    """Number what `read` finds in each box, in order of hash. Returns the numbers, and what each means."""
    hashes = np.empty(len(boxes), np.uint64)

    def hash_shard(shard: range) -> int:
        part = slice(shard.start, shard.stop)
        found = read(boxes[part])
        hashes[part] = found.hashes()
        return len(found.values)

    def rank(places: Array) -> tuple[Array, Array, Ragged]:
        ranks, firsts = rank_keys(hashes.take(places))
        return places, ranks, read(boxes.take(places.take(firsts)))

    # Room for every box to differ. Pages that are never written take no memory.
    values = np.empty(sum(workers.map(hash_shard, shards(len(boxes), _SHARD))), np.int32)
    offsets, numbers, count = np.zeros(len(boxes) + 1, np.int64), np.empty(len(boxes), np.int32), 0
    for places, ranks, distinct in workers.map(rank, partition(hashes), label):
        numbers[places] = ranks + count
        filled = offsets[count]
        values[filled : filled + len(distinct.values)] = distinct.values
        offsets[count : count + distinct.size + 1] = distinct.offsets + filled
        count += distinct.size
    return numbers, Ragged(values[: offsets[count]], offsets[: count + 1])


class _Columns(NamedTuple):
    """As in `PhraseTable`."""

    source: Array
    target: Array
    pattern: Array
    counts: Array


class _Variants(NamedTuple):
    """The rows that have several patterns, how many each has, and those patterns with their counts."""

    rows: Array
    sizes: Array
    patterns: Array
    counts: Array


def _count_pairs(
    pairs: Array, pattern: Array, patterns: Links, weights: Array | None, workers: Workers
) -> tuple[Array, _Columns, _Variants]:
    """The row of each occurrence, which takes the place of its `pattern` in that array, and the rows."""

    def count(places: Array) -> tuple[Array, Array, _Columns, _Variants]:
        shares = np.ones(len(places)) if weights is None else weights.take(places)
        return places, *_count_part(pairs.take(places), pattern.take(places), shares, patterns)

    types = np.int32, np.int32, np.int32, np.float32
    columns = [np.empty(len(pairs), dtype) for dtype in types]
    variants = [_Variants(*(np.empty(0, dtype) for dtype in types))]
    rows, size = pattern, 0
    for places, ranks, part, varied in workers.map(count, partition(pairs), "Counting pairs"):
        rows[places] = ranks + size
        for column, values in zip(columns, part):
            column[size : size + len(values)] = values
        variants.append(varied._replace(rows=varied.rows + size))
        size += len(part.counts)
    return (
        rows,
        _Columns(*(column[:size] for column in columns)),
        _Variants(*map(np.concatenate, zip(*variants))),
    )


def _count_part(
    pairs: Array, pattern: Array, shares: Array, patterns: Links
) -> tuple[Array, _Columns, _Variants]:
    """Count some occurrences, which are all that their pairs have, into rows numbered from 0."""
    rows, firsts = rank_keys(pairs)
    best = pattern.take(firsts)
    is_varied = np.zeros(len(firsts), np.bool_)
    is_varied[rows[pattern != best.take(rows)]] = True

    chosen = np.flatnonzero(is_varied.take(rows))
    numbers, examples = rank_keys(join_keys(rows[chosen], pattern[chosen]))
    varied, sizes = np.unique(rows[chosen[examples]], return_counts=True)
    counts = np.bincount(numbers, shares[chosen]).astype(np.float32)
    variants = _Variants(varied, sizes, pattern[chosen[examples]], counts)
    best[varied] = commonest_patterns(Ragged.from_lengths(variants.patterns, sizes), counts, patterns)
    return rows, _Columns(*split_keys(pairs.take(firsts)), best, np.bincount(rows, shares)), variants
