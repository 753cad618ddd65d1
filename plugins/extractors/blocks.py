"""The boxes that agree with a sentence's links: no link has just one end inside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    BOX,
    LONGEST_PHRASE,
    POSITION,
    Array,
    Corpus,
    Int,
    Links,
    Ragged,
    Record,
    Workers,
    gather,
    kernel,
    shards,
)

WORD = np.dtype([("first", POSITION), ("last", POSITION), ("before", POSITION), ("after", POSITION)])
"""How a word is linked.

`first` and `last` are its outermost partners in the other sentence, or else `UNLINKED` and -1.
`before` and `after` are its nearest linked neighbours in its own, or else -1 and the sentence's length.
"""

_SHARD_CELLS = 1 << 20
UNLINKED = int(np.iinfo(POSITION).max)


def length_option(default: int) -> int:
    """The field for a limit on the words of a phrase."""
    return attrs.field(
        default=default, validator=[attrs.validators.ge(1), attrs.validators.le(LONGEST_PHRASE)]
    )


def find_boxes(
    find: Callable[[Corpus, Links], Array], corpus: Corpus, links: Links, workers: Workers
) -> Array:
    """All the boxes that a function finds in each shard of a corpus."""

    def work(shard: range) -> Array:
        boxes = find(corpus.take(shard), links.take(shard))
        boxes["sentence"] += shard.start
        return boxes

    parts = shards(corpus.source.lengths * corpus.target.lengths, _SHARD_CELLS)
    return gather(workers.spread(work, parts, "Extracting phrases"))


class Linked(NamedTuple):
    """A `WORD` for each word of some sentence pairs."""

    source: Ragged
    target: Ragged

    @classmethod
    def of(cls, corpus: Corpus, links: Links) -> Linked:
        source, target = (
            Ragged(np.empty(len(text.ids.values), WORD), text.ids.offsets)
            for text in (corpus.source, corpus.target)
        )
        _describe(Ragged(links.source, links.offsets), links.target, source)
        _describe(Ragged(links.target, links.offsets), links.source, target)
        return cls(source, target)

    def tight_boxes(self, max_length: int = UNLINKED) -> Array:
        """The consistent boxes that have a linked word at each of their four edges.

        Every other consistent box is one of these, widened over unlinked words.
        """
        lengths = self.source.lengths
        boxes = np.empty(lengths @ np.minimum(lengths, max_length), BOX)
        return boxes[: _find_tight(self, max_length, boxes)]


@kernel(inline=True)
def set_spans(box: Record, source_start: Int, source_end: Int, target_start: Int, target_end: Int) -> None:
    box.source_start, box.source_end = source_start, source_end
    box.target_start, box.target_end = target_start, target_end


@kernel
def _describe(positions: Ragged, partners: Array, text: Ragged) -> None:
    for word in text.values:
        word.first, word.last = UNLINKED, -1
    for sentence in range(len(text.offsets) - 1):
        words = text.values[text.offsets[sentence] : text.offsets[sentence + 1]]
        for link in range(positions.offsets[sentence], positions.offsets[sentence + 1]):
            word = words[positions.values[link]]
            word.first, word.last = min(word.first, partners[link]), max(word.last, partners[link])
        before, after = -1, len(words)
        for left in range(len(words)):
            right = len(words) - 1 - left
            words[left].before, words[right].after = before, after
            before = left if words[left].last >= 0 else before
            after = right if words[right].last >= 0 else after


@kernel
def _find_tight(linked: Linked, max_length: int, boxes: Array) -> int:
    """Grow each source span rightwards. Its target span only grows too, so each target word is read once."""
    count = 0
    for sentence in range(len(linked.source.offsets) - 1):
        source = linked.source.values[linked.source.offsets[sentence] : linked.source.offsets[sentence + 1]]
        target = linked.target.values[linked.target.offsets[sentence] :]
        for start in range(len(source)):
            if source[start].last < 0:
                continue
            low = high = np.int64(source[start].first)  # the target span, half-open
            leftmost = rightmost = last = start  # what it links to, and the source span's last word
            while last < min(len(source), start + max_length):
                while low > source[last].first or high <= source[last].last:
                    if low > source[last].first:
                        low -= 1
                        word = target[low]
                    else:
                        word = target[high]
                        high += 1
                    leftmost, rightmost = min(leftmost, word.first), max(rightmost, word.last)
                if leftmost < start or high - low > max_length:
                    break
                boxes[count].sentence = sentence
                set_spans(boxes[count], start, last + 1, low, high)
                count += rightmost <= last
                last = source[last].after
    return count
