"""What a study found: each system's scores, and how it differs from the one that it is compared with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

import attrs

from phraseloom.ablation.cells import Cell
from phraseloom.ablation.plan import Plan, System
from phraseloom.arrays import Array
from phraseloom.evaluation import statistics
from phraseloom.options import plain
from phraseloom.significance import LEVEL, Difference, Runs, difference, holm
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Figures:
    """One system under one metric."""

    runs: Runs = attrs.field(repr=False)
    statistics: Array = attrs.field(repr=False)  # [runs, sentences, columns]
    details: Mapping[str, float]  # the means of `Metric.details`
    difference: Difference | None = None
    p: float | None = None  # the difference's, corrected for the number of comparisons

    @property
    def scores(self) -> list[float]:
        """By seed."""
        return [float(score) for score in self.runs.scores]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds, if there are several."""
        return stdev(self.scores) if len(self.scores) > 1 else None

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < LEVEL


@attrs.frozen(eq=False)
class Row:
    """One system at one corpus size. A row that failed has an `error`, and no cells or metrics."""

    system: System
    cells: Sequence[Cell] = attrs.field(default=(), repr=False)
    metrics: Mapping[str, Figures] = attrs.Factory(dict)
    error: str | None = None

    @property
    def filtered(self) -> int:
        """How many of the test pairs its aligner left out, and so isn't judged on."""
        return max((len(cell.get("filtered", ())) for cell in self.cells), default=0)

    @property
    def sizes(self) -> dict[str, float]:
        """The size of the model, in each measure that it has."""
        cell = self.cells[0]
        table = {"phrase pairs": cell["phrase_pairs"]} if "phrase_pairs" in cell else {}
        return {**table, "model (MB)": cell["model_bytes"] / 1e6}

    def seconds(self, step: str) -> float | None:
        """The mean time to "train", "tune" or "translate", if it is known."""
        times = [time for cell in self.cells if (time := cell["seconds"][step]) is not None]
        return fmean(times) if times else None


def judge(plan: Plan, system: System, cells: Sequence[Cell]) -> Row:
    """Score a system's cells."""
    outputs = [Text.from_lines(sentence["text"] for sentence in cell["sentences"]) for cell in cells]
    metrics = {}
    for name, metric in plan.metrics.items():
        rows = statistics(metric, outputs, plan.data.references, plan.study.tokenized)
        for run, cell in zip(rows, cells):
            run[cell.get("filtered", [])] = 0
        details = [metric.details(totals) for totals in rows.sum(axis=1)]
        means = {key: fmean(run[key] for run in details if key in run) for run in details for key in run}
        metrics[name] = Figures(Runs.of(rows, metric.score), rows, means)
    return Row(system, cells, metrics)


@attrs.frozen(eq=False, repr=False)
class Results:
    """Index it by a system's name, or by a name and a size, for a row. `str` gives the tables."""

    plan: Plan
    rows: Sequence[Row]

    @classmethod
    def of(cls, plan: Plan, rows: Sequence[Row]) -> Results:
        """Compare the rows. Each metric's comparisons are one family for Holm's correction."""
        alone = cls(plan, rows)
        pairs = {row: other for row in rows if (other := alone.against(row)) and not alone.repeats(row)}
        metrics = {row: dict(row.metrics) for row in rows}
        for name in plan.metrics:
            found = [
                difference(row.metrics[name].runs, other.metrics[name].runs) for row, other in pairs.items()
            ]
            for row, one, p in zip(pairs, found, holm([one.p for one in found])):
                metrics[row][name] = attrs.evolve(row.metrics[name], difference=one, p=p)
        return cls(plan, [attrs.evolve(row, metrics=metrics[row]) for row in rows])

    def __getitem__(self, key: str | tuple[str, int]) -> Row:
        wanted = (key, self.rows[-1].system.size) if isinstance(key, str) else key
        return {(row.system.name, row.system.size): row for row in self.rows}[wanted]

    def __str__(self) -> str:
        from phraseloom.ablation.tables import markdown

        return markdown(self)

    def against(self, row: Row) -> Row | None:
        """The row that one is compared with, if there is one and neither failed."""
        other = self[row.system.against] if row.system.against else None
        return other if other and not other.error and not row.error else None

    def repeats(self, row: Row) -> bool:
        """Whether a row is the very system that it would be compared with."""
        if not (other := self.against(row)):
            return False
        ours, theirs = ((s.size, s.pipeline, list(s.cells)) for s in (row.system, other.system))
        return ours == theirs

    def verdict(self, row: Row, metric: str) -> str:
        """For a significant difference "better" or "worse", and otherwise nothing."""
        figures = row.metrics[metric]
        if not figures.difference or not figures.is_significant:
            return ""
        return (
            "better"
            if (figures.difference.value < 0) == self.plan.metrics[metric].lower_is_better
            else "worse"
        )

    def to_dict(self) -> dict[str, Any]:
        """What `results.json` holds."""
        study, data = self.plan.study, self.plan.data
        return {
            "title": study.title,
            "baseline": study.baseline.name,
            "metrics": list(self.plan.metrics),
            "pairs": {"train": len(data.train), "dev": len(data.dev), "test": len(data.test)},
            "references": 1 if data.judges_links else len(data.references),
            "warnings": list(self.plan.warnings),
            "systems": list(map(_describe, self.rows)),
        }


def _describe(row: Row) -> dict[str, Any]:
    system = row.system
    return {
        "name": system.name,
        "size": system.size,
        "status": "failed" if row.error else "done",
        "error": row.error,
        "against": system.against and dict(zip(("name", "size"), system.against)),
        "metrics": {name: _figures(figures) for name, figures in row.metrics.items()},
        "runs": [{key: value for key, value in cell.items() if key != "sentences"} for cell in row.cells],
        "pipeline": system.pipeline and plain(system.pipeline.to_dict()),
    }


def _figures(figures: Figures) -> dict[str, Any]:
    found = figures.difference
    return {
        "scores": figures.scores,
        "mean": figures.mean,
        "sd": figures.spread,
        "difference": found and found.value,
        "interval": found and [found.low, found.high],
        "p": figures.p,
        "p_uncorrected": found and found.p,
        "details": dict(figures.details),
    }
