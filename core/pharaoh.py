"""Link files in the Pharaoh format: a line for each sentence pair, such as `0-0 1-2`, source first."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from phraseloom.arrays import Array
from phraseloom.console import counted, notice
from phraseloom.corpus import Corpus, check_parallel
from phraseloom.errors import InputError
from phraseloom.links import POSITION, Links
from phraseloom.text import Text

POSSIBLE = 0.5
"""The score of a link that is marked as possible rather than sure."""

_LINK = re.compile(r"(\d{1,9})(?:[?p](\d{1,9})|-(\d{1,9})(?::(\d*\.?\d+(?:[eE][-+]?\d+)?))?)", re.ASCII)
_PARSED = np.dtype([("source", np.int64), ("target", np.int64), ("score", np.float32)])
_LAST_POSITION = np.iinfo(POSITION).max
_THOUSANDTHS = np.array([b":%.3f" % (score / 1000) for score in range(1001)])


def format_links(links: Links, *, scores: bool = False) -> list[str]:
    """A line for each pair: `0-0 1-2`, or with scores `0-0:0.987 1-2:0.640`."""
    filled = np.flatnonzero(np.diff(links.offsets))
    ends = np.full(len(links.source), b" ")
    ends[links.offsets[filled + 1] - 1] = b"\n"
    columns = [_spell(b"%d-", links.source), _spell(b"%d", links.target)]
    if scores:
        columns.append(_THOUSANDTHS.take(np.rint(links.scores * 1000).astype(np.intp), mode="clip"))
    # Each column is padded with zero bytes to its widest entry.
    text = np.rec.fromarrays([*columns, ends]).tobytes().translate(None, b"\0").decode()
    lines = np.full(len(links), "", object)
    lines[filled] = text.split("\n")[:-1]
    return list(lines)


def _spell(pattern: bytes, positions: Array) -> Array:
    return np.array([pattern % number for number in range(int(positions.max(initial=0)) + 1)]).take(positions)


def parse_links(
    lines: Iterable[str],
    name: str,
    *,
    base: int = 0,
    corpus: Corpus | None = None,
    option: str | None = "the base option",
    advice: str = "",
) -> Links:
    """Read the lines of a file that messages call `name`, and whose first word has the index `base`.

    A sure link, `i-j`, scores 1, a possible one, `i?j` or `ipj`, scores `POSSIBLE`, and `i-j:0.9` has its own
    score. A link that is repeated keeps its highest. Given a corpus, the links must fit it. `option` is how
    the user sets `base`, if they can, and `advice` is added to the error for a link that doesn't fit.
    """
    text = Text.from_sentences(map(str.split, lines))
    if corpus is not None:
        check_parallel(name, len(text), "the corpus", len(corpus))
    found = np.fromiter(map(_parse, text.vocabulary.words), _PARSED)[text.ids.values]
    source, target, scores = found["source"] - base, found["target"] - base, found["score"]
    lowest, rows = np.minimum(source, target), text.ids.owners

    _refuse(text, name, np.isnan(scores), "is not a link, such as 0-1, 0?1 or 0-1:0.9.")
    _refuse(text, name, scores > 1, "has a score above 1.")
    _refuse(text, name, lowest < 0, f"has an index below {base}, but {option} is {base}.")
    if option and base == 0 and len(lowest) and lowest.min() > 0:
        notice(f"No link in {name} uses index 0. If it counts words from 1, set {option} to 1.")
    if corpus is not None:
        sources, targets = corpus.source.lengths[rows], corpus.target.lengths[rows]
        if (outside := (source >= sources) | (target >= targets)).any():
            first = outside.argmax()
            sizes = f"{counted(sources[first], 'source word')} and {counted(targets[first], 'target word')}"
            _refuse(text, name, outside, f"is outside its pair, which has {sizes}. {advice}".strip())
    _refuse(text, name, np.maximum(source, target) > _LAST_POSITION, "is beyond the longest sentence.")

    return Links(source, target, scores, text.ids.offsets).tidied()


def _parse(word: str) -> tuple[int, int, float]:
    """A word that is no link scores NaN."""
    if (match := _LINK.fullmatch(word)) is None:
        return 0, 0, np.nan
    source, possible, target, score = match.groups()
    return int(source), int(possible or target), POSSIBLE if possible else min(float(score or 1), 2)


def _refuse(text: Text, name: str, faulty: Array, cause: str) -> None:
    """Raise an error at the first faulty word of a file, if it has one."""
    if faulty.any():
        place = faulty.argmax()
        word = text.vocabulary.words[text.ids.values[place]]
        raise InputError(f"{name}, line {text.ids.owners[place] + 1}: '{word[:40]}' {cause}")
