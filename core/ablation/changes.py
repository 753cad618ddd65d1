"""The test sentences on which two systems differ most."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.ablation.cells import Sentence
from phraseloom.ablation.plan import Plan
from phraseloom.ablation.results import Row
from phraseloom.arrays import Array

SHOWN = 5
"""How many gains, and how many losses."""


class Side(NamedTuple):
    system: str
    sentence: Sentence
    score: float  # the metric's, for this sentence alone


class Change(NamedTuple):
    line: int
    texts: list[tuple[str, str]]  # the source and the references, with labels
    effect: float  # on the score of the whole test set
    before: Side
    after: Side


class Changes(NamedTuple):
    changed: int  # how many outputs differ
    better: int
    worse: int
    gains: list[Change]
    losses: list[Change]


def changes(plan: Plan, row: Row, other: Row) -> Changes:
    """Compare the median run of each of two rows, by the study's first metric.

    Sentences are ranked by how far the test set's score would move if only that one changed, since their own
    scores swing most when they are short.
    """
    (name, metric), *_ = plan.metrics.items()
    sides = []
    for one in other, row:
        figures = one.metrics[name]
        run = int(np.argsort(figures.scores, kind="stable")[len(figures.scores) // 2])
        sides.append((plan.label(one.system), one.cells[run]["sentences"], figures.statistics[run]))
    (_, old, before), (_, new, after) = sides
    differs = np.array([first["text"] != second["text"] for first, second in zip(old, new)])
    effects = differs * (metric.score(before.sum(axis=0) - before + after) - metric.score(before.sum(axis=0)))
    gains = np.round(-effects if metric.lower_is_better else effects, 9)

    def most(amounts: Array) -> list[Change]:
        return [
            Change(
                *plan.data.shown(line),
                float(effects[line]),
                *(
                    Side(label, found[line], float(metric.score_sentences(rows[line])))
                    for label, found, rows in sides
                ),
            )
            for line in np.argsort(-amounts, kind="stable")[:SHOWN].tolist()
            if amounts[line] > 0
        ]

    return Changes(
        int(differs.sum()), int((gains > 0).sum()), int((gains < 0).sum()), most(gains), most(-gains)
    )
