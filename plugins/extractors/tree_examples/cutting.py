"""From a fragment and the word links to an example: phrase pairs and slots, in the order of the target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Corpus, Int, Links, Ragged, Record, Records, kernel, runs
from phraseloom.plugins.extractors.tree_examples.fragments import SLOTS
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes

PART = np.dtype([(name, np.int32) for name in ("start", "end", "top", "bottom", "place", "slot")])
"""A source span, a target span from `top` to `bottom`, and where the part starts in the fragment's pattern.
`slot` is its index among the fragment's slots, or -1 for a phrase pair."""

_NOWHERE = np.iinfo(np.int32).max
_SLACK = 1
"""The most unlinked target words that an example takes in at each end."""


class Reach(NamedTuple):
    """The target span that each of some source spans links to. With no link, `bottom` is 0."""

    top: Array
    bottom: Array

    @classmethod
    def of_words(cls, size: int, words: Array, partners: Array) -> Reach:
        top, bottom = np.full(size, _NOWHERE), np.zeros(size, np.int64)
        np.minimum.at(top, words, partners)
        np.maximum.at(bottom, words, partners + 1)
        return cls(top, bottom)

    def over(self, start: Array, end: Array) -> Reach:
        """From the reach of words, that of some spans of them."""
        spans = Reach(np.full(len(start), _NOWHERE), np.zeros(len(start), np.int64))
        _unite(self, start, end, spans)
        return spans


class Correspondences(NamedTuple):
    """How the nodes of some sentence pairs are linked."""

    nodes: Nodes
    words: Reach
    reach: Reach  # of the nodes
    is_closed: Array  # bool[nodes]: no word outside it links into its reach
    spare: Array  # [nodes, 2]: unlinked target words before and after its reach
    anchor: Array  # [nodes]: where in the target the words before it end

    @classmethod
    def of(cls, nodes: Nodes, corpus: Corpus, links: Links) -> Correspondences:
        sources, targets = corpus.source.ids, corpus.target.ids
        source, target = links.tokens(corpus)
        words = Reach.of_words(len(sources.values), source, target)
        partners = Reach.of_words(len(targets.values), target, source)
        reach = words.over(nodes.start, nodes.end)
        back = partners.over(*reach)
        is_closed = (back.top >= nodes.start) & (back.bottom <= nodes.end)

        sentence = sources.owners[nodes.start]
        first, end = targets.offsets[sentence], targets.offsets[sentence + 1]
        linked = np.concatenate([[-1], np.flatnonzero(partners.bottom), [_NOWHERE]])
        before = reach.top - np.maximum(linked[np.searchsorted(linked, reach.top) - 1] + 1, first)
        after = np.minimum(linked[np.searchsorted(linked, reach.bottom)], end) - reach.bottom
        spare = np.minimum(np.column_stack([before, after]), _SLACK) * (reach.bottom > 0)[:, None]
        latest = np.maximum.accumulate(np.where(words.bottom > 0, np.arange(len(words.bottom)), 0))
        anchor = np.clip(words.bottom[latest[nodes.start]], first, end)
        return cls(nodes, words, reach, is_closed, spare, anchor)

    def cut(self, found: Records, max_length: int) -> tuple[Records, Ragged]:
        """The examples of up to `max_length` target words: the fragment of each, and its `PART`s."""
        before, after = self.spare[found["node"]].T + 1
        ways = runs(np.zeros_like(before), before * after)
        found = found[ways.owners]
        node = found["node"]
        before, after = np.divmod(ways.values, after[ways.owners])
        is_linked = self.reach.bottom[node] > 0
        spans = Reach(
            np.where(is_linked, self.reach.top[node] - before, self.anchor[node]),
            np.where(is_linked, self.reach.bottom[node] + after, self.anchor[node]),
        )
        taken = np.where(found["slots"] < 0, 0, (self.reach.bottom - self.reach.top)[found["slots"]])
        fits = spans.bottom - spans.top - taken.sum(axis=1) <= max_length
        found, spans = found[fits], Reach(spans.top[fits], spans.bottom[fits])
        parts, sizes = np.empty(len(found) * (max_length + SLOTS) + 1, PART), np.empty(len(found), np.int64)
        _cut_all(self, found, spans, parts, sizes)
        return found[sizes > 0], Ragged.from_lengths(parts[: sizes.sum()].copy(), sizes[sizes > 0])


