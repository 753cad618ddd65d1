"""The small data on which plugins are checked."""

from __future__ import annotations

import numpy as np

from phraseloom.cli.demo import phrasebook
from phraseloom.corpus import Corpus
from phraseloom.text import Text

UNKNOWN = "zxqv"
"""A word that no corpus has."""

_ODD_PAIRS = [("no no no", "no no no"), ("nada", "nothing at all , I am afraid"), ("a lo mejor sí", "maybe")]
_LONG = 70
"""More words than an integer has bits."""


def corpus() -> Corpus:
    """A third of the phrasebook, and some lopsided and repetitive pairs."""
    return Corpus.from_pairs([*phrasebook("train")[::3], *_ODD_PAIRS])


def lines(text: Text, seed: int) -> list[str]:
    """Input in a text's language, simplest first: empty, short, with unknown words, shuffled and long."""
    random = np.random.default_rng(seed)
    sentences = [text[row][:8] for row in random.choice(np.flatnonzero(text.lengths), 8)]
    first, *_ = sentences
    plain = [word for words in text for word in words if word.isalpha()] or [UNKNOWN]
    made = [
        [],
        first[:1],
        *sorted(sentences, key=len),
        [UNKNOWN],
        [*first[:2], UNKNOWN, "7,5", "日本語", *first[2:]],
        random.choice(plain, 6).tolist(),
        random.choice(plain, _LONG).tolist(),
    ]
    return list(dict.fromkeys(map(" ".join, made)))
