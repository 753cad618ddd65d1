"""Super-words: neighbours that keep together in one language, made one unit (Zhang 2000)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Learned, Ragged, Segmenter, Text, Vocabulary, kernel, number_keys
from phraseloom.plugins.segmenters.edits import line_starts
from phraseloom.plugins.segmenters.marks import SMALL, TIE
from phraseloom.plugins.segmenters.units import SIGN, has, traits


@attrs.frozen(kw_only=True)
class Collocations(Segmenter):
    """Make one unit, such as new‿york, of neighbours that occur together far more often than by chance.

    It runs after any other segmenter, and leaves punctuation alone. Each pass ties the pairs with the highest
    pointwise mutual information first, without overlap. It is blind to the other language, so it can make
    alignment harder. In `align`, every member of a unit gets the unit's links.

    min_count: How often a pair must occur.
    threshold: The least mutual information of a pair, in bits.
    passes: Each can tie the units that the one before made.
    """

    stage = "grouping"

    min_count: int = attrs.field(default=5, validator=attrs.validators.ge(1))
    threshold: float = attrs.field(default=5.0, validator=attrs.validators.ge(0))
    passes: int = attrs.field(default=2, validator=[attrs.validators.ge(1), attrs.validators.le(10)])

    def train(self, text: Text) -> Learned:
        text, passes = _escaped(text), []
        for _ in range(self.passes):
            passes.append(self._learn(text))
            text = _tie(text, **passes[-1])
        return {"passes": passes}

    def split(self, learned: Learned, text: Text) -> Text:
        text = _escaped(text)
        for pairs in learned["passes"]:
            text = _tie(text, **pairs)
        return text

    def join(self, learned: Learned, text: Text) -> Text:
        return text.compact().map_words(_members)

    def _learn(self, text: Text) -> Learned:
        """The words of the pairs to tie, those pairs as ascending keys, and the information of each."""
        ids, counts = text.ids.values, text.frequencies()
        is_word = (
            ~has(traits(text), SIGN) & text.vocabulary.where(lambda unit: unit[0] not in (TIE, SMALL))[ids]
        )
        places = np.flatnonzero(~line_starts(text.ids) & is_word & np.roll(is_word, 1))
        pairs, firsts = number_keys(_keys(ids[places - 1], ids[places]))
        left, right, together = ids[places[firsts] - 1], ids[places[firsts]], np.bincount(pairs)
        information = np.log2(together * len(ids) / (counts[left] * counts[right]))
        strong = (together >= self.min_count) & (information >= self.threshold)
        used = np.union1d(left[strong], right[strong])
        keys = _keys(used.searchsorted(left[strong]), used.searchsorted(right[strong]))
        order, words = np.argsort(keys), Vocabulary(text.vocabulary[word] for word in used.tolist())
        return {"words": words, "keys": keys[order], "information": information[strong][order]}


def _keys(left: Array, right: Array) -> Array:
    keys: Array = left.astype(np.int64) << 32 | right
    return keys


def _escaped(text: Text) -> Text:
    """A word that holds a tie of its own gets one in front, where no other unit has one, and stays alone."""
    text = text.compact()
    return Text(text.ids, Vocabulary(TIE + word if TIE in word else word for word in text.vocabulary.words))


def _members(unit: str) -> list[str]:
    return [unit[1:] or unit] if unit[0] == TIE else unit.replace(TIE, " ").split()


def _tie(text: Text, words: Vocabulary, keys: Array, information: Array) -> Text:
    """One pass. Where pairs overlap, the stronger wins, and then the earlier."""
    ids, known = text.ids.values, words.find(text.vocabulary.words)[text.ids.values]
    places = np.flatnonzero(~line_starts(text.ids) & (known >= 0) & (np.roll(known, 1) >= 0))
    seen = _keys(known[places - 1], known[places])
    pairs = keys.searchsorted(seen)
    is_pair = np.append(keys, -1)[pairs] == seen
    places, pairs = places[is_pair], pairs[is_pair]
    is_second = np.zeros(len(ids) + 1, np.bool_)
    _choose(places[np.argsort(-information[pairs], kind="stable")], is_second)

    chosen = is_second[places]
    used, which = np.unique(pairs[chosen], return_inverse=True)
    names = (words[key >> 32] + TIE + words[key & 0xFFFFFFFF] for key in keys[used].tolist())
    tied = Text.from_sentences([list(names)]).within(text.vocabulary)
    values = ids.copy()
    values[places[chosen] - 1] = tied.ids.values[which]
    return Text(Ragged(values, text.ids.offsets).keep(~is_second[:-1]), tied.vocabulary).compact()


@kernel
def _choose(places: Array, is_second: Array) -> None:
    """Tie the word at each place in turn to the one before it, unless either is taken."""
    for place in places:
        is_second[place] = not (is_second[place - 1] or is_second[place + 1])
