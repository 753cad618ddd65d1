"""Counting the occurrences of phrase pairs into one table.

Target phrases and patterns of links are each numbered by their 64-bit hashes. Then the occurrences are
grouped by the hashes of their source phrases, and each part is counted into a run of the table's rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Int, Ragged, lengths_of, offsets_of
from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError
from phraseloom.grouping import Groups, join_keys, rank_keys, split_keys
from phraseloom.kernel import kernel
from phraseloom.links import POSITION, Links
from phraseloom.spools import gather
from phraseloom.table import BOX, Occurrences, Phrases, PhraseTable, commonest_patterns, occurrence_counts
from phraseloom.text import Text
from phraseloom.workers import Workers, shards

_SHARD = 1 << 16
_HASHES = 1 << 64


def count_phrases(occurrences: Sequence[Occurrences], workers: Workers) -> Phrases:
    """Merge what one or more extractors found into a table with a row for each distinct pair."""
    for part in occurrences:
        _check(part, workers)
    merged = _merge(occurrences)
    corpus, boxes = merged.corpus, merged.boxes
    pattern, codes = _number(boxes, partial(_links, merged.links), workers, "Counting links")
    linked = (codes.values >> 16).astype(POSITION), codes.values.astype(POSITION)
    patterns = Links(*linked, np.ones(len(codes.values), np.float32), np.array(codes.offsets))
    target, targets = _number(boxes, partial(_words, corpus.target, "target"), workers, "Counting targets")

    def read(run: slice) -> list[Array]:
        shares = [] if merged.counts is None else [merged.counts[run]]
        return [
            _words(corpus.source, "source", boxes[run]).hashes(),
            boxes[run],
            target[run],
            pattern[run],
            *shares,
        ]

    groups = Groups.of(read, len(boxes), _HASHES, workers)
    whole = gather(_numbered_on(groups.map(partial(_count_part, corpus, patterns), "Counting pairs")))
    texts = Text(whole.sources, corpus.source.vocabulary), Text(targets, corpus.target.vocabulary)
    return Phrases(
        PhraseTable(*texts, patterns, whole.source, whole.target, whole.pattern, whole.counts),
        occurrences,
        np.split(
            groups.restore(whole.rows), offsets_of(lengths_of(part.boxes for part in occurrences))[1:-1]
        ),
        whole.variants,
        whole.variant_counts,
        whole.varied,
        whole.target_words,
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

    def renumbered() -> Iterator[Array]:
        for part, first in zip(occurrences, offsets_of(lengths_of(part.corpus for part in occurrences))):
            for shard in shards(len(part.boxes), _SHARD):
                boxes = part.boxes[shard.start : shard.stop].copy()
                boxes["sentence"] += first
                yield boxes

    source = _merge_texts([part.corpus.source for part in occurrences])
    target = _merge_texts([part.corpus.target for part in occurrences])
    links = gather(part.links for part in occurrences)
    return Occurrences(Corpus(source, target), links, gather(renumbered()), occurrence_counts(occurrences))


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


def _links(links: Links, boxes: Array) -> Ragged:
    """The links inside each box, from its corner, as `source << 16 | target`."""
    bounds = np.empty((len(boxes), 2), np.int64)
    room = _bound_links(Ragged(links.source, links.offsets), boxes, bounds)
    inner = Ragged(np.empty(room, np.int32), np.zeros(len(boxes) + 1, np.int64))
    _copy_links(links.source, links.target, bounds, boxes, inner)
    return Ragged(inner.values[: inner.offsets[-1]], inner.offsets)


@kernel
def _bound_links(sources: Ragged, boxes: Array, bounds: Array) -> Int:
    """Find the links of each box's source words, from those of the box before. Returns how many in all."""
    total = start = 0
    for index in range(len(boxes)):
        box = boxes[index]
        first, last = sources.offsets[box.sentence], sources.offsets[box.sentence + 1]
        start = start if first <= start <= last else first
        while start > first and sources.values[np.uint64(start - 1)] >= box.source_start:
            start -= 1
        while start < last and sources.values[np.uint64(start)] < box.source_start:
            start += 1
        end = start
        while end < last and sources.values[np.uint64(end)] < box.source_end:
            end += 1
        bounds[index, 0], bounds[index, 1] = start, end
        total += end - start
    return total


