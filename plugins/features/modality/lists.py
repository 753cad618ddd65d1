"""The cues of both languages: the built-in ones, and files of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Batch, InputError, Learned, Ragged, Text, notice, read_lines
from phraseloom.plugins.features.modality.cues import (
    MODALITIES,
    NEGATION,
    NEUTRAL,
    QUESTION,
    Cue,
    Cues,
    Reading,
    find,
    flags_of,
    listed,
    words_of,
)


def _spelt(negation: str, question: str) -> Cues:
    return listed(negation.split(), NEGATION) + listed(question.split(), QUESTION)


JAPANESE = _spelt(negation="ない ません", question="? か。")
"""The paper's list."""

_QUESTIONS = "? Why Will What Could Is How Does Can Do Are Which When Where Have Did Was May"
_NEGATIONS = "not 't cannot no never nothing nobody none nowhere neither nor"

ENGLISH = _spelt(negation="not 't don haven isn No wasn doesn didn cannot hadn", question=_QUESTIONS)
"""The paper's list, but for `won`, which is a verb unless `'t` follows."""

ENGLISH_WIDE = _spelt(negation=_NEGATIONS, question=_QUESTIONS)
"""With the words that negate a sentence alone, so that an output with `never` isn't pressed to add `not`."""

ENGLISH_REVISED = _spelt(negation=_NEGATIONS, question="?")
"""For judging. `When` and `Do` also start statements and commands."""

_FLAGS = MODALITIES | {"neutral": NEUTRAL}
_NAMES = {flag: name for name, flag in _FLAGS.items()}
_NOTABLE = 1.0
_WEIGHT = r"(?P<weight>[-+]\d{1,3}(?:\.\d+)?) "
_ENTRY = re.compile(rf"(?P<side>source|target) (?P<type>{'|'.join(_FLAGS)}) (?:{_WEIGHT})?(?P<cue>.+)")
_STRAY_WEIGHT = re.compile(r"(?<!\S)(?=[-+−]\.?\d)|^(?=\.?\d[\d.,]* )|(?<= )(?=\d*\.\d+$)")
"""The place in a cue before a number that is signed, or precedes its words, or is a decimal after them."""


class Lists(NamedTuple):
    source: Cues = ()
    target: Cues = ()

    @classmethod
    def read(cls, path: Path | None, encoding: str) -> Lists:
        """The lists in a file, if there is one. A line is a side, a type and a cue. `#` starts a comment."""
        if path is None:
            return cls()
        sides: dict[str, list[Cue]] = {side: [] for side in cls._fields}
        for number, line in enumerate(read_lines(path, encoding), 1):
            content = " ".join(re.sub(r"(\\.)|#.*", r"\1", line).split())
            entry = _ENTRY.fullmatch(content)
            if entry and not _STRAY_WEIGHT.search(entry["cue"]) and words_of(entry["cue"]):
                weight = float(entry["weight"]) if entry["weight"] else None
                text = re.sub(r"\\(\S)", r"\1", entry["cue"])
                sides[entry["side"]].append(Cue(text, _FLAGS[entry["type"]], weight))
            elif content:
                raise InputError(
                    f"{path}, line {number}: expected source or target; negation, question or neutral; "
                    "perhaps a weight with its sign, such as +2.5; and a cue, as in `target negation not`. "
                    "Put \\ before a # or a number that is part of the cue."
                )
        if not any(sides.values()):
            raise InputError(f"{path} lists no cue.")
        return cls(*map(tuple, sides.values()))

    def lines(self) -> Iterator[str]:
        """What `read` takes."""
        for side, cues in self._asdict().items():
            for cue in cues:
                weight = "" if cue.weight is None else f" {cue.weight:+}"
                text = _STRAY_WEIGHT.sub(r"\\", re.sub(r"[\\#]", r"\\\g<0>", cue.text))
                yield f"{side}\t{_NAMES[cue.flag]}{weight}\t{text}"

    @classmethod
    def of(cls, learned: Learned) -> Lists:
        """The lists that were `stored` under "cues"."""
        sides = (learned["cues"][side] for side in cls._fields)
        return cls(*(tuple(map(Cue, *(side[field] for field in Cue._fields))) for side in sides))

    def stored(self) -> Learned:
        return {
            side: {field: [getattr(cue, field) for cue in cues] for field in Cue._fields}
            for side, cues in self._asdict().items()
        }


def label(cues: Cues, targets: Reading) -> Array:
    """The flags of the training pairs, which their target sides give."""
    flags = flags_of(cues, targets)
    notice_unmatched("target sentence", cues, flags)
    return flags


def unmatched(cues: Cues, flags: Array) -> list[str]:
    """The modalities that have cues, but that none of some flags shows."""
    present = {cue.flag for cue in cues}
    return [name for name, flag in MODALITIES.items() if flag in present and not (flags & flag).any()]


def notice_unmatched(what: str, cues: Cues, flags: Array) -> None:
    """Tell of cues that never match, which are most likely for another language."""
    for name in unmatched(cues, flags):
        notice(
            f"No {what} has a {name} cue, so no {name} is kept. The built-in cues are Japanese for the "
            "source and English for the target, and the option `path` lists others."
        )


def describe(learned: Learned, batch: Batch, options: Array) -> list[str]:
    """The verdicts on the source and on the output of a derivation, each with its weightier cues."""
    source = batch.source.take(batch.options.sentence[options[:1]])
    words = batch.targets.ids.take(batch.options.pair[options]).values
    output = Text(Ragged(words, np.array([0, len(words)])), batch.targets.vocabulary)
    lines = []
    for side, cues, text in zip(("source", "output"), Lists.of(learned), (source, output)):
        found = find(cues, Reading.of(text, learned["letters"]))
        spans = [" ".join(text[0][start:end]) for start, end in zip(found.start, found.end)]
        for name, odds, weights in zip(MODALITIES, found.odds(1)[0], found.weights.T):
            evidence = [
                span if weight == np.inf else f"{span} {weight:+.1f}"
                for span, weight in zip(spans, weights)
                if abs(weight) >= _NOTABLE
            ]
            if evidence or odds > 0:
                lines.append(f"{side}: {'a' if odds > 0 else 'no'} {name} ({', '.join(evidence)})")
    return lines
