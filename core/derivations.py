"""What a decoder returns."""

from __future__ import annotations

import attrs

from phraseloom.arrays import Array, Ragged
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Derivations:
    """Translations of a batch's sentences: in order of sentence, and best first within each."""

    sentence: Array  # int32[derivations]
    text: Text  # the target units of each
    options: Ragged  # the options that each is made of, in the order of their target words
    values: Array  # float64[derivations, weights]: the features, unweighted
    scores: Array  # float64[derivations]
