"""What can be told about a unit from its spelling alone, whichever side of the corpus made it."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from phraseloom.api import Array, Text
from phraseloom.plugins.segmenters.marks import GLUE, SMALL, SPACE, unescape
from phraseloom.plugins.segmenters.pieces import ENTITY, TAG
from phraseloom.plugins.segmenters.scripts import APOSTROPHES, UNSPACED, WIDE, pattern

SIGN = 1
"""Punctuation, a symbol or a tag."""
LEANING = 2
"""Neither a sign nor a plain word: a clitic or a placeholder."""
TIGHT = 4
"""Of a script that is written without spaces."""
GLUED_LEFT = 8
GLUED_RIGHT = 16
STOP = 32
"""Punctuation that can end a sentence."""
CLOSER = 64
"""What stays with the sentence when it follows a stop: a closing quote, bracket or tag, or another stop."""
SEQUEL = 128
"""What no sentence starts with."""
KANA = 256
"""Hiragana, which after a quotation is a particle that carries the sentence on."""

_SIGN = pattern(rf"[^\p{{L}}\p{{N}}{{]++ | \{{ | {TAG} | {ENTITY}")
_TIGHT = pattern(rf"{UNSPACED} | {WIDE}")
_STOP = pattern(r"[\p{Sentence_Terminal}--၊]")
_CLOSER = pattern(r"[\p{Pe}\p{Pf}] | </")
_COMMA = pattern(r"[,;:、，；：،]")
_KANA = pattern(r"\p{Hiragana}")


def traits(text: Text) -> Array:
    """The flags above for each unit of a text."""
    words = text.vocabulary.words
    return np.fromiter(map(_traits, words), np.uint16, len(words))[text.ids.values]


def has(flags: Array, wanted: int) -> Array:
    """Whether each unit has any of some flags."""
    return (flags & wanted).astype(np.bool_)


def _traits(unit: str) -> int:
    return 0 if unit[0].isascii() and unit[0].isalnum() and unit[-1].isalnum() else _read_traits(unit)


@lru_cache(maxsize=1 << 16)
def _read_traits(unit: str) -> int:
    if unit == SMALL:
        return SEQUEL
    if unit == SPACE:
        return SIGN | CLOSER
    body, left, right = unescape(unit), unit.startswith(GLUE), unit.endswith(GLUE)
    tight = bool(_TIGHT.match(body))
    flags = TIGHT * tight | GLUED_LEFT * left | GLUED_RIGHT * right
    if not _SIGN.fullmatch(body):
        plain = body[:1].isalnum() and body[-1] not in APOSTROPHES
        return flags | LEANING * (not plain) | KANA * bool(_KANA.match(body))
    if _COMMA.match(body):
        return flags | SIGN | SEQUEL
    if right and not left and not tight:
        return flags | SIGN
    if _STOP.fullmatch(body):
        return flags | SIGN | STOP | CLOSER
    return flags | SIGN | CLOSER * bool(left or _CLOSER.match(body))
