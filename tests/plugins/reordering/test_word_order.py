import random
from itertools import combinations
from statistics import mean

import attrs
import numpy as np
import pytest
from derivation_support import model_with, random_triples, source_of, translations, values_of

from phraseloom.api import Text
from phraseloom.plugins.reordering.word_order import WINDOW, WordOrder, swap_odds


def odds_of(model, words):
    text = Text.from_sentences([words]).within(model.table.sources.vocabulary)
    return swap_odds(model.learned["word-order"], text.ids).swap


def test_the_search_charges_each_two_words_whose_order_goes_against_the_odds(tmp_path):
    model, totals = model_with(WordOrder(), random_triples(), tmp_path), np.zeros(3)
    perverse = {"swapped": 0.0, "kept": 0.0, "inside-phrases": -5.0}
    for translation in translations(attrs.evolve(model, weights={**model.weights, "word-order": perverse})):
        words, phrase_of, partners = source_of(translation), {}, {}
        for number, phrase in enumerate(translation.phrases):
            phrase_of |= dict.fromkeys(range(phrase.start, phrase.end), number)
            for i, j in phrase.links:
                partners.setdefault(phrase.start + i, []).append(j)
        odds, (swapped, kept, inside) = odds_of(model, words), (0, 0, 0)
        for i, j in combinations(range(len(words)), 2):
            swap = odds[i, j - i] if j - i <= WINDOW else 0
            if phrase_of[i] > phrase_of[j]:
                swapped += min(swap, 0)
            elif phrase_of[i] < phrase_of[j]:
                kept += min(-swap, 0)
            elif i in partners and j in partners:
                inside += min(swap * np.sign(mean(partners[i]) - mean(partners[j])), 0)
        assert values_of(translation, "word-order") == pytest.approx([swapped, kept, inside], abs=1e-3)
        totals += swapped, kept, inside
    assert totals.all()


def test_it_learns_to_bring_a_final_verb_forward_over_any_object(tmp_path):
    chance, triples = random.Random(0), []
    for _ in range(300):
        source = [chance.choice("ij"), *chance.choices("abcd", k=chance.randint(1, 4)), chance.choice("vw")]
        order = [0, len(source) - 1, *range(1, len(source) - 1)]
        triples.append((source, [source[i].upper() for i in order], [(i, j) for j, i in enumerate(order)]))
    model = model_with(WordOrder(), triples, tmp_path)
    assert model.translate("j d c b a d c b w") == "J W D C B A D C B"
    assert odds_of(model, ["i", "a", "unknown", "v"])[2, 1] > 0
