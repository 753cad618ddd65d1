"""A batch's options arranged by span, and the future cost of any stretch of a sentence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import EMPTY_HASH, Array, Batch, Int, Options, Records, Scoring, extend_hash, kernel

_CHOICE = np.dtype(
    [("option", np.int32), ("pair", np.int32), ("score", np.float64), ("estimate", np.float64)]
)
_SPAN = np.dtype([("first", np.int32), ("last", np.int32)])


class Chart(NamedTuple):
    offsets: Array  # int64[sentences + 1]: the words before each sentence
    spans: Records  # [word of the batch, length - 1]: that span's choices are those from `first` up to `last`
    choices: Records  # the options, with the most promising of each span first
    future: Array  # [start, end]: the best estimate for those words of the sentence in hand

    @classmethod
    def of(cls, batch: Batch, scoring: Scoring) -> Chart:
        options, longest = batch.options, int(batch.source.lengths.max(initial=0))
        spans = np.zeros((len(batch.source.ids.values), (options.end - options.start).max(initial=1)), _SPAN)
        choices = np.empty(len(options.pair), _CHOICE)
        chart = cls(batch.source.ids.offsets, spans, choices, np.empty((longest + 1, longest + 1)))
        _arrange(chart, options, scoring.scores, scoring.estimates)
        return chart


@kernel
def _arrange(chart: Chart, options: Options, scores: Array, estimates: Array) -> None:
    """An insertion sort within each span. The options come nearly sorted."""
    choices = chart.choices
    for option in range(len(choices)):
        start = options.start[option]
        span = chart.spans[chart.offsets[options.sentence[option]] + start, options.end[option] - start - 1]
        if span.last == 0:
            span.first = option
        span.last, place = option + 1, option
        while place > span.first and choices[place - 1].estimate < estimates[option]:
            choices[place] = choices[place - 1]
            place -= 1
        choice = choices[place]
        choice.option, choice.pair = option, options.pair[option]
        choice.score, choice.estimate = scores[option], estimates[option]


@kernel
def fill_future(chart: Chart, sentence: Int) -> None:
    """F(s, t) is the best, over the first phrase [s, k), of that phrase's estimate and F(k, t)."""
    future, base = chart.future, chart.offsets[sentence]
    length = chart.offsets[sentence + 1] - base
    for start in range(length, -1, -1):
        future[start, start] = 0.0
        for end in range(start + 1, length + 1):
            future[start, end] = -np.inf
        for width in range(min(chart.spans.shape[1], length - start)):
            span, middle = chart.spans[base + start, width], start + width + 1
            if span.last > 0:
                estimate = chart.choices[span.first].estimate
                for end in range(middle, length + 1):
                    future[start, end] = max(future[start, end], estimate + future[middle, end])


@kernel(inline=True)
def span_hash(start: Int, end: Int) -> Int:
    """These telescope: the sum for some spans depends on the words that they cover, and not on the cuts."""
    return extend_hash(EMPTY_HASH, end) - extend_hash(EMPTY_HASH, start)
