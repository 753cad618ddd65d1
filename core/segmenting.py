"""One side's chain of trained segmenters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged, offsets_of, runs
from phraseloom.corpus import Corpus
from phraseloom.hooks import Learned, Segmenter
from phraseloom.links import Links
from phraseloom.text import Text

_STAGES = "first", "middle", "grouping"

_LEAD_IN = "xqzx"
"""A plain word to put before a phrase, which no segmenter will have learned to merge with it."""


def width(text: str) -> int:
    """The length of a text without its spaces, in a form that no change of case alters."""
    return len("".join(text.split()).casefold())


def in_order(segmenters: Mapping[str, Segmenter]) -> dict[str, Segmenter]:
    """A pipeline's segmenters in the order in which they split."""
    return dict(sorted(segmenters.items(), key=lambda item: _STAGES.index(item[1].stage)))


@attrs.frozen(eq=False)
class Chain:
    segmenters: Sequence[tuple[Segmenter, Learned]]

    @classmethod
    def of(cls, segmenters: Mapping[str, Segmenter], learned: Mapping[str, Learned], side: str) -> Chain:
        """The chain for the "source" or the "target". It is empty for a side that had trees."""
        return cls(
            [
                (plugin, learned[name][side])
                for name, plugin in in_order(segmenters).items()
                if learned[name][side] is not None
            ]
        )

    def split(self, text: Text) -> Text:
        for plugin, learned in self.segmenters:
            text = plugin.split(learned, text)
        return text

    def split_phrases(self, phrases: Text) -> Text:
        """The units of each line as they would be in the middle of a sentence, where its case is its own."""
        for step in (Chain([one]) for one in self.segmenters):
            units = step.split(phrases.map_sentences(lambda words: [_LEAD_IN, *words]))
            phrases = Text(units.ids.keep(step.reaches(units) > len(_LEAD_IN)), units.vocabulary).compact()
        return phrases

    def join(self, text: Text) -> Text:
        for plugin, learned in reversed(self.segmenters):
            text = plugin.join(learned, text)
        return text

    def ungrouped(self) -> Chain:
        """The segmenters before those of `grouping`."""
        return Chain([(plugin, learned) for plugin, learned in self.segmenters if plugin.stage != "grouping"])

    def grouping(self) -> Chain:
        """The segmenters at the end of the chain that only make one unit of several."""
        return Chain([(plugin, learned) for plugin, learned in self.segmenters if plugin.stage == "grouping"])

    def reaches(self, units: Text) -> Array:
        """For each unit, the `width` of its line's text up to and including it. Marks alone have none."""
        alone = self.join(
            Text(
                Ragged(
                    np.arange(len(units.vocabulary), dtype=np.int32), np.arange(len(units.vocabulary) + 1)
                ),
                units.vocabulary,
            )
        )
        widths = np.array([width("".join(words)) for words in alone], np.int64)
        totals = offsets_of(widths[units.ids.values])
        reaches: Array = totals[1:] - np.repeat(totals[units.ids.offsets[:-1]], units.lengths)
        return reaches

    def members(self, units: Text, words: Text) -> Ragged:
        """For each unit, the places in `words.ids.values` of the words that it holds some of.

        A unit that is only a mark has none.
        """
        lines = units.ids.owners.astype(np.int64)
        ends = lines << 32 | self.reaches(units)
        starts = np.maximum(np.append(0, ends)[:-1], lines << 32)
        word_ends = words.ids.owners.astype(np.int64) << 32 | Chain(()).reaches(words)
        first, last = word_ends.searchsorted(starts, "right"), word_ends.searchsorted(ends)
        last = np.minimum(last, words.ids.offsets[lines + 1] - 1)
        return runs(first, np.where(starts < ends, np.maximum(first, last + 1), first))

    def ask(self, hook: Literal["sentence_ends", "fixed_units"], units: Text) -> Array:
        """Whether any segmenter says so of each unit. What one says of its own units is carried forward."""
        answers = np.zeros(len(units.ids.values), np.bool_)
        if not self.segmenters:
            return answers
        *earlier, (plugin, learned) = self.segmenters
        if (own := getattr(plugin, hook)(learned, units)) is not None:
            answers |= own
        if earlier:
            words = plugin.join(learned, units)
            members = Chain([(plugin, learned)]).members(units, words)
            said = Chain(earlier).ask(hook, words)[members.values]
            if hook == "sentence_ends":  # Of the units that a word was cut into, only the last ends it.
                said &= np.diff(members.values, append=-1) != 0
            counts = Ragged(said, members.offsets).sums()
            answers |= (counts > 0) & (hook == "sentence_ends" or counts == members.lengths)
        return answers


def link_mover(units: Corpus, words: Corpus, chains: Sequence[Chain]) -> Callable[[Links], Links]:
    """A function that turns links between units into links between all the words that those units hold."""
    source_members = chains[0].members(units.source, words.source)
    target_members = chains[1].members(units.target, words.target)

    def move(links: Links) -> Links:
        source_units, target_units = links.tokens(units)
        sources = source_members.take(source_units)
        targets = target_members.take(target_units[sources.owners])
        offsets = targets.offsets[sources.offsets[links.offsets]]
        source, target = (
            places - np.repeat(text.ids.offsets[:-1], np.diff(offsets))
            for places, text in (
                (sources.values[targets.owners], words.source),
                (targets.values, words.target),
            )
        )
        return Links(source, target, links.scores[sources.owners[targets.owners]], offsets).tidied()

    return move