@kernel
def _copy_links(source: Array, target: Array, bounds: Array, boxes: Array, inner: Ragged) -> None:
    count = 0
    for index in range(len(boxes)):
        box = boxes[index]
        for link in range(np.uint64(bounds[index, 0]), np.uint64(bounds[index, 1])):
            if box.target_start <= target[link] < box.target_end:
                code = (source[link] - box.source_start) << 16 | (target[link] - box.target_start)
                inner.values[np.uint64(count)] = code
                count += 1
        inner.offsets[index + 1] = count


# Numbering and counting


def _number(
    boxes: Array, read: Callable[[Array], Ragged], workers: Workers, label: str
) -> tuple[Array, Ragged]:
    """Number what `read` finds in each box, in order of hash. Returns the numbers, and what each means."""

    def rank(hashes: Array, examples: Array) -> tuple[Array, Ragged]:
        ranks, firsts = rank_keys(hashes)
        return ranks, read(examples.take(firsts))

    def numbered_on() -> Iterator[tuple[Array, Ragged]]:
        count = 0
        for ranks, distinct in groups.map(rank, label):
            yield ranks + count, distinct
            count += distinct.size

    groups = Groups.of(
        lambda run: (read(boxes[run]).hashes(), boxes[run]), len(boxes), _HASHES, workers, distinct=True
    )
    numbers, meanings = gather(numbered_on())
    return groups.restore(numbers), meanings


class _Part(NamedTuple):
    """A run of a table's rows, with the fields of `PhraseTable` and `Phrases`."""

    sources: Ragged
    source: Array
    target: Array
    pattern: Array
    counts: Array
    rows: Array
    variants: Ragged
    variant_counts: Array
    varied: Array
    target_words: Ragged


def _numbered_on(parts: Iterable[_Part]) -> Iterator[_Part]:
    """Let each part's rows and source phrases follow those of the parts before."""
    rows = sources = 0
    for part in parts:
        if rows + len(part.counts) > np.iinfo(np.int32).max:
            raise PipelineError(
                "The table would pass 2 billion phrase pairs. Lower the extractor's max_length."
            )
        yield part._replace(source=part.source + sources, rows=part.rows + rows, varied=part.varied + rows)
        rows, sources = rows + len(part.counts), sources + part.sources.size


def _count_part(
    corpus: Corpus,
    patterns: Links,
    hashes: Array,
    boxes: Array,
    target: Array,
    pattern: Array,
    shares: Array | None = None,
) -> _Part:
    """Count some occurrences, which are all that their source phrases have, into rows numbered from 0."""
    source, source_firsts = rank_keys(hashes)
    pairs = join_keys(source, target)
    rows, firsts = rank_keys(pairs)
    best = pattern.take(firsts)
    is_varied = np.zeros(len(firsts), np.bool_)
    is_varied[rows[pattern != best.take(rows)]] = True

    chosen = np.flatnonzero(is_varied.take(rows))
    numbers, examples = rank_keys(join_keys(rows[chosen], pattern[chosen]))
    varied, sizes = np.unique(rows[chosen[examples]], return_counts=True)
    variants = Ragged.from_lengths(pattern[chosen[examples]], sizes)
    variant_counts = np.bincount(numbers, None if shares is None else shares[chosen]).astype(np.float32)
    best[varied] = commonest_patterns(variants, variant_counts, patterns)
    return _Part(
        _words(corpus.source, "source", boxes.take(source_firsts)),
        *split_keys(pairs.take(firsts)),
        best,
        np.bincount(rows, shares).astype(np.float32),
        rows,
        variants,
        variant_counts,
        varied,
        _words(corpus.target, "target", boxes.take(firsts)),
    )
