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
    forms such as 's and l', and the words of scripts without spaces. Numbers, addresses, tags and
    placeholders stay whole, and so do the words of a corpus that is already tokenised.

    Among the units, ￭ marks a side that has no space, ▁ is a space where none is expected, and ￬ comes
    before a sentence that starts without a capital.
    """

    def train(self, text: Text) -> Learned:
        text = pieces.gather_tags(text.compact())
        entries = pieces.cut(text.vocabulary)
        tight = unspaced.is_tight(text)
        learned: Learned = {"tight": tight, "clitics": pieces.learn_clitics(text, entries)}
        if tight:
            learned["lexicon"] = unspaced.learn_lexicon(entries.vocabulary)
        if not tight and pieces.is_tokenised(text):
            learned["whole"] = Vocabulary(word for word in text.vocabulary.words if not word.isalpha())
            entries = pieces.cut(text.vocabulary, learned["whole"].index)
        else:
            learned["whole"] = pieces.learn_abbreviations(text, entries)
        return learned | casing.learn_case(spacing.record_spacing(text, _trim(learned, entries), tight))

    def split(self, learned: Learned, text: Text) -> Text:
        text = pieces.gather_tags(text.compact())
        entries = _trim(learned, pieces.cut(text.vocabulary, learned["whole"].index))
        if learned["tight"]:
            entries = unspaced.split_runs(entries, learned["lexicon"])
        units = spacing.record_spacing(text, entries, learned["tight"])
        return (casing.record_case(units, learned["small"]) if learned["capitals"] else units).compact()

    def join(self, learned: Learned, text: Text) -> Text:
        cased = casing.restore_case(text.compact(), learned["capitals"])
        return spacing.restore_spacing(cased, learned["tight"])

    def sentence_ends(self, learned: Learned, text: Text) -> Array:
        return sentences.last_units(text.compact())


def _trim(learned: Learned, entries: Text) -> Text:
    whole, clitics = learned["whole"].index, learned["clitics"].index
    return entries.map_words(
        lambda piece: (piece,) if piece.isalnum() else list(map(escape, pieces.trim(piece, whole, clitics)))
    )
