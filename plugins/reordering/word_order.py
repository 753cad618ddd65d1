"""Which of two source words is translated first, after Tromble and Eisner (2009)."""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Float,
    Int,
    Learned,
    Links,
    Move,
    Options,
    Outline,
    Ragged,
    Reordering,
    Scores,
    Steps,
    Training,
    kernel,
)
from phraseloom.plugins.classes import open_classes
from phraseloom.plugins.features.hashed import (
    CLASSES,
    NEGLIGIBLE,
    Context,
    Learner,
    bounds,
    check_model,
    clue,
    fit,
    nudge,
    place_of,
)
from phraseloom.plugins.features.linked import linked_corpus

WINDOW = 12
"""Words further apart than this aren't judged."""

_FIXED_CLUES = 19
_MOST_CLUES = _FIXED_CLUES + 3 * WINDOW


@attrs.frozen(kw_only=True)
class WordOrder(Reordering):
    """Predicts, for each two nearby source words, whether their translations change places.

    A logistic regression learns this from the word links, and sees the two words, their neighbours, the words
    between them, and induced classes of all these. An order that goes against a prediction is charged its log
    odds, as soon as the first of the two words is translated. So a jump pays at once for all that it skips.

    words: How many source words it trains on. A larger corpus is sampled, and a smaller one is gone through
        at most twice.
    """

    words: int = attrs.field(default=300_000, validator=attrs.validators.ge(1))

    def weights(self) -> dict[str, float]:
        return {"swapped": 0.15, "kept": 0.3, "inside-phrases": 0.4}

    def train(self, training: Training) -> Learned:
        corpus, links = linked_corpus(training, self.words)
        source = corpus.source
        classes = open_classes(source, CLASSES)
        context, targets = Context.of(source.ids, classes), _mean_targets(source.ids, links)
        places = np.empty(_MOST_CLUES, np.uint64)

        def learn(learner: Learner, sentences: Array) -> None:
            _learn(learner, context, targets, sentences, places)

        weights = fit(learn, source.lengths, self.words, training.seed, "Learning word order")
        return {"classes": classes, "weights": weights}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_model(learned["weights"], learned["classes"])

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        odds = swap_odds(learned, batch.source.ids)
        values = np.zeros((len(batch.options.pair), 3), np.float32)
        _charge_inside(odds, batch.options, _mean_targets(batch.sources.ids, batch.links), values)
        return Steps(odds, span=_charge_span, options=values)


class Odds(NamedTuple):
    swap: Array  # float32[words, WINDOW + 1]: the log odds that a word follows the one so many places later
    offsets: Array  # of the sentences


def swap_odds(learned: Learned, sentences: Ragged) -> Odds:
    """What a trained `WordOrder` predicts for some sentences."""
    odds = Odds(np.zeros((len(sentences.values), WINDOW + 1), np.float32), sentences.offsets)
    context = Context.of(sentences, learned["classes"])
    _predict(learned["weights"], context, np.empty(_MOST_CLUES, np.uint64), odds)
    return odds


def _mean_targets(sources: Ragged, links: Links) -> Ragged:
    """The mean position of each word's partners, or NaN, which is neither before nor after any other."""
    words, size = np.repeat(sources.offsets[:-1], np.diff(links.offsets)) + links.source, len(sources.values)
    with np.errstate(invalid="ignore"):
        means = np.bincount(words, links.target, size) / np.bincount(words, minlength=size)
    return Ragged(means.astype(np.float32), sources.offsets)


# The model


