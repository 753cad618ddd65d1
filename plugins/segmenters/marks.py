"""The characters that segmenters add to units, and how text that holds them is kept apart."""

from __future__ import annotations

import re

GLUE = "￭"
"""At the edge of a unit: there is no space on that side."""

SPACE = "▁"
"""A space, as a unit or inside one."""

SMALL = "￬"
"""A unit by itself: the sentence that starts here has no capital."""

TIE = "‿"
"""Inside a unit: it was made of the units on either side."""

# No accent composes with a digit.
_CODES = {" ": SPACE, GLUE: "￮1", SPACE: "￮2", SMALL: "￮3", "￮": "￮4", TIE: "￮5"}
_CHARACTERS = {code: character for character, code in _CODES.items()} | {GLUE: "", SMALL: "", TIE: " "}
_CHARACTER = re.compile("|".join(_CODES))
_CODE = re.compile("|".join(_CHARACTERS))


def escape(text: str) -> str:
    """Text as a unit, which holds no space and nothing that reads as a mark."""
    return _CHARACTER.sub(lambda match: _CODES[match[0]], text)


def unescape(unit: str) -> str:
    """The text of a unit, without its marks."""
    return _CODE.sub(lambda match: _CHARACTERS[match[0]], unit)
