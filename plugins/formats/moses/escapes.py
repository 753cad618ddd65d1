"""The characters that Moses takes for syntax, and how its tokeniser spells them."""

import re
import unicodedata

from phraseloom.api import Vocabulary, notice

_ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "[": "&#91;",
    "]": "&#93;",
    "'": "&apos;",
    '"': "&quot;",
}
_TRANSLATION = str.maketrans(_ESCAPES)
_CHARACTERS = {spelling: character for character, spelling in _ESCAPES.items()}
_ESCAPE = re.compile("|".join(_CHARACTERS))


def escape(word: str) -> str:
    return word.translate(_TRANSLATION)


def unescape(spelling: str) -> str:
    """A word as text has it, with its accents composed."""
    return unicodedata.normalize("NFC", _ESCAPE.sub(lambda match: _CHARACTERS[match[0]], spelling))


def escaped(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(map(escape, vocabulary.words))


def unescaped(vocabulary: Vocabulary) -> Vocabulary:
    """The same numbers for unescaped words. Of `&apos;` and `'`, the second is spelt out of the way."""
    words: dict[str, str] = {}
    taken: set[str] = set()
    clashes = []
    for spelling in sorted(vocabulary.words, key=lambda spelling: escape(unescape(spelling)) != spelling):
        if (word := unescape(spelling)) in taken:
            clashes.append(spelling)
        while word in taken:
            word = f"&amp;{word}"
        words[spelling] = word
        taken.add(word)
    if clashes:
        notice(
            f"The language model has words such as {clashes[0]} both escaped and not. The escaped ones count."
        )
    return Vocabulary(map(words.__getitem__, vocabulary.words))