@kernel
def _unite(words: Reach, start: Array, end: Array, spans: Reach) -> None:
    for span in range(len(start)):
        for word in range(start[span], end[span]):
            spans.top[span] = min(spans.top[span], words.top[word])
            spans.bottom[span] = max(spans.bottom[span], words.bottom[word])


@kernel
def _cut_all(linked: Correspondences, found: Records, spans: Reach, parts: Records, sizes: Array) -> None:
    """A fragment whose words and slots don't fall into parts gets the size 0."""
    filled = 0
    for index in range(len(found)):
        own = parts[filled:]
        size = _group(linked, found[index], own)
        _sort(own[: size + 1], spans.top[index])
        sizes[index] = size if _tile(own[:size], spans.top[index], spans.bottom[index]) else 0
        filled += sizes[index]


@kernel(inline=True)
def _group(linked: Correspondences, fragment: Record, parts: Records) -> Int:
    """Parts in source order: the slots, and runs of words whose links lie on the same side of each slot."""
    nodes, word, size, place, side = linked.nodes, linked.nodes.start[fragment.node], 0, 0, -1
    while word < nodes.end[fragment.node]:
        slot, end, own_side = -1, word + 1, 0
        top, bottom = linked.words.top[word], linked.words.bottom[word]
        for index in range(len(fragment.slots)):
            node = fragment.slots[index]
            if node >= 0 and nodes.start[node] == word:
                slot, end, top, bottom = (
                    index,
                    nodes.end[node],
                    linked.reach.top[node],
                    linked.reach.bottom[node],
                )
            own_side += node >= 0 and linked.reach.top[node] < top
        has_moved = bottom > 0 and side >= 0 and own_side != side
        if size == 0 or slot >= 0 or parts[size - 1].slot >= 0 or has_moved:
            part, size, side = parts[size], size + 1, -1
            part.start, part.top, part.bottom, part.place, part.slot = word, top, bottom, place, slot
        part = parts[size - 1]
        part.end, part.top, part.bottom = end, min(part.top, top), max(part.bottom, bottom)
        word, place, side = end, place + 1, own_side if bottom > 0 else side
    return size


@kernel(inline=True)
def _sort(room: Records, top: Int) -> None:
    """Put parts in target order, with the last record to spare. Unlinked ones stay beside their slots."""
    parts = room[:-1]
    for index in range(len(parts)):
        if parts[index].bottom == 0:
            anchor = parts[index - 1].bottom if index else parts[1].top if len(parts) > 1 else top
            parts[index].top = parts[index].bottom = anchor
    for index in range(1, len(parts)):
        room[-1], place = parts[index], index
        moved = room[-1]
        while place and (parts[place - 1].top, parts[place - 1].bottom) > (moved.top, moved.bottom):
            parts[place], place = parts[place - 1], place - 1
        parts[place] = moved


@kernel(inline=True)
def _tile(parts: Records, top: Int, bottom: Int) -> bool:
    """Widen the phrase pairs over unlinked target words. Whether the parts then cover the span once."""
    for index in range(len(parts)):
        part = parts[index]
        if part.top < top:
            return False
        if part.slot < 0:
            part.top = top
        elif index and parts[index - 1].slot < 0:
            parts[index - 1].bottom = part.top
        elif part.top > top:
            return False
        top = part.bottom
    if parts[-1].slot < 0:
        parts[-1].bottom = bottom
    return bool(parts[-1].bottom == bottom)
