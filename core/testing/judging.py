"""The contracts of metrics and tuners."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phraseloom.arrays import Array
from phraseloom.candidates import Candidates
from phraseloom.hooks import Metric, Tuner
from phraseloom.testing.samples import UNKNOWN
from phraseloom.testing.trial import Trial, close, is_array
from phraseloom.text import Text
from phraseloom.workers import Workers

_SENTENCES = 30


def check_metric(trial: Trial[Metric]) -> None:
    """Each output has statistics of its own, scores are taken along the last axis, and right beats wrong."""
    metric, lines = trial.plugin, trial.corpus.target.lines()[:_SENTENCES]
    with trial.doing("tokenise"):
        references = metric.tokenise(Text.from_lines(lines))
    trial.require(len(references) == len(lines), "tokenise must keep the number of lines.")
    right = references.lines()
    wrong = [" ".join(words[1:]) for words in references][::-1]
    outputs = [output for outputs in zip(right, wrong) for output in (*outputs, "")]
    sentences = np.repeat(np.arange(len(right), dtype=np.int32), 3)

    given = [references] * (3 if metric.judges_links else 1)  # Lines of links stand in for their text.

    def statistics(outputs: Sequence[str], sentences: Array) -> Array:
        rows = metric.statistics(Text.from_lines(outputs), sentences, given)
        trial.require(
            is_array(rows, (len(outputs), *np.shape(rows)[-1:])),
            f"statistics must give an array with a row of finite numbers for each output ({len(outputs)}).",
            gave=rows,
        )
        return rows

    rows = trial.repeatable("statistics", lambda _: statistics(outputs, sentences))
    for row, output in enumerate(outputs):
        case = {"output": repr(output), "reference": repr(right[sentences[row]])}
        with trial.doing(f"judging {output!r}"):
            (alone,) = statistics([output], sentences[row : row + 1])
            score = np.asarray(metric.score(alone))
        trial.require(
            close(alone, rows[row]),
            "an output's statistics depend on the other outputs, or on how its words are numbered.",
            **case,
            alone=alone,
            together=rows[row],
        )
        trial.require(
            is_array(score, ()), "score must give a finite number.", **case, statistics=alone, gave=score
        )
    with trial.allowing_refusal("judging an unknown word"):
        statistics([UNKNOWN], sentences[:1])

    totals = rows.reshape(len(right), 3, -1).sum(axis=0)
    with trial.doing("scoring statistics with three axes"):
        best, worse, empty = scores = [float(metric.score(row)) for row in totals]
        stacked = metric.score(totals[None].astype(np.float32))
        metric.details(totals[0])
    trial.require(
        close(stacked, [scores]), "score must work along the last axis.", by_row=scores, at_once=stacked
    )
    trial.require(
        best <= min(worse, empty) if metric.lower_is_better else best >= max(worse, empty),
        f"the references score worse than wrong output, and lower_is_better is {metric.lower_is_better}.",
        references=best,
        wrong_output=worse,
        empty_output=empty,
    )


def check_tuner(trial: Trial[Tuner]) -> None:
    """From poor weights it finds ones that are no worse, and it copes with having no choice."""
    translator, dev = trial.model.translator, trial.corpus.take(range(min(_SENTENCES, len(trial.corpus))))
    pieces, starts = translator.reader.read(dev.source.lines(), 1)
    references = translator.reader.target.split(dev.target.compact())
    usual = translator.vector(trial.model.weights)
    start = trial.random().normal(size=len(usual))
    for nbest in 20, 1:
        found = translator.candidates(pieces, starts, usual, nbest, Workers(1))
        _check_fit(trial, Candidates.of(found, [references], [*trial.pipeline.metrics().values()]), start)


def _check_fit(trial: Trial[Tuner], candidates: Candidates, start: Array) -> None:
    with trial.keeping("the candidates or the weights", [candidates.values, candidates.statistics, start]):
        fitted = trial.repeatable(
            f"fitting {len(candidates)} candidates",
            lambda jobs: trial.plugin.fit(candidates, start, trial.random(), Workers(jobs)),
        )
    trial.require(is_array(fitted, start.shape), f"fit must give {len(start)} finite weights.", gave=fitted)
    before, after = candidates.judge(start), candidates.judge(fitted)
    trial.require(after >= before - 1e-4, "fit made random weights worse.", before=before, after=after)
