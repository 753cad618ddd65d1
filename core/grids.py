"""A page of alignment grids."""

from __future__ import annotations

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

    return {
        "line": row + 1,
        "source": aligned.corpus.source[row],
        "target": aligned.corpus.target[row],
        "score": aligned.scores[row],
        "links": scored(aligned.links),
        "gold": {} if gold is None else scored(gold),
    }
