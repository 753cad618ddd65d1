"""Cutting words into pieces: words proper, numbers, addresses, tags, placeholders and punctuation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from itertools import chain
from typing import NamedTuple

import numpy as np

from phraseloom.api import Ragged, Text, Vocabulary
from phraseloom.plugins.segmenters.scripts import APOSTROPHES, EXTENDER, LETTER, UNSPACED, pattern

TAG = r"""
    </?[A-Za-z][\w:.\-]*+
    (?:\ [\w:.\-]++ (?:=(?:"[^"<>]*+"|'[^'<>]*+'|[^\ "'<>]++))? )*+
    \ ?/?>
"""
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|\#[0-9]{1,7}|\#[xX][0-9A-Fa-f]{1,6});"
_TEMPLATE = r"\{\{\ ?[\w.|\-]++\ ?\}\}"
_PLACEHOLDER = rf"""
    {_TEMPLATE}
  | [$%\#]?\{{[\w.,:!<>+\#%\-]*+\}}
  | (?<![0-9]) %(?:[0-9]+\$|\(\w+\))? [\-+\#]?[0-9]*+(?:\.[0-9]+)? (?:ll?|h|z)?[sdiufFeEgGxXocpr@] (?![A-Z])
  | (?<![0-9]) %(?:[0-9]++|[A-Z][A-Z0-9_]++%?)
  | \$\(\w++\)
  | \\[nt]
  | (?<!{LETTER}) [$@\#] (?![0-9]) {LETTER} [{LETTER}{EXTENDER}]*+
"""
_IN_URL = rf"[{LETTER}{EXTENDER}/\#=&%~+@$*\-]"
_ADDRESS = rf"""
    (?:[A-Za-z]{{2,8}}://|www\.) (?: [.,:;!?']*+ (?:{_IN_URL}|\({_IN_URL}*+\)) )++
  | {LETTER}[{LETTER}.+\-]{{0,63}}+ @ [{LETTER}\-]++ (?:\.[{LETTER}\-]++)++
"""
_IN_NAME = rf"[{LETTER}{EXTENDER}*$%\{{\}}]"
_FILE_NAME = rf"\.?{_IN_NAME}++ (?:[.\-+]{_IN_NAME}++)*+"
_OPENING = rf"""(?<= ^[\p{{Ps}}\p{{Pi}}"'`»]{{0,3}} | {UNSPACED} | [=「（])"""
_COMPUTER = rf"""
    (?=[\-~./$\\]|.:) {_OPENING} (?:
        --[a-z][a-z0-9]*+ (?: (?:[\-_][a-z0-9]++)++ (?![{LETTER}{EXTENDER}]) | (?==) )
      | (?:~|\.\.?|\$[A-Z_]++|/{_FILE_NAME}) (?::?/{_FILE_NAME})++ /?
      | (?:[A-Za-z]:|\\) (?:\\{_FILE_NAME})++ \\?
    )
"""
"""A flag that can't be a dash before a word, or a path that has a root, unlike `and/or`."""
_EMOTICON = rf"""
    ^ [:;] -? [()DPp] (?=[.,!?)]*+$)
  | (?<={UNSPACED}) [:;] (?:-[()DP]|\)) (?!{LETTER})
"""
_INSIDE_WORD = rf"""
    [{APOSTROPHES}\-‐‑.·״]
  | (?<=\d) [,:/٫٬] (?=\d)
  | (?<=\p{{Hebrew}}) " (?=\p{{Hebrew}})
  | (?!{ENTITY}) &
"""
_LETTERS = rf"{LETTER} [A-Za-z]*+ [{LETTER}{EXTENDER}׳]*+"
_WORD = rf"(?: (?<![^(\[]) [\-−+.] (?=\d) )? {_LETTERS} (?: (?:{_INSIDE_WORD}) {_LETTERS} )*+ (?:\.(?!\.))?"
_RUN = rf"{UNSPACED} [{UNSPACED}{EXTENDER}]*+"
_REPEATED = r"\.{2,} | -{2,} | `` | '' | %%"

_PIECE = pattern(
    "|".join([_RUN, _ADDRESS, _COMPUTER, _WORD, TAG, ENTITY, _PLACEHOLDER, _EMOTICON, _REPEATED, r"\X"])
)
_WITH_SPACES = pattern(rf"({TAG}|{_TEMPLATE})")
_LOOKS_ABBREVIATED = pattern(r"(?: \p{Lu} | [A-Z][b-df-hj-np-tv-xz]{1,3} | \p{L}{1,2}(?:\.-?\p{L})+ )\.")
_FIRST_PART = pattern(rf"^ (\p{{L}}++) [{APOSTROPHES}] (?=\p{{L}})")
_LAST_PART = pattern(rf"(?<=[\w.]) [{APOSTROPHES}] (\p{{L}}++) (?=\.?$)")
_STOPS_AND_COMMAS = tuple(".,。、，،।")


def gather_tags(text: Text) -> Text:
    """Make one word, with spaces inside, of the words that a tag or a placeholder spans."""
    rows = np.flatnonzero(text.count(lambda word: "<" in word or "{{" in word))
    if not len(rows):
        return text
    gathered = text.take(rows).map_sentences(_gather).within(text.vocabulary)
    order = np.arange(len(text))
    order[rows] = len(text) + np.arange(len(rows))
    return Text(Ragged.concatenate([text.ids, gathered.ids]).take(order), gathered.vocabulary)


def _gather(words: list[str]) -> list[str]:
    parts = _WITH_SPACES.split(" ".join(words))
    parts[::2] = (between.replace(" ", "\n") for between in parts[::2])
    return "".join(parts).split("\n")


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalnum()


def cut(words: Vocabulary, whole: Container[str] = ()) -> Text:
    """A line of pieces for each word. A piece still has its clitics, hyphens and full stop."""
    return Text.from_sentences(
        (word,) if _is_plain(word) or word in whole else _PIECE.findall(word) for word in words.words
    )


class Forms(NamedTuple):
    """What a corpus shows about where its pieces come apart."""

    whole: Container[str]  # abbreviations, or the tokens of a tokenised corpus
    clitics: Container[str]
    combining: Container[str]  # words that hyphens join to many others

    def trim(self, piece: str) -> list[str]:
        """Part a piece at its full stop unless it is an abbreviation, at its clitics and at its hyphens."""
        if piece in self.whole:
            return [piece]
        if piece[-1] == "." and piece.strip("."):
            return [piece] if _LOOKS_ABBREVIATED.fullmatch(piece) else [*self.trim(piece[:-1]), "."]
        if (match := _FIRST_PART.match(piece)) and f"{match[1].lower()}'" in self.clitics:
            return [match[0], *self._unhyphenate(piece[match.end() :])]
        if (match := _LAST_PART.search(piece)) and f"'{match[1].lower()}" in self.clitics:
            return [*self._unhyphenate(piece[: match.start()]), match[0]]
        return self._unhyphenate(piece)

    def _unhyphenate(self, piece: str) -> list[str]:
        if any(word in self.combining for word in _compounded(piece)):
            return piece.replace("-", " - ").split()
        return [piece]


def _compounded(piece: str) -> list[str]:
    """The words of a hyphenated compound, in lower case. Codes such as C-32 are not compounds."""
    words = piece.lower().split("-") if "-" in piece else []
    return words if all(map(str.isalpha, words)) else []


def is_tokenised(text: Text) -> bool:
    """Whether most full stops and commas stand alone."""
    counts = text.frequencies()
    alone = counts[text.vocabulary.where(_STOPS_AND_COMMAS.__contains__)].sum()
    total = counts[text.vocabulary.where(lambda word: word.endswith(_STOPS_AND_COMMAS))].sum()
    return bool(2 * alone > total)


def learn_tokens(text: Text) -> Vocabulary:
    """The tokens of a tokenised corpus that might otherwise be cut."""
    return Vocabulary(word for word in text.vocabulary.words if not _is_plain(word) and " " not in word)


def learn_abbreviations(text: Text, entries: Text) -> Vocabulary:
    """The short words that usually have a full stop, and end a line less often than sentences do."""
    last_words = text.ids.values[text.ids.offsets[1:][text.lengths > 0] - 1]
    owners, pieces = entries.ids.owners, entries.vocabulary
    total, final = (
        np.bincount(entries.ids.values, counts[owners], len(pieces))
        for counts in (text.frequencies(), np.bincount(last_words, minlength=len(text.vocabulary)))
    )
    stopped = np.flatnonzero(pieces.where(lambda piece: piece[-1] == "." and piece[:-1].isalpha()))
    words = [pieces.words[piece] for piece in stopped]
    bare = np.append(total, 0)[pieces.find(word[:-1] for word in words)]
    inner, final = (total - final)[stopped], final[stopped]
    expected_final = inner * final.sum() / max(total[stopped].sum(), 1)
    likely = (inner > bare) & (expected_final > np.maximum(final, 1))
    return Vocabulary(word for word, wanted in zip(words, likely) if wanted and len(word) <= 7)


def learn_clitics(text: Text, entries: Text) -> Vocabulary:
    """The common forms that an apostrophe joins to other words, such as `'s` or `l'`.

    A language has them on one side, and that is the side with the fewer distinct forms.
    """
    counts = np.bincount(entries.ids.values, text.frequencies()[entries.ids.owners])
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    marked = np.flatnonzero(entries.vocabulary.where(lambda piece: "'" in piece or "’" in piece))
    for number in marked.tolist():
        piece = entries.vocabulary.words[number].lower()
        if (first := _FIRST_PART.match(piece)) and (last := _LAST_PART.search(piece)):
            before[f"{first[1]}'"] += int(counts[number])
            after[f"'{last[1]}"] += int(counts[number])
    forms = min(after, before, key=len)
    enough = max(3, forms.total() // 500)
    return Vocabulary(form for form, count in forms.items() if count >= enough)


def learn_combining(entries: Text) -> Vocabulary:
    """The words that are in several hyphenated compounds, such as `well` or the French `il`."""
    hyphenated = dict.fromkeys(piece.rstrip(".") for piece in entries.vocabulary.words if "-" in piece)
    compounds = Counter(chain.from_iterable(map(_compounded, hyphenated)))
    return Vocabulary(word for word, count in compounds.items() if count >= 5)
