"""The contracts of segmenters, parsers and markers."""

from __future__ import annotations

import numpy as np

from phraseloom.hooks import Learned, Marker, Parser, Segmenter
from phraseloom.marks import Marked
from phraseloom.testing.trial import Trial, is_array
from phraseloom.text import Text
from phraseloom.trees import Trees

_AWKWARD = [
    '"Well," she said (twice): a/b + c-d... 3.5%',
    "e\u0301 👍🏽 Ωμέγα كتاب",
    "<s> ||| @@ ## _ \\ &amp;",
]


def check_segmenter(trial: Trial[Segmenter]) -> None:
    """`join` undoes `split`, line by line, and takes units in any order."""
    plugin, text = trial.plugin, trial.corpus.source
    with trial.keeping("the text that it trains on", text):
        fresh = trial.repeatable("train", lambda _: plugin.train(text))
    learned = trial.reloaded(fresh)
    lines = Text.from_lines([*trial.lines, *_AWKWARD]).lines()
    alone = [_round_trip(trial, learned, line) for line in lines]
    for units in alone:  # Input may hold the segmenter's own marks.
        _round_trip(trial, learned, Text.from_lines([" ".join(units)]).lines()[0])
    with trial.doing("splitting several lines"):
        together = _checked(trial, "split", plugin.split(fresh, Text.from_lines(lines)), len(lines))
    for line, expected, units in zip(lines, alone, together):
        trial.require(
            units == expected,
            "a line's units depend on the other lines, or on whether `learned` was saved.",
            line=repr(line),
            alone=expected,
            together=units,
        )
    for hook in plugin.sentence_ends, plugin.fixed_units:
        with trial.doing(hook.__name__):
            flags = hook(learned, together)
        trial.require(
            flags is None or (is_array(flags, together.ids.values.shape) and flags.dtype == np.bool_),
            f"{hook.__name__} must give None, or a bool for each unit.",
            gave=flags,
        )
    random = trial.random()
    for units in alone:
        for output in random.permutation(units).tolist(), units[-1:]:
            with trial.doing(f"joining {output}, as a decoder might order them,"):
                _checked(trial, "join", plugin.join(learned, Text.from_sentences([output])), 1)


def _round_trip(trial: Trial[Segmenter], learned: Learned, line: str) -> list[str]:
    with trial.doing(f"splitting and joining {line!r}"):
        units = _checked(trial, "split", trial.plugin.split(learned, Text.from_lines([line])), 1)
        (joined,) = _checked(trial, "join", trial.plugin.join(learned, units), 1).lines()
    trial.require(
        joined == line, "join doesn't undo split.", line=repr(line), units=units[0], joined=repr(joined)
    )
    return units[0]


def _checked(trial: Trial[Segmenter], hook: str, text: Text, lines: int) -> Text:
    trial.require(isinstance(text, Text), f"{hook} must give a Text.", gave=type(text).__name__)
    trial.require(len(text) == lines, f"{hook} must keep the number of lines.", given=lines, gave=len(text))
    for word in text.vocabulary.words:
        trial.require(
            word.split() == [word], f"{hook} made a word that is empty or holds a space.", word=repr(word)
        )
    return text


def check_parser(trial: Trial[Parser]) -> None:
    """Each line has a tree of its own, which is empty only if the line is."""
    trees = trial.repeatable("parse", lambda _: trial.plugin.parse(trial.lines))
    trial.require(
        isinstance(trees, Trees) and len(trees) == len(trial.lines),
        "parse must give Trees, one for each line.",
    )
    for row, line in enumerate(trial.lines):
        with trial.doing(f"parsing {line!r}"):
            alone = trial.plugin.parse([line])[0]
        trial.require(
            bool(alone.words) == bool(line.split()),
            "a tree is empty only for a blank line.",
            line=repr(line),
            tree=alone,
        )
        trial.require(
            alone == trees[row], "a line's tree depends on the other lines.", alone=alone, together=trees[row]
        )


def check_marker(trial: Trial[Marker]) -> None:
    """Marks lie inside their lines, and their translations have probabilities."""
    learned = trial.reloaded(trial.repeatable("load", lambda _: trial.plugin.load()))
    for line in trial.lines:
        with trial.doing(f"marking {line!r}"):
            text, marks = trial.plugin.mark(learned, Marked(line))
        for mark in marks:
            case = {"text": repr(text), "mark": mark}
            trial.require(0 <= mark.start <= mark.end <= len(text), "a mark lies outside its line.", **case)
            trial.require(
                all(0 < probability < np.inf for _, probability in mark.translations),
                "an imposed translation needs a probability above 0.",
                **case,
            )
