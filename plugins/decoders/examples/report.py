"""Showing a person the examples behind a translation."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Array, Batch, Ragged, Text, counted
from phraseloom.plugins.decoders.examples.forest import Edges
from phraseloom.plugins.extractors.tree_examples.nodes import Nodes

_ITEM = np.dtype([(name, np.int32) for name in ("option", "start", "end", "parts", "seen")])
"""An option, or else -1 and an edge whose `parts` follow. Spans count the words of the batch."""


def detached(traces: Ragged, batch: Batch, nodes: Nodes, edges: Edges) -> Ragged:
    """Traces that can be read without their forest."""
    items, is_edge = np.zeros(len(traces.values), _ITEM), traces.values < 0
    edge, option = ~traces.values[is_edge], traces.values[~is_edge]
    items["option"] = np.maximum(traces.values, -1)
    before = batch.source.ids.offsets[batch.options.sentence[option]]
    for side in "start", "end":
        items[side][is_edge] = getattr(nodes, side)[edges.node[edge]]
        items[side][~is_edge] = before + getattr(batch.options, side)[option]
    items["parts"][is_edge], items["seen"][is_edge] = edges.parts.lengths[edge], edges.seen[edge]
    return Ragged(items, traces.offsets)


def describe(batch: Batch, trace: Array) -> list[str]:
    """A line for each edge, with what fills its slots indented below it."""
    edges: list[tuple[int, np.void, list[np.void]]] = []
    unfinished: list[tuple[np.void, list[np.void]]] = []
    for item in trace:
        while unfinished and len(unfinished[-1][1]) == unfinished[-1][0]["parts"]:
            unfinished.pop()
        if unfinished:
            unfinished[-1][1].append(item)
        if item["option"] < 0:
            parts: list[np.void] = []
            edges.append((len(unfinished), item, parts))
            unfinished.append((item, parts))
    origin = int(trace[0]["start"])
    return ["  " * depth + _line(batch, edge, parts, origin) for depth, edge, parts in edges]


def _line(batch: Batch, edge: np.void, parts: list[np.void], origin: int) -> str:
    def span(item: np.void) -> str:
        return f"[{item['start'] - origin}-{item['end'] - origin - 1}]"

    def side(items: list[np.void], phrases: Text) -> str:
        words = []
        for item in items:
            words += [span(item)] if item["option"] < 0 else phrases[batch.options.pair[item["option"]]]
        return " ".join(words) or "(nothing)"

    source = side(sorted(parts, key=lambda part: int(part["start"])), batch.sources)
    kind = "lone pair" if len(parts) == 1 else "join"
    kind = f"example, seen {counted(int(edge['seen']), 'time')}" if edge["seen"] else kind
    return f"{span(edge)} {source} → {side(parts, batch.targets)}  ({kind})"
