from itertools import product

import numpy as np
import pytest
from derivation_support import model_with, values_of

from phraseloom.api import Corpus, Vocabulary
from phraseloom.plugins.features.word_parts.feature import WordParts
from phraseloom.plugins.features.word_parts.names import Names
from phraseloom.plugins.features.word_parts.splitting import Stems

WORDS = {
    "holz": "wood",
    "stab": "rod",
    "arbeit": "work",
    "hose": "trousers",
    "sonnige": "sunny",
    "rot": "red",
}


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("holzstab", "holz stab"),
        ("Arbeitshosen", "arbeit hose"),
        ("sonnigem", "sonnige"),
        ("rot-holzstab", "rot holz stab"),
        ("holzholzholzholz", ""),
        ("holzxylophon", ""),
        ("rote", ""),
        ("holz-", ""),
        ("-", ""),
    ],
)
def test_a_word_is_read_as_known_words(word, parts):
    vocabulary = Vocabulary(WORDS)
    assert [vocabulary[part] for part in Stems.of(vocabulary, range(len(WORDS))).split(word)] == parts.split()


@pytest.fixture
def model(tmp_path):
    pairs = [*WORDS.items(), ("holz", "wood"), ("holz", "timber"), ("ort", "rotholz")]
    return model_with(WordParts(), [([source], [target], [(0, 0)]) for source, target in pairs], tmp_path)


def test_each_translation_of_the_parts_is_proposed_with_its_probability(model):
    found = {each.text: values_of(each, "word-parts") for each in model.nbest("holzstab", 10)}
    assert found["wood rod"] == pytest.approx([np.log(2 / 3)])
    assert found["timber rod"] == pytest.approx([np.log(1 / 3)])
    assert model.translate(["", "rot", "sonnigem", "holzstab"]) == ["", "red", "sunny", "wood rod"]


@pytest.mark.parametrize("word", ["Holzstab", "holzStab", "holzstab2", "holz.stab", "rotholz", "holz" * 500])
def test_names_numbers_and_target_words_are_copied(model, word):
    assert model.translate(word) == word


def test_codes_and_numerals_are_copied(tmp_path):
    words = {"en": "in", "us": "customs", "bahn": "train", "三千五百": "3500"}
    model = model_with(WordParts(), [([s], [t], [(0, 0)]) for s, t in words.items()], tmp_path)
    assert model.translate(["en-us", "三千五百二", "en-bahn"]) == ["en-us", "三千五百二", "in train"]


@pytest.mark.parametrize(
    ("unknown", "guessing", "not_guessing"),
    [("drop", ["wood rod", ""], ""), ("mark", ["wood rod", "UNKxylophon"], "UNKholzstab")],
)
def test_the_decoder_handles_the_words_that_are_left(model, unknown, guessing, not_guessing):
    pipeline = model.pipeline.set("cube", unknown=unknown)
    assert model.using(pipeline).translate(["holzstab", "xylophon"]) == guessing
    assert model.using(pipeline.remove("word-parts")).translate("holzstab") == not_guessing


def test_an_imposed_translation_wins(model):
    assert model.translate('<x translation="baton">holzstab</x>') == "baton"


STARTS = ["".join(letters) for letters in product("bdfgklmnpr", "aeiou")]


def test_names_are_known_by_the_spelling_of_the_words_that_translations_keep():
    names = [(f"{start}owski", f"{start}owski") for start in STARTS]
    found = Names.of(Corpus.from_pairs(names + [(f"{start}ungen", "thing") for start in STARTS]))
    assert found.suspects(["holzowski", "holzungen", "Holzungen"]).tolist() == [True, False, True]


def test_a_capital_marks_no_name_in_a_language_that_capitalises_its_nouns():
    names = [(f"{start.title()}owski",) * 2 for start in STARTS[:20]]
    found = Names.of(Corpus.from_pairs(names + [(f"{start.title()}ungen", "thing") for start in STARTS]))
    assert found.suspects(["Holzowski", "Holzungen"]).tolist() == [True, False]
    assert found.suspects(["HolzUngen", "HOLZUNGEN", "Holz-Ungen"]).tolist() == [True, True, False]
