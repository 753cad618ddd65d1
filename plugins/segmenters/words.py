"""The default segmenter: raw text in any script to words and punctuation, and back."""

from __future__ import annotations

import attrs

from phraseloom.api import Array, Learned, Segmenter, Text, Vocabulary
from phraseloom.plugins.segmenters import casing, pieces, sentences, spacing, unspaced
from phraseloom.plugins.segmenters.marks import escape


@attrs.frozen(kw_only=True)
class Words(Segmenter):
    """Split raw text in any script into words and punctuation, and restore its case and spacing.

    What is particular to a language is learned from the corpus: each word's usual case, abbreviations,
    forms such as 's and l', which hyphens part words, and the words of scripts without spaces. Numbers,
    addresses, tags and placeholders stay whole, and so do the tokens of a corpus that is already tokenised.

    Among the units, ￭ marks a side that has no space, ▁ is a space where none is expected, and ￬ comes
    before a sentence that starts without a capital.
    """

    def train(self, text: Text) -> Learned:
        text = pieces.gather_tags(text).compact()
        entries = pieces.cut(text.vocabulary)
        learned: Learned = {
            "tight": unspaced.is_tight(text),
            "clitics": pieces.learn_clitics(text, entries),
            "combining": pieces.learn_combining(entries),
            "whole": pieces.learn_abbreviations(text, entries),
        }
        if learned["tight"]:
            return learned | {"lexicon": unspaced.learn_lexicon(entries.vocabulary), "capitals": False}
        if pieces.is_tokenised(text):
            learned |= {"whole": pieces.learn_tokens(text), "combining": Vocabulary()}
            entries = pieces.cut(text.vocabulary, learned["whole"].index)
        return learned | casing.learn_case(_units(learned, text, entries))

    def split(self, learned: Learned, text: Text) -> Text:
        text = pieces.gather_tags(text).compact()
        entries = pieces.cut(text.vocabulary, learned["whole"].index)
        if learned["tight"]:
            entries = unspaced.split_runs(entries, learned["lexicon"])
        units = _units(learned, text, entries)
        return (casing.record_case(units, learned["small"]) if learned["capitals"] else units).compact()

    def join(self, learned: Learned, text: Text) -> Text:
        cased = casing.restore_case(text.compact(), learned["capitals"])
        return spacing.restore_spacing(cased, learned["tight"])

    def sentence_ends(self, learned: Learned, text: Text) -> Array:
        return sentences.last_units(text.compact())

    def fixed_units(self, learned: Learned, text: Text) -> Array:
        return sentences.small_starts(text.compact())


def _units(learned: Learned, text: Text, entries: Text) -> Text:
    """The units of a text, in their written case, given the pieces of each of its words."""
    forms = pieces.Forms(*(learned[name].index for name in pieces.Forms._fields))
    entries = entries.map_words(
        lambda piece: (piece,) if piece.isalnum() else list(map(escape, forms.trim(piece)))
    )
    return spacing.record_spacing(text, entries, learned["tight"])
