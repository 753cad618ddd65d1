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

    path: A term, a tab and its translation on each line; or a CSV or TMX file.
    encoding: The file's encoding.
    exclusive: Whether the glossary's translations replace the model's, or compete with them.
    """

    path: Path
    encoding: str = "utf-8"
    exclusive: bool = True

    def load(self) -> Learned:
        entries = (f"{_key(term)}\t{words}" for term, words in read_pairs(self.path, self.encoding))
        return {"entries": "\n".join(dict.fromkeys(entries))}

    def mark(self, learned: Learned, line: Marked) -> Marked:
        terms, lengths = _terms(learned["entries"])
        found, marks, first = list(_WORD.finditer(line.text)), [], 0
        words = [word[0] for word in found]
        while first < len(words):
            for length in lengths.get(_lowered(words[first]), ()):
                key = " ".join(words[first : first + length])
                if first + length <= len(words) and (
                    translations := terms.get(key) or terms.get(_lowered(key))
                ):
                    start, end = found[first].start(), found[first + length - 1].end()
                    marks.append(
                        Mark(start, end, translations, self.exclusive, optional=not _UNSPACED.search(key))
                    )
                    first += length - 1
                    break
            first += 1
        return Marked(line.text, (*line.marks, *marks))


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _key(term: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", term)))


@functools.lru_cache(maxsize=4)
def _terms(entries: str) -> tuple[dict[str, tuple[tuple[str, float], ...]], dict[str, list[int]]]:
    """The translations of each term, and the lengths of the terms that a word starts, longest first."""
    terms: dict[str, tuple[tuple[str, float], ...]] = {}
    lengths: dict[str, set[int]] = {}
    for entry in filter(None, entries.split("\n")):
        term, _, translation = entry.partition("\t")
        terms[term] = (*terms.get(term, ()), (translation, 1.0))
        lengths.setdefault(_lowered(term.partition(" ")[0]), set()).add(term.count(" ") + 1)
    return terms, {word: sorted(own, reverse=True) for word, own in lengths.items()}
