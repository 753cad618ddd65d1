"""Terms with fixed translations."""

from __future__ import annotations

import functools
import unicodedata
from pathlib import Path

import attrs
import regex

from phraseloom.api import Learned, Mark, Marked, Marker, read_pairs
from phraseloom.plugins.segmenters.scripts import EXTENDER, LETTER, UNSPACED

_WORD = regex.compile(rf"{LETTER}(?:{LETTER}|{EXTENDER})*|\S", regex.V1)
_UNSPACED = regex.compile(UNSPACED, regex.V1)


@attrs.frozen(kw_only=True)
class Glossary(Marker):
    """Forces the translations of the terms in a file.

    Terms match whole words, the longest first. One that starts in lower case also matches with a capital.
    If a term is listed with several translations, the search picks among them.

    path: A term, a tab and its translation on each line.
    encoding: The file's encoding.
    exclusive: Whether the glossary's translations replace the model's, or compete with them.
    """

    path: Path
    encoding: str = "utf-8"
    exclusive: bool = True

    def load(self) -> Learned:
        entries = (f"{_key(term)}\t{words.strip()}" for term, words in read_pairs(self.path, self.encoding))
        return {"entries": "\n".join(dict.fromkeys(entries))}

    def mark(self, learned: Learned, line: Marked) -> Marked:
        terms, longest = _terms(learned["entries"])
        words, marks, first = list(_WORD.finditer(line.text)), [], 0
        while first < len(words):
            for last in range(min(first + longest, len(words)), first, -1):
                key = " ".join(word[0] for word in words[first:last])
                if translations := terms.get(key) or terms.get(key[0].lower() + key[1:]):
                    start, end = words[first].start(), words[last - 1].end()
                    marks.append(
                        Mark(start, end, translations, self.exclusive, optional=not _UNSPACED.search(key))
                    )
                    first = last - 1
                    break
            first += 1
        return Marked(line.text, (*line.marks, *marks))


def _key(term: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", term)))


@functools.lru_cache(maxsize=4)
def _terms(entries: str) -> tuple[dict[str, tuple[tuple[str, float], ...]], int]:
    """The translations of each term, and the most words that a term has."""
    terms: dict[str, tuple[tuple[str, float], ...]] = {}
    for entry in filter(None, entries.split("\n")):
        term, translation = entry.split("\t")
        terms[term] = (*terms.get(term, ()), (translation, 1.0))
    return terms, max((term.count(" ") + 1 for term in terms), default=0)
