"""Changes to all the lines of a text at once. A place is an index into `text.ids.values`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from phraseloom.api import Array, Ragged, Text, Vocabulary


def line_starts(ids: Ragged) -> Array:
    """Whether each place is the first of its row."""
    starts = np.zeros(len(ids.values) + 1, np.bool_)
    starts[ids.offsets] = True
    return starts[:-1]


def respell(text: Text, places: Array, change: Callable[[str], str]) -> Text:
    """Change the words at some places. `change` sees each distinct word once."""
    old, which = np.unique(text.ids.values[places], return_inverse=True)
    new = Text.from_sentences([[change(text.vocabulary.words[word]) for word in old.tolist()]])
    new = new.within(text.vocabulary)
    values = text.ids.values.copy()
    values[places] = new.ids.values[which]
    return Text(Ragged(values, text.ids.offsets), new.vocabulary)


def insert(text: Text, places: Array, word: str) -> Text:
    """Put a word that the text lacks before each of some places, which are in order."""
    values = np.insert(text.ids.values, places, len(text.vocabulary))
    offsets = text.ids.offsets + np.searchsorted(places, text.ids.offsets)
    return Text(Ragged(values, offsets), Vocabulary([*text.vocabulary.words, word]))


def remove(text: Text, word: str) -> Text:
    """The text without a word."""
    return Text(text.ids.keep(text.ids.values != text.vocabulary.index.get(word, -1)), text.vocabulary)
