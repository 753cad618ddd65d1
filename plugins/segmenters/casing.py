"""Taking off the capital that a word has only because it starts a sentence, and putting it back."""

from __future__ import annotations

import numpy as np

from phraseloom.api import Learned, Text, Vocabulary
from phraseloom.plugins.segmenters.edits import insert, remove, respell
from phraseloom.plugins.segmenters.marks import GLUE, SMALL
from phraseloom.plugins.segmenters.scripts import APOSTROPHES, pattern
from phraseloom.plugins.segmenters.sentences import openings

# Not "iPhone", an address or a file name, which a capital would spoil.
_PLAIN = pattern(rf"\p{{Ll}} [\p{{Ll}}\p{{M}}{APOSTROPHES}\-]*+ \.? {GLUE}?")

# A word that starts this many sentences and occurs nowhere else is taken for no name.
_OPENER_COUNT = 4


def learn_case(text: Text) -> Learned:
    """Whether sentences start with a capital, and the words that otherwise have none."""
    words = text.vocabulary
    _, places = openings(text)
    first = np.bincount(text.ids.values[places], minlength=len(words))
    total = text.frequencies()
    capitals = np.flatnonzero(words.where(lambda word: word[0].istitle()))
    lower = words.where(lambda word: word[0].islower())
    if first[capitals].sum() <= first[lower].sum():
        return {"capitals": False}
    forms = [_uncapitalise(words.words[word]) for word in capitals.tolist()]
    twins, inner = words.find(forms), (total - first)[capitals]
    known = twins >= 0
    lower[twins[known]] &= total[twins[known]] >= inner[known]
    openers = ~known & (inner == 0) & (first[capitals] >= _OPENER_COUNT)
    small = [words.words[word] for word in np.flatnonzero(lower & (total > 0)).tolist()]
    return {"capitals": True, "small": Vocabulary(small + [forms[word] for word in np.flatnonzero(openers)])}


def record_case(text: Text, small: Vocabulary) -> Text:
    """Give each sentence's first word its usual case, and mark the sentences that start without a capital."""

    def usual(word: str) -> str:
        form = _uncapitalise(word)
        return form if form in small.index and _capitalise(form) == word else word

    starts, places = openings(text)
    distinct, which = np.unique(text.ids.values[places], return_inverse=True)
    firsts = Vocabulary(text.vocabulary.words[word] for word in distinct.tolist())
    uncapitalised = firsts.where(lambda word: _capitalise(word) != word)[which]
    return insert(respell(text, places, usual), starts[uncapitalised], SMALL)


def restore_case(text: Text, capitals: bool) -> Text:
    """Start each sentence with a capital if the language does, and drop the marks."""
    if capitals:
        _, places = openings(text)
        text = respell(text, places, _capitalise)
    return remove(text, SMALL)


def _capitalise(word: str) -> str:
    return word[0].title() + word[1:] if _PLAIN.fullmatch(word) else word


def _uncapitalise(word: str) -> str:
    return word[0].lower() + word[1:]
