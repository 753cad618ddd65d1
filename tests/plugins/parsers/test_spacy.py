"""The spaCy parser, with a tiny pipeline that the test trains and, if it is installed, a real one."""

import sys

import pytest

from phraseloom import Corpus, Model, PhraseloomError, Pipeline
from phraseloom.cache import key_of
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
    site = tmp_path_factory.mktemp("site")
    pipeline.to_disk(site / "data")
    install(site, "tiny", f"spacy.load({str(site / 'data')!r})")
    install(site, "untrained", "spacy.blank('en')")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield "tiny"


def install(site, name, pipeline):
    (site / f"{name}.py").write_text(f"import spacy\ndef load(**options): return {pipeline}\n")
    (about := site / f"{name}-1.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[spacy_models]\n{name} = {name}\n")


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


def test_a_pipeline_that_cannot_parse(tiny):
    with pytest.raises(PhraseloomError, match="no dependency"):
        Spacy(model="untrained").parse(["a"])


@pytest.mark.parametrize("model", ["no_such", "pytest", ".", "blank:en"])
def test_only_installed_pipelines_are_loaded(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", object())
    with pytest.raises(PhraseloomError, match=r"no pipeline .* is installed.*spacy download"):
        Spacy(model=model).parse(["a"])


def test_cached_trees_dont_outlive_an_upgrade_of_the_pipeline(tmp_path, monkeypatch):
    install(tmp_path, "mine", "None")
    monkeypatch.syspath_prepend(tmp_path)
    before = key_of(Spacy(model="mine"))
    assert key_of(Spacy(model="mine")) == before
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 2\n")
    assert key_of(Spacy(model="mine")) != before


def test_without_spacy_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(PhraseloomError, match=r"pip install '\.\[parse\]'"):
        Spacy(model="any").parse(["a"])