@kernel
def _judge(
    weights: Array, context: Context, sentence: Int, i: Int, j: Int, places: Array
) -> tuple[Float, Int]:
    """The log odds that two words of a sentence swap, and how many clues' places are now in `places`."""
    start, end = bounds(context, sentence)
    w, c = context.words[start - 1 :], context.classes[start - 1 :]
    i, j, apart = i + 1, j + 1, min(j - i, 5) + (j - i > 8)
    fixed = (
        clue(0, w[i], apart, 0),
        clue(1, w[j], apart, 0),
        clue(2, w[i], w[j], 0),
        clue(3, c[i], c[j], apart),
        clue(4, w[i], c[j], 0),
        clue(5, c[i], w[j], 0),
        clue(6, c[i], c[i + 1], c[j]),
        clue(7, c[i], c[j], c[j + 1]),
        clue(8, c[i - 1], c[i], c[j]),
        clue(9, c[i], c[j - 1], c[j]),
        clue(10, w[i], w[i + 1], 0),
        clue(11, w[j], w[j + 1], 0),
        clue(12, w[i - 1], w[i], 0),
        clue(13, w[j - 1], w[j], 0),
        clue(14, c[i + 1], c[j + 1], apart),
        clue(15, c[i - 1], c[j - 1], apart),
        clue(16, min(i, 4), min(end - start - j, 5), apart),
        clue(17, c[i], c[i + 1], c[i + 2]),
        clue(18, c[j], c[j + 1], c[j + 2]),
    )
    count = 0
    for hashed in fixed:
        places[count] = hashed
        count += 1
    for between in range(i + 1, j):
        places[count] = clue(19, w[between], min(between - i, 3), min(j - between, 3))
        places[count + 1] = clue(20, c[between], c[i], 0)
        places[count + 2] = clue(21, c[between], c[j], 0)
        count += 3
    odds = np.float32(0)
    for index in range(count):
        places[index] = place_of(weights, places[index])
        odds += weights[places[index]]
    return odds, count


@kernel
def _learn(learner: Learner, context: Context, targets: Ragged, sentences: Array, places: Array) -> None:
    """Two words that have no order, as when one is unlinked, teach that either is as good."""
    for sentence in sentences:
        at = targets.values[targets.offsets[sentence] : targets.offsets[sentence + 1]]
        for i in range(len(at)):
            for j in range(i + 1, min(len(at), i + WINDOW + 1)):
                odds, count = _judge(learner.weights, context, sentence, i, j, places)
                truth = 1.0 if at[i] > at[j] else 0.0 if at[i] < at[j] else 0.5
                gradient = np.float32(truth - 1 / (1 + np.exp(-odds)))
                if abs(gradient) > NEGLIGIBLE:
                    for place in places[:count]:
                        nudge(learner, place, gradient)


@kernel
def _predict(weights: Array, context: Context, places: Array, odds: Odds) -> None:
    for sentence in range(len(odds.offsets) - 1):
        swap = odds.swap[odds.offsets[sentence] : odds.offsets[sentence + 1]]
        for i in range(len(swap)):
            for j in range(i + 1, min(len(swap), i + WINDOW + 1)):
                swap[i, j - i] = _judge(weights, context, sentence, i, j, places)[0]


# The search


@kernel
def _charge_inside(odds: Odds, options: Options, targets: Ragged, values: Array) -> None:
    for option in range(len(values)):
        pair, first = options.pair[option], odds.offsets[options.sentence[option]] + options.start[option]
        at = targets.values[targets.offsets[pair] : targets.offsets[pair + 1]]
        for i in range(len(at)):
            for j in range(i + 1, min(len(at), i + WINDOW + 1)):
                order = np.float32(at[i] > at[j]) - np.float32(at[i] < at[j])
                values[option, 2] += min(order * odds.swap[first + i, j - i], np.float32(0))


@kernel(inline=True)
def _charge_span(odds: Odds, state: Int, move: Move) -> tuple[Scores, Int]:
    """The span's words come before all that are still untranslated, on either side."""
    swap, swapped, kept = odds.swap[odds.offsets[move.sentence] :], 0.0, 0.0
    for word in range(move.start, move.end):
        for left in range(max(word - WINDOW, move.gap), move.start):
            if not move.covered[np.uint64(left)]:
                swapped += min(swap[np.uint64(left), np.uint64(word - left)], 0.0)
        for right in range(move.end, min(len(move.covered), word + WINDOW + 1)):
            if not move.covered[np.uint64(right)]:
                kept -= max(swap[np.uint64(word), np.uint64(right - word)], 0.0)
    return (swapped, kept), state
