"""Scoring output against references."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from phraseloom.arrays import Array
from phraseloom.corpus import check_parallel
from phraseloom.errors import InputError, PipelineError
from phraseloom.hooks import Metric
from phraseloom.pipeline import Member, Pipeline
from phraseloom.text import Text


def score(
    outputs: Iterable[str],
    *references: Iterable[str],
    metrics: Iterable[Member] = (),
    tokenized: bool = False,
    lowercase: bool = False,
) -> dict[str, float]:
    """Each metric's score in percent, for lines of output and one or more sets of reference lines.

    Unless the text is `tokenized`, each metric splits it by its own convention.
    """
    if not references or any(isinstance(lines, str) for lines in (outputs, *references)):
        raise InputError("score takes a list of output lines, and one or more lists of reference lines.")
    output, *others = (
        Text.from_lines(map(str.lower, lines) if lowercase else lines) for lines in (outputs, *references)
    )
    for reference in others:
        check_parallel("The output", len(output), "the reference", len(reference))
    scores = {}
    for name, metric in named_metrics(metrics).items():
        totals = statistics(metric, output, others, tokenized).sum(axis=0)
        scores |= {name: float(metric.score(totals)), **metric.details(totals)}
    return scores


def named_metrics(members: Iterable[Member]) -> Mapping[str, Metric]:
    """The given metrics or, if there are none, the default preset's."""
    pipeline = Pipeline(members)
    for name, plugin in pipeline.plugins.items():
        if not isinstance(plugin, Metric):
            raise PipelineError(f"'{name}' is not a metric: its kind is {plugin.kind}.")
    return pipeline.metrics()


def statistics(metric: Metric, output: Text, references: Sequence[Text], tokenized: bool) -> Array:
    """A row of a metric's statistics for each line."""
    if not tokenized:
        output, references = metric.tokenise(output), [metric.tokenise(text) for text in references]
    return metric.statistics(output, np.arange(len(output), dtype=np.int32), references)
