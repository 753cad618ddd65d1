import pytest
from derivation_support import model_with, random_triples, translations, values_of

from phraseloom.api import Ragged, Text
from phraseloom.plugins.classes import open_classes
from phraseloom.plugins.features.class_lm import ClassLm
from phraseloom.plugins.features.ngrams.automaton import score_phrases, start_state
from phraseloom.plugins.features.ngrams.levels import END, MARKERS
from phraseloom.plugins.features.ngrams.sequences import train_cells


@pytest.mark.parametrize(("classes", "order"), [(3, 7), (1, 1), (100, 3)])
def test_the_search_scores_the_classes_of_the_whole_output(classes, order, tmp_path):
    triples = random_triples()
    model = model_with(ClassLm(classes=classes, order=order), triples, tmp_path)
    *known, unknown = model.learned["class-lm"]["classes"].tolist()
    class_of = dict(zip(model.table.targets.vocabulary.words, known, strict=True))
    cells = train_cells(Ragged.from_rows([[*map(class_of.get, t)] for _, t, _ in triples]), classes, order)
    for translation in translations(model):
        symbols = [MARKERS + class_of.get(word, unknown) for word in translation.text.split()]
        (expected,) = score_phrases(cells, Ragged.from_rows([[*symbols, END]]), state=start_state(cells))
        assert values_of(translation, "class-lm") == pytest.approx([expected], abs=1e-3)


def test_unknown_words_take_the_class_of_the_rare_ones():
    text = Text.from_lines([f"the {noun} sleeps" for noun in ["cat", "dog", "hen", "cow", "pig"]])
    classes = open_classes(text, 3)
    the, cat, sleeps = classes[text.vocabulary.find(["the", "cat", "sleeps"])]
    assert classes[-1] == cat
    assert cat not in (the, sleeps)


def test_words_that_the_sample_lacks_count_as_unknown(monkeypatch):
    monkeypatch.setattr("phraseloom.plugins.classes.ENOUGH_WORDS", 15)
    nouns = ["cat", "dog", "hen", "cow", "pig", "ant", "bee", "elk", "fox", "owl"]
    text = Text.from_lines([f"the {noun} sleeps" for noun in nouns])
    for count in range(3, 8):
        classes = open_classes(text, count)
        assert set(classes[text.vocabulary.find(nouns[1::2])]) == {classes[-1]}
