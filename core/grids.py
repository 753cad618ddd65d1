"""A page of alignment grids."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from phraseloom.aligning import Aligned
from phraseloom.folders import write_file
from phraseloom.links import Links
from phraseloom.pharaoh import POSSIBLE

MOST_PAIRS = 300
"""A page shows this many: the first that have gold links or, without those, the first that have links."""


def is_page(start: str) -> bool:
    return '<meta name="generator" content="phraseloom">' in start


def write_page(path: Path, aligned: Aligned, gold: Links | None = None) -> None:
    """Write one self-contained file."""
    import jinja2

    if gold is not None:
        gold.check(aligned.corpus, "gold")
    rows = np.flatnonzero(np.diff((aligned.links if gold is None else gold).offsets))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phraseloom"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pairs = (_pair(aligned, gold, row) for row in rows[:MOST_PAIRS].tolist())
    page = environment.get_template("grids.html").generate(
        pairs=pairs,
        possible=POSSIBLE,
        shown=min(len(rows), MOST_PAIRS),
        total=len(aligned.corpus),
        has_gold=gold is not None,
    )
    write_file(path, page, is_page)


def _pair(aligned: Aligned, gold: Links | None, row: int) -> dict[str, Any]:
    def scored(links: Links) -> dict[tuple[int, int], float]:
        return dict(zip(links[row], links.scores[links.offsets[row] :][: len(links[row])].tolist()))

    source, target = aligned.corpus.source[row], aligned.corpus.target[row]
    links, wanted = scored(aligned.links), {} if gold is None else scored(gold)
    return {
        "line": row + 1,
        "source": source,
        "target": target,
        "score": aligned.scores[row],
        "links": links,
        "edges": _block_edges(aligned.links[row]),
        "gold": wanted,
        "marked": _marked({*links, *wanted}, len(source), len(target)),
    }


def _marked(cells: set[tuple[int, int]], height: int, width: int) -> list[list[tuple[int, int]]]:
    """For each row, the columns of its cells and then its end, each with the number of blanks before it."""
    rows = [[-1] for _ in range(height)]
    for i, j in sorted(cells):
        rows[i].append(j)
    return [[(j, j - last - 1) for last, j in pairwise([*row, width])] for row in rows]


def _block_edges(links: list[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """For each link in a block, the edges of the block that it lies on, as classes.

    A block is a rectangle of more than one cell, all linked, whose words have no other links.
    """
    columns_of, rows_of = defaultdict(list), defaultdict(list)
    for i, j in links:
        columns_of[i].append(j)
        rows_of[j].append(i)
    edges = {}
    for i, j in links:
        rows, columns = rows_of[j], columns_of[i]
        if (
            1 < len(rows) * len(columns) == (rows[-1] - rows[0] + 1) * (columns[-1] - columns[0] + 1)
            and all(columns_of[row] == columns for row in rows)
            and all(rows_of[column] == rows for column in columns)
        ):
            sides = {"top": rows[0] == i, "bottom": rows[-1] == i}
            sides |= {"left": columns[0] == j, "right": columns[-1] == j}
            edges[i, j] = " ".join(side for side, is_edge in sides.items() if is_edge)
    return edges
