"""The target language model."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Array,
    Batch,
    Feature,
    Float,
    Int,
    Learned,
    Move,
    Outline,
    PhraseTable,
    Ragged,
    Steps,
    Text,
    Training,
    Vocabulary,
    check_below,
    kernel,
    prefetch,
    read_lines,
)
from phraseloom.plugins.features.ngrams import arpa, kneser_ney
from phraseloom.plugins.features.ngrams.automaton import (
    NO_CONTEXT,
    Model,
    build,
    check_cells,
    recall,
    recent_queries,
)
from phraseloom.plugins.features.ngrams.levels import END, MARKERS


@attrs.frozen(kw_only=True)
class NgramLm(Feature):
    """An n-gram language model of the target text, with interpolated modified Kneser-Ney smoothing.

    Its value is the natural logarithm of the translation's probability, with the end of the sentence.

    order: The length of the longest n-grams, from 1 to 10.
    text: Files of more text in the target language, a sentence a line, to learn from beside the corpus.
    path: An ARPA file to use instead of learning from any text. Its own order holds.
    encoding: The encoding of `text` and `path`.
    """

    order: int = attrs.field(default=5, validator=[attrs.validators.ge(1), attrs.validators.le(10)])
    text: tuple[Path, ...] = ()
    path: Path | None = None
    encoding: str = "utf-8"

    def __attrs_post_init__(self) -> None:
        if self.path and self.text:
            raise ValueError("'path' gives a finished model, so it can't be combined with 'text'")

    def weights(self) -> dict[str, float]:
        return {"log-probability": 0.5}

    def train(self, training: Training) -> Learned:
        if self.path:
            model = build(arpa.read(self.path, self.encoding))
        else:
            model = build(kneser_ney.estimate(self._all_text(training), self.order))
        return {**model._asdict(), "numbers": model.numbers(training.corpus.target.vocabulary.words)}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        check_cells(learned["cells"], len(learned["vocabulary"]))
        check_below(learned["numbers"], MARKERS + len(learned["vocabulary"]))

    def estimate_pairs(self, learned: Learned, table: PhraseTable) -> Array:
        known, added = _numbers(learned, table.targets.vocabulary)
        return _model(learned).score(table.targets.ids, np.concatenate([known, added])).take(table.target)

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        model = _model(learned)
        known, added = _numbers(learned, batch.extras.targets.vocabulary)
        data = _Search(model.cells, recent_queries(), known, added)
        return Steps(data, start=model.start, midway=NO_CONTEXT, option=_option, finish=_finish)

    def _all_text(self, training: Training) -> Text:
        text = training.corpus.target
        for path in self.text:
            more = Text.from_lines(read_lines(path, self.encoding))
            more = training.split_target(more.take(np.flatnonzero(more.lengths))).within(text.vocabulary)
            text = Text(Ragged.concatenate([text.ids, more.ids]), more.vocabulary)
        return text


def write_arpa(learned: Learned, path: Path) -> None:
    """Write what `NgramLm` learned as an ARPA file, gzipped if the name ends in `.gz`."""
    arpa.write(_model(learned), path)


def _model(learned: Learned) -> Model:
    return Model(learned["vocabulary"], learned["cells"])


def _numbers(learned: Learned, vocabulary: Vocabulary) -> tuple[Array, Array]:
    """The model's numbers for the target words of the corpus, and for those that a vocabulary adds."""
    known = learned["numbers"]
    return known, _model(learned).numbers([vocabulary[word] for word in range(len(known), len(vocabulary))])


class _Search(NamedTuple):
    cells: Array
    recent: Array
    known: Array  # int32: see `_numbers`
    added: Array


@kernel(inline=True)
def _option(search: _Search, state: Int, move: Move) -> tuple[Float, Int]:
    total, known = 0.0, len(search.known)
    for word in move.words:
        number = search.known[np.uint32(word)] if word < known else search.added[word - known]
        score, state = recall(search.cells, search.recent, state, np.int64(number))
        total += score
    prefetch(search.cells, state)
    return total, state


@kernel(inline=True)
def _finish(search: _Search, state: Int, move: Move) -> Float:
    return recall(search.cells, search.recent, state, np.int64(END))[0]
