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

JAPANESE = listed(["ない", "ません"], NEGATION) + listed(["?", "か。"], QUESTION)
"""The paper's list."""

ENGLISH = listed(["not", "'t", "don", "haven", "isn", "No", "wasn", "doesn", "didn", "cannot", "hadn"], NEGATION) + listed(
    ["?", "Why", "Will", "What", "Could", "Is", "How", "Does", "Can", "Do", "Are", "Which", "When", "Where", "Have", "Did", "Was", "May"], QUESTION
)
"""The paper's list, but for `won`, which is a verb unless `'t` follows."""

ENGLISH_SENTENCES = listed(
    ["not", "'t", "cannot", "no", "never", "nothing", "nobody", "none", "nowhere", "neither", "nor"], NEGATION
) + listed(["?"], QUESTION)
"""What settles the type of a whole sentence. `Do` or `When` may start a statement, and `never` needs no `not`."""

_FLAGS = MODALITIES | {"neutral": NEUTRAL}
_NAMES = {flag: name for name, flag in _FLAGS.items()}
_ENTRY = re.compile(
    rf"(?P<side>source|target) (?P<type>{'|'.join(_FLAGS)}) (?:(?P<share>100|\d?\d)% |(?![-.,\d]+%))(?P<cue>.+)"
)


class Lists(NamedTuple):
    source: Cues = ()
    target: Cues = ()

    @classmethod
    def read(cls, path: Path | None, encoding: str) -> Lists:
        """The lists in a file, if there is one. A line is a side, a type and a cue, or a `#` comment."""
        if path is None:
            return cls()
        sides: dict[str, list[Cue]] = {side: [] for side in cls._fields}
        for number, line in enumerate(read_lines(path, encoding), 1):
            if (entry := _ENTRY.fullmatch(" ".join(line.split()))) and words_of(entry["cue"]):
                share = int(entry["share"] or 100) / 100
                sides[entry["side"]].append(Cue(entry["cue"], _FLAGS[entry["type"]], share))
            elif line.partition("#")[0].strip():
                raise InputError(
                    f"{path}, line {number}: expected source or target; negation, question or neutral; perhaps "
                    "a share from 0% to 100%; and a cue, as in `target negation not`."
                )
        if not any(sides.values()):
            raise InputError(f"{path} lists no cue.")
        return cls(*map(tuple, sides.values()))

    def lines(self) -> Iterator[str]:
        """What `read` takes."""
        for side, cues in self._asdict().items():
            for cue in cues:
                share = f" {cue.share:.0%}" if cue.share < 1 else ""
                yield f"{side}\t{_NAMES[cue.flag]}{share}\t{cue.text}"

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
    for name, flag in MODALITIES.items():
        if not (flags & flag).any():
            notice(
                f"No target sentence has a {name} cue, so no {name} is learned. "
                "The cues are English unless the option `path` lists others."
            )
    return flags


def describe(learned: Learned, batch: Batch, options: Array) -> list[str]:
    """The cues in the source and in the output of a derivation."""
    source = batch.source.take(batch.options.sentence[options[:1]])
    words = batch.targets.ids.take(batch.options.pair[options]).values
    output = Text(Ragged(words, np.array([0, len(words)])), batch.targets.vocabulary)
    lines = []
    for side, cues, text in zip(("source", "output"), Lists.of(learned), (source, output)):
        found = find(cues, Reading.of(text, learned["letters"]))
        parts = [
            f"{' '.join(text[0][start:end])} ({_verdict(shares)})"
            for start, end, shares in zip(found.start, found.end, found.shares)
        ]
        lines.append(f"{side}: {', '.join(parts) or 'no cue'}")
    return lines


def _verdict(shares: Array) -> str:
    parts = [
        name if share == 1 else f"{name} {share:.0%}" for name, share in zip(MODALITIES, shares) if share
    ]
    return ", ".join(parts) or "neutral"
