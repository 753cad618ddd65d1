import attrs
import numpy as np
import pytest

from phraseloom.api import Corpus, Links, Segmenter, Text
from phraseloom.plugins.segmenters.characters import Characters
from phraseloom.plugins.segmenters.collocations import Collocations
from phraseloom.plugins.segmenters.words import Words
from phraseloom.segmenting import Chain, link_mover


@attrs.frozen
class Stops(Segmenter):
    """A word that ends with ! ends a sentence, and one that starts with # is fixed."""

    def split(self, learned, text):
        return text

    join = split

    def sentence_ends(self, learned, text):
        return text.vocabulary.where(lambda word: word.endswith("!"))[text.ids.values]

    def fixed_units(self, learned, text):
        return text.vocabulary.where(lambda word: word.startswith("#"))[text.ids.values]


def chain_of(lines, *plugins):
    text, steps = Text.from_lines(lines), []
    for plugin in plugins:
        steps.append((plugin, plugin.train(text)))
        text = plugin.split(steps[-1][1], text)
    return Chain(steps), text


@pytest.mark.parametrize(
    ("last", "ends", "fixed"),
    [
        (Characters(), [5, 9], [7, 8, 10, 11, 13, 14]),
        (Collocations(min_count=1, threshold=0, passes=1), [0, 2], [1, 3]),
    ],
)
def test_what_an_earlier_segmenter_says_survives(last, ends, fixed):
    chain, units = chain_of(["ab cd! #e", "", "!", "#f #g"], Stops(), last)
    assert np.flatnonzero(chain.ask("sentence_ends", units)).tolist() == ends
    assert np.flatnonzero(chain.ask("fixed_units", units)).tolist() == fixed


def test_links_go_to_every_word_that_a_unit_holds_and_not_from_marks():
    words = Corpus.from_pairs([("", ""), ("a b c", "xy z")])
    source, source_units = chain_of(words.source.lines(), Collocations(min_count=1, threshold=0, passes=1))
    target, target_units = chain_of(words.target.lines(), Characters())
    assert (source_units[1], target_units[1]) == (["a‿b", "c"], ["x", "y", "▁", "z"])
    move = link_mover(Corpus(source_units, target_units), words, [source, target])
    moved = move(Links.from_pairs([[], [(0, 0), (0, 1), (0, 3), (1, 1), (1, 2)]]))
    assert (moved[0], moved[1]) == ([], [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)])


def test_phrases_keep_their_case_and_take_no_mark():
    lines = ["The new york cat.", "See the new york dog."]
    chain, _ = chain_of(lines, Words(), Collocations(min_count=2, threshold=0, passes=1))
    phrases = Text.from_lines(["cat, dog", "The Cat", "", "the new"])
    assert chain.split_phrases(phrases).lines() == ["cat ￭, dog", "The Cat", "", "the‿new"]
