"""The features that learn from classes and links, in pipelines other than the default."""

import pytest

from phraseloom import Corpus, Pipeline
from phraseloom.cli.demo import phrasebook

FEATURES = ["word-order", "word-sense", "word-parts", "class-lm"]
WORDS = ["agreement-hmm", "consistent-phrases"]


def trained(plugins, pairs):
    pipeline = Pipeline([*plugins, "phrase-probability", "distortion", *FEATURES, "cube"])
    return pipeline.train(Corpus.from_pairs(pairs), jobs=1, cache=False)


@pytest.mark.parametrize("plugins", [WORDS, ["characters", *WORDS], ["isa"]])
def test_one_pair_is_enough(plugins):
    assert trained(plugins, [("a", "b")]).translate(["a", "", "z"]) == ["b", "", "z"]


@pytest.mark.parametrize("plugins", [WORDS, ["isa"]])
def test_they_learn_from_an_aligner_or_an_extractor(plugins):
    assert "hotel" in trained(["words", *plugins], phrasebook("train")).translate("un hotel").lower()


def test_they_work_on_characters():
    words = ["casa", "cosa", "caso", "saco", "asco", "ocaso", "cacao", "soso", "osa"]
    model = trained(["characters", *WORDS], [(word, word.replace("c", "k")) for word in words * 3])
    assert model.translate("caca") == "kaka"
