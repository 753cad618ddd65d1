"""Classes of characters, as sets for patterns of the `regex` package."""

from __future__ import annotations

import regex

UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー〆ｰﾞﾟ]&&[\p{L}\p{M}\p{Nl}]]"
"""A letter of a script that is written without spaces between words."""

WIDE = r"[[\u3001-\u303f・\uff01-\uff65]--[\p{L}\p{N}\p{M}]]"
"""Japanese and Chinese punctuation, which takes no space on either side."""

LETTER = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}]"
"""A letter or digit of any other script."""

EXTENDER = r"[\p{M}\u200b-\u200d\u00ad]"
"""What belongs to the letter before it: an accent, a vowel sign, or a character of no width."""

APOSTROPHES = "'’"


def pattern(source: str) -> regex.Pattern[str]:
    """Compile a pattern that may hold nested sets, layout and comments."""
    return regex.compile(source, regex.VERSION1 | regex.VERBOSE)
