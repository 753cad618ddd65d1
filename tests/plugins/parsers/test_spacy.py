"""The spaCy parser, with a tiny pipeline that the test trains and, if it is installed, a real one."""

import sys

import pytest

from phraseloom import Corpus, Model, PhraseloomError, Pipeline
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.parsers.spacy import Spacy


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    spacy = pytest.importorskip("spacy")
    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    parse = {"heads": [1, 1, 3, 1, 1], "deps": ["nsubj", "ROOT", "amod", "obj", "punct"]}
    examples = [spacy.training.Example.from_dict(pipeline.make_doc("Zoë eats red apples."), parse)]
    optimiser = pipeline.initialize(lambda: examples)
    for _ in range(30):
        pipeline.update(examples, sgd=optimiser)
    pipeline.to_disk(folder := tmp_path_factory.mktemp("tiny"))
    return str(folder)


def test_raw_lines_become_trees(tiny):
    trees = Spacy(model=tiny).parse(["", " Zoe\u0308  eats\tred apples. ", "\u3000"])
    assert list(trees.words) == [[], ["Zoë", "eats", "red", "apples", "."], []]
    assert trees[1].heads == [1, -1, 3, 1, 1]
    assert trees[1].relations == ["nsubj", "root", "amod", "obj", "punct"]
    with pytest.raises(PhraseloomError, match="100,000 characters"):
        Spacy(model=tiny).parse(["a " * 60_000])


def test_a_saved_model_parses_its_input(tiny, tmp_path):
    pipeline = Pipeline.preset("hashimoto-2009").remove("mert").add("spacy", model=tiny)
    pipeline.train(Corpus.from_pairs(phrasebook("train"))).save(tmp_path / "model")
    source, target = phrasebook("train")[0]
    found = Model.load(tmp_path / "model").explain(source)
    assert found.text == target
    assert found.remarks["tree-rotation"]


def test_a_real_pipeline():
    pytest.importorskip("en_core_web_sm")
    tree = Spacy().parse(["He eats red apples. She doesn't."])[0]
    assert tree.words == ["He", "eats", "red", "apples", ".", "She", "does", "n't", "."]
    assert tree.heads == [1, -1, 3, 1, 1, 6, -1, 6, 6]
    assert (tree.tags[1], tree.lemmas[1]) == ("VERB", "eat")


@pytest.mark.parametrize(
    ("model", "message"), [("no_such", "spacy download no_such"), ("blank:en", "no dependency")]
)
def test_pipelines_that_cannot_parse(model, message):
    pytest.importorskip("spacy")
    with pytest.raises(PhraseloomError, match=message):
        Spacy(model=model).parse(["a"])


def test_without_spacy_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(PhraseloomError, match=r"phraseloom\[parse\]"):
        Spacy(model="any").parse(["a"])
