"""Scoring output against references, and comparing two outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phraseloom.arrays import Array
from phraseloom.corpus import check_parallel
from phraseloom.errors import InputError, PipelineError
from phraseloom.hooks import Metric
from phraseloom.pipeline import Member, Pipeline
from phraseloom.text import Text

if TYPE_CHECKING:
    from phraseloom.significance import Difference, TTest


class Comparison(NamedTuple):
    """Two outputs under one metric. The tests know only the test set's noise, and not that of tuning."""

    score: float
    against: float
    difference: Difference  # by resampling sentences
    sentences: TTest  # of each sentence's own score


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
    texts = _texts([outputs], references, lowercase)
    scores: dict[str, float] = {}
    for name, metric in named_metrics(metrics).items():
        (totals,) = statistics(metric, *texts, tokenized).sum(axis=1)
        scores |= {name: float(metric.score(totals)), **metric.details(totals)}
    return scores


def compare(
    outputs: Iterable[str],
    *references: Iterable[str],
    against: Iterable[str],
    metrics: Iterable[Member] = (),
    tokenized: bool = False,
    lowercase: bool = False,
) -> dict[str, Comparison]:
    """For each metric, how lines of output compare with another system's. The rest is as for `score`."""
    from phraseloom.significance import Runs, difference, t_test  # SciPy is slow to import.

    texts = _texts([outputs, against], references, lowercase)
    comparisons = {}
    for name, metric in named_metrics(metrics).items():
        rows = statistics(metric, *texts, tokenized)
        ours, theirs = Runs.of(rows[:1], metric.score), Runs.of(rows[1:], metric.score)
        comparisons[name] = Comparison(
            ours.scores.item(),
            theirs.scores.item(),
            difference(ours, theirs),
            t_test(*metric.score_sentences(rows)),
        )
    return comparisons


def format_difference(difference: Difference) -> tuple[str, str]:
    """A difference and its interval, as tables show them."""
    return f"{difference.value:+z.2f}", f"[{difference.low:+z.2f}, {difference.high:+z.2f}]"


def named_metrics(members: Iterable[Member]) -> Mapping[str, Metric]:
    """The given metrics or, if there are none, the default preset's."""
    pipeline = Pipeline(members)
    for name, plugin in pipeline.plugins.items():
        if not isinstance(plugin, Metric):
            raise PipelineError(f"'{name}' is not a metric: its kind is {plugin.kind}.")
    return pipeline.metrics()


def statistics(metric: Metric, outputs: Sequence[Text], references: Sequence[Text], tokenized: bool) -> Array:
    """A metric's statistics for several outputs of one test set, in the shape [outputs, lines, columns]."""
    if not tokenized:
        outputs, references = ([metric.tokenise(text) for text in texts] for texts in (outputs, references))
    sentences = np.arange(len(references[0]), dtype=np.int32)
    return np.stack([metric.statistics(output, sentences, references) for output in outputs])


def _texts(
    outputs: Sequence[Iterable[str]], references: Sequence[Iterable[str]], lowercase: bool
) -> tuple[list[Text], list[Text]]:
    if not references or any(isinstance(lines, str) for lines in (*outputs, *references)):
        raise InputError("Scoring takes a list of output lines, and one or more lists of reference lines.")
    given, wanted = (
        [Text.from_lines(map(str.lower, lines) if lowercase else lines) for lines in group]
        for group in (outputs, references)
    )
    for name, output in zip(("The output", "The other output"), given):
        for reference in wanted:
            check_parallel(name, len(output), "the reference", len(reference))
    return given, wanted
